"""From which confidence on documents may go through, so that at most `max_error` are wrong.

This is Learn then Test (Angelopoulos and others, 2021). "More than `max_error` of the documents
above this threshold are wrong" is tested for ever lower thresholds, until a test fails. In a fixed
order like that, each test may spend the whole chance of a false claim.

Gold is tested once, exactly. Audits are tested again as each comes in, which would make an exact
test pass sooner or later by luck, so they get a likelihood ratio that holds at any time.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import bdtrc, bdtrik, betainc, betaln

from veriroute.core.arrays import Floats
from veriroute.messages.documents import Certificate, Trial
from veriroute.settings import Settings

RISK = 0.05  # of a false claim, over gold and audits together
_RISK_OF_GOLD = 0.04
# Audits start from these shares of the surest documents, each with its share of the risk.
_STARTS = {1.0: 0.5, 0.7: 0.3, 0.4: 0.2}
_STEPS = 20  # a test for each document would be stopped by any run of bad luck
_DRIFTED, _ODDS_OF_DRIFT = 3.0, 30.0  # an error rate so many times `max_error`, by these odds
MOST_OPEN_AUDITS = 20  # beyond `audit_share`, since their outcomes change how many are missing
_MOST_MISSING = 100_000

_Test = Callable[[Floats, Floats, float], Floats]


def certify(gold: Sequence[Trial], audits: Sequence[Trial], max_error: float) -> Certificate:
    """`audits` are in the order in which they were completed."""
    drifted_at = None
    if (first := _last_drift(audits, max_error)) is not None:
        gold, audits, drifted_at = (), audits[first[0] :], audits[first[1]].at
    by_gold, risk = None, RISK
    if (1 - max_error) ** len(gold) <= _RISK_OF_GOLD:  # or it could show nothing, however right
        sample, risk = _Sample(gold), RISK - _RISK_OF_GOLD
        by_gold = sample.walk(sample.exact_order(max_error), _exact, max_error, _RISK_OF_GOLD)
    sample = _Sample([one for one in audits if one.finished])
    orders = [(sample.steps_from(share), own * risk) for share, own in _STARTS.items()]
    found = (sample.walk(order, _anytime, max_error, own) for order, own in orders)
    by_audits = min((one for one in found if one is not None), default=None)
    is_shown = (by_gold, by_audits) != (None, None)
    return Certificate(
        by_gold=by_gold,
        by_audits=by_audits,
        gold=len(gold),
        audits=len(audits),
        missing=0 if is_shown else sample.missing(max_error, risk),
        drifted_at=drifted_at,
    )


class _Sample:
    """Trials, counted down to each distinct confidence, the surest first."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        confidences = np.array([one.confidence for one in trials])
        negated, level, counts = np.unique(-confidences, return_inverse=True, return_counts=True)
        wrong = np.bincount(level, [not one.right for one in trials], len(counts))
        self._thresholds = -negated
        self._sizes = counts.cumsum() * 1.0
        self._errors = wrong.cumsum()
        self._claimed = (counts * (1 + negated)).cumsum()

    def surest(self, share: float) -> int:
        return int(np.searchsorted(self._sizes, share * self._sizes.max(initial=0)))

    def steps_from(self, share: float) -> list[int]:
        shares = [share, *(step / _STEPS for step in range(_STEPS + 1) if step / _STEPS > share)]
        return sorted(set(map(self.surest, shares)))[: len(self._sizes)]

    def exact_order(self, max_error: float) -> list[int]:
        """Lists the sizes at which the exact test first allows one more error, and then all.

        A size in between has more documents to go wrong, and no more errors to spare. The list
        begins where the test is likeliest to pass, going by the confidences alone.
        """
        sizes, last = self._sizes, len(self._sizes) - 1
        allowed = np.floor(bdtrik(_RISK_OF_GOLD, sizes, max_error))
        allowed[_exact(allowed, sizes, max_error) > _RISK_OF_GOLD] = -1
        order = np.union1d(np.flatnonzero(np.diff(allowed, prepend=-1) > 0), [last])
        failing = bdtrc(allowed, sizes.astype(int), self._claimed / sizes)[order]
        return [int(at) for at in order[np.argmin(failing) :]]

    def walk(self, order: list[int], test: _Test, max_error: float, risk: float) -> float | None:
        """The lowest threshold that passes, with all those tested before it."""
        threshold = None
        chances = test(self._errors[order], self._sizes[order], max_error)
        for at, chance in zip(order, chances, strict=True):
            if chance > risk:
                break
            threshold = float(self._thresholds[at])
        return threshold

    def missing(self, max_error: float, risk: float) -> int:
        more = np.unique(np.geomspace(1, _MOST_MISSING, 1000).round())
        enough = np.zeros(len(more), dtype=bool)
        for share, own in _STARTS.items():
            at = slice(self.surest(share), self.surest(share) + 1)
            errors, size = self._errors[at].sum(), self._sizes[at].sum()
            enough |= _anytime(errors + 0 * more, size + share * more, max_error) <= own * risk
        return int(more[enough].min(initial=_MOST_MISSING))


