"""How a table's candidates lie in their documents: which overlap, and which are alike."""

import numpy as np

from veriroute.ensemble.table import Ints, Table, numbered
from veriroute.identity import normal_form

# A candidate is compared with at most this many that start inside it, which keeps the work linear.
MAX_OVERLAPS = 24


class Layout:
    """`attribute`, `form` and `value` number the groups of rows that share a document and that.

    A value is an attribute and a normal form. `row` and `rival` list the pairs that overlap, both
    ways round, and the flags describe the rival. Without a span, `start` is -1.
    """

    def __init__(self, table: Table) -> None:
        candidates, self.document = table.candidates, table.document
        self.forms = [normal_form(candidate.value) for candidate in candidates]
        self.length = np.array([len(c.value) for c in candidates], dtype=np.int64)
        self.start = np.array([-1 if c.start is None else c.start for c in candidates], np.int64)
        self.end = self.start + self.length
        self.attribute = _crossed(self.document, numbered(c.attribute for c in candidates))
        self.form = _crossed(self.document, numbered(self.forms))
        self.value = _crossed(self.attribute, self.form)

        self.row, self.rival = row, rival = self._overlaps()
        self.same_attribute = self.attribute[row] == self.attribute[rival]
        self.around = (self.start[rival] <= self.start[row]) & (self.end[rival] >= self.end[row])
        self.within = (self.start[rival] >= self.start[row]) & (self.end[rival] <= self.end[row])
        self.same_span = self.around & self.within

    def _overlaps(self) -> tuple[Ints, Ints]:
        spanned = np.flatnonzero(self.start >= 0)
        opens = (self.document[spanned] << 32) + self.start[spanned]
        order = np.argsort(opens, kind="stable")
        rows, opens = spanned[order], opens[order]
        places = np.arange(len(rows))
        inside = np.searchsorted(opens, opens + self.length[rows]) - places - 1
        inside = np.minimum(inside, MAX_OVERLAPS)
        first = np.repeat(places, inside)
        second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(inside) - inside, inside)
        return rows[np.concatenate([first, second])], rows[np.concatenate([second, first])]


def _crossed(first: Ints, second: Ints) -> Ints:
    return np.unique((first << 32) + second, return_inverse=True)[1]
