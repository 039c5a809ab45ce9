"""How good the facts are: precision, and recall among candidates, with 95% intervals.

Settled facts are known. The rest are two strata, accepted and rejected, and audits sample each.
A stratum's error rate is its audits' rate, weighted by 1/probability, moved by the change since
then in what the confidences predict. That difference estimator keeps old audits useful while the
router and the trainer improve what is left. The router's own picks never enter the sample.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.special import betaincinv

from veriroute.core.belief.belief import Belief
from veriroute.messages.base import Part
from veriroute.messages.rates import Audit

MIN_AUDITS = 10


class Totals(Part, kw_only=True):
    """Counts of facts. `unsure` ones are not settled, and `*_mass` sums their confidences."""

    documents: int = 0
    labelled: int = 0
    uncalibrated: int = 0
    candidates: int = 0
    accepted: int = 0
    disputed: int = 0
    verdicts: int = 0
    unfound: int = 0
    unsure_accepted: int = 0
    unsure_accepted_mass: float = 0.0
    unsure_rejected: int = 0
    unsure_rejected_mass: float = 0.0

    def add(self, other: "Totals", sign: int = 1) -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(self, name) + sign * getattr(other, name))


class AuditResult(Part, kw_only=True):
    audit: Audit
    truth: bool
    at: float


class Interval(Struct):
    value: float
    low: float
    high: float


class Estimate(Struct, kw_only=True):
    """An interval is `None` while its stratum has fewer than `MIN_AUDITS` audits."""

    precision: Interval | None
    recall: Interval | None
    accepted_audits: int
    rejected_audits: int


class _Errors(NamedTuple):
    """The number of wrong decisions in a stratum."""

    value: float
    low: float
    high: float


def totals_of(belief: Belief) -> Totals:
    tally = belief.scored.tally
    accepted, rejected = belief.accepted & ~belief.settled, ~belief.accepted & ~belief.settled
    return Totals(
        documents=1,
        labelled=int(tally.gold is not None),
        uncalibrated=int(not belief.scored.calibrated),
        candidates=len(tally.candidates),
        accepted=int(belief.accepted.sum()) + len(tally.unfound),
        disputed=belief.basis.count("disputed"),
        verdicts=sum(map(len, belief.verdicts.values())),
        unfound=len(tally.unfound),
        unsure_accepted=int(accepted.sum()),
        unsure_accepted_mass=float(belief.confidence[accepted].sum()),
        unsure_rejected=int(rejected.sum()),
        unsure_rejected_mass=float(belief.confidence[rejected].sum()),
    )


def estimate(totals: Totals, audits: Sequence[AuditResult]) -> Estimate:
    # What an uncalibrated vote predicted says nothing of a calibrated model's bias.
    calibrated = totals.uncalibrated * 2 <= totals.documents
    usable = sorted((a for a in audits if a.audit.calibrated == calibrated), key=lambda a: a.at)
    accepted = [result for result in usable if result.audit.accepted]
    rejected = [result for result in usable if not result.audit.accepted]
    false = _errors(
        accepted, totals.unsure_accepted, totals.unsure_accepted - totals.unsure_accepted_mass
    )
    missed = _errors(rejected, totals.unsure_rejected, totals.unsure_rejected_mass)
    precision = recall = None
    if false and totals.accepted:
        precision = Interval(
            *(1 - n / totals.accepted for n in (false.value, false.high, false.low))
        )
    if false and missed and (found := totals.accepted - totals.unfound) > false.high:
        recall = Interval(
            *(
                (found - wrong) / (found - wrong + lost)
                for wrong, lost in (
                    (false.value, missed.value),
                    (false.high, missed.high),
                    (false.low, missed.low),
                )
            )
        )
    return Estimate(
        precision=precision,
        recall=recall,
        accepted_audits=len(accepted),
        rejected_audits=len(rejected),
    )


def _errors(audits: Sequence[AuditResult], size: int, predicted: float) -> _Errors | None:
    if size == 0:
        return _Errors(0, 0, 0)
    if len(audits) < MIN_AUDITS:
        return None
    # A candidate stayed open to every later draw, so its chance is the highest bound since.
    bounds = np.array([result.audit.probability for result in audits])
    weights = 1 / np.maximum(np.maximum.accumulate(bounds[::-1])[::-1], 1e-12)
    wrong = [result.truth != result.audit.accepted for result in audits]
    expected = [abs(result.audit.accepted - result.audit.confidence) for result in audits]
    rate = np.average(wrong, weights=weights)
    shift = predicted / size - np.average(expected, weights=weights)
    # Clopper–Pearson at Kish's effective sample size.
    count = weights.sum() ** 2 / (weights**2).sum()
    errors, correct = rate * count, (1 - rate) * count
    low = betaincinv(errors, correct + 1, 0.025) if any(wrong) else 0.0
    high = betaincinv(errors + 1, correct, 0.975) if not all(wrong) else 1.0
    # With no error seen, the shift must not claim more certainty than so few audits can give.
    high = max(high + shift, 1 - 0.025 ** (1 / count))
    return _Errors(*(size * np.clip([rate + shift, low + shift, high], 0, 1)).tolist())
