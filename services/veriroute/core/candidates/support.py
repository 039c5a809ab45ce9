"""Rival values that are not the same, and yet speak for each other."""

import re
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from veriroute.core.arrays import Floats
from veriroute.core.values.dates import possible_days
from veriroute.messages.candidates import Candidate
from veriroute.messages.identity import normal_form
from veriroute.messages.profile import LabelProfile

_WORD = re.compile(r"[^\W\d_]+|\d+")
_NEARLY_EQUAL = 0.7
# Texts that are alike in part count for little, and those that are all but equal count in full.
_IN_PART, _STEEPNESS = 0.25, 20
_LONG, _COMPARED = 12, 500  # characters


def support_among(rivals: Sequence[Candidate], labels: LabelProfile | None = None) -> Floats:
    """Returns a matrix of how far each rival (column) supports each other (row), from 0 to 1.

    Texts support each other by the words that they share, or if they differ by a misreading. An
    ambiguous date supports the days that it may mean. `labels` support those that systems confuse
    them with.
    """
    keys = [rival.match_key[:_COMPARED] for rival in rivals]
    if labels:
        return np.array([[labels.near.get(a, {}).get(b, 0.0) for b in keys] for a in keys])
    if rivals[0].type == "date":
        # Only a date that could not be read has a key that is no ISO date.
        left_open = [
            () if key[:10] in (days := possible_days(rival.value)) else tuple(days)
            for rival, key in zip(rivals, keys, strict=True)
        ]
        return np.array([[key[:10].endswith(days) for days in left_open] for key in keys], float)
    if rivals[0].type not in ("text", "code"):
        return np.zeros((len(keys), len(keys)))
    alike = np.maximum(_by_letters(keys), _by_words([rival.value for rival in rivals]))
    support: Floats = np.maximum(_IN_PART * alike, alike**_STEEPNESS)
    return support


def _by_letters(keys: Sequence[str]) -> Floats:
    """Short values must have the same letters and digits, and long ones nearly so."""
    keys = ["".join(filter(str.isalnum, key)) or key for key in keys]
    long = np.array([len(key) >= _LONG for key in keys])
    alike = cdist(keys, keys, scorer=Indel.normalized_similarity)
    alike *= np.outer(long, long) | (alike == 1)
    support: Floats = np.maximum(alike - _NEARLY_EQUAL, 0) / (1 - _NEARLY_EQUAL)
    return support


def _by_words(values: Sequence[str]) -> Floats:
    """Multiplies, for each pair, the shares of the two values' letters that lie in common words."""
    bags = [set(_WORD.findall(normal_form(value[:_COMPARED]))) for value in values]
    shared = np.array([[sum(map(len, a & b)) for b in bags] for a in bags], dtype=float)
    sizes = np.maximum(shared.diagonal(), 1)
    support: Floats = shared**2 / np.outer(sizes, sizes)
    return support
