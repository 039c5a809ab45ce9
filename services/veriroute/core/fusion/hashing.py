"""Hashes of strings and their parts, a row for each string. Models store them: do not change."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

_MIX = np.uint64(0x9E3779B97F4A7C15)
_RUNS = 5


def hashed(strings: Iterable[str]) -> Hashes:
    return np.array([crc32(string.encode()) + 1 for string in strings], dtype=np.uint64)[:, None]


def joined(first: Hashes, second: Hashes) -> Hashes:
    return first * _MIX + second


def folded(hashes: Hashes) -> NDArray[np.uint32]:
    """32 bits, each of which depends on all 64."""
    return ((hashes ^ (hashes >> np.uint64(29))) * _MIX >> np.uint64(32)).astype(np.uint32)


def code_points(strings: Sequence[str], width: int) -> Hashes:
    """The first characters of each string, padded with 0."""
    return np.array(strings, dtype=f"U{width}").view(np.uint32).reshape(-1, width).astype(np.uint64)


def prefixes(characters: Hashes, lengths: list[int]) -> Hashes:
    """A column for each of the rising `lengths`."""
    powers = np.cumprod(np.full(lengths[-1], _MIX))
    sums: Hashes = np.cumsum((characters[:, : lengths[-1]] + np.uint64(1)) * powers, axis=1)
    return sums[:, np.array(lengths) - 1]


def shapes(characters: Hashes) -> Hashes:
    """Each character's kind: capital, digit, space, katakana and so on."""
    return _kinds()[np.minimum(characters, 0xFFFF).astype(np.intp)]


def outline(characters: Hashes) -> Hashes:
    """The first few runs of characters of one kind, so "New York" and "Le Havre" are alike."""
    kinds = shapes(characters)
    opens = np.diff(kinds, axis=1, prepend=np.uint64(0)) != 0
    run = np.cumsum(opens, axis=1)
    powers = np.cumprod(np.full(kinds.shape[1] + 1, _MIX))
    runs: Hashes = (kinds * powers[run] * (opens & (run <= _RUNS))).sum(axis=1, keepdims=True)
    return runs


@cache
def _kinds() -> Hashes:
    unicode = unicodedata.ucd_3_2_0  # frozen, so that a model means the same on every Python

    def kind(character: str) -> str:
        category = unicode.category(character)
        return unicode.name(character, "").partition(" ")[0] if category == "Lo" else category

    kinds = hashed(kind(chr(point)) for point in range(0x10000)).ravel()
    kinds[0] = 0
    return kinds
