"""Where the quality comes from and where it is lost (the ensemble paper's tables 3 to 5)."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from veriroute.core.arrays import numbered
from veriroute.core.examples import Example
from veriroute.core.fusion.labelled import Labelled
from veriroute.core.fusion.table import CandidateTable
from veriroute.core.fusion.weighting import fit_vote
from veriroute.evaluation.fusion import Fusion, Outcome, cross_validate
from veriroute.evaluation.scores import Score
from veriroute.messages.candidates import Tally
from veriroute.settings import Settings
from veriroute.telemetry.progress import progress


@dataclass(frozen=True)
class Breakdown:
    """A category or an attribute. `union` is the recall of all systems together."""

    name: str
    gold: int
    union: float
    methods: dict[str, Score]

    @property
    def lost(self) -> float:
        """The share of gold that some system found and `auto` rejected."""
        return self.union - self.methods["auto"].recall


@dataclass(frozen=True)
class Contribution:
    """What the GA-weighted vote loses when it is refitted without these systems."""

    name: str
    systems: list[str]
    precision: float
    recall: float
    f1: float


def by_category(fusion: Fusion) -> list[Breakdown]:
    categories = [example.tally.category for example in fusion.key.examples]
    return parts(fusion, [categories[document] for document in fusion.key.document])


def by_attribute(fusion: Fusion) -> list[Breakdown]:
    return parts(fusion, [value.attribute for value in fusion.key.values])


def parts(fusion: Fusion, labels: Sequence[str]) -> list[Breakdown]:
    """The scores of the key's rows with each label, the part with most gold first."""
    key, names, group = fusion.key, list(dict.fromkeys(labels)), numbered(labels)
    union = key.counts(key.truth, group, len(names))
    counts = {m: key.counts(one.accepted, group, len(names)) for m, one in fusion.outcomes.items()}
    found = (
        Breakdown(
            name,
            gold=int(union[number, 2]),
            union=Score.of(*union[number]).recall,
            methods={method: Score.of(*own[number]) for method, own in counts.items()},
        )
        for number, name in enumerate(names)
    )
    return sorted(found, key=lambda part: (-part.gold, part.name))


def contributions(fusion: Fusion, settings: Settings) -> list[Contribution]:
    """Each system's, then each named group's. Systems that are alike show only as a group."""
    groups = defaultdict(list)
    for system in fusion.key.votes:
        if system in settings.systems and (group := settings.systems[system].group):
            groups[group].append(system)
    left_out = [*((system, [system]) for system in fusion.key.votes), *groups.items()]

    def ga(training: Sequence[Example], tallies: Sequence[Tally]) -> list[Outcome]:
        table = CandidateTable(tallies)
        margins = fit_vote(Labelled.of(training), "ga", settings).margins(table)
        return [Outcome(own >= 0, own) for own in table.per_tally(margins, -np.inf)]

    def score_without(systems: Collection[str]) -> Score:
        examples = [_without(example, systems) for example in fusion.key.examples]
        return fusion.key.score(cross_validate(ga, examples, fusion.folds).accepted)

    whole, found = score_without(()), []
    for name, systems in progress(left_out, "Refitting without each system"):
        rest = score_without(systems)
        losses = whole.precision - rest.precision, whole.recall - rest.recall, whole.f1 - rest.f1
        found.append(Contribution(name, systems, *losses))
    return found


def _without(example: Example, systems: Collection[str]) -> Example:
    """Their candidates stay, without systems, so that gold is counted as before."""

    def others(names: list[str]) -> list[str]:
        return [name for name in names if name not in systems]

    tally = example.tally
    candidates = [msgspec.structs.replace(c, systems=others(c.systems)) for c in tally.candidates]
    tally = msgspec.structs.replace(tally, voters=others(tally.voters), candidates=candidates)
    return replace(example, tally=tally)
