"""Turns a file's rows into records, a bounded chunk at a time."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from veriroute.inputs.fields import BadRowError, as_id, as_name, as_text, as_truth, verdict_of
from veriroute.inputs.formats.lines import Unreadable
from veriroute.inputs.formats.rows import Row, Rows
from veriroute.inputs.layout import Source
from veriroute.inputs.shapes import extractions_in, has_spans
from veriroute.inputs.validation import UNREADABLE_GOLD, admit_system, check_record
from veriroute.messages.identity import digest
from veriroute.messages.records import (
    Collected,
    DeadLetter,
    Deletion,
    Document,
    Gold,
    Origin,
    Record,
    Report,
)
from veriroute.settings import Settings

CHUNK_ROWS = 20_000
CHUNK_CHARACTERS = 4 << 20
_RECORD_ROWS = 250  # keeps a record of the longest values under the limit on a message

_DOC_ID = re.compile(r"""["']doc_id["']\s*:\s*(?:"([^"\\]+)"|'([^'\\]+)'|([0-9]+)\s*[,}])""")


class Chunk:
    """Rows of one system and document become one record, wherever they stand in the chunk."""

    def __init__(self, source: Source, delivery: int, settings: Settings, systems: set[str]):
        """`systems` holds those met in the file so far, and gains the chunk's."""
        self.records: list[Record] = []
        self.problems: list[DeadLetter] = []
        self.systems = systems
        self.finished: set[str] = set()
        self.rows = 0
        self.is_last = False
        self._source, self._delivery, self._settings = source, delivery, settings
        self._open: dict[tuple[str, str], list[Any]] = {}
        self._extra_values = 0
        self._brought: set[str] = set()
        self._take = {
            "documents": self._document,
            "extractions": self._extractions,
            "gold": self._gold,
            "verdicts": self._verdict,
        }[source.kind]

    def fill(self, rows: Rows) -> None:
        """Go on from where `rows` was left."""
        lines = rows.lines
        stop = lines.characters + CHUNK_CHARACTERS
        for line, row in rows:
            self.take(row, line, rows)
            is_full = self.rows + self._extra_values >= CHUNK_ROWS or lines.characters >= stop
            if is_full and not rows.broken:
                return
        self.is_last = True

    def take(self, row: Row | Unreadable, line: int, rows: Rows | None = None) -> None:
        try:
            if isinstance(row, Unreadable):
                raise BadRowError(row.cause)
            self._take(row, line)
        except BadRowError as error:
            self._refuse(row, line, str(error), rows)
        self.rows += 1

    def _origin(self, line: int) -> Origin:
        return Origin(file=self._source.name, delivery=self._delivery, line=line)

    def _document(self, row: Row, line: int) -> None:
        record: Record
        if as_truth("deleted", row.get("deleted")):
            record = Deletion(doc_id=_id_of(row), origin=self._origin(line))
        else:
            record = Document(
                doc_id=_id_of(row),
                text=_optional(row, "text"),
                category=_optional(row, "category").strip(),
                title=_optional(row, "title"),
                origin=self._origin(line),
            )
        check_record(record)
        self.records.append(record)
        self._brought.add(record.doc_id)

    def _extractions(self, row: Row, line: int) -> None:
        system = row.get("system")
        if type(system) is not str or system not in self.systems:
            system = as_name("system", self._source.author if system is None else system)
            admit_system(system, self.systems)
        if row.get("doc_id") is None and as_truth("finished", row.get("finished")):
            self.finished.add(system)
            return
        if (own := self._settings.systems.get(system)) and own.ignore_offsets:
            row = {key: row[key] for key in row if key not in ("start", "end")}
        self._values(row, line, system)

    def _gold(self, row: Row, line: int) -> None:
        self._values(row, line, "")

    def _values(self, row: Row, line: int, system: str) -> None:
        doc_id = row.get("doc_id")
        if type(doc_id) is not str or (doc_id, system) not in self._open:
            doc_id = _id_of(row)
        values = extractions_in(row, line)
        if "text" in row and has_spans(row):
            if self._source.brings_documents or _given_id(row) is None:
                self._document(row, line)
            if row.get("answer", "accept") != "accept":
                return
        elif self._source.brings_documents and doc_id not in self._brought:
            if all(value.start is None for value in values):
                self._document({"doc_id": doc_id}, line)
        self._add(doc_id, system, values, line)

    def _verdict(self, row: Row, line: int) -> None:
        self._add(_id_of(row), "", [verdict_of(row, line, self._source.author)], line)

    def _add(self, doc_id: str, system: str, values: list[Any], line: int) -> None:
        held = self._open.get((doc_id, system))
        if held is None or len(held) >= _RECORD_ROWS:
            held = self._open[doc_id, system] = []
            origin = self._origin(line)
            if system:
                report = Report(doc_id=doc_id, system=system, extractions=held, origin=origin)
                self.records.append(report)
            elif self._source.kind == "gold":
                self.records.append(Gold(doc_id=doc_id, values=held, origin=origin))
            else:
                self.records.append(Collected(doc_id=doc_id, verdicts=held, origin=origin))
        if len(values) > _RECORD_ROWS:
            for start in range(0, len(values), _RECORD_ROWS):
                self._add(doc_id, system, values[start : start + _RECORD_ROWS], line)
        else:
            held += values
            self._extra_values += max(len(values) - 1, 0)

    def _refuse(self, row: Row | Unreadable, line: int, cause: str, rows: Rows | None) -> None:
        doc_id = _salvage_id(row, rows)
        if self._source.kind == "gold" and doc_id:
            self._add(doc_id, "", [UNREADABLE_GOLD], line)
            cause += ". Its document counts as unlabelled until the row is corrected"
        self.problems.append(
            DeadLetter(
                service="reader", source=self._source.name, line=line, cause=cause, doc_id=doc_id
            )
        )


def chunks_of(source: Source, settings: Settings) -> Iterator[Chunk]:
    """A whole file, read once."""
    if source.held is not None:
        chunk = Chunk(source, 0, settings, set())
        for line, row in source.held:
            chunk.take(row, line)
        yield chunk
        return
    with closing(Rows(source.path, settings.ingest.encoding)) as rows:
        systems: set[str] = set()
        while True:
            chunk = Chunk(source, 0, settings, systems)
            chunk.fill(rows)
            yield chunk
            if chunk.is_last:
                return


def _optional(row: Row, field: str) -> str:
    return "" if row.get(field) is None else as_text(field, row[field])


def _given_id(row: Row) -> Any:
    """Span lines often keep their id as `id`, or under `meta`."""
    meta = row["meta"] if isinstance(row.get("meta"), dict) else {}
    places = (place.get(key) for place in (row, meta) for key in ("doc_id", "id"))
    return next((value for value in places if value is not None), None)


def _id_of(row: Row) -> str:
    if row.get("doc_id") is not None or not has_spans(row):
        return as_id(row.get("doc_id"))
    given = _given_id(row)
    return digest(as_text("text", row.get("text"))) if given is None else as_id(given)


def _salvage_id(row: Row | Unreadable, rows: Rows | None) -> str | None:
    """Which document a bad row was about, if that much can be told."""
    with suppress(BadRowError, UnicodeEncodeError):
        if isinstance(row, Unreadable):
            match = _DOC_ID.search(row.beginning)
            found = match[match.lastindex or 0] if match else rows and rows.id_cell(row.beginning)
            row = {"doc_id": found and found.encode().decode()}
        return _id_of(row)
    return None
