"""Belief propagation over the cases of a document's rules.

A case is a factor on its choices. Each combination of proposed values is weighed by the likelihood
ratio of its outcome. Combinations that are not tried, and values that nobody proposed, keep the
weight 1: they would keep the rule as often as chance has it.
"""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from veriroute.core.rules.case import Changes, RuleCase
from veriroute.core.rules.figures import RuleOutcome
from veriroute.core.rules.grid import Choice

MAX_VARIED = 64  # choices of one case
MAX_COMBINATIONS = 512
_MAX_CELLS = 100_000  # read for one case, over all its combinations
# The slight doubts of a thousand cells would add up to silence a sum, though it is the least likely
# of rules to hold by chance.
_LEAST_ALL_PROPOSED = 0.5


class Combination(NamedTuple):
    changes: Changes
    chance: float
    outcome: RuleOutcome


def combinations(case: RuleCase) -> list[Combination]:
    """Finds the likeliest combinations of a case's values by beam search, and judges them.

    A combination that leaves the rule unknown counts as breaking it, and so never gains. If all of
    them leave it unknown, none is returned.
    """
    chances = {choice: choice.chances() for choice in case.choices}
    leaders = {choice: choice.leader() for choice in case.choices}
    odds = {
        choice: [(at, p / own[leader]) for at, p in enumerate(own[:-1]) if at != leader]
        for choice, leader in leaders.items()
        if len(own := chances[choice]) > 2
    }
    width = max(min(MAX_COMBINATIONS, _MAX_CELLS // case.cost), 8)
    proposed = {choice: sum(own[:-1]) for choice, own in chances.items()}
    leading = math.prod(chances[choice][at] / proposed[choice] for choice, at in leaders.items())
    all_proposed = max(math.prod(proposed.values()), _LEAST_ALL_PROPOSED)
    beam: list[tuple[Changes, float]] = [({}, leading * all_proposed)]
    for choice in heapq.nlargest(MAX_VARIED, odds, key=lambda one: max(p for _, p in odds[one])):
        beam += [({**own, choice: at}, p * more) for own, p in beam for at, more in odds[choice]]
        if len(beam) > width:
            beam = heapq.nlargest(width, beam, key=itemgetter(1))
    judge = case.judge()
    judged = [(changes, chance, judge(changes)) for changes, chance in beam]
    if all(outcome is None for _, _, outcome in judged):
        return []
    return [Combination(own, p, outcome or RuleOutcome.BROKEN) for own, p, outcome in judged]


def propagate(cases: Sequence[RuleCase], ratios_of: Callable[[str], Sequence[float]]) -> None:
    """Adds the evidence to the choices: from the small cases up to the largest, and back down.

    `ratios_of` gives a rule's likelihood ratio for each outcome.
    """
    ordered = sorted(cases, key=lambda case: len(case.choices))
    uses = Counter(choice for case in cases for choice in case.choices)
    linked = [case for case in ordered[:-1] if any(uses[choice] > 1 for choice in case.choices)]
    sent: dict[RuleCase, list[tuple[Choice, list[float]]]] = {}
    for case in (*ordered, *reversed(linked)):
        for choice, evidence in sent.get(case, ()):
            choice.observe(evidence, -1)
        sent[case] = list(_evidence(case, ratios_of(case.rule)))
        for choice, evidence in sent[case]:
            choice.observe(evidence)


def _evidence(case: RuleCase, ratios: Sequence[float]) -> Iterator[tuple[Choice, list[float]]]:
    """For each option, the logarithm of the mean weight of the combinations that have it."""
    total, excess = 0.0, {choice: [0.0] * len(choice.scores) for choice in case.choices}
    for changes, chance, outcome in (tried := combinations(case)):
        total += (own := chance * (ratios[outcome] - 1))
        for choice, option in changes.items():
            excess[choice][option] += own
    for choice, sums in excess.items() if tried else ():
        sums[choice.leader()] = total - sum(sums)
        means = (1 + one / chance for one, chance in zip(sums, choice.chances(), strict=True))
        yield choice, [math.log(max(mean, min(ratios))) for mean in means]
