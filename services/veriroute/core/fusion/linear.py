"""A linear model over hashed features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veriroute.core.arrays import Floats, Ints
from veriroute.core.fusion.hashing import Hashes, folded

Keys = NDArray[np.uint32]

_SLOT_BITS = 20


class Block(NamedTuple):
    """Hashes and strengths, as many columns of each; either may be one row or one number for all.

    A strength is also the prior: the change in log-odds to expect of such a feature, one way or the
    other, before any label is seen. `rows` says whose each line is, unless there is one for each.
    """

    hashes: Hashes
    strengths: Floats | float
    rows: Ints | None = None


@dataclass(frozen=True)
class SparseFeatures:
    """An entry for each feature that a row has. A `part` is a family of features."""

    row: Ints
    key: Keys
    strength: Floats
    part: NDArray[np.int8]
    shape: tuple[int, int]

    @classmethod
    def of(cls, rows: int, parts: Sequence[Sequence[Block]]) -> "SparseFeatures":
        """A block's place is part of its keys, so changing the order changes the model's format."""
        entries = []
        blocks = ((part, block) for part, own in enumerate(parts) for block in own)
        for place, (part, (hashes, strengths, owners)) in enumerate(blocks):
            row = (np.arange(rows) if owners is None else owners)[:, None]
            row, hashes, strength = np.broadcast_arrays(row, hashes, strengths)
            kept = strength != 0
            keys = keys_of(hashes[kept], place)
            entries.append((row[kept], keys, strength[kept], np.full(len(keys), part, np.int8)))
        row, keys, strength, part_of = map(np.concatenate, zip(*entries, strict=True))
        return cls(row, keys, strength, part_of, (rows, len(parts)))


@dataclass(frozen=True)
class SparseWeights:
    """Numbers by key, in one step. No two keys may share a slot. An unknown key has 0."""

    keys: Keys
    numbers: NDArray[np.float32]

    def __getitem__(self, keys: Keys) -> NDArray[np.float32]:
        found = self._slots.take(slots_of(keys))
        numbers: NDArray[np.float32] = found["number"] * (found["key"] == keys)
        return numbers

    def sums(self, features: SparseFeatures) -> Floats:
        """What each part of the features adds to each row's score."""
        rows, parts = features.shape
        cell, amounts = features.row * parts + features.part, self[features.key] * features.strength
        return np.bincount(cell, amounts, rows * parts).astype(float).reshape(rows, parts)

    def to_bytes(self) -> bytes:
        return self.keys.astype("<u4").tobytes() + self.numbers.astype("<f4").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "SparseWeights":
        half = len(data) // 2
        return cls(np.frombuffer(data[:half], "<u4"), np.frombuffer(data[half:], "<f4"))

    @cached_property
    def _slots(self) -> NDArray[np.void]:
        slots = np.zeros(1 << _SLOT_BITS, dtype=[("key", np.uint32), ("number", np.float32)])
        slots["key"][slots_of(self.keys)] = self.keys
        slots["number"][slots_of(self.keys)] = self.numbers
        return slots


def keys_of(hashes: Hashes, place: int) -> Keys:
    return folded(hashes + np.uint64(place << 40))


def slots_of(keys: Keys) -> NDArray[np.intp]:
    return np.right_shift(keys, 32 - _SLOT_BITS, dtype=np.intp)
