"""The files beside a CSV or Parquet export, one for each list of items."""

import csv
import glob
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from veriroute.queries.export.sheets import REVIEW, ROW, SUBJECT, SUBJECTS, distinct

_LONGEST_IN_A_FILE_NAME = 48


def paths_beside(path: Path, tables: Iterable[str]) -> list[Path]:
    names = distinct(map(_legal, tables), _LONGEST_IN_A_FILE_NAME)
    return [path.with_name(f"{path.stem}.{name}{path.suffix}") for name in names]


def earlier_tables(path: Path, format: str) -> Iterator[Path]:
    """Finds the side tables of the export that is at this path now, by their columns."""
    columns = _columns(path, format)
    lists = [name.removesuffix(REVIEW) for name in columns if name.endswith(REVIEW)]
    # A file's name may have been cut short and numbered, and a list in an item adds to it.
    starts = tuple(_legal(name)[: _LONGEST_IN_A_FILE_NAME - 6] for name in (*lists, SUBJECTS))
    pattern = f"{glob.escape(path.stem)}.*{glob.escape(path.suffix)}"
    for beside in sorted(path.parent.glob(pattern)) if "doc_id" in columns else ():
        if beside.name.removeprefix(f"{path.stem}.").startswith(starts):
            own = _columns(beside, format)
            if "doc_id" in own and (ROW in own or SUBJECT in own):
                yield beside


def write_emptied(table: Path, format: str, out: BinaryIO) -> None:
    """The same columns without rows, so that what loads the table finds it and clears its copy."""
    if format == "csv":
        with table.open("rb") as earlier:
            out.write(earlier.readline())
    else:
        import pyarrow.parquet as pq

        pq.write_table(pq.read_schema(table).empty_table(), out)


def _legal(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)


def _columns(path: Path, format: str) -> list[str]:
    """Reads a table's column names, which are empty if the file is no such table."""
    with suppress(OSError, ValueError, csv.Error):
        if format == "csv":
            with path.open(encoding="utf-8", newline="") as file:
                return next(csv.reader(file), [])
        import pyarrow.parquet as pq

        return list(pq.read_schema(path).names)
    return []
