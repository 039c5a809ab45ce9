"""The order that most systems give, to a list's elements and to an object's keys."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cmp_to_key
from statistics import fmean
from typing import TypeVar

Thing = TypeVar("Thing", bound=Hashable)


def usual_order(sequences: Iterable[Sequence[Thing]]) -> list[Thing]:
    """Each pair is in the order that most sequences give it, or else by its mean positions.

    A mean of the positions alone would let one system that sorts its list disturb the others'.
    """
    given = [tuple(sequence) for sequence in sequences if sequence]
    if len(set(given)) <= 1:
        return list(given[0]) if given else []
    positions = [{thing: at for at, thing in enumerate(one)} for one in sorted(given, key=repr)]
    shares = defaultdict(list)
    for own in positions:
        for thing, at in own.items():
            shares[thing].append((at + 0.5) / len(own))
    ranks = {thing: at for at, thing in enumerate(sorted(shares, key=lambda t: fmean(shares[t])))}

    def compare(one: Thing, other: Thing) -> int:
        both = (own for own in positions if one in own and other in own)
        majority = sum(1 if own[one] > own[other] else -1 for own in both)
        return majority or ranks[one] - ranks[other]

    return sorted(ranks, key=cmp_to_key(compare))
