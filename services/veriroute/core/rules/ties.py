"""Where two readings each keep the rules and are equally likely, one of them is taken whole.

Cell by cell, the best values could be a mixture of the two, which is surely wrong.
"""

from collections import defaultdict
from collections.abc import Sequence

from veriroute.core.rules.case import RuleCase
from veriroute.core.rules.grid import Choice
from veriroute.core.rules.propagation import combinations

_TIED = 0.2  # in log-odds


def break_ties(cases: Sequence[RuleCase]) -> None:
    """A case that has been decided binds those that share its choices, so they come next."""
    sharing: dict[Choice, list[RuleCase]] = defaultdict(list)
    for case in cases:
        for choice in case.choices:
            if sum(_is_tied(choice, at) for at in range(len(choice.options))) > 1:
                sharing[choice].append(case)
    waiting = [case for own in sharing.values() for case in own]
    done, decided = set[RuleCase](), set[Choice]()
    while waiting:
        if (case := waiting.pop()) not in done:
            done.add(case)
            _keep(case, decided)
            for choice in (one for one in case.choices if one not in decided):
                decided.add(choice)
                waiting += sharing.get(choice, ())


def _is_tied(choice: Choice, option: int) -> bool:
    return choice.scores[choice.leader()] - choice.scores[option] < _TIED


def _keep(case: RuleCase, decided: set[Choice]) -> None:
    kept = [
        one
        for one in combinations(case)
        if one.outcome
        and all(_is_tied(c, at) and c not in decided for c, at in one.changes.items())
    ]
    for choice, option in max(kept, key=lambda one: one.chance).changes.items() if kept else ():
        scores, leader = list(choice.scores), choice.leader()
        scores[option], scores[leader] = scores[leader] + 1e-6, scores[option]
        choice.scores = scores
