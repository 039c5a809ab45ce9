"""The kinds of column that the methods work on, and sums over groups of rows."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def numbered(keys: Iterable[Hashable]) -> Ints:
    """Numbers the distinct keys from 0, in the order in which they first occur."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


def crossed(first: Ints, second: Ints) -> Ints:
    """A number for each distinct pair."""
    return np.unique((first << 32) + second, return_inverse=True)[1]


def group_sum(group: Ints, strength: Floats) -> Floats:
    """For each row, the sum over its group."""
    sums: Floats = np.bincount(group, strength)[group].astype(float, copy=False)
    return sums


def group_max(group: Ints, strength: Floats) -> Floats:
    best: Floats = np.zeros(len(np.bincount(group)))
    best[group] = strength  # any member's will do as a start
    np.maximum.at(best, group, strength)
    return best[group]


def best_other(group: Ints, strength: Floats) -> Floats:
    """The greatest strength among the group's other rows, or 0."""
    best, second = np.zeros((2, group.max(initial=0) + 1))
    np.maximum.at(best, group, strength)
    leads = strength == best[group]
    alone = leads & (np.bincount(group, leads)[group] == 1)
    np.maximum.at(second, group[~alone], strength[~alone])
    others: Floats = np.where(alone, second[group], best[group])
    return others


def expanded(counts: Ints) -> tuple[Ints, Ints]:
    """Repeats each index as often as its count, and numbers each one's repeats from 0."""
    index = np.repeat(np.arange(len(counts)), counts)
    return index, np.arange(len(index)) - (np.cumsum(counts) - counts)[index]
