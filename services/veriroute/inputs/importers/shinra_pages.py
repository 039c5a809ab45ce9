"""SHINRA's pages, in which a position is a line and an offset within it."""

from bisect import bisect_right
from itertools import accumulate

from msgspec import Struct

from veriroute.messages.base import Offset

_FULL_WIDTH_BRACKETS = str.maketrans("()", "（）")


class LineOffset(Struct):
    line_id: Offset
    offset: Offset


class ShinraPage:
    """Lines count from 0 and end at `\\n` only. Offsets count code points."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._starts = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))

    def point(self, index: int) -> LineOffset:
        line = bisect_right(self._starts, index) - 1
        return LineOffset(line, index - self._starts[line])

    def index(self, point: LineOffset) -> int:
        """Raises `ValueError` for a point that is not on the page."""
        lines = len(self._starts) - 1
        if point.line_id >= lines:
            raise ValueError(f"line_id {point.line_id} is past the page's {lines} lines")
        start = self._starts[point.line_id]
        length = self._starts[point.line_id + 1] - start - 1
        if point.offset > length:
            raise ValueError(
                f"offset {point.offset} is past the {length} code points of line_id {point.line_id}"
            )
        return start + point.offset


def submitted_name(attribute: str) -> str:
    """The official scorer compares names exactly, and its gold has full-width brackets."""
    return attribute if attribute.isascii() else attribute.translate(_FULL_WIDTH_BRACKETS)
