"""Puts spans on a document's text: their unit, their edges, their value, and their pieces."""

import re
import unicodedata
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TypeVar

from veriroute.inputs.fields import BadRowError
from veriroute.inputs.packing import PackedRow
from veriroute.inputs.validation import BadOffsetsError, Text, check_value
from veriroute.messages.limits import MAX_SNAPSHOT_BYTES, MAX_VALUE_CHARACTERS
from veriroute.messages.values import UNSTATED, Extraction

Span = TypeVar("Span", bound=Extraction | PackedRow)

_UNITS = {
    "utf-16": "UTF-16 units, as JavaScript and Java do",
    "lf": "each CRLF as one",
    "utf-8": "UTF-8 bytes",
}
_WIDTHS: dict[str, Callable[[str], Iterable[int]]] = {
    "utf-16": lambda text: (1 + (character > "\uffff") for character in text),
    "utf-8": lambda text: map(len, map(str.encode, text)),
    "lf": lambda text: (c != "\0" for c in text.replace("\0", " ").replace("\r\n", "\0\n")),
}
# Scripts from Thai on may be written without spaces, so there a word may end anywhere.
_INSIDE_WORD = re.compile(r"[^\W\u0e00-\u1dff\u2e80-\U0010ffff]{2}")
_TOKENISER_MARKS = re.compile(r"##|[\s▁Ġ\u0300-\u036f\u00ad\u200b]")


