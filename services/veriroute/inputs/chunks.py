"""Turns a file's rows into records, a bounded chunk at a time."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from veriroute.inputs.fields import (
    PLAIN_KEYS,
    BadRowError,
    as_id,
    as_name,
    as_truth,
    document_of,
    judged_document,
    plain_value,
    verdict_of,
)
from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.formats.lines import Unreadable
from veriroute.inputs.layout import Source
from veriroute.inputs.shaped_file import ShapedFile
from veriroute.inputs.shapes.shape import Shape
from veriroute.inputs.shapes.statements import statements_of
from veriroute.inputs.validation import admit_system, check_record
from veriroute.messages.base import Part
from veriroute.messages.records import Collected, DeadLetter, Gold, Origin, Record, Report, RowInfo
from veriroute.settings import Settings

CHUNK_ROWS = 20_000
CHUNK_CHARACTERS = 4 << 20
_RECORD_VALUES = 250  # keeps a record of the longest values under the limit on a message

_DOC_ID = re.compile(
    r"""["'](?:doc|document|custom)_id["']\s*:\s*(?:"([^"\\]+)"|'([^'\\]+)'|([0-9]+)\s*[,}])"""
)
_PLAIN, _FAILED, _PARTIAL = RowInfo(), RowInfo(failed=True), RowInfo(binary=True, partial=True)


class Position(Part):
    """Where a file was left, with the shape of each of its `systems`.

    `lost_gold` says that a row of gold was refused without a readable id.
    """

    bookmark: str = "0"
    line: int = 0
    systems: dict[str, Shape] = {}
    lost_gold: bool = False


@dataclass
class Chunk:
    """A batch of records from one file. `systems` are those met in the file so far.

    `skipped` counts the rows of no known shape, which share one problem, and `failed` the calls
    that failed. `size` counts the values past one a row.
    """

    delivery: int
    systems: set[str]
    shapes: dict[str, Shape]
    records: list[Record] = field(default_factory=list)
    problems: list[DeadLetter] = field(default_factory=list)
    finished: set[str] = field(default_factory=set)
    rows: int = 0
    size: int = 0
    skipped: int = 0
    failed: int = 0
    is_last: bool = False


class FileReader:
    """Reads from `start` up to `size` bytes."""

    def __init__(
        self,
        source: Source,
        settings: Settings,
        size: int | None = None,
        start: Position | None = None,
    ) -> None:
        start = start or Position()
        self._source, self._settings, self._lost_gold = source, settings, start.lost_gold
        self._file = ShapedFile(source, settings, start.systems)
        self.rows = self._file.preparer.open(size, start.bookmark, start.line)
        self._unread = iter(self.rows)
        self._reported = {system for system, own in start.systems.items() if own.problem}
        # What a plain row's `system` stands for, once a row has shown that.
        self._plain: dict[str | None, str] = {}

    def position(self) -> Position:
        return Position(
            bookmark=self.rows.bookmark(),
            line=self.rows.number,
            systems=dict(self._file.shapes),
            lost_gold=self._lost_gold,
        )

    def close(self) -> None:
        self.rows.close()

    def chunk(self, delivery: int, systems: set[str]) -> Chunk:
        """Rows of one value each become one record, wherever they stand in the chunk."""
        self._chunk = chunk = Chunk(delivery, systems, self._file.shapes)
        self._open: dict[tuple[str, str, RowInfo | None], list[Any]] = {}
        self._brought: dict[str, str] = {}
        rows, prepared = self.rows, self._file.preparer.prepared
        stop = rows.characters + CHUNK_CHARACTERS
        for line, given in self._unread:
            if isinstance(given, Unreadable):
                chunk.rows += 1
                self._refuse(self._salvaged_id(given), line, given.cause, None)
            else:
                for number, row in enumerate(prepared(given)):
                    chunk.rows += 1
                    if not self._add_plain(row, line):
                        self._add_row(row, line, number)
                        self._add_alike(row, line)
            if (
                chunk.rows + chunk.size >= CHUNK_ROWS or rows.characters >= stop
            ) and not rows.broken:
                return chunk
        chunk.is_last = True
        return chunk

    def _add_plain(self, row: Row, line: int) -> bool:
        """A short cut for the commonest row, where its document and system have a record open."""
        try:
            held = self._open.get((row["doc_id"], self._plain[row.get("system")], None))
        except (KeyError, TypeError):
            return False
        if held is None or len(held) >= _RECORD_VALUES or not PLAIN_KEYS.issuperset(row):
            return False
        get = row.get
        value = plain_value(
            get("attribute"), get("value"), get("start"), get("end"), get("subject"), line
        )
        if value:
            held.append(value)
        return bool(value)

    def _add_alike(self, row: Row, line: int) -> None:
        """Once a plain row has opened a record, the rest of its report may join it all at once."""
        named = row.get("system")
        system = self._plain.get(named) if isinstance(named, str | None) else None
        if system is None or (self._about, system, None) not in self._open:
            return
        if values := self.rows.take_alike():
            self._chunk.rows += len(values)
            self._add(self._about, system, _PLAIN, values, line)

    def _add_row(self, row: Row, line: int, number: int) -> None:
        kind, self._about, self._answerer = self._source.kind, "", ""
        try:
            if kind == "documents":
                self._add_document(row, line)
            elif kind == "verdicts":
                verdict = verdict_of(row, line, self._source.author)
                self._add(judged_document(row), "", _PLAIN, [verdict], line)
            elif kind == "gold":
                self._add_values(row, line, number, "")
            else:
                named = row.get("system")
                system = as_name("system", self._source.author if named is None else named)
                if row.get("doc_id") is None and as_truth("finished", row.get("finished")):
                    admit_system(system, self._chunk.systems)
                    self._chunk.finished.add(system)
                else:
                    self._add_values(row, line, number, system)
        except BadRowError as error:
            self._refuse(self._about or self._salvaged_id(row), line, str(error), self._answerer)

    def _add_document(self, row: Row, line: int) -> None:
        record = document_of(row)
        record.origin = self._origin(line)
        check_record(record)
        self._chunk.records.append(record)

    def _add_values(self, row: Row, line: int, number: int, system: str) -> None:
        reader = self._file.reader_for(system, row)
        if reader.shape.problem:
            self._chunk.skipped += 1
            if system not in self._reported:
                self._reported.add(system)
                self._tell(line, reader.shape.problem, None)
            return
        if reader.is_plain and row.get("system") in (None, system):
            self._plain[row.get("system")] = system
        text = reader.text(row) if type(reader.text(row)) is str else ""
        ids = self._file.documents_of(reader, row, text)
        self._about = ids[0]
        self._answerer = "" if reader.is_flat or reader.shape.system else system
        found = statements_of(reader, row, (line, number), text, system, self._source.author)
        for doc_id in ids:
            if self._source.brings_documents or (
                reader.id(row) is None and doc_id not in self._file.documents.texts
            ):
                # Spans without a text wait for their document, which may come another way.
                has_spans = any(v.start is not None for *_, values in found for v in values)
                if self._brought.get(doc_id) != text and (
                    text or not (has_spans or doc_id in self._brought)
                ):
                    about = {
                        key: row.get(key) for key in ("category", "title") if reader.shape.rows
                    }
                    self._add_document({"doc_id": doc_id, "text": text, **about}, line)
                    self._brought[doc_id] = text
            for owner, info, values in found:
                self._add(doc_id, owner, info, values, line)

    def _add(self, doc_id: str, system: str, info: RowInfo, values: list[Any], line: int) -> None:
        chunk = self._chunk
        if system:
            admit_system(system, chunk.systems)
            chunk.failed += info.failed
        chunk.size += max(len(values) - 1, 0)
        key = doc_id, system, None if info == _PLAIN else info
        for start in range(0, len(values) or 1, _RECORD_VALUES):
            if (held := self._open.get(key)) is None or len(held) >= _RECORD_VALUES:
                held = self._open[key] = []
                chunk.records += self._records(doc_id, system, info, held, self._origin(line))
            held += values[start : start + _RECORD_VALUES]

    def _records(
        self, doc_id: str, system: str, info: RowInfo, held: list[Any], origin: Origin
    ) -> Iterator[Record]:
        if system:
            yield Report(doc_id=doc_id, system=system, extractions=held, row=info, origin=origin)
        elif self._source.kind == "verdicts":
            yield Collected(doc_id=doc_id, verdicts=held, origin=origin)
        else:
            row = replace(info, unreviewed=self._file.preparer.is_unreviewed_export)
            yield Gold(doc_id=doc_id, values=held, row=row, origin=origin)
            if self._lost_gold and info != _PARTIAL:
                yield Gold(doc_id=doc_id, row=_PARTIAL, origin=origin)

    def _origin(self, line: int) -> Origin:
        return Origin(file=self._source.name, delivery=self._chunk.delivery, line=line)

    def _refuse(self, doc_id: str | None, line: int, cause: str, system: str | None) -> None:
        """Refuses a row. If a `system` is named, its whole answer is lost with the row."""
        if self._source.kind == "gold" and doc_id:
            self._add(doc_id, "", _FAILED, [], line)
            cause += ". Its document counts as unlabelled until the row is corrected"
        elif self._source.kind == "gold":
            self._lose_gold(line)
            cause += (
                ". It may be any document's, so the file's gold is partial until it is corrected"
            )
        elif doc_id and system:
            with suppress(BadRowError):
                self._add(doc_id, system, _FAILED, [], line)
        self._tell(line, cause, doc_id)

    def _tell(self, line: int, cause: str, doc_id: str | None) -> None:
        source = self._source.name
        self._chunk.problems.append(
            DeadLetter(service="reader", source=source, line=line, cause=cause, doc_id=doc_id)
        )

    def _lose_gold(self, line: int) -> None:
        """Marks the gold that is already sent as partial. Later rows are marked as they come."""
        if not self._lost_gold:
            self._lost_gold = True
            whole = chunks_of(self._source, self._settings, Position(lost_gold=True))
            ids = {one.doc_id for chunk in whole for one in chunk.records if isinstance(one, Gold)}
            for doc_id in sorted(ids):
                self._add(doc_id, "", _PARTIAL, [], line)

    def _salvaged_id(self, row: Row | Unreadable) -> str | None:
        """Finds which document a bad row was about, if the row shows that much."""
        with suppress(BadRowError, UnicodeEncodeError):
            if isinstance(row, dict):
                return as_id(row.get("doc_id"))
            match = _DOC_ID.search(row.beginning)
            found = match[match.lastindex or 0] if match else self.rows.id_cell(row.beginning)
            return as_id(found and found.encode().decode())
        return None


def chunks_of(source: Source, settings: Settings, start: Position | None = None) -> Iterator[Chunk]:
    """A whole file, read once."""
    systems: set[str] = set()
    with closing(FileReader(source, settings, None, start)) as reader:
        while not (chunk := reader.chunk(0, systems)).is_last:
            yield chunk
        yield chunk
