"""How a table's options lie in their documents: which overlap, and which are alike."""

import numpy as np

from veriroute.core.arrays import crossed, numbered
from veriroute.core.fusion.options import Options
from veriroute.core.values.text import text_key
from veriroute.messages.identity import normal_form


class Positions:
    """`attribute` and `form` number the groups of rows that share a document and that.

    `row` and `rival` list the pairs that overlap, both ways round, and the flags describe the
    rival. Without a span, `start` is -1 and the key stands in for the spelling. The lists cover the
    candidates, and the arrays every row.
    """

    def __init__(self, options: Options) -> None:
        self.options, candidates = options, options.candidates
        self.spelled = [c.match_key if c.start is None else c.value for c in candidates]
        self.forms = list(map(normal_form, self.spelled))
        self.subjects = [text_key(c.subject) if c.subject else "" for c in candidates]
        self.owned = options.padded(list(map(bool, self.subjects)))
        self.length = np.maximum(options.padded(list(map(len, self.spelled))), 1).astype(np.int64)
        starts = [0 if c.start is None else c.start + 1 for c in candidates]
        self.start = options.padded(starts).astype(np.int64) - 1
        self.end = self.start + self.length
        self.attribute = crossed(options.document, options.attribute)
        keys = zip(self.subjects, (c.match_key for c in candidates), strict=True)
        forms = numbered([*keys, *range(len(candidates), len(options))])
        self.form = crossed(options.document, forms)

        self.row, self.rival = row, rival = options.overlaps
        self.same_attribute = self.attribute[row] == self.attribute[rival]
        self.around = (self.start[rival] <= self.start[row]) & (self.end[rival] >= self.end[row])
        self.within = (self.start[rival] >= self.start[row]) & (self.end[rival] <= self.end[row])
        self.same_span = self.around & self.within
