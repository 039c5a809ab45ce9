"""Training examples: documents with whatever is known to be true of their candidates."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from veriroute.core.arrays import Floats
from veriroute.core.belief.trust import settled_truth
from veriroute.messages.candidates import Tally
from veriroute.messages.evidence import Evidence
from veriroute.messages.identity import unit_interval

FOLDS = 5


def by_candidate(evidence: Iterable[Evidence]) -> dict[str, list[Evidence]]:
    grouped = defaultdict(list)
    for item in evidence:
        grouped[item.candidate].append(item)
    return dict(grouped)


@dataclass(frozen=True)
class Example:
    """`truth` is 1, 0 or NaN per candidate, from gold and trusted verdicts alone.

    Trusted verdicts cluster on doubtful candidates. They can train a model, but thresholds and
    comparisons need a `complete` example, or audits.
    """

    tally: Tally
    truth: Floats
    evidence: Sequence[Evidence]

    @classmethod
    def of(
        cls, tally: Tally, evidence: Sequence[Evidence] = (), trusted: Collection[str] = ()
    ) -> "Example":
        """`evidence` adds to the verdicts that were collected with the tally."""
        evidence = [*tally.collected, *evidence]
        verdicts, gold = by_candidate(evidence), set(tally.gold or ())
        truth = np.full(len(tally.candidates), np.nan)
        for index, candidate in enumerate(tally.candidates):
            own = verdicts.get(candidate.id, [])
            known = settled_truth(own, trusted if tally.gold is None else ()) if own else None
            if known is not None:
                truth[index] = known
            elif tally.gold is not None:
                truth[index] = candidate.id in gold
        return cls(tally, truth, evidence)

    @property
    def complete(self) -> bool:
        return self.tally.gold is not None

    @property
    def known(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.truth)


def folds_of(examples: Sequence[Example], count: int = FOLDS) -> list[int]:
    """A fold for each example. Gold documents are dealt first, and evenly.

    Their folds therefore stay put while verdicts add other examples, so successive models are
    compared on the same splits.
    """
    order = sorted(
        range(len(examples)),
        key=lambda i: (not examples[i].complete, unit_interval(examples[i].tally.doc_id)),
    )
    folds = [0] * len(examples)
    for position, index in enumerate(order):
        folds[index] = position % count
    return folds
