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

from veriroute.resolver.tables import AUDITS, TOTALS, AuditResult, Totals
from veriroute.state import View

MIN_AUDITS = 10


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


def current_totals(view: View) -> Totals:
    totals = Totals()
    for shard in view.each(TOTALS, "all"):
        totals.add(shard)
    return totals


def current_estimate(view: View) -> Estimate:
    return estimate(current_totals(view), [result for _, result in view.scan(AUDITS)])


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
