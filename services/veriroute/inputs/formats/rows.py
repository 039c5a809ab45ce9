"""Any file as one stream of rows, which can stop and resume."""

import csv
from collections.abc import Collection
from itertools import islice, zip_longest
from pathlib import Path

from veriroute.inputs.formats.brat import brat_rows
from veriroute.inputs.formats.headers import (
    MAX_TITLE_LINES,
    NO_HEADER,
    check_header,
    column_name,
    is_header,
)
from veriroute.inputs.formats.json_text import (
    NumberedRows,
    Row,
    is_whole_json,
    parse_object,
    whole_json_rows,
)
from veriroute.inputs.formats.lines import (
    TOO_LONG,
    BrokenFileError,
    Lines,
    Unreadable,
    plain_name,
    read_text,
)
from veriroute.inputs.shapes.shape import Shape
from veriroute.messages.base import Part
from veriroute.messages.limits import MAX_LINE_BYTES, MAX_WHOLE_BYTES

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv")
WHOLE_SUFFIXES = (".parquet", ".xlsx", ".ann")

csv.field_size_limit(MAX_LINE_BYTES)


class Position(Part):
    """Where a file was left, with a table's header and the shapes of each system's rows.

    `lost_gold` says that a row was refused without a readable id.
    """

    bookmark: str = "0"
    line: int = 0
    columns: list[str] = []
    delimiter: str = ","
    padded: bool = False
    shapes: dict[str, list[Shape]] = {}
    lost_gold: bool = False


class Rows:
    """Yields each row with the number of its first line. Blank rows are passed over.

    A file that `is_whole` has no lines, so its rows are numbered. `broken` is set if the file ended
    within a row, or could not be read to its end. `own_ids` are columns that mark a header.
    """

    def __init__(
        self, path: Path, encoding: str, size: int | None = None, start: Position | None = None
    ) -> None:
        start = start or Position()
        self._path, self._encoding = path, encoding
        self._suffix = plain_name(path).suffix.lower()
        self.lines = Lines(path, encoding, size)
        self.is_table = self._suffix in (*TABLE_SUFFIXES, ".parquet", ".xlsx")
        self.is_whole = self._suffix in WHOLE_SUFFIXES or (
            not self.is_table and is_whole_json(self.lines.peek())
        )
        self.lines.seek("0" if self.is_whole else start.bookmark, start.line)
        self.broken = False
        self.shapes = {system: list(shapes) for system, shapes in start.shapes.items()}
        self.lost_gold = start.lost_gold
        self.own_ids: Collection[str] = ()
        self._columns, self._delimiter, self._padded = start.columns, start.delimiter, start.padded
        self._unread: NumberedRows | None = None
        self._first_line = ""
        self._flaw: Unreadable | None = None
        self._first_character = 0

    def position(self) -> Position:
        return Position(
            bookmark="0" if self.is_whole else self.lines.tell(),
            line=self.lines.number,
            columns=self._columns,
            delimiter=self._delimiter,
            padded=self._padded,
            shapes={system: list(shapes) for system, shapes in self.shapes.items()},
            lost_gold=self.lost_gold,
        )

    def id_cell(self, line: str) -> str | None:
        """The `doc_id` on a table's line that cannot be read as a whole."""
        cells = dict(zip(self._columns, line.split(self._delimiter), strict=False))
        return cells["doc_id"].strip('"') if "doc_id" in cells else None

    def close(self) -> None:
        self.lines.close()

    def __iter__(self) -> NumberedRows:
        try:
            if self.is_whole:
                yield from self._whole_rows()
            else:
                yield from self._table_rows() if self.is_table else self._json_rows()
        except BrokenFileError as error:
            self.broken = True
            yield max(self.lines.number, 1), Unreadable(str(error))

    def _whole_rows(self) -> NumberedRows:
        if self._unread is None:
            self._unread = islice(self._unpacked(), self.lines.number, None)
        for numbered in self._unread:
            self.lines.number += 1
            self.lines.characters += len(str(numbered[1]))
            yield numbered

    def _unpacked(self) -> NumberedRows:
        if self._path.stat().st_size > MAX_WHOLE_BYTES:
            raise BrokenFileError(
                f"the file is larger than the limit of {MAX_WHOLE_BYTES:,} bytes for one that is "
                "read whole; split it, or write JSON Lines"
            )
        if self._suffix == ".parquet":
            from veriroute.inputs.formats.parquet import parquet_rows

            return parquet_rows(self._path)
        if self._suffix == ".xlsx":
            from veriroute.inputs.formats.workbooks import workbook_rows

            return workbook_rows(self._path, self.own_ids)
        if self._suffix == ".ann":
            return brat_rows(self._path, self._encoding)
        return whole_json_rows(read_text(self._path, self._encoding, MAX_WHOLE_BYTES))

    def _json_rows(self) -> NumberedRows:
        lines = self.lines
        while line := lines.read():
            if isinstance(line, Unreadable):
                yield lines.number, line
            elif not line.isspace():
                yield lines.number, parse_object(line)

    def _table_rows(self) -> NumberedRows:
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
        """The header is the first line that names an id, which also tells the delimiter."""
        titles = 0
        while titles < MAX_TITLE_LINES and (line := self.lines.read()):
            text = line.beginning if isinstance(line, Unreadable) else line
            titles += bool(text.strip())
            splits = [(_header(text[:65536], mark), mark) for mark in ",;\t|"]
            if found := [split for split in splits if is_header(split[0], self.own_ids)]:
                if isinstance(line, Unreadable):
                    raise BrokenFileError(line.cause)
                self._columns, self._delimiter = max(found, key=lambda split: len(split[0]))
                # Spaces belong to a value, unless the header has one after every delimiter.
                self._padded = text.count(self._delimiter) == text.count(f"{self._delimiter} ")
                check_header(self._columns)
                return True
        if titles:
            raise BrokenFileError(NO_HEADER)
        return False

    def _repeats_header(self, cells: list[str]) -> bool:
        if "doc_id" not in self._columns:
            return list(map(column_name, cells)) == self._columns
        index = self._columns.index("doc_id")
        return index < len(cells) and column_name(cells[index]) == "doc_id"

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
    return [column_name(cell) for cell in next(cells, [])]
