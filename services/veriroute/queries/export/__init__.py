"""Writes facts, whole documents or distinct values, for other programs and for people."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Literal, get_args

import msgspec

from veriroute.core.output.nested import nested_row
from veriroute.core.output.selection import DocumentFacts, Selection
from veriroute.core.output.values import value_rows
from veriroute.errors import VerirouteError
from veriroute.queries.export.sheets import Sheet, document_sheets, fact_sheet, value_sheet
from veriroute.queries.export.shinra import write_shinra
from veriroute.queries.export.side_tables import earlier_tables, paths_beside, write_emptied
from veriroute.queries.export.writers import write_csv, write_parquet, write_xlsx
from veriroute.storage.drafts import is_stream, whole_files

By = Literal["fact", "document", "value"]
Format = Literal["jsonl", "csv", "parquet", "xlsx", "shinra"]
FORMATS: tuple[Format, ...] = get_args(Format)

_ONE_SHEET_A_FILE = {"csv": write_csv, "parquet": write_parquet}


class BadExportError(VerirouteError):
    """The options do not go together."""


def format_of(path: Path | None) -> Format:
    """Returns the format that a file's name asks for."""
    suffix = path.suffix.lower() if path else ""
    return next((name for name in FORMATS if suffix == f".{name}"), "jsonl")


@dataclass(frozen=True)
class Export:
    """`table` picks one of the tables of an export by document."""

    by: By = "fact"
    format: Format = "jsonl"
    selection: Selection = field(default_factory=Selection)
    table: str | None = None

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise BadExportError(f"{self.format!r} is no format; choose from {', '.join(FORMATS)}")
        if self.by not in get_args(By):
            raise BadExportError(f'an export is by "fact", "document" or "value", not {self.by!r}')
        if self.by != "fact" and (self.selection.everything or self.format == "shinra"):
            raise BadExportError("rejected candidates and SHINRA's rows are exported by fact only")
        selection = self.selection
        if selection.since and (selection.everything or selection.min_confidence):
            raise BadExportError(
                "an export of changes follows the accepted facts, whatever their confidence; "
                "leave out `all` and `min-confidence`"
            )
        if selection.since and self.format == "shinra":
            raise BadExportError("SHINRA's rows cannot say that a fact was withdrawn")
        if self.table is not None and self.format in ("jsonl", "shinra"):
            raise BadExportError(f"{self.format} has no tables; choose csv, parquet or xlsx")

    def write(self, documents: Iterable[DocumentFacts], out: BinaryIO) -> list[str]:
        """`out` may be a pipe, and is left open. Gives the tables that one file has no room for."""
        documents, selection, others = self._covered(documents), self.selection, []
        match self.format:
            case "jsonl" if self.by == "document":
                _write_lines((nested_row(one, selection) for one in documents), out)
            case "jsonl" if self.by == "value":
                _write_lines(value_rows(documents, selection), out)
            case "jsonl":
                _write_lines((f for one in documents for f in selection.rows_of(one)), out)
            case "shinra":
                write_shinra(documents, selection, out)
            case "xlsx":
                write_xlsx(self.sheets(documents), out)
            case _:
                first, *rest = self.sheets(documents)
                _ONE_SHEET_A_FILE[self.format](first, out)
                others = [sheet.name for sheet in rest]
        out.flush()
        return others

    def save(self, documents: Iterable[DocumentFacts], path: Path) -> list[Path]:
        """Further tables go beside the file, as `out.items.csv`. Gives the files written.

        A table of the earlier export that has no rows now is emptied.
        """
        with whole_files() as create:
            if self.format not in _ONE_SHEET_A_FILE or is_stream(path):
                self.write(documents, create(path))
                return [path]
            sheets = self.sheets(documents)
            paths = [path, *paths_beside(path, (sheet.name for sheet in sheets[1:]))]
            earlier = earlier_tables(path, self.format) if self.table is None else ()
            stale = [table for table in earlier if table not in paths]
            for sheet, own in zip(sheets, paths, strict=True):
                _ONE_SHEET_A_FILE[self.format](sheet, create(own))
            for table in stale:
                write_emptied(table, self.format, create(table))
            return [*paths, *stale]

    def sheets(self, documents: Iterable[DocumentFacts]) -> list[Sheet]:
        if self.by == "fact":
            sheets = [fact_sheet(self._covered(documents), self.selection)]
        elif self.by == "value":
            sheets = [value_sheet(self._covered(documents), self.selection)]
        else:
            sheets = document_sheets(self._covered(documents), self.selection)
        if chosen := [sheet for sheet in sheets if self.table in (None, sheet.name)]:
            return chosen
        names = ", ".join(repr(sheet.name) for sheet in sheets)
        raise BadExportError(f"there is no table {self.table!r}; choose from {names}")

    def _covered(self, documents: Iterable[DocumentFacts]) -> Iterable[DocumentFacts]:
        return (one for one in documents if one.change or self.selection.covers(one))


def _write_lines(rows: Iterable[object], out: BinaryIO) -> None:
    out.writelines(msgspec.json.encode(row) + b"\n" for row in rows)
