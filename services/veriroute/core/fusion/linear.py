"""A linear model over hashed features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from veriroute.core.arrays import Floats
from veriroute.core.fusion.hashing import Hashes, folded

Keys = NDArray[np.uint32]
# Keys and strengths, as many columns of each; either may be one row or one number for all.
Block = tuple[Hashes, Floats | float]

_SLOT_BITS = 20


@dataclass(frozen=True)
class SparseFeatures:
    """A row of keys for each candidate, and their strengths. Each group begins at one of `starts`.

    A strength is also the prior: the change in log-odds to expect of such a feature, one way or the
    other, before any label is seen.
    """

    keys: Keys
    strengths: NDArray[np.float32]
    starts: list[int]

    @classmethod
    def of(cls, rows: int, groups: Sequence[Sequence[Block]]) -> "SparseFeatures":
        """A block's place is part of its keys, so changing the order changes the model's format."""
        widths = [sum(hashes.shape[1] for hashes, _ in group) for group in groups]
        keys = np.empty((rows, sum(widths)), dtype=np.uint32)
        strengths = np.empty(keys.shape, dtype=np.float32)
        end = 0
        for place, (hashes, strength) in enumerate(block for group in groups for block in group):
            start, end = end, end + hashes.shape[1]
            keys[:, start:end] = folded(hashes + np.uint64(place << 40))
            strengths[:, start:end] = strength
        return cls(keys, strengths, np.cumsum([0, *widths[:-1]]).tolist())

    def __getitem__(self, rows: NDArray[np.bool_]) -> "SparseFeatures":
        return SparseFeatures(self.keys[rows], self.strengths[rows], self.starts)


def slots_of(keys: Keys) -> NDArray[np.intp]:
    return np.right_shift(keys, 32 - _SLOT_BITS, dtype=np.intp)


class SparseWeights:
    """Numbers by key, in one step. No two keys may share a slot. An unknown key has 0."""

    def __init__(self, keys: Keys, numbers: NDArray[np.float32]) -> None:
        self.keys, self.numbers = keys, numbers
        self._slots = np.zeros(1 << _SLOT_BITS, dtype=[("key", np.uint32), ("number", np.float32)])
        self._slots["key"][slots_of(keys)], self._slots["number"][slots_of(keys)] = keys, numbers

    def __getitem__(self, keys: Keys) -> NDArray[np.float32]:
        found = self._slots.take(slots_of(keys))
        numbers: NDArray[np.float32] = found["number"] * (found["key"] == keys)
        return numbers


def contributions(weights: SparseWeights, features: SparseFeatures) -> Floats:
    """What each group of features adds to each row's log-odds."""
    return np.add.reduceat(
        weights[features.keys] * features.strengths, features.starts, axis=1, dtype=float
    )
