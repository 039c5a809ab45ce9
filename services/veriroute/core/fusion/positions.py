"""How a table's candidates lie in their documents: which overlap, and which are alike."""

import numpy as np

from veriroute.core.arrays import Ints, numbered
from veriroute.core.candidates.overlaps import overlaps
from veriroute.core.fusion.table import CandidateTable
from veriroute.messages.identity import normal_form


class Positions:
    """`attribute`, `form` and `value` number the groups of rows that share a document and that.

    A value is an attribute and a normal form. `row` and `rival` list the pairs that overlap, both
    ways round, and the flags describe the rival. Without a span, `start` is -1.
    """

    def __init__(self, table: CandidateTable) -> None:
        candidates, self.document = table.candidates, table.document
        self.forms = [normal_form(candidate.value) for candidate in candidates]
        self.length = np.array([len(c.value) for c in candidates], dtype=np.int64)
        self.start = np.array([-1 if c.start is None else c.start for c in candidates], np.int64)
        self.end = self.start + self.length
        self.attribute = _crossed(self.document, numbered(c.attribute for c in candidates))
        self.form = _crossed(self.document, numbered(self.forms))
        self.value = _crossed(self.attribute, self.form)

        self.row, self.rival = row, rival = overlaps(candidates, self.document)
        self.same_attribute = self.attribute[row] == self.attribute[rival]
        self.around = (self.start[rival] <= self.start[row]) & (self.end[rival] >= self.end[row])
        self.within = (self.start[rival] >= self.start[row]) & (self.end[rival] <= self.end[row])
        self.same_span = self.around & self.within


def _crossed(first: Ints, second: Ints) -> Ints:
    return np.unique((first << 32) + second, return_inverse=True)[1]
