"""How good the facts are: precision, and recall among candidates, with 95% intervals.

Settled facts are known. The rest are two strata, accepted and rejected, counted by level of
confidence. Audits are drawn by stratum and confidence alone, so they show each level's error rate
without bias. The router's own picks never enter the sample.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from msgspec import Struct

from veriroute.core.arrays import Floats, Ints
from veriroute.core.belief.belief import Belief
from veriroute.core.belief.error_rates import Levels
from veriroute.core.logistic import log_odds
from veriroute.messages.answers import Answer
from veriroute.messages.base import Part
from veriroute.messages.rates import Audit

FEWEST_ACCEPTED, FEWEST_REJECTED = 10, 6  # audits, for an interval

_LEVEL_STEP = 0.5  # in log-odds
_SUREST = 4.0  # 98%. Only hundreds of audits could bear out a claim of more
_OLDEST = 2.0
_WORTH_OF_THE_MODEL = 10  # about how many audits the confidences alone count for


class Totals(Part, kw_only=True):
    """Counts of documents and of facts. `unsure` ones are not settled.

    `*_mass` sums their confidences, and `*_levels` counts them by level of confidence.
    """

    documents: int = 0
    labelled: int = 0
    uncalibrated: int = 0
    ready: int = 0
    checked: int = 0
    auditing: int = 0
    trials: int = 0
    candidates: int = 0
    accepted: int = 0
    disputed: int = 0
    verdicts: int = 0
    set_aside: int = 0
    unfound: int = 0
    unsure_accepted: int = 0
    unsure_accepted_mass: float = 0.0
    unsure_accepted_levels: dict[int, int] = {}
    unsure_rejected: int = 0
    unsure_rejected_mass: float = 0.0
    unsure_rejected_levels: dict[int, int] = {}

    def add(self, other: "Totals", sign: int = 1) -> None:
        for name in self.__struct_fields__:
            own, theirs = getattr(self, name), getattr(other, name)
            if isinstance(own, dict):
                sums = ((key, own.get(key, 0) + sign * theirs.get(key, 0)) for key in own | theirs)
                setattr(self, name, {key: count for key, count in sums if count})
            else:
                setattr(self, name, own + sign * theirs)


class AuditResult(Part, kw_only=True):
    audit: Audit
    truth: bool
    at: float

    @property
    def is_error(self) -> bool:
        return self.truth != self.audit.accepted


class Interval(Struct):
    value: float
    low: float
    high: float


class Estimate(Struct, kw_only=True):
    """An interval is `None` while audits are missing for it.

    `missing_for_width` is about how many more audits of accepted facts would narrow the precision's
    interval to `wanted_width`.
    """

    precision: Interval | None
    recall: Interval | None
    accepted_audits: int
    rejected_audits: int
    missing_for_precision: int
    missing_for_recall: int
    wanted_width: float | None
    missing_for_width: int


def totals_of(belief: Belief) -> Totals:
    tally = belief.scored.tally
    accepted = belief.confidence[belief.accepted & ~belief.settled]
    rejected = belief.confidence[~belief.accepted & ~belief.settled]
    return Totals(
        documents=1,
        labelled=int(tally.gold is not None),
        uncalibrated=int(not belief.scored.calibrated),
        candidates=len(tally.candidates),
        accepted=int(belief.accepted.sum()) + len(tally.unfound),
        disputed=belief.basis.count("disputed"),
        verdicts=sum(not one.implied for one in belief.evidence),
        unfound=len(tally.unfound),
        unsure_accepted=len(accepted),
        unsure_accepted_mass=float(accepted.sum()),
        unsure_accepted_levels=count_levels(accepted),
        unsure_rejected=len(rejected),
        unsure_rejected_mass=float(rejected.sum()),
        unsure_rejected_levels=count_levels(rejected),
    )


def count_levels(confidences: Floats) -> dict[int, int]:
    return dict(Counter(_levels(confidences).tolist()))


def audit_results(answers: Sequence[Answer], trusted: Collection[str]) -> list[AuditResult]:
    """An audit counts if it was answered, and for as long as its agent is trusted."""
    return [
        AuditResult(audit=remark.audit, truth=remark.affirms, at=answer.at)
        for answer in answers
        for remark in answer.remarks
        if remark.audit and not remark.audit.narrow
        if remark.says != "unsure" and answer.agent in trusted
    ]


def estimate(
    totals: Totals, audits: Sequence[AuditResult], wanted_width: float | None = None
) -> Estimate:
    accepted = sum(result.audit.accepted for result in audits)
    rejected = len(audits) - accepted
    for_precision = min(max(FEWEST_ACCEPTED - accepted, 0), totals.unsure_accepted)
    for_recall = for_precision + min(max(FEWEST_REJECTED - rejected, 0), totals.unsure_rejected)
    precision = recall = None
    for_width = 0
    if totals.accepted and (wanted_width or not for_precision):
        false, missed, weights = _wrong_decisions(totals, audits)
        erred = {result.audit.accepted for result in audits if result.is_error}
        precision = _interval(1 - false / totals.accepted, weights, True in erred)
        if found := totals.accepted - totals.unfound:
            recalls = (found - false) / np.maximum(found - false + missed, 1)
            recall = _interval(recalls, weights, False in erred)
        if wanted_width:
            shrink = (precision.high - precision.low) / wanted_width
            for_width = max(_more_audits(accepted, totals.unsure_accepted, shrink), for_precision)
    return Estimate(
        precision=None if for_precision else precision,
        recall=None if for_recall else recall,
        accepted_audits=accepted,
        rejected_audits=rejected,
        missing_for_precision=for_precision,
        missing_for_recall=for_recall,
        wanted_width=wanted_width,
        missing_for_width=for_width,
    )


def _levels(confidences: Floats) -> Ints:
    return np.rint(np.clip(log_odds(confidences), -_SUREST, _SUREST) / _LEVEL_STEP).astype(np.int64)


def _wrong_decisions(totals: Totals, audits: Sequence[AuditResult]) -> tuple[Ints, Ints, Floats]:
    """Draws of the numbers of false accepted and of true rejected facts, and their weights."""
    ages = _ages(audits, calibrated=totals.uncalibrated * 2 <= totals.documents)
    levels = _levels(np.array([result.audit.confidence for result in audits])).tolist()
    groups = list(zip(levels, (result.audit.accepted for result in audits), ages, strict=True))
    audited = Counter(groups)
    wrong = Counter(group for group, result in zip(groups, audits, strict=True) if result.is_error)
    unsure = _unsure_by_level(totals)
    keys = sorted({*audited, *unsure})
    if not keys:
        return np.zeros(1, np.int64), np.zeros(1, np.int64), np.ones(1)
    level, accepted, age = map(np.array, zip(*keys, strict=True))
    sizes, tried, failed = (np.array([own[k] for k in keys]) for own in (unsure, audited, wrong))
    claims = _LEVEL_STEP * np.where(accepted, level, -level)
    random = np.random.default_rng(0)
    rates, weights = Levels(claims, accepted, age, tried, failed).error_rates(random)
    errors = random.binomial(sizes, rates)
    return errors @ accepted, errors @ ~accepted, weights


def _ages(audits: Sequence[AuditResult], calibrated: bool) -> list[float]:
    """How far the meaning of a confidence may have moved since each audit was drawn.

    Calibrated models all mean the same by it. Until then each model differs from the last, and an
    audit ages by 1 each time that the audits, and so the labels, double.
    """
    drawn = Counter(result.audit.model for result in audits)
    versions = sorted(drawn)
    doublings = np.log2(len(audits) / np.cumsum([drawn[version] for version in versions]))
    ages = dict(
        zip(versions, np.minimum(np.ceil(2 * doublings) / 2, _OLDEST).tolist(), strict=True)
    )
    return [
        max(ages[audit.model], 1.0)
        if audit.calibrated != calibrated
        else ages[audit.model] * (not calibrated)
        for audit in (result.audit for result in audits)
    ]


def _unsure_by_level(totals: Totals) -> Counter[tuple[int, bool, float]]:
    sides = {True: totals.unsure_accepted_levels, False: totals.unsure_rejected_levels}
    return Counter({(level, side, 0.0): n for side in sides for level, n in sides[side].items()})


def _interval(draws: Floats, weights: Floats, error_seen: bool) -> Interval:
    """Summarises the draws. The upper end is 1 until an audit has actually found an error."""
    shares = np.quantile(draws, [0.5, 0.025, 0.975], weights=weights, method="inverted_cdf")
    value, low, high = shares.tolist()
    return Interval(value, low, high if error_seen else 1.0)


def _more_audits(done: int, unsure: int, shrink: float) -> int:
    """The variance goes as 1/audits − 1/facts, since each audit also settles its fact."""
    if shrink <= 1:
        return 0
    worth = done + _WORTH_OF_THE_MODEL
    whole = worth + unsure
    return min(math.ceil(1 / ((1 / worth - 1 / whole) / shrink**2 + 1 / whole) - worth), unsure)
