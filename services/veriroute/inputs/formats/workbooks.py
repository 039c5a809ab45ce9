"""Excel workbooks. Rows are numbered as on their sheet."""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
from xlsxwriter.utility import xl_cell_to_rowcol

from veriroute.inputs.formats.headers import (
    MAX_TITLE_LINES,
    NO_HEADER,
    check_header,
    column_name,
    is_header,
)
from veriroute.inputs.formats.json_text import NumberedRows, Row
from veriroute.inputs.formats.lines import BrokenFileError
from veriroute.inputs.formats.native import as_json
from veriroute.messages.limits import MAX_UNPACKED_BYTES, MAX_WHOLE_BYTES, MAX_WHOLE_CELLS

_ROW = re.compile(rb"""<(?:\w+:)?row\b(?>[^<>]*?\br=)["'](\d{1,10})["'][^<>]*+(?<!/)>""")
_CELL = re.compile(rb"""\br=["']([A-Za-z]{1,3})(\d{1,10})["'](?![^<>]{0,200}/>)""")
_UNPLACED_CELL = re.compile(rb"<(?:\w+:)?c(?![^<>]*\br=)[\s/>]")
_SHARED = re.compile(rb"""\bt=["']s["'][^<>]{0,200}+>\s*+<(?:\w+:)?v>(\d{1,10})""")
_DAMAGE = CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError

_Sheet = list[tuple[int, Row]]


def workbook_rows(path: Path, own_ids: Collection[str]) -> NumberedRows:
    """Every visible sheet that has a header. Sheets of items, as exported, join their document."""
    content = path.read_bytes()
    try:
        _check_size(zipfile.ZipFile(io.BytesIO(content)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            sheet.name: list(_rows(book.get_sheet_by_name(sheet.name).to_python(False), own_ids))
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except _DAMAGE as error:
        raise BrokenFileError(f"the file is not a workbook, or is damaged: {error}"[:300]) from None
    lists = {name: rows for name, rows in sheets.items() if len(rows) > 1 and ":row" in rows[0][1]}
    tables = {name: rows for name, rows in sheets.items() if rows and ":row" not in rows[0][1]}
    if not tables:
        raise BrokenFileError(NO_HEADER)
    if len(tables) > 1 and any({"system", "agent"}.isdisjoint(t[0][1]) for t in tables.values()):
        raise BrokenFileError(
            f"the sheets {', '.join(map(repr, list(tables)[:5]))} each hold a table; save each as "
            "a file of its own, or give each a `system` column"
        )
    items = _items(lists)
    for _, *rows in tables.values():
        yield from ((number, row | items.get(row.get("doc_id"), {})) for number, row in rows)


def _rows(sheet: list[list[Any]], own_ids: Collection[str]) -> Iterator[tuple[int, Row]]:
    """Yields a sheet's header, and then its rows."""
    filled = ((n, cells) for n, cells in enumerate(sheet, 1) if cells.count("") < len(cells))
    for number, cells in islice(filled, MAX_TITLE_LINES):
        names = [column_name(str(cell)) for cell in cells]
        if is_header(names, own_ids):
            check_header(names)
            yield number, dict.fromkeys(names)
            for number, row in filled:
                if row != cells:
                    yield number, {n: _cell(cell) for n, cell in zip(names, row, strict=True) if n}


def _cell(value: Any) -> Any:
    """Excel stores every number as a float with 15 digits, so whole ones are turned back."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return int(value)
    return None if value == "" else as_json(value)


def _items(lists: dict[str, _Sheet]) -> dict[Any, Row]:
    by_document: dict[Any, Row] = defaultdict(dict)
    for name, (_, *rows) in lists.items():
        for _, row in rows:
            item = {key: cell for key, cell in row.items() if key != "doc_id" and ":" not in key}
            by_document[row.get("doc_id")].setdefault(name, []).append(item)
    return by_document


def _check_size(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full grid with its shared strings copied, however small the file."""
    members = archive.infolist()
    if sum(member.file_size for member in members) > MAX_WHOLE_BYTES:
        raise BrokenFileError(
            f"the file unpacks to more than the limit of {MAX_WHOLE_BYTES:,} bytes"
        )
    parts = {member.filename.lower(): archive.read(member) for member in members}
    strings = b"".join(part for name, part in parts.items() if "sharedstrings" in name)
    lengths = [len(string) for string in re.split(rb"</(?:\w+:)?si>", strings)]
    cells = size = 0
    for part in parts.values():
        if b"sheetData" in part:
            cells += _grid_size(part)
            size += sum(lengths[min(int(n[1]), len(lengths) - 1)] for n in _SHARED.finditer(part))
    if cells > MAX_WHOLE_CELLS or size > MAX_UNPACKED_BYTES:
        raise BrokenFileError(
            f"the sheets span more than the limit of {MAX_WHOLE_CELLS:,} cells or "
            f"{MAX_UNPACKED_BYTES:,} bytes; delete stray cells, or split the file"
        )


def _grid_size(sheet: bytes) -> int:
    columns, height = {b"A"}, max((int(row[1]) for row in _ROW.finditer(sheet)), default=0)
    for cell in _CELL.finditer(sheet):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
    width: int = 1 + max(xl_cell_to_rowcol(f"{name.decode().upper()}1")[1] for name in columns)
    if _UNPLACED_CELL.search(sheet):  # such a cell follows the one before it
        rows = re.split(rb"</(?:\w+:)?row>", sheet)
        width += max(len(_UNPLACED_CELL.findall(row)) for row in rows)
        height += len(rows)
    return width * height
