"""How a table's candidates lie in their documents: which overlap, and which are alike."""

import numpy as np

from veriroute.core.arrays import crossed, numbered
from veriroute.core.candidates.overlaps import overlaps
from veriroute.core.fusion.table import CandidateTable
from veriroute.core.values.text import text_key
from veriroute.messages.identity import normal_form


class Positions:
    """`attribute`, `form` and `value` number the groups of rows that share a document and that.

    A value is an attribute, a subject and a key. `row` and `rival` list the pairs that overlap,
    both ways round, and the flags describe the rival. Without a span, `start` is -1 and the key
    stands in for the spelling. Models of format 1 do not go `by_meaning`.
    """

    def __init__(self, table: CandidateTable, by_meaning: bool = True) -> None:
        candidates, self.document = table.candidates, table.document
        self.spelled = [
            c.match_key if by_meaning and c.start is None else c.value for c in candidates
        ]
        self.forms = list(map(normal_form, self.spelled))
        self.subjects = [text_key(c.subject) if c.subject else "" for c in candidates]
        self.length = np.array(list(map(len, self.spelled)), dtype=np.int64)
        self.start = np.array([-1 if c.start is None else c.start for c in candidates], np.int64)
        self.end = self.start + self.length
        self.attribute = crossed(self.document, numbered(c.attribute for c in candidates))
        keys = [c.match_key for c in candidates] if by_meaning else self.forms
        self.form = crossed(self.document, numbered(zip(self.subjects, keys, strict=True)))
        self.value = crossed(self.attribute, self.form)

        self.row, self.rival = row, rival = overlaps(candidates, self.document)
        self.same_attribute = self.attribute[row] == self.attribute[rival]
        self.around = (self.start[rival] <= self.start[row]) & (self.end[rival] >= self.end[row])
        self.within = (self.start[rival] >= self.start[row]) & (self.end[rival] <= self.end[row])
        self.same_span = self.around & self.within
