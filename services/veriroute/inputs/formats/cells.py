"""Undoes what pandas, R and spreadsheets do to the rows that they write as a table."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

from veriroute.inputs.formats.escaping import unescaped
from veriroute.inputs.formats.json_text import Numeral, Row, parse_literal

_INDEX = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.\d+")
_MARKS = (":confidence", ":review")
_DOTTED = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*){1,19}")
_NOT_A_NUMBER = frozenset(
    {"NaN", "nan", "<NA>", "NaT", "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!"}
)
_WHOLE = re.compile(r"-?[0-9]{1,15}\.0")
_YEAR = re.compile(r"(1[89]|20)[0-9]{2}\.0")
_QUOTED_LIST = re.compile(r"""\[\s*(?:['"]|\]$)""")
_WORDS = frozenset({"text", "word", "title", "subject", "object", "extraction_text"})


def whole_columns(rows: Sequence[Row]) -> frozenset[str]:
    """Columns of whole numbers that were written as floats, as one gap in them makes pandas do.

    Without a gap to show it, 2.0 may be a version, and only ids and years count.
    """
    names = {name for row in rows for name in row}
    whole = set()
    for name in names:
        cells: list[Any] = [cell for row in rows if not _is_missing(cell := row.get(name))]
        if cells and all(isinstance(cell, str) and _WHOLE.fullmatch(cell) for cell in cells):
            is_id = name in ("id", "ID") or name.lower().endswith("_id")
            if len(cells) < len(rows) or is_id or all(map(_YEAR.fullmatch, cells)):
                whole.add(name)
    return frozenset(whole)


def may_be_restored(cell: str) -> bool:
    """Whether `restored` could change it, in some column."""
    return cell[:1] in "[{" or cell in _NOT_A_NUMBER or cell.endswith(".0")


def restored(row: Row, whole: Collection[str], is_escaped: bool, nests: bool) -> Row:
    """`is_escaped` is for veriroute's own CSV. With `nests`, lists and objects come back."""
    if not is_escaped and _are_plain(tuple(row)):
        for name, cell in row.items():
            if isinstance(cell, str) and (
                cell[:1] in "[{" or cell in _NOT_A_NUMBER or name in whole
            ):
                break
        else:
            return row
    result: Row = {}
    for name, cell in row.items():
        path = _path_of(name)
        if isinstance(cell, str):
            if name in whole and _WHOLE.fullmatch(cell):
                cell = int(cell[:-2]) if isinstance(cell, Numeral) else cell[:-2]
            elif (cell == "NA" and name in whole) or (
                cell in _NOT_A_NUMBER and name not in _WORDS and not is_escaped
            ):
                cell = None
            elif is_escaped and cell[:1] == "'":
                cell = "-" + cell[2:] if cell[1:2] == "-" else unescaped(cell)
            elif nests and cell[:1] in "[{" and _may_nest(name, cell, row):
                parsed = parse_literal(cell)
                cell = parsed if isinstance(parsed, list | dict) else cell
        if len(path) > 1 and nests:
            _put(result, path, cell)
        elif path and (cell is not None or name not in result):
            result[name] = cell
    return result


@lru_cache(maxsize=64)
def _are_plain(columns: tuple[str, ...]) -> bool:
    return all(_path_of(column) == (column,) for column in columns)


def _is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and (cell in _NOT_A_NUMBER or cell in ("", "NA")))


def _may_nest(name: str, cell: str, row: Row) -> bool:
    """A single value may well stand in brackets, as a footnote's mark does."""
    if name == "value":
        return bool(_QUOTED_LIST.match(cell)) and row.get("start") is None and "basis" not in row
    return name not in _WORDS and name != "doc_id"


@lru_cache(maxsize=4096)
def _path_of(column: str) -> tuple[str, ...]:
    """`json_normalize` joins names by dots. An index, or an export's mark, leads nowhere."""
    if not column or _INDEX.fullmatch(column) or column.endswith(_MARKS):
        return ()
    return tuple(column.split(".")) if _DOTTED.fullmatch(column) else (column,)


def _put(row: Row, path: tuple[str, ...], cell: Any) -> None:
    place = row
    for name in path[:-1]:
        if not isinstance(place.get(name), dict | None):  # its parent is a value itself
            if cell is not None:
                row[".".join(path)] = cell
            return
        inner = place[name] = dict(place.get(name) or {})
        place = inner
    if cell is not None or path[-1] not in place:
        place[path[-1]] = cell
