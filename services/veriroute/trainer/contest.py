"""A challenger goes live only if it is no worse than the live model on held-out documents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from veriroute.examples import Example, Floats
from veriroute.models import Models
from veriroute.trainer.bundle import Bundle
from veriroute.trainer.card import Card, Comparison
from veriroute.trainer.fit import Training

_ENOUGH_RANDOM_LABELS = 50


@dataclass(frozen=True)
class Outcome:
    version: int
    promoted: bool
    card: Card


def challenge(training: Training, models: Models, *, force: bool = False) -> Outcome:
    """Fit and store a challenger. If it loses, the agents' rates still move on without it."""
    live = models.live()
    incumbent, challenger = Bundle.from_files(models.open(live)), training.fit()
    given = (training.examples, training.features, training.settings)
    if force:
        return _enter(challenger, models, True, note="promoted by hand")
    if not live and any(example.complete for example in training.examples):
        return _enter(challenger, models, True, note="the first model")
    if live and incumbent.card.settings != challenger.card.settings:
        return _enter(challenger, models, True, note="the settings changed")
    priors = incumbent.honest_priors(*given)
    result = compare(training.examples, priors, challenger.honest_priors(*given))
    note = f"{'no worse' if result.no_worse else 'worse'} than model {live}"
    outcome = _enter(challenger, models, result.no_worse, note=note, rival=live, comparison=result)
    if not outcome.promoted:
        refresh_rates(training, models)
    return outcome


def refresh_rates(training: Training, models: Models) -> None:
    """Promote the live fusion with the agents measured anew, if that changes anything."""
    live = models.live()
    incumbent = Bundle.from_files(models.open(live))
    priors = incumbent.honest_priors(training.examples, training.features, training.settings)
    refreshed = training.with_fresh_rates(incumbent, priors)
    if refreshed.scorer.rates != incumbent.scorer.rates:
        note = f"model {live} with the agents measured again"
        _enter(refreshed, models, True, note=note, rival=None, comparison=None)


def _enter(bundle: Bundle, models: Models, promote: bool, **remarks: object) -> Outcome:
    card = msgspec.structs.replace(bundle.card, **remarks)
    version = models.save(replace(bundle, card=card).to_files())
    if promote:
        models.promote(version)
    return Outcome(version, promote, card)


def compare(
    examples: Sequence[Example], incumbent: Sequence[Floats], challenger: Sequence[Floats]
) -> Comparison:
    """Brier scores, with the standard error of their difference taken over documents."""
    rows = []
    for example, weights, *priors in zip(
        examples, _weights(examples), incumbent, challenger, strict=True
    ):
        if (used := weights > 0).any():
            losses = (weights[used] @ (own[used] - example.truth[used]) ** 2 for own in priors)
            rows.append((used.sum(), weights.sum(), *losses))
    if not rows:
        return Comparison(labels=0, incumbent=0.0, challenger=0.0, standard_error=0.0)
    labels, mass, old, new = np.array(rows).T
    residuals = new - old - mass * (new - old).sum() / mass.sum()
    return Comparison(
        labels=int(labels.sum()),
        incumbent=float(old.sum() / mass.sum()),
        challenger=float(new.sum() / mass.sum()),
        standard_error=float(np.sqrt(residuals @ residuals) / mass.sum()),
    )


def _weights(examples: Sequence[Example]) -> list[Floats]:
    """Gold, and audits by 1/probability. Only while those are too few, every known label."""
    audits = []
    for example in examples:
        drawn = {v.candidate: v.audit.probability for v in example.evidence if v.audit}
        chances = np.array([drawn.get(c.id, np.inf) for c in example.tally.candidates])
        audits.append(example.known / np.maximum(chances, 1e-9))
    count, mass = sum(np.count_nonzero(a) for a in audits), sum(a.sum() for a in audits)
    gold = sum(len(example.truth) for example in examples if example.complete)
    if gold + count < _ENOUGH_RANDOM_LABELS:
        return [example.known.astype(float) for example in examples]
    # An audit weighs as much as a gold label on average, as it is as much evidence.
    return [
        np.ones(len(own)) if example.complete else own * count / max(mass, 1e-9)
        for example, own in zip(examples, audits, strict=True)
    ]
