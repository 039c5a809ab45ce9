"""Training examples: documents with whatever is known to be true of their candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from msgspec.structs import replace

from veriroute.core.answers.matching import Matching, unscored
from veriroute.core.answers.rows import VerdictRows
from veriroute.core.arrays import Flags, Floats, Ints
from veriroute.core.belief.trust import findings
from veriroute.messages.answers import Answer
from veriroute.messages.candidates import Tally
from veriroute.messages.evidence import Evidence
from veriroute.messages.identity import unit_interval
from veriroute.settings import Settings

FOLDS = 5
_NOBODY_TRUSTED = Settings.model_construct()
DRAWN, ROUTED, COLLECTED = range(3)  # how a label came to be known


@dataclass(frozen=True)
class Example:
    """`truth` is 1, 0 or NaN per candidate, from gold and trusted verdicts alone.

    Verdicts that the router chose, or that someone collected, are no random sample. They can teach
    a ranking, but a base rate, a threshold or a comparison needs labels that are `drawn`.
    """

    tally: Tally
    truth: Floats
    evidence: Sequence[Evidence]

    @classmethod
    def of(
        cls, tally: Tally, evidence: Sequence[Evidence] = (), settings: Settings | None = None
    ) -> "Example":
        """Without `settings`, nobody is trusted."""
        evidence = [one for one in evidence if not one.outdated]
        found = findings(tally, evidence, settings or _NOBODY_TRUSTED) if evidence else {}
        truth = [
            finding.truth if (finding := found.get(one.id)) and finding.settled else gold
            for one, gold in zip(tally.candidates, tally.gold_truth(), strict=True)
        ]
        return cls(tally, np.array(truth, dtype=float), evidence)

    @classmethod
    def answered(
        cls, tally: Tally, text: str, settings: Settings, log: Sequence[Answer] = ()
    ) -> "Example":
        """With the answers in its files and in a `log`, before there is any model to score it."""
        if not (tally.verdicts or log):
            return cls.of(tally, (), settings)
        matching = Matching(unscored(tally), text, settings)
        matched = matching.match(VerdictRows(matching).added_to(log))
        return cls.of(replace(matched.scored.tally, verdicts=[]), matched.evidence, settings)

    @property
    def complete(self) -> bool:
        """It has gold, which covers every attribute but the `unlabelled`."""
        return self.tally.has_complete_gold

    @property
    def known(self) -> Flags:
        return ~np.isnan(self.truth)

    @cached_property
    def in_gold(self) -> Flags:
        unlabelled = set(self.tally.unlabelled)
        flags = [self.complete and c.attribute not in unlabelled for c in self.tally.candidates]
        return np.array(flags, dtype=bool)

    @cached_property
    def drawn(self) -> Floats:
        """The chance that each label had of being known: 1 in gold, and 0 if none can be stated."""
        audits = {
            e.candidate: e.audit.probability
            for e in self.evidence
            if e.audit and not e.audit.narrow
        }
        chances = [audits.get(candidate.id, 0.0) for candidate in self.tally.candidates]
        return np.where(self.in_gold, 1.0, chances) * self.known

    @cached_property
    def origin(self) -> Ints:
        routed = {item.candidate for item in self.evidence if item.task}
        sought = [ROUTED if c.id in routed else COLLECTED for c in self.tally.candidates]
        return np.where(self.drawn > 0, DRAWN, sought).astype(np.int64)

    def gold_only(self) -> "Example":
        """A complete example without the candidates that its gold says nothing of."""
        if self.in_gold.all():
            return self
        kept = list(compress(self.tally.candidates, self.in_gold))
        ids = {candidate.id for candidate in kept}
        evidence = [item for item in self.evidence if item.candidate in ids]
        return Example(replace(self.tally, candidates=kept), self.truth[self.in_gold], evidence)


def sample_weights(examples: Sequence[Example]) -> list[Floats]:
    """How much each label counts as a sample: 1 in gold, and an audit by its inverse probability.

    An audit weighs as much as a gold label on average, as it is as much evidence.
    """
    audits = [np.where(e.drawn > 0, ~e.in_gold / np.maximum(e.drawn, 1e-9), 0) for e in examples]
    count, mass = sum(map(np.count_nonzero, audits)), sum(own.sum() for own in audits)
    return [
        e.in_gold + own * count / max(mass, 1e-9) for e, own in zip(examples, audits, strict=True)
    ]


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
