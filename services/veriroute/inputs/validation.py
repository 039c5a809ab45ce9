"""What makes a record or a row valid, whichever way it arrived."""

import unicodedata
from collections.abc import Callable
from functools import cached_property, lru_cache

from veriroute.inputs.fields import BadRowError, check_length, check_name, quoted
from veriroute.messages import limits
from veriroute.messages.identity import attribute_name
from veriroute.messages.records import Collected, Document, Record, Report
from veriroute.messages.values import UNSTATED, Extraction, Hint

# Stands for a gold row that the reader refused, so that the rest is not taken to be complete.
UNREADABLE_GOLD = Extraction(attribute=UNSTATED, value=UNSTATED)


def mark(*hints: Hint) -> Extraction:
    """Stands among a row's values for what is said of the row itself."""
    return Extraction(attribute=UNSTATED, value=UNSTATED, hints=hints)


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
    """Add it to the `known` systems, each of which has a vote on every document."""
    if system not in known and len(known) >= limits.MAX_SYSTEMS:
        raise BadRowError(f"{quoted(system)} is one more than the limit of {len(known)} systems")
    known.add(system)


@lru_cache(maxsize=4096)
def checked_attribute(attribute: str) -> str:
    check_length("attribute", attribute, limits.MAX_NAME_CHARACTERS)
    return check_name("attribute", attribute_name(attribute))


def check_value(value: str, start: int | None, end: int | None) -> None:
    """All that can be checked without the text."""
    check_length("value", value, limits.MAX_VALUE_CHARACTERS)
    if (start is None) != (end is None):
        raise BadRowError("give both `start` and `end`, or neither")
    if start is None and value.isspace():
        raise BadRowError("`value` is empty")


class BadOffsetsError(BadRowError):
    pass


class Text:
    """A document's text, which can say why offsets miss their value."""

    def __init__(self, text: str) -> None:
        self._text = text

    def check(self, value: str, start: int | None, end: int | None) -> None:
        check_value(value, start, end)
        if start is None or end is None:
            return
        if end - start != len(value) or not self._text.startswith(value, start):
            raise BadOffsetsError(
                f"the offsets {start} to {end} miss {quoted(value)}: "
                + self._explain(value, start, end)
            )

    def _explain(self, value: str, start: int, end: int) -> str:
        text = self._text
        if 0 < end - start <= 4 * len(value):
            for matches, cause in self._miscounts(value, start, end):
                if matches():
                    return cause
        if end <= start:
            return "`end` must be greater than `start`"
        if end > len(text):
            return f"the text has only {len(text)} code points"
        return f"the text there is {quoted(text[start : min(end, start + 61)])}"

    def _miscounts(self, value: str, start: int, end: int) -> list[tuple[Callable[[], bool], str]]:
        text, fix = self._text, "; count code points"
        return [
            (
                lambda: self._utf16[2 * start : 2 * end] == value.encode("utf-16-le"),
                f"they count UTF-16 units, as JavaScript and Java do{fix}",
            ),
            (lambda: self._utf8[start:end] == value.encode(), f"they count UTF-8 bytes{fix}"),
            (lambda: text[start : end + 1] == value, "`end` is inclusive; add 1 to it"),
            (
                lambda: value in (text[start - 1 : end - 1], text[start - 1 : end]),
                "they count from 1; count from 0",
            ),
            (
                lambda: any(other[start:end] == value for other in self._other_line_ends),
                "they were counted with other line ends (CRLF is two code points, LF one)",
            ),
            (
                lambda: _composed(text[start:end]) == _composed(value),
                "the text spells it with other Unicode characters; copy the value from the text",
            ),
        ]

    @cached_property
    def _utf16(self) -> bytes:
        return self._text.encode("utf-16-le")

    @cached_property
    def _utf8(self) -> bytes:
        return self._text.encode()

    @cached_property
    def _other_line_ends(self) -> tuple[str, str]:
        bare = self._text.replace("\r\n", "\n")
        return bare, bare.replace("\n", "\r\n")


def _composed(text: str) -> str:
    return unicodedata.normalize("NFKC", text)
