"""What makes a record or a row valid, whichever way it arrived."""

import unicodedata
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from itertools import accumulate

from veriroute.inputs.fields import BadRowError, check_length, check_name, quoted
from veriroute.messages import limits
from veriroute.messages.identity import attribute_name
from veriroute.messages.records import Collected, Document, Record, Report, Unit

UNITS: dict[Unit, str] = {
    "utf-16": "UTF-16 units, as JavaScript and Java do",
    "lf": "each CRLF as one, as a text with other line ends does",
    "utf-8": "UTF-8 bytes",
}
_WIDTHS: dict[Unit | None, Callable[[str], Iterable[int]]] = {
    "utf-16": lambda text: (1 + (character > "\uffff") for character in text),
    "utf-8": lambda text: map(len, map(str.encode, text)),
    "lf": lambda text: (c != "\0" for c in text.replace("\0", " ").replace("\r\n", "\0\n")),
}


def check_record(record: Record) -> None:
    """Raises `BadRowError` if the record is unusable as a whole."""
    check_name("doc_id", record.doc_id, limits.MAX_ID_CHARACTERS)
    if isinstance(record, Report):
        check_name("system", record.system)
    elif isinstance(record, Document):
        check_length("text", record.text, limits.MAX_DOCUMENT_CHARACTERS)
        check_length("title", record.title, limits.MAX_TITLE_CHARACTERS)
        check_length("category", record.category, limits.MAX_NAME_CHARACTERS)
    elif isinstance(record, Collected):
        for verdict in record.verdicts:
            check_name("agent", verdict.agent)
            check_length("person", verdict.person or "", limits.MAX_NAME_CHARACTERS)


def admit_system(system: str, known: set[str]) -> None:
    """Adds a system to the `known` ones, unless that would pass the limit."""
    if system not in known and len(known) >= limits.MAX_SYSTEMS:
        raise BadRowError(f"{quoted(system)} is one more than the limit of {len(known)} systems")
    known.add(system)


@lru_cache(maxsize=4096)
def checked_attribute(attribute: str) -> str:
    check_length("attribute", attribute, limits.MAX_NAME_CHARACTERS)
    return check_name("attribute", attribute_name(attribute))


def check_value(value: str, start: int | None, end: int | None) -> None:
    """Checks all that can be checked of a value without its document's text."""
    check_length("value", value, limits.MAX_VALUE_CHARACTERS)
    if (start is None) != (end is None):
        raise BadRowError("give both `start` and `end`, or neither")
    if start is None and not value.strip():
        raise BadRowError("`value` is empty" if value else "`value` is missing")


class BadOffsetsError(BadRowError):
    pass


class Text:
    """A document's text, which can say why offsets miss their value."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._counts: dict[Unit | None, array[int]] = {}

    def check(self, value: str, start: int | None, end: int | None) -> None:
        check_value(value, start, end)
        if start is None or end is None:
            return
        if end - start != len(value) or not self._text.startswith(value, start):
            raise BadOffsetsError(
                f"the offsets {start} to {end} miss {quoted(value)}: "
                + self._explain(value, start, end)
            )

    def converted(self, start: int, end: int, unit: Unit | None) -> tuple[int, int]:
        """Converts offsets to code points. One inside a character comes out past the text's end."""
        if unit not in _WIDTHS or (
            self._text.isascii() and (unit != "lf" or "\r" not in self._text)
        ):
            return start, end
        if unit not in self._counts:
            self._counts[unit] = array("I", accumulate(_WIDTHS[unit](self._text), initial=0))
        counts = self._counts[unit]
        first, last = bisect_left(counts, start), bisect_left(counts, end)
        is_exact = max(first, last) < len(counts) and (counts[first], counts[last]) == (start, end)
        return (first, last) if is_exact else (first, len(counts))

    def _explain(self, value: str, start: int, end: int) -> str:
        text = self._text
        if end <= start:
            return "`end` must be greater than `start`"
        for unit, counted in UNITS.items():
            first, last = self.converted(start, end, unit)
            if last - first == len(value) and text.startswith(value, first):
                return f"they count {counted}; count code points"
        if end - start <= 4 * len(value):
            if text[start : end + 1] == value:
                return "`end` is inclusive; add 1 to it"
            if value in (text[start - 1 : end - 1], text[start - 1 : end]):
                return "they count from 1; count from 0"
            if self._with_crlf[start:end] == value:
                return "they were counted with other line ends (CRLF is two code points, LF one)"
            if len({unicodedata.normalize("NFKC", one) for one in (text[start:end], value)}) == 1:
                return "the text spells it with other Unicode characters; copy it from the text"
        if end > len(text):
            return f"the text has only {len(text)} code points"
        return f"the text there is {quoted(text[start : min(end, start + 61)])}"

    @cached_property
    def _with_crlf(self) -> str:
        return self._text.replace("\n", "\r\n")
