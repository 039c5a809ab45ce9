"""Which candidates' spans overlap."""

from collections.abc import Sequence

import numpy as np

from veriroute.core.arrays import Ints, expanded
from veriroute.messages.candidates import Candidate

# A span is paired with at most this many that start inside it, which keeps the work linear.
MAX_OVERLAPS = 24


def overlaps(candidates: Sequence[Candidate], document: Ints | None = None) -> tuple[Ints, Ints]:
    """The indices of the pairs that overlap, each both ways round.

    `document` numbers each candidate's document, if they come from several.
    """
    rows = np.flatnonzero([c.start is not None for c in candidates])
    spans = np.array([(c.start, c.end) for c in candidates if c.start is not None], np.int64)
    spans = spans.reshape(-1, 2) + (0 if document is None else document[rows, None] << 32)
    order = np.argsort(spans[:, 0], kind="stable")
    rows, (starts, ends), places = rows[order], spans[order].T, np.arange(len(rows))
    inside = np.minimum(np.searchsorted(starts, ends) - places - 1, MAX_OVERLAPS)
    first, step = expanded(inside)
    second = first + 1 + step
    return rows[np.concatenate([first, second])], rows[np.concatenate([second, first])]
