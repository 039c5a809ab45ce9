"""Sheets as CSV, Parquet and Excel files."""

import codecs
import csv
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from veriroute.errors import VerirouteError
from veriroute.inputs.formats.escaping import escaped
from veriroute.queries.export.sheets import REVIEW, Sheet, as_number, as_text, distinct, typed_rows

_RESERVED_BY_EXCEL = "History"
_CELLS_IN_A_ROW_GROUP = 400_000
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS, _EXCEL_SHEET_NAME = 1_048_576, 16_384, 32_767, 31


class TooLargeForExcelError(VerirouteError):
    def __init__(self, sheet: Sheet, limit: int, what: str) -> None:
        super().__init__(
            f"the table {sheet.name!r} passes Excel's limit of {limit:,} {what}; "
            "export it as CSV or Parquet"
        )


def write_csv(sheet: Sheet, out: BinaryIO) -> None:
    table = csv.writer(codecs.getwriter("utf-8")(out))
    table.writerow(escaped(column.name) for column in sheet.columns)
    for row in sheet.full_rows():
        table.writerow(["" if cell is None else escaped(as_text(cell)) for cell in row])


def write_parquet(sheet: Sheet, out: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    text, number, truth = pa.string(), pa.float64(), pa.bool_()
    types = {"text": text, "number": number, "boolean": truth, "integer": pa.int64()}
    types["verdict"] = pa.struct({"agent": text, "verdict": truth, "score": number, "person": text})
    schema = pa.schema(
        (name, pa.list_(types[kind]) if is_list else types[kind])
        for name, kind, is_list in sheet.columns
    )
    rows = typed_rows(sheet)
    with pq.ParquetWriter(out, schema, compression="zstd") as writer:
        while group := list(islice(rows, _CELLS_IN_A_ROW_GROUP // len(schema) + 1)):
            writer.write_table(pa.table(list(zip(*group, strict=True)), schema=schema))


def write_xlsx(sheets: Sequence[Sheet], out: BinaryIO) -> None:
    from veriroute.queries.export.worksheet import SparseWorksheet

    legal = (re.sub(r"[][:*?/\\'\x00-\x1f]", "_", sheet.name) for sheet in sheets)
    names = distinct([_RESERVED_BY_EXCEL, *legal], _EXCEL_SHEET_NAME)[1:]
    with workbook_into(out) as book:
        for sheet, name in zip(sheets, names, strict=True):
            _fill(book, book.add_worksheet(name, SparseWorksheet), sheet)


@contextmanager
def workbook_into(out: BinaryIO) -> Iterator[Any]:
    """An XlsxWriter workbook, whose rows must be written in order."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory(prefix="veriroute-") as scratch:
        file = Path(scratch, "export.xlsx")
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        try:
            with Workbook(file, options) as book:
                yield book
        except FileCreateError as error:
            raise VerirouteError(f"the workbook cannot be built in {scratch}: {error}") from error
        with file.open("rb") as built:
            shutil.copyfileobj(built, out)


def write_text(page: Any, row: int, column: int, text: str, style: object) -> None:
    """Never as a formula, a number, a link or markup."""
    if text.startswith("<r>"):  # XlsxWriter would pass it on as its own markup
        page.write_rich_string(row, column, text[0], text[1], text[2:], *filter(None, [style]))
    else:
        page.write_string(row, column, text, style)


def _fill(book: Any, page: Any, sheet: Sheet) -> None:
    names = [column.name for column in sheet.columns]
    if len(names) > _EXCEL_COLUMNS:
        raise TooLargeForExcelError(sheet, _EXCEL_COLUMNS, "columns")
    heading, marked = book.add_format({"bold": True}), book.add_format({"bg_color": "#FFE28A"})
    places = {name: index for index, name in enumerate(names)}
    marks = [places.get(name if name.endswith(REVIEW) else name + REVIEW, -1) for name in names]

    def write(row: int, column: int, cell: object, style: object) -> None:
        if isinstance(cell, bool | int | float | None):
            page.write(row, column, cell, style)
        elif (number := as_number(cell)) is not None:
            page.write_number(row, column, number, style)
        elif len(text := as_text(cell)) > _EXCEL_CHARACTERS:
            raise TooLargeForExcelError(sheet, _EXCEL_CHARACTERS, "characters in a cell")
        else:
            write_text(page, row, column, text, style)

    for column, name in enumerate(names):
        page.set_column(column, column, min(max(len(name) + 3, 14), 40))
        write(0, column, name, heading)
    number = 0
    for number, row in enumerate(sheet.rows, 1):
        if number >= _EXCEL_ROWS:
            raise TooLargeForExcelError(sheet, _EXCEL_ROWS, "rows")
        cells = row if isinstance(row, dict) else dict(enumerate(row))
        for column, cell in cells.items():
            is_marked = cells.get(marks[column])
            if cell is not None or is_marked:
                write(number, column, cell, marked if is_marked else None)
    page.freeze_panes(1, 1)
    page.autofilter(0, 0, number, len(names) - 1)
