"""JSON Lines, CSV and TSV as one stream of rows, which can stop and resume."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

import msgspec

from veriroute.inputs.formats.lines import TOO_LONG, BrokenFileError, Lines, Unreadable, plain_name
from veriroute.messages.base import Part
from veriroute.messages.limits import MAX_CONTAINERS, MAX_LINE_BYTES, MAX_NESTING

Row = dict[str, Any]

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv")
FIELDS = frozenset({
    "doc_id", "text", "category", "title", "deleted", "system", "finished", "attribute", "value",
    "start", "end", "agent", "verdict", "score", "person", "correction", "subject", "confidence",
})  # fmt: skip

_MAX_TITLE_LINES = 20
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_NOT_FINITE = re.compile(f"({_STRING.pattern})|NaN|-?Infinity")

csv.field_size_limit(MAX_LINE_BYTES)


class Numeral(str):
    """A JSON number with a fraction or an exponent, as it was written: 1.10 is not 1.1."""


_decode = msgspec.json.Decoder(float_hook=Numeral).decode


class Position(Part):
    """Where a file was left, with a table's header."""

    bookmark: str = "0"
    line: int = 0
    columns: list[str] = []
    delimiter: str = ","
    padded: bool = False


class Rows:
    """Yields each row with the number of its first line. Blank rows are passed over.

    `broken` is set if the file ended within a row, or could not be read to its end.
    """

    def __init__(
        self, path: Path, encoding: str, size: int | None = None, start: Position | None = None
    ) -> None:
        start = start or Position()
        self.lines = Lines(path, encoding, size)
        self.lines.seek(start.bookmark, start.line)
        self.broken = False
        self._columns, self._delimiter, self._padded = start.columns, start.delimiter, start.padded
        self._is_table = plain_name(path).suffix.lower() in TABLE_SUFFIXES
        self._first_line = ""
        self._flaw: Unreadable | None = None
        self._first_character = 0

    def position(self) -> Position:
        return Position(
            bookmark=self.lines.tell(),
            line=self.lines.number,
            columns=self._columns,
            delimiter=self._delimiter,
            padded=self._padded,
        )

    def id_cell(self, line: str) -> str | None:
        """The `doc_id` on a table's line that cannot be read as a whole."""
        cells = dict(zip(self._columns, line.split(self._delimiter), strict=False))
        return cells["doc_id"].strip('"') if "doc_id" in cells else None

    def close(self) -> None:
        self.lines.close()

    def __iter__(self) -> Iterator[tuple[int, Row | Unreadable]]:
        try:
            yield from self._table_rows() if self._is_table else self._json_rows()
        except BrokenFileError as error:
            self.broken = True
            yield max(self.lines.number, 1), Unreadable(str(error))

    def _json_rows(self) -> Iterator[tuple[int, Row | Unreadable]]:
        lines = self.lines
        while line := lines.read():
            if isinstance(line, Unreadable):
                yield lines.number, line
            elif not line.isspace():
                yield lines.number, parse_object(line)

    def _table_rows(self) -> Iterator[tuple[int, Row | Unreadable]]:
        if not (self._columns or self._find_header()):
            return
        lines = iter(self._table_line, "")
        table = csv.reader(
            lines, delimiter=self._delimiter, skipinitialspace=self._padded, strict=True
        )
        while True:
            first = self.lines.number + 1
            self._flaw, self._first_line = None, ""
            self._first_character = self.lines.characters
            try:
                cells = next(table)
            except StopIteration:
                return
            except csv.Error as error:
                self.broken = "end of data" in str(error)
                last = self.lines.number
                lost = f", so lines {first} to {last} were not read" if last > first else ""
                cause = f'bad quoting ({error}){lost}; quote the cell and write each " in it as ""'
                yield first, self._flaw or Unreadable(cause, self._first_line)
                continue
            if self._flaw:
                yield first, self._flaw
            elif any(map(str.strip, cells)) and not self._repeats_header(cells):
                yield first, self._named(cells)

    def _table_line(self) -> str:
        line = self.lines.read()
        if isinstance(line, Unreadable):
            self._flaw = line
            # Its quotes still say where the row ends, unless it was cut.
            line = line.beginning if line.beginning.endswith(("\r", "\n")) else "\n"
        if self.lines.characters - self._first_character > MAX_LINE_BYTES and self._first_line:
            self._flaw = Unreadable(f"{TOO_LONG}; is a quote left open?", self._first_line)
            raise csv.Error
        self._first_line = self._first_line or line[:4096]
        return line

    def _find_header(self) -> bool:
        """The header is the first line with a `doc_id` cell, which also tells the delimiter."""
        titles = 0
        while titles < _MAX_TITLE_LINES and (line := self.lines.read()):
            text = line.beginning if isinstance(line, Unreadable) else line
            titles += bool(text.strip())
            splits = [(_header(text[:65536], mark), mark) for mark in ",;\t|"]
            if found := [split for split in splits if "doc_id" in split[0]]:
                if isinstance(line, Unreadable):
                    raise BrokenFileError(line.cause)
                self._columns, self._delimiter = max(found, key=lambda split: len(split[0]))
                # Spaces belong to a value, unless the header has one after every delimiter.
                self._padded = text.count(self._delimiter) == text.count(f"{self._delimiter} ")
                names = [name for name in self._columns if name]
                if len(set(names)) < len(names):
                    raise BrokenFileError("the header names a column twice")
                return True
        if titles:
            raise BrokenFileError("the table has no header row with a `doc_id` column")
        return False

    def _repeats_header(self, cells: list[str]) -> bool:
        index = self._columns.index("doc_id")
        return index < len(cells) and _column(cells[index]) == "doc_id"

    def _named(self, cells: list[str]) -> Row | Unreadable:
        if any(map(str.strip, cells[len(self._columns) :])):
            return Unreadable(
                f"the row has {len(cells)} cells and the header {len(self._columns)}; "
                f"quote a cell that holds {self._delimiter!r}",
                self._first_line,
            )
        return {name: cell or None for name, cell in zip_longest(self._columns, cells) if name}