def _exact(errors: Floats, size: Floats, rate: float) -> Floats:
    """The binomial chance of so few errors, as Clopper and Pearson use it."""
    chance: Floats = betainc(np.maximum(size - errors, 1e-9), errors + 1, 1 - rate)
    return chance


def _anytime(errors: Floats, size: Floats, rate: float) -> Floats:
    """The likelihood at this rate over that at lower ones, weighed by Jeffreys' prior.

    By Ville's inequality, the chance that it ever falls to some level is at most that level.
    """
    wrong, right = errors + 0.5, size - errors + 1
    below = np.log(np.maximum(betainc(wrong, right, rate), 1e-300)) + betaln(wrong, right)
    at_rate = errors * math.log(rate) + (size - errors) * math.log1p(-rate)
    ratio: Floats = np.exp(np.minimum(at_rate - below + math.log(2 * math.sqrt(rate)), 0))
    return np.where(errors < rate * size, ratio, 1.0)


def _last_drift(audits: Sequence[Trial], max_error: float) -> tuple[int, int] | None:
    """Finds the audit at which errors last became too frequent, and the one that showed it.

    It is Page's cumulative sum.
    """
    drifted = min(_DRIFTED * max_error, (1 + max_error) / 2)
    if_wrong, if_right = math.log(drifted / max_error), math.log((1 - drifted) / (1 - max_error))
    evidence, began, found = 0.0, 0, None
    for at, audit in enumerate(audits):
        if audit.was_ready:
            began = began if evidence else at
            evidence = max(evidence + (if_right if audit.right else if_wrong), 0)
            if evidence >= math.log(_ODDS_OF_DRIFT):
                evidence, found = 0.0, (began, at)
    return found


def promise_of(certificate: Certificate, settings: Settings) -> str:
    """What "ready" means as things stand, in words."""
    if (max_error := settings.documents.max_error) is None:
        return (
            "Ready means valid, with no rule broken and no cell in doubt. That is no guarantee: "
            "for one, set `max_error` under [documents]."
        )
    drift = "The error rate has risen, so earlier evidence no longer counts. "
    promise = drift if certificate.drifted_at is not None else ""
    if certificate.threshold() is not None:
        return (
            f"{promise}With 95% confidence, at most {100 * max_error:g}% of the ready documents "
            f"have a wrong cell, going by {certificate.gold:,} with gold and "
            f"{certificate.audits:,} audits."
        )
    missing = certificate.missing or certify([], [], max_error).missing
    return (
        f"{promise}Only checked documents are ready, until an error rate of {100 * max_error:g}% "
        f"is shown. That takes about {missing:,} more audits of whole documents, if all are right"
        + ("." if settings.trusted else ", and a trusted agent to do them.")
    )
