"""Puts spans on a document's text: their unit, their edges, their value, and their pieces."""

import re
import unicodedata
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

from veriroute.inputs.fields import BadRowError
from veriroute.inputs.validation import UNITS, BadOffsetsError, Text, check_value
from veriroute.messages.limits import MAX_SNAPSHOT_BYTES, MAX_VALUE_CHARACTERS
from veriroute.messages.records import Unit
from veriroute.messages.values import Extraction

# Scripts from Thai on may be written without spaces, so there a word may end anywhere.
_INSIDE_WORD = re.compile(r"[^\W\u0e00-\u1dff\u2e80-\U0010ffff]{2}")
_TOKENISER_MARKS = re.compile(r"##|[\s▁Ġ\u0300-\u036f\u00ad\u200b]")


class SpanText(Text):
    _taken = 0

    def unit_of(
        self, values: Sequence[Extraction], usual: Unit | None, *, is_set: bool
    ) -> tuple[Unit | None, str | None]:
        """Infers the unit of offsets that come without values, or else a reason to refuse them.

        The tool's `usual` unit holds unless another fits the words better. `None` is code points.
        """
        spans = [(v.start, v.end) for v in values if not v.value and v.start is not None and v.end]
        usual = usual if usual in UNITS else None
        if is_set or self._flaws(spans, usual) == (0, 0):
            return usual, None
        flaws = {unit: self._flaws(spans, unit) for unit in (usual, None, *UNITS)}
        best = min(flaws, key=flaws.__getitem__)
        if best is None or best == usual:
            return best, None
        if flaws[best][0] == flaws[usual][0] and best != "utf-16":
            return usual, None
        return None, (
            f"the offsets fit the words only if they count {UNITS[best]}; "
            f'count code points, or set `unit = "{best}"` in the settings'
        )

    def place(self, span: Extraction, unit: Unit | None = None, usual: Unit | None = None) -> bool:
        """Sets a span's value to the text at its offsets, without white space at its edges.

        Offsets without a value count `unit`, and the others code points or their tool's `usual`
        unit. Returns whether anything is left of the span. Raises `BadRowError`.
        """
        text, value, start, end = self._text, span.value, span.start, span.end
        if start is None or end is None:
            check_value(value, start, end)
            return True
        if not value:
            start, end = self.converted(start, end, unit)
            if not start < end <= len(text):
                raise BadOffsetsError(
                    f"the span {span.start} to {span.end} is not within "
                    f"the text's {len(text)} code points"
                )
            # Offsets cost a few bytes in a file, and may stand for a long text.
            self._taken += min(end - start, MAX_VALUE_CHARACTERS)
            if self._taken > MAX_SNAPSHOT_BYTES:
                raise BadRowError(f"the spans pass the limit of {MAX_SNAPSHOT_BYTES:,} characters")
        elif end - start != len(value) or not text.startswith(value, start):
            start, end = self._found(span, start, end, usual)
        elif len(value) <= MAX_VALUE_CHARACTERS and value.strip() == value:
            return True
        if end - start > MAX_VALUE_CHARACTERS:
            raise BadRowError(f"the span is longer than the limit of {MAX_VALUE_CHARACTERS:,}")
        whole = text[start:end]
        span.value = whole.strip()
        span.start = start + len(whole) - len(whole.lstrip())
        span.end = span.start + len(span.value)
        return bool(span.value)

    def fill(
        self, values: list[Extraction], usual: Unit | None = None, *, is_set: bool = False
    ) -> list[Extraction]:
        """Spans without a value take theirs from this text. Raises `BadRowError`."""
        unit, miscount = self.unit_of(values, usual, is_set=is_set)
        if miscount:
            raise BadOffsetsError(miscount)
        return [value for value in values if value.value or self.place(value, unit)]

    def joined(self, pieces: list[Extraction]) -> list[Extraction]:
        """Each piece that continues the one before it becomes part of that."""
        whole: list[Extraction] = []
        spans = {
            (span.start, span.end, span.attribute): span
            for span in sorted(pieces, key=lambda r: r.score or 0)
            if span.end
        }
        # Pieces without offsets have only their order.
        for span in [
            *(spans[key] for key in sorted(spans)),
            *(span for span in pieces if not span.end),
        ]:
            last = whole[-1] if whole else None
            if last and span.continues and (value := self._continued(last, span)):
                last.value, last.end = value, span.end
                last.score = min(
                    (r.score for r in (last, span) if r.score is not None), default=None
                )
            else:
                if span.end is None and span.continues:
                    span.value = span.value.removeprefix("##") or span.value
                whole.append(span)
        return whole

    def _continued(self, last: Extraction, span: Extraction) -> str | None:
        if (
            last.attribute != span.attribute
            or len(last.value + span.value) >= MAX_VALUE_CHARACTERS // 2
        ):
            return None
        if last.end is None or span.start is None:
            is_fragment = span.value.startswith("##")
            joined = last.value + (span.value[2:] if is_fragment else f" {span.value}")
            return joined if last.end is None and span.start is None else None
        if not 0 <= span.start - last.end <= 100 or self._text[last.end : span.start].strip():
            return None
        return self._text[last.start : span.end]

    def _found(self, span: Extraction, start: int, end: int, unit: Unit | None) -> tuple[int, int]:
        """Locates a value that a tokeniser respelled, or whose offsets are in its tool's unit."""
        first, last = self.converted(start, end, unit)
        if 0 < last - first <= 4 * len(span.value) + 16 and last <= len(self._text):
            there = self._text[first:last]
            if _is_respelled(span.value, there):
                span.continues |= span.value.startswith("##") and not there.startswith("##")
                return first, last
        if unit == "graphemes" and (near := self._near(span.value, start)) is not None:
            return near, near + len(span.value)
        self.check(span.value, start, end)
        return start, end

    def _near(self, value: str, start: int) -> int | None:
        """Each character that is not ASCII may shift an offset by one, either way."""
        slack = min(bisect_left(self._shifting, 2 * start), 10_000)
        before = self._text.rfind(value, max(start - slack, 0), start + len(value))
        after = self._text.find(value, start, start + slack + len(value))
        places = [place for place in (before, after) if place >= 0]
        return min(places, key=lambda place: abs(place - start), default=None)

    @cached_property
    def _shifting(self) -> "array[int]":
        return array(
            "I", (found.start() for found in re.finditer("[\r\u0300-\U0010ffff]", self._text))
        )

    def _flaws(self, spans: list[tuple[int, int]], unit: Unit | None) -> tuple[int, int]:
        """How many edges cut a word or miss the text, and how many are white space."""
        text, cuts, spaces = self._text, 0, 0
        for start, end in (self.converted(*span, unit) for span in spans):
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
