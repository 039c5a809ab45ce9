"""Turns a file's rows into records, a bounded chunk at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any
from weakref import WeakKeyDictionary

from veriroute.inputs.fields import (
    BadRowError,
    as_id,
    as_name,
    as_truth,
    document_of,
    judged_document,
    verdict_of,
)
from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.formats.lines import Unreadable
from veriroute.inputs.formats.rows import Rows
from veriroute.inputs.layout import Source
from veriroute.inputs.preparing import id_columns, open_rows
from veriroute.inputs.shaped_file import ShapedFile
from veriroute.inputs.shapes.reading import ShapeReader, plain_value
from veriroute.inputs.shapes.shape import Shape
from veriroute.inputs.statements import statement_of
from veriroute.inputs.validation import UNREADABLE_GOLD, admit_system, check_record, mark
from veriroute.messages.records import Collected, DeadLetter, Gold, Origin, Record, Report
from veriroute.settings import Settings

CHUNK_ROWS = 20_000
CHUNK_CHARACTERS = 4 << 20
_RECORD_ROWS = 250  # keeps a record of the longest values under the limit on a message

_DOC_ID = re.compile(
    r"""["'](?:doc|document|custom)_id["']\s*:\s*(?:"([^"\\]+)"|'([^'\\]+)'|([0-9]+)\s*[,}])"""
)
_shaped: WeakKeyDictionary[Rows, ShapedFile] = WeakKeyDictionary()


class Chunk:
    """Rows of one system and document become one record, wherever they stand in the chunk.

    `skipped` counts the rows of no known shape, which share one problem. `failed` counts each
    system's failed calls.
    """

    def __init__(self, source: Source, delivery: int, settings: Settings, systems: set[str]):
        """`systems` holds those met in the file so far, and gains the chunk's."""
        self.records: list[Record] = []
        self.problems: list[DeadLetter] = []
        self.systems = systems
        self.finished: set[str] = set()
        self.failed: Counter[str] = Counter()
        self.rows = self.skipped = 0
        self.is_last = self.lost_gold = False
        self.shapes: dict[str, list[Shape]] = {}
        self._source, self._delivery, self._settings = source, delivery, settings
        self._open: dict[tuple[str, str], list[Any]] = {}
        self._extra_values = 0
        self._brought: dict[str, str] = {}
        self._ids_met: set[str] = set()
        self._plain: dict[str | None, str] = {}  # a row's `system`, and the name that it stands for
        # Unbound, since a cycle would keep the records in memory until the next collection.
        self._take = {
            "documents": Chunk._document,
            "extractions": Chunk._extractions,
            "gold": Chunk._gold,
            "verdicts": Chunk._verdict,
        }[source.kind]

    def fill(self, rows: Rows) -> None:
        """Go on from where `rows` was left."""
        if rows not in _shaped:
            _shaped[rows] = ShapedFile(self._source, self._settings, rows.shapes)
        rows.own_ids = id_columns(self._settings)
        self._begin(_shaped[rows], rows.lost_gold)
        lines, is_idle = rows.lines, self._file.preparer.is_idle
        stop = lines.characters + CHUNK_CHARACTERS
        for line, row in rows:
            if not (is_idle and self._plain and type(row) is dict and self._add_plain(row, line)):
                self._add_row(row, line, rows)
            is_full = self.rows + self._extra_values >= CHUNK_ROWS or lines.characters >= stop
            if is_full and not rows.broken:
                break
        else:
            self.is_last = True
        rows.lost_gold = self.lost_gold

    def fill_from_memory(self, lost_gold: bool) -> None:
        self._begin(ShapedFile(self._source, self._settings, {}), lost_gold)
        for line, row in self._source.held.rows if self._source.held else ():
            self._add_row(row, line, None)
        self.is_last = True

    def _begin(self, file: ShapedFile, lost_gold: bool) -> None:
        self._file, self.shapes, self.lost_gold = file, file.shapes, lost_gold
        self._reported = {system for system, shapes in file.shapes.items() if shapes[0].problem}

    def _add_plain(self, row: Row, line: int) -> bool:
        """A short cut for a plain row of a system and a document that have been met before."""
        doc_id, named = row.get("doc_id"), row.get("system")
        if (
            type(doc_id) is not str
            or doc_id not in self._ids_met
            or not (named is None or type(named) is str)
        ):
            return False
        if (system := self._plain.get(named)) is None or not (value := plain_value(row, line)):
            return False
        held = self._open.get((doc_id, system))
        if held is None or len(held) >= _RECORD_ROWS:
            held = self._new_record(doc_id, system, line)
        held.append(value)
        self.rows += 1
        return True

    def _add_row(self, given: Row | Unreadable, line: int, rows: Rows | None) -> None:
        preparer = self._file.preparer
        if isinstance(given, Unreadable):
            self.rows += 1
            return self._refuse(_salvaged_id(given, rows), line, given.cause, None)
        is_ready = preparer.is_idle and type(given.get("doc_id")) is str
        for row in (given,) if is_ready else preparer.prepared(given):
            if self._plain and type(row) is dict and self._add_plain(row, line):
                continue
            self.rows += 1
            self._about: str | None = None
            self._system: str | None = None
            try:
                self._take(self, row, line)
            except BadRowError as error:
                self._refuse(self._about or _salvaged_id(row, rows), line, str(error), self._system)
        return None

    def _origin(self, line: int) -> Origin:
        return Origin(file=self._source.name, delivery=self._delivery, line=line)

    def _document(self, row: Row, line: int) -> None:
        record = document_of(row)
        record.origin = self._origin(line)
        check_record(record)
        self.records.append(record)

    def _extractions(self, row: Row, line: int) -> None:
        system = row.get("system")
        if type(system) is not str or system not in self.systems:
            system = as_name("system", self._source.author if system is None else system)
        if row.get("doc_id") is None and as_truth("finished", row.get("finished")):
            admit_system(system, self.systems)
            self.finished.add(system)
        else:
            self._values(row, line, system)

    def _gold(self, row: Row, line: int) -> None:
        self._values(row, line, "")

    def _values(self, row: Row, line: int, system: str) -> None:
        reader = self._file.reader_for(system, row)
        if reader.is_plain and self._source.documents and (value := plain_value(row, line)):
            self._ids_met.add(doc_id := as_id(row.get("doc_id")))
            self._add(doc_id, system, [value], line)
            if row.get("system") in (None, system):
                self._plain[row.get("system")] = system
            return None
        if reader.shape.problem:
            return self._skip(reader.shape.problem, line, system)
        text = reader.text(row) if type(reader.text(row)) is str else ""
        ids = self._ids(reader, row, text)
        self._about, self._system = (
            ids[0],
            None if reader.is_flat or reader.shape.system else system,
        )
        found = statement_of(
            reader, row, line, text, system, self._file.settings_of(system), self._source.author
        )
        for doc_id in ids:
            if self._source.brings_documents or (
                reader.id(row) is None and doc_id not in self._file.documents.texts
            ):
                has_spans = any(v.start is not None for values in found.values() for v in values)
                self._bring(doc_id, text, has_spans, bool(reader.shape.rows), row, line)
            for owner, values in found.items():
                self._add(doc_id, owner, values, line)
        return None

    def _ids(self, reader: ShapeReader, row: Row, text: str) -> list[str]:
        given = reader.id(row)
        if given is None and row.get("doc_id") is not None:
            return [as_id(row["doc_id"])]
        if given is None and text:
            return self._file.documents.matching(None, text)
        doc_id = as_id(given)
        return (
            self._file.documents.matching(doc_id, text) if reader.shape.joins_by_text else [doc_id]
        )

    def _bring(
        self, doc_id: str, text: str, has_spans: bool, is_list: bool, row: Row, line: int
    ) -> None:
        """Spans without a text wait for their document, which may come another way."""
        is_new = (
            self._brought.get(doc_id) != text
            if text
            else doc_id not in self._brought and not has_spans
        )
        if is_new:
            described = {key: row.get(key) for key in ("category", "title") if is_list}
            self._document({"doc_id": doc_id, "text": text, **described}, line)
            self._brought[doc_id] = text

    def _verdict(self, row: Row, line: int) -> None:
        self._add(judged_document(row), "", [verdict_of(row, line, self._source.author)], line)

    def _add(self, doc_id: str, system: str, values: list[Any], line: int) -> None:
        if system and system not in self.systems:
            admit_system(system, self.systems)
        if system and values and "failed" in values[-1].hints:
            # A record of its own, so that an empty answer to another attempt still shows.
            self.failed[system] += 1
            report = Report(
                doc_id=doc_id, system=system, extractions=values, origin=self._origin(line)
            )
            return self.records.append(report)
        held = self._open.get((doc_id, system))
        if held is None or len(held) >= _RECORD_ROWS:
            held = self._new_record(doc_id, system, line)
        if len(values) > _RECORD_ROWS:
            for start in range(0, len(values), _RECORD_ROWS):
                self._add(doc_id, system, values[start : start + _RECORD_ROWS], line)
        else:
            held += values
            self._extra_values += max(len(values) - 1, 0)
        return None

    def _new_record(self, doc_id: str, system: str, line: int) -> list[Any]:
        held: list[Any] = []
        self._open[doc_id, system], origin = held, self._origin(line)
        if system:
            self.records.append(
                Report(doc_id=doc_id, system=system, extractions=held, origin=origin)
            )
        elif self._source.kind == "gold":
            held += [mark("partial", "lost")] * self.lost_gold
            self.records.append(Gold(doc_id=doc_id, values=held, origin=origin))
        else:
            self.records.append(Collected(doc_id=doc_id, verdicts=held, origin=origin))
        return held

    def _skip(self, problem: str, line: int, system: str) -> None:
        self.skipped += 1
        if system not in self._reported:
            self._reported.add(system)
            self.problems.append(
                DeadLetter(service="reader", source=self._source.name, line=line, cause=problem)
            )

    def _refuse(self, doc_id: str | None, line: int, cause: str, system: str | None) -> None:
        if self._source.kind == "gold" and doc_id:
            self._add(doc_id, "", [UNREADABLE_GOLD], line)
            cause += ". Its document counts as unlabelled until the row is corrected"
        elif self._source.kind == "gold":
            self._lose_gold(line)
            cause += (
                ". It may be any document's, so the file's gold is partial until it is corrected"
            )
        elif doc_id and system:
            with suppress(BadRowError):
                self._add(doc_id, system, [mark("failed")], line)
        self.problems.append(
            DeadLetter(
                service="reader", source=self._source.name, line=line, cause=cause, doc_id=doc_id
            )
        )

    def _lose_gold(self, line: int) -> None:
        """Tell the documents that are already sent. Those to come are told as they come."""
        if not self.lost_gold:
            self.lost_gold = True
            whole = _chunks(self._source, self._settings, lost_gold=True)
            gold = (
                record for chunk in whole for record in chunk.records if isinstance(record, Gold)
            )
            for doc_id in sorted({record.doc_id for record in gold}):
                self._add(doc_id, "", [mark("partial", "lost")], line)


def chunks_of(source: Source, settings: Settings) -> Iterator[Chunk]:
    """A whole file, read once."""
    return _chunks(source, settings, lost_gold=False)


def _chunks(source: Source, settings: Settings, *, lost_gold: bool) -> Iterator[Chunk]:
    systems: set[str] = set()
    if source.held:
        chunk = Chunk(source, 0, settings, systems)
        chunk.fill_from_memory(lost_gold)
        yield chunk
        return
    with closing(open_rows(source, settings)) as rows:
        rows.lost_gold = lost_gold
        while True:
            chunk = Chunk(source, 0, settings, systems)
            chunk.fill(rows)
            yield chunk
            if chunk.is_last:
                return


def _salvaged_id(row: Row | Unreadable, rows: Rows | None) -> str | None:
    """Which document a bad row was about, if that much can be told."""
    with suppress(BadRowError, UnicodeEncodeError):
        if isinstance(row, Unreadable):
            match = _DOC_ID.search(row.beginning)
            found = match[match.lastindex or 0] if match else rows and rows.id_cell(row.beginning)
            row = {"doc_id": found and found.encode().decode()}
        return as_id(row.get("doc_id"))
    return None