class SpanText(Text):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._taken = 0
        self._counts: dict[str, array[int]] = {}

    def unit_of(self, rows: Sequence[Span]) -> str | None:
        """What one report's offsets count, where they come without values. `None` is code points.

        The tool's usual unit holds unless another fits the words better, which is then named.
        """
        spans = [
            (r.start, r.end) for r in rows if r.value == UNSTATED and r.start is not None and r.end
        ]
        if not spans:
            return None
        hints = {hint for row in rows for hint in row.hints}
        usual = next((unit for unit in _UNITS if unit in hints), None)
        if "unit is set" in hints or self._flaws(spans, usual) == (0, 0):
            return usual
        flaws = {unit: self._flaws(spans, unit) for unit in (usual, None, *_UNITS)}
        best = min(flaws, key=flaws.__getitem__)
        if best in (usual, None):
            return best
        if flaws[best][0] == flaws[usual][0] and best != "utf-16":
            return usual
        raise BadOffsetsError(
            f"the offsets fit the words only if they count {_UNITS[best or '']}; "
            f'count code points, or set `unit = "{best}"` in the settings'
        )

    def place(self, row: Span, unit: str | None) -> bool:
        """Give the row the text at its offsets, without white space at its edges.

        Returns whether anything is left of it. Raises `BadRowError`.
        """
        text, value, start, end = self._text, row.value, row.start, row.end
        if start is None or end is None:
            check_value(value, start, end)
            if value == UNSTATED:
                raise BadRowError("`value` is missing")
            return True
        if value == UNSTATED:
            start, end = self._converted(start, end, unit)
            if not start < end <= len(text):
                raise BadOffsetsError(
                    f"the span {row.start} to {row.end} is not within "
                    f"the text's {len(text)} code points"
                )
        elif end - start != len(value) or not text.startswith(value, start):
            start, end = self._found(row, start, end)
        elif len(value) <= MAX_VALUE_CHARACTERS and value and value.strip() == value:
            return True
        if end - start > MAX_VALUE_CHARACTERS:
            raise BadRowError(f"the span is longer than the limit of {MAX_VALUE_CHARACTERS:,}")
        # Offsets cost a few bytes in a file, and may stand for a long text.
        self._taken += end - start if value == UNSTATED else 0
        if self._taken > MAX_SNAPSHOT_BYTES and value == UNSTATED:
            raise BadRowError(f"the spans pass the limit of {MAX_SNAPSHOT_BYTES:,} characters")
        whole = text[start:end]
        row.value = whole.strip()
        row.start = start + len(whole) - len(whole.lstrip())
        row.end = row.start + len(row.value)
        return bool(row.value)

    def fill(self, rows: list[Extraction]) -> list[Extraction]:
        """For a row that has its own text: its spans take their values from that."""
        unit = self.unit_of(rows)
        return [row for row in rows if row.value != UNSTATED or self.place(row, unit)]

    def joined(self, rows: list[Span]) -> list[Span]:
        """Each piece that continues the one before it becomes part of that."""
        whole: list[Span] = []
        spans = {
            (row.start, row.end, row.attribute): row
            for row in sorted(rows, key=lambda r: r.score or 0)
            if row.end
        }
        # Pieces without offsets have only their order.
        for row in [*(spans[key] for key in sorted(spans)), *(row for row in rows if not row.end)]:
            last = whole[-1] if whole else None
            if last and "continues" in row.hints and (value := self._continued(last, row)):
                last.value, last.end = value, row.end
                last.score = min(
                    (r.score for r in (last, row) if r.score is not None), default=None
                )
            else:
                if row.end is None and "continues" in row.hints:
                    row.value = row.value.removeprefix("##") or row.value
                whole.append(row)
        return whole

    def _continued(self, last: Span, row: Span) -> str | None:
        if (
            last.attribute != row.attribute
            or len(last.value + row.value) >= MAX_VALUE_CHARACTERS // 2
        ):
            return None
        if last.end is None or row.start is None:
            is_fragment = row.value.startswith("##")
            joined = last.value + (row.value[2:] if is_fragment else f" {row.value}")
            return joined if last.end is None and row.start is None else None
        if not 0 <= row.start - last.end <= 100 or self._text[last.end : row.start].strip():
            return None
        return self._text[last.start : row.end]

    def _found(self, row: Span, start: int, end: int) -> tuple[int, int]:
        """Where the value is, if it was only detokenised or is counted in its tool's own unit."""
        unit = next((unit for unit in _UNITS if unit in row.hints), None)
        first, last = self._converted(start, end, unit)
        if 0 < last - first <= 4 * len(row.value) + 16 and last <= len(self._text):
            there = self._text[first:last]
            if _is_respelled(row.value, there):
                if row.value.startswith("##") and not there.startswith("##"):
                    row.hints += ("continues",)
                return first, last
        if "graphemes" in row.hints and (near := self._near(row.value, start)) is not None:
            return near, near + len(row.value)
        self.check(row.value, start, end)
        return start, end

    def _near(self, value: str, start: int) -> int | None:
        """Each character that is not ASCII may shift an offset by one, either way."""
        slack = bisect_left(self._shifting, 2 * start)
        slack = min(slack, 10_000)
        before = self._text.rfind(value, max(start - slack, 0), start + len(value))
        after = self._text.find(value, start, start + slack + len(value))
        places = [place for place in (before, after) if place >= 0]
        return min(places, key=lambda place: abs(place - start), default=None)

    @cached_property
    def _shifting(self) -> "array[int]":
        return array(
            "I", (found.start() for found in re.finditer("[\r\u0300-\U0010ffff]", self._text))
        )

    def _converted(self, start: int, end: int, unit: str | None) -> tuple[int, int]:
        """An offset that is inside a character, or past the text, comes out past the text."""
        if unit is None or (self._text.isascii() and (unit != "lf" or "\r" not in self._text)):
            return start, end
        if unit not in self._counts:
            self._counts[unit] = array("I", accumulate(_WIDTHS[unit](self._text), initial=0))
        counts = self._counts[unit]
        first, last = bisect_left(counts, start), bisect_left(counts, end)
        is_exact = max(first, last) < len(counts) and (counts[first], counts[last]) == (start, end)
        return (first, last) if is_exact else (first, len(counts))

    def _flaws(self, spans: list[tuple[int, int]], unit: str | None) -> tuple[int, int]:
        """How many edges cut a word or miss the text, and how many are white space."""
        text, cuts, spaces = self._text, 0, 0
        for start, end in (self._converted(*span, unit) for span in spans):
            if start < end <= len(text):
                cuts += sum(
                    bool(_INSIDE_WORD.match(text, edge - 1)) for edge in (start, end) if edge
                )
                spaces += text[start].isspace() + text[end - 1].isspace()
            else:
                cuts += 2
        return cuts, spaces


def _is_respelled(value: str, there: str) -> bool:
    """Tokenisers add spaces and marks, drop case and accents, and write [UNK] for the unknown."""
    pieces, rest = [_squashed(piece) for piece in value.split("[UNK]")], _squashed(there)
    if len(pieces) == 1:
        return pieces[0] == rest
    # Only where the unknown word is one that a vocabulary would lack.
    return not there.isascii() and rest.startswith(pieces[0]) and rest.endswith(pieces[-1])


def _squashed(text: str) -> str:
    text = unicodedata.normalize("NFKD", _TOKENISER_MARKS.sub("", text).casefold())
    return _TOKENISER_MARKS.sub("", text)
