"""Any file as one stream of rows, which can stop and resume."""

import csv
from collections.abc import Collection, Iterable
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
    beginning_of,
    plain_name,
    read_text,
)
from veriroute.messages.limits import MAX_LINE_BYTES, MAX_WHOLE_BYTES
from veriroute.messages.values import Extraction

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv")
WHOLE_SUFFIXES = (".parquet", ".xlsx", ".ann")

csv.field_size_limit(MAX_LINE_BYTES)


def has_lines(path: Path) -> bool:
    suffix = plain_name(path).suffix.lower()
    return suffix in TABLE_SUFFIXES or not (
        suffix in WHOLE_SUFFIXES or is_whole_json(beginning_of(path))
    )


def open_rows(
    path: Path,
    encoding: str,
    own_ids: Collection[str] = (),
    size: int | None = None,
    start: tuple[str, int] = ("0", 0),
) -> "Rows":
    """`own_ids` are columns that mark a header. `start` is an earlier `bookmark` and `number`."""
    if not has_lines(path):
        return Rows(_whole_rows(path, encoding, own_ids), start[1])
    kind = _TableRows if plain_name(path).suffix.lower() in TABLE_SUFFIXES else _JsonLines
    return kind(Lines(path, encoding, size), own_ids, start)


class Rows:
    """Yields each row with its number, or that of its first line. Blank rows are passed over.

    `broken` is set if the file ended within a row, or could not be read to its end.
    """

    broken = False
    characters = 0

    def __init__(self, rows: Iterable[tuple[int, Row | Unreadable]], skipped: int = 0) -> None:
        self._rows, self.number = rows, skipped

    def __iter__(self) -> NumberedRows:
        try:
            yield from self._read()
        except BrokenFileError as error:
            self.broken = True
            yield max(self.number, 1), Unreadable(str(error))

    def bookmark(self) -> str:
        return "0"

    def take_alike(self) -> list[Extraction]:
        """The values of later rows that differ from the last only in those, if they are at hand.

        Their rows are then passed over.
        """
        return []

    def id_cell(self, line: str) -> str | None:
        """The `doc_id` on a table's line that cannot be read as a whole."""
        return None

    def close(self) -> None:
        self._rows = ()

    def _read(self) -> NumberedRows:
        for numbered in islice(self._rows, self.number, None):
            self.number += 1
            self.characters += len(str(numbered[1]))
            yield numbered


class _JsonLines(Rows):
    def __init__(self, lines: Lines, own_ids: Collection[str], start: tuple[str, int]) -> None:
        self._lines, self._own_ids, self._start, self.number = lines, own_ids, start, 0

    def bookmark(self) -> str:
        return self._lines.tell()

    def close(self) -> None:
        self._lines.close()

    def _line(self) -> str | Unreadable:
        line = self._lines.read()
        self.number, self.characters = self._lines.number, self._lines.characters
        return line

    def _read(self) -> NumberedRows:
        self._lines.seek(*self._start)
        while line := self._line():
            if isinstance(line, Unreadable):
                yield self.number, line
            elif not line.isspace():
                yield self.number, parse_object(line)


class _TableRows(_JsonLines):
    _columns: tuple[str, ...] = ()
    _delimiter = ","

    def id_cell(self, line: str) -> str | None:
        cells = dict(zip(self._columns, line.split(self._delimiter), strict=False))
        return cells["doc_id"].strip('"') if "doc_id" in cells else None

    def _read(self) -> NumberedRows:
        if not (header := self._find_header()):
            return
        if self._start[0] != "0" and self._start[1] >= self.number:
            self._lines.seek(*self._start)
        # Spaces belong to a value, unless the header has one after every delimiter.
        padded = header.count(self._delimiter) == header.count(f"{self._delimiter} ")
        lines = iter(self._table_line, "")
        table = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=padded, strict=True)
        while True:
            first, self._first_line = self._lines.number + 1, ""
            self._flaw: Unreadable | None = None
            self._stop = self.characters + MAX_LINE_BYTES
            try:
                cells = next(table)
            except StopIteration:
                return
            except csv.Error as error:
                self.broken, last = "end of data" in str(error), self.number
                lost = f", so lines {first} to {last} were not read" if last > first else ""
                cause = f'bad quoting ({error}){lost}; quote the cell and write each " in it as ""'
                self._flaw = self._flaw or Unreadable(cause, self._first_line)
            if self._flaw:
                yield first, self._flaw
            elif any(map(str.strip, cells)) and not self._repeats_header(cells):
                yield first, self._named(cells)

    def _table_line(self) -> str:
        line = self._line()
        if isinstance(line, Unreadable):
            self._flaw = line
            # Its quotes still say where the row ends, unless it was cut.
            line = line.beginning if line.beginning.endswith(("\r", "\n")) else "\n"
        if self.characters > self._stop and self._first_line:
            self._flaw = Unreadable(f"{TOO_LONG}; is a quote left open?", self._first_line)
            raise csv.Error
        self._first_line = self._first_line or line[:4096]
        return line

    def _find_header(self) -> str | None:
        """The header is the first line that names an id, which also tells the delimiter."""
        titles = 0
        while titles < MAX_TITLE_LINES and (line := self._line()):
            text = line.beginning if isinstance(line, Unreadable) else line
            titles += bool(text.strip())
            splits = [(_header(text[:65536], mark), mark) for mark in ",;\t|"]
            if found := [split for split in splits if is_header(split[0], self._own_ids)]:
                if isinstance(line, Unreadable):
                    raise BrokenFileError(line.cause)
                self._columns, self._delimiter = max(found, key=lambda split: len(split[0]))
                check_header(self._columns)
                return text
        if titles:
            raise BrokenFileError(NO_HEADER)
        return None

    def _repeats_header(self, cells: list[str]) -> bool:
        if "doc_id" not in self._columns:
            return tuple(map(column_name, cells)) == self._columns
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


def _header(line: str, delimiter: str) -> tuple[str, ...]:
    cells = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return tuple(map(column_name, next(cells, [])))


def _whole_rows(path: Path, encoding: str, own_ids: Collection[str]) -> NumberedRows:
    if path.stat().st_size > MAX_WHOLE_BYTES:
        raise BrokenFileError(
            f"the file is larger than the limit of {MAX_WHOLE_BYTES:,} bytes for one that is "
            "read whole; split it, or write JSON Lines"
        )
    # Each of these two libraries takes longer to load than most folders take to read.
    if (suffix := path.suffix.lower()) == ".parquet":
        from veriroute.inputs.formats.parquet import parquet_rows

        yield from parquet_rows(path)
    elif suffix == ".xlsx":
        from veriroute.inputs.formats.workbooks import workbook_rows

        yield from workbook_rows(path, own_ids)
    elif suffix == ".ann":
        yield from brat_rows(path, encoding)
    else:
        yield from whole_json_rows(read_text(path, encoding, MAX_WHOLE_BYTES))
