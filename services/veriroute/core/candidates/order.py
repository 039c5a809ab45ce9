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
    given.sort(key=repr)
    positions: dict[Thing, dict[int, int]] = defaultdict(dict)  # in each sequence that has it
    for number, sequence in enumerate(given):
        for at, thing in enumerate(sequence):
            positions[thing][number] = at
    lengths = [len(set(sequence)) for sequence in given]

    def mean_place(thing: Thing) -> float:
        return fmean([(at + 0.5) / lengths[number] for number, at in positions[thing].items()])

    ranks = {thing: at for at, thing in enumerate(sorted(positions, key=mean_place))}

    def compare(one: Thing, other: Thing) -> int:
        first, second = positions[one], positions[other]
        majority = sum([1 if first[n] > second[n] else -1 for n in first.keys() & second.keys()])
        return majority or ranks[one] - ranks[other]

    return sorted(ranks, key=cmp_to_key(compare))
