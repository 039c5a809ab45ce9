"""Rival values that are not the same, and yet speak for each other."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from veriroute.core.arrays import Floats
from veriroute.core.values.dates import possible_days
from veriroute.messages.candidates import Candidate

_NEARLY_EQUAL = 0.7
_LONG, _COMPARED = 12, 500  # characters


def support_among(rivals: Sequence[Candidate]) -> Floats:
    """From 0 to 1, how far the value of each column speaks for that of each row.

    Long texts do if they differ by a slip. A date that is left open does for what it may mean.
    """
    keys = [rival.match_key[:_COMPARED] for rival in rivals]
    if rivals[0].type == "date":
        # Only a date that could not be read has a key that is no ISO date.
        left_open = [
            () if key[:10] in (days := possible_days(rival.value)) else tuple(days)
            for rival, key in zip(rivals, keys, strict=True)
        ]
        return np.array([[key[:10].endswith(days) for days in left_open] for key in keys], float)
    long = np.array([rivals[0].type == "text" and len(key) >= _LONG for key in keys])
    alike = cdist(keys, keys, scorer=Indel.normalized_similarity) * np.outer(long, long)
    support: Floats = np.maximum(alike - _NEARLY_EQUAL, 0) / (1 - _NEARLY_EQUAL)
    return support
