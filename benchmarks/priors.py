"""Fits the weights that the model starts from, and says how they hold on a set that they never saw.

Each set counts alike, half with all its systems and half with random draws of a few of them.
"""

import argparse
import json
import random
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize

from benchmarks.quality import DATA, FIELD_SETS, SETS, TYPED_SETS
from tests.support.trials import Trial
from veriroute.core.candidates.voters import with_systems
from veriroute.core.examples import Example
from veriroute.core.fusion import terms
from veriroute.core.fusion.labelled import Choices, Labelled
from veriroute.core.fusion.options import Options
from veriroute.core.profile.systems import reliabilities

DRAWS = (1, 2, 2, 3, 3, 3, 3, 5, 5)  # of so many systems
MOST_CANDIDATES = 8000
SPREAD = 40.0  # wide, as each set counts as one observation
# F1 is best where a span is accepted from about a third. So that this is one half without labels,
# a true span counts for so many false ones.
TRUE_SPAN = 2.3


@dataclass
class Draw:
    terms: dict
    choices: Choices
    weights: np.ndarray


def labelled_tallies(trial):
    """As they are without labels, but with the gold that the set's own measure gives them."""
    tallies, documents = trial.unlabelled
    with_gold = {tally.doc_id: tally for tally in trial.batch(trial.ids).tallies}
    for tally, document in zip(tallies, documents, strict=True):
        if (own := with_gold[tally.doc_id]).gold is None:
            yield tally
            continue
        true = {fact.id for fact in document.facts if trial.is_true(fact)} | set(own.gold)
        field_of = {(c.attribute, c.subject, c.item): c.field for c in tally.candidates}
        unfound = [
            replace(c, field=field_of.get((c.attribute, c.subject, c.item))) for c in own.unfound
        ]
        yield replace(tally, gold=sorted(true), unfound=unfound, unlabelled=own.unlabelled)


def draws_of(tallies):
    draw, systems = random.Random(0), sorted({s for tally in tallies for s in tally.voters})
    sizes = [size for size in DRAWS if size < len(systems) < 100]
    yield draw_of(tallies, systems, 0.5 if sizes else 1)
    few = draw.sample(tallies, len(tallies))
    few = few[: np.searchsorted(np.cumsum([len(t.candidates) for t in few]), MOST_CANDIDATES)]
    for size in sizes:
        yield draw_of(few, draw.sample(systems, size), 0.5 / len(sizes))


def draw_of(tallies, systems, weight):
    kept = {system: system for system in systems}
    tallies = [replace(with_systems(tally, kept.get), systems={}) for tally in tallies]
    profiles = reliabilities(Options(tallies))
    tallies = [replace(tally, systems=profiles) for tally in tallies if tally.gold is not None]
    labelled = Labelled.of([Example.of(tally) for tally in tallies])
    options, rows, choices = labelled.options, labelled.observed, labelled.choices()
    columns = terms.Terms(options).of(terms.Voices.of(options))
    # Where few systems were asked, a value that is dropped goes unnoticed, so it counts for more.
    true = np.where(options.answered, 1 + 1 / np.bincount(options.opinions.row), TRUE_SPAN)
    weights = np.where(choices.may_be_none, 1, true[rows])
    weights = weight * weights / max(len(np.unique(choices.decision)), 500)
    return Draw({name: column[rows] for name, column in columns.items()}, choices, weights)


def fitted(draws):
    names = list(dict.fromkeys(name for draw in draws for name in draw.terms))
    inputs = np.vstack(
        [np.column_stack([d.terms.get(name, 0 * d.weights) for name in names]) for d in draws]
    )
    ends = np.cumsum([len(draw.weights) for draw in draws])[:-1]
    weights = np.concatenate([draw.weights for draw in draws])

    def objective(priors):
        scores = np.split(inputs @ priors, ends)
        parts = [draw.choices.slopes(own) for draw, own in zip(draws, scores, strict=True)]
        losses, slopes, _ = map(np.concatenate, zip(*parts, strict=True))
        pull = priors / SPREAD**2
        return weights @ losses + priors @ pull / 2, (weights * slopes) @ inputs + pull

    found = minimize(objective, np.zeros(len(names)), jac=True, method="BFGS", tol=1e-4)
    return dict(zip(names, found.x.round(2).tolist(), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--write", action="store_true", help="replace priors.json")
    options = parser.parse_args()
    trials = {name: Trial(options.data / name) for name in (*SETS, *TYPED_SETS, *FIELD_SETS)}
    draws = {name: list(draws_of(list(labelled_tallies(trial)))) for name, trial in trials.items()}
    priors = fitted([draw for own in draws.values() for draw in own])
    print(text := json.dumps(priors, indent=2))
    if options.write:
        Path(terms.__file__).with_name("priors.json").write_text(text + "\n")
    print("| No labels | Priors from all sets | From the other sets |\n|---|---|---|")
    for name, trial in trials.items():
        others = fitted([draw for other, own in draws.items() if other != name for draw in own])
        scores = []
        for own in (priors, others):
            with mock.patch.dict(terms.PRIORS, own):
                scores.append(f"{trial.score(trial.with_verdicts([])):.1f}")
        print(f"| {name} | {' | '.join(scores)} |", flush=True)


if __name__ == "__main__":
    main()