def _header(line: str, delimiter: str) -> list[str]:
    cells = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [_column(cell) for cell in next(cells, [])]


def _column(cell: str) -> str:
    """A known field under any case and spacing. Other columns may be attributes, and stay."""
    name = cell.strip().casefold().replace(" ", "_").replace("-", "_")
    name = "doc_id" if name == "docid" else name
    return name if name in FIELDS else cell.strip()


def parse_json(text: str) -> Any:
    """Any JSON value within the limits on nesting, or `Unreadable`. Python's `NaN` is null."""
    if len(text) > MAX_NESTING and (cause := _too_nested(text)):
        return Unreadable(cause, text[:4096])
    try:
        return _decode(text)
    except msgspec.DecodeError as error:
        cause = f"not valid JSON ({str(error).removeprefix('JSON is malformed: ')})"
    with suppress(msgspec.DecodeError):
        if "NaN" in text or "Infinity" in text:
            return _decode(_NOT_FINITE.sub(lambda found: found[1] or "null", text))
    return Unreadable(f"{cause}; write one whole object on each line", text[:4096])


def parse_object(line: str) -> Row | Unreadable:
    row = parse_json(line)
    if isinstance(row, dict | Unreadable):
        return row
    return Unreadable("the line is not a JSON object; write one {...} on each line", line[:4096])


def _too_nested(line: str) -> str | None:
    if line.count("[") + line.count("{") <= MAX_NESTING:
        return None
    structure = _STRING.sub("", line)
    if structure.count("[") + structure.count("{") > MAX_CONTAINERS:
        return f"the line nests more than the limit of {MAX_CONTAINERS:,} arrays and objects"
    depth = 0
    for bracket in re.finditer(r"[][{}]", structure):
        depth += 1 if bracket[0] in "[{" else -1
        if depth > MAX_NESTING:
            return f"the line's nesting is deeper than the limit of {MAX_NESTING} levels"
    return None
