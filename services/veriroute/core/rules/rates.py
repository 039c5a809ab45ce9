"""How often each rule holds: for the true values, and by coincidence for wrong ones.

The two distributions over outcomes are fitted by EM, from the votes alone. Their ratio is what a
rule weighs. A false rule holds for wrong values as often as for true ones, and weighs nothing.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.rules.case import RuleCase
from veriroute.core.rules.figures import RuleOutcome
from veriroute.core.rules.propagation import combinations
from veriroute.messages.profile import RuleProfile

# These are by outcome: broken, kept, and kept only with rounding.
_TRUE_PRIOR = np.array([0.1, 0.8, 0.1])
_CHANCE_PRIOR = np.array([0.975, 0.02, 0.005])
_INEQUALITY_CHANCE_PRIOR = np.array([0.495, 0.5, 0.005])
_ALWAYS_KEPT = np.array([0.0, 1.0, 0.0])
_PRIOR_CASES = 2.0, 20.0  # what the priors count for: that of true values, and that of chance
# Systems that compute what they cannot read, and documents in error, are never ruled out.
_LEAST_TRUE, _LEAST_CHANCE = np.array([0.01, 0, 0]), 0.002
_ROUNDS = 50
_MAX_CASES = 5000  # of one rule


def likelihood_ratios(rule: str, learned: RuleProfile | None) -> Sequence[float]:
    """Returns a rule's likelihood ratio for each outcome, from its priors until it is learned."""
    return learned.ratios if learned else _ratios(_TRUE_PRIOR, _chance_prior(rule))


def learn_rules(cases: Iterable[RuleCase]) -> dict[str, RuleProfile]:
    """Fits each rule's rates to its cases, whose chances must come from the votes alone."""
    seen: dict[str, list[Floats]] = defaultdict(list)
    for case in cases:
        if len(own := seen[case.rule]) < _MAX_CASES and (tried := combinations(case)):
            _, given, outcomes = zip(*tried, strict=True)
            # Systems that share a slip make the votes too sure, which must not be blamed on a rule.
            chances = np.sqrt(given) + 1e-300
            own.append(
                np.array([np.bincount(outcomes, w, len(RuleOutcome)) for w in (chances, None)])
            )
    stacked = {
        rule: np.reshape(own, (-1, 2, len(RuleOutcome))) for rule, own in sorted(seen.items())
    }
    return {rule: _fitted(rule, own[:, 0], own[:, 1]) for rule, own in stacked.items()}


def _fitted(rule: str, chances: Floats, counts: Floats) -> RuleProfile:
    """Both arrays have a row for each case, with its combinations' sums by outcome.

    One combination of each case is taken to be true, so a slip that all share counts as a break.
    """
    true, chance = _TRUE_PRIOR, (usual := _chance_prior(rule))
    # A case with many wrong combinations counts no more than one with a single one.
    wrong = np.maximum(counts.sum(axis=1, keepdims=True) - 1, 1)
    for _ in range(_ROUNDS):
        weights = chances * true / chance
        posterior = weights / weights.sum(axis=1, keepdims=True)
        # What often breaks a rule, such as a tax, is also what a slip overlooks and so keeps it.
        suspicion = true[RuleOutcome.BROKEN] ** 2
        priors = _TRUE_PRIOR, (1 - suspicion) * usual + suspicion * _ALWAYS_KEPT
        found = posterior, (counts - posterior) / wrong
        true, chance = (
            (own.sum(axis=0) + cases * prior) / (own.sum() + cases)
            for own, prior, cases in zip(found, priors, _PRIOR_CASES, strict=True)
        )
    holds = round(1 - float(posterior[:, RuleOutcome.BROKEN].sum()) / max(len(chances), 1), 2)
    return RuleProfile(cases=len(chances), holds=holds, ratios=_ratios(true, chance))


def _chance_prior(rule: str) -> Floats:
    return (
        _INEQUALITY_CHANCE_PRIOR if set(rule) & set("<>!") and "==" not in rule else _CHANCE_PRIOR
    )


def _ratios(true: Floats, chance: Floats) -> list[float]:
    """Keeping a rule never counts against a value, and rounding never counts for one."""
    broken, kept, rounded = np.maximum(true, _LEAST_TRUE) / np.maximum(chance, _LEAST_CHANCE)
    broken, kept = min(broken, 1), max(kept, 1)
    return [float(f"{one:.2g}") for one in (broken, kept, min(max(rounded, broken), kept))]
