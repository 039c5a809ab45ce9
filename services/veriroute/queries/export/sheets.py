"""Exports as flat tables: one of facts, or one of documents and one for each list of items."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from typing import Literal, NamedTuple

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import astuple

from veriroute.core.candidates.order import usual_order
from veriroute.core.output.nested import SCHEMA_ERRORS, nested_row, readiness_of
from veriroute.core.output.places import Node, Review, Scalar, places_of
from veriroute.core.output.selection import DocumentFacts, Selection
from veriroute.core.output.values import DistinctValue, value_rows
from veriroute.messages.facts import Fact

CONFIDENCE, REVIEW = ":confidence", ":review"
ROW, SUBJECT, SUBJECTS = ":row", ":subject", "subjects"

Kind = Literal["text", "integer", "number", "boolean", "verdict"]


class Column(NamedTuple):
    name: str
    kind: Kind = "text"
    is_list: bool = False


@dataclass(frozen=True)
class Sheet:
    """A table whose rows can be read once. Unless `typed`, a cell is as a system wrote it.

    Where objects' keys vary most cells are empty, so a row may be a dict by the column's number.
    """

    name: str
    columns: list[Column]
    rows: Iterable[Sequence[object] | dict[int, object]]
    typed: bool = False

    def full_rows(self) -> Iterator[Sequence[object]]:
        numbers = range(len(self.columns))
        return (list(map(row.get, numbers)) if isinstance(row, dict) else row for row in self.rows)


_LISTS = ("systems", "verdicts", "box", "documents")
_FACT_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("start", "end", "page", "model"), "integer"),
    **dict.fromkeys(("accepted", "calibrated", "in_text"), "boolean"),
    **dict.fromkeys(("confidence", "box"), "number"),
    "verdicts": "verdict",
}


_READINESS = (
    Column("ready", "boolean"),
    Column("document_confidence", "number"),
    Column("reasons", is_list=True),
)


def fact_sheet(documents: Iterable[DocumentFacts], selection: Selection) -> Sheet:
    facts = (fact for document in documents for fact in selection.rows_of(document))
    return _flat("facts", Fact.__struct_fields__, facts, selection)


def value_sheet(documents: Iterable[DocumentFacts], selection: Selection) -> Sheet:
    return _flat(
        "values", DistinctValue.__struct_fields__, value_rows(documents, selection), selection
    )


def _flat(title: str, fields: Sequence[str], rows: Iterable[object], selection: Selection) -> Sheet:
    names = ("change", *fields) if selection.since else fields
    columns = [Column(name, _FACT_KINDS.get(name, "text"), name in _LISTS) for name in names]
    return Sheet(title, columns, (_cells(row, names) for row in rows), typed=True)


def _cells(row: object, names: Sequence[str]) -> Sequence[object]:
    if isinstance(row, Struct):
        cells: Sequence[object] = msgspec.to_builtins(astuple(row))
        return cells
    return list(map(msgspec.to_builtins(row).get, names))


class _Entry(NamedTuple):
    """An attribute in a row. A list of plain values is as sure as the least sure of them."""

    values: list[Scalar | None]
    is_list: bool
    confidence: float | None
    review: Review | None


class _Row(NamedTuple):
    keys: dict[str, str]
    entries: dict[tuple[str, ...], _Entry]
    readiness: dict[str, object]


def document_sheets(documents: Iterable[DocumentFacts], selection: Selection) -> list[Sheet]:
    """The documents' own sheet comes first."""
    rows: dict[tuple[str, ...], list[_Row]] = defaultdict(list, {(): []})
    for document in documents:
        root, keys = places_of(document, selection), {"doc_id": document.tally.doc_id}
        keys |= {":change": document.change} if document.change else {}
        subjects = [name for name, member in root.members.items() if member.is_subject]
        for name in subjects:
            _add_row(root.members.pop(name), (SUBJECTS,), keys | {SUBJECT: name}, rows)
        if document.contract:
            errors = nested_row(document, selection).get(SCHEMA_ERRORS)
            keys |= {f":{SCHEMA_ERRORS}": "; ".join(errors)} if isinstance(errors, list) else {}
        _add_row(root, (), keys, rows)
        rows[()][-1].readiness.update(readiness_of(document))
    names = distinct(".".join(path) or "documents" for path in rows)
    return [_sheet(name, path, rows) for name, path in zip(names, rows, strict=True)]


def distinct(names: Iterable[str], longest: int | None = None) -> list[str]:
    """The names, numbered where they would clash. To Excel and some disks, case is no matter."""
    taken: dict[str, str] = {}
    for name in names:
        endings = ("" if number == 1 else f" ({number})" for number in count(1))
        tries = (name[: longest and longest - len(ending)] + ending for ending in endings)
        free = next(one for one in tries if one.casefold() not in taken)
        taken[free.casefold()] = free
    return list(taken.values())


def _add_row(
    owner: Node,
    sheet: tuple[str, ...],
    keys: dict[str, str],
    rows: dict[tuple[str, ...], list[_Row]],
) -> None:
    row = _Row(keys, {}, {})
    rows[sheet].append(row)
    keys = {name: key for name, key in keys.items() if name != f":{SCHEMA_ERRORS}"}
    for path, place in _descendants(owner, ()):
        cells = place.cells
        sure = [cell.confidence for cell in cells if cell.confidence is not None]
        if cells or place.review or (path and not place.members):
            row.entries[path or ("value",)] = _Entry(
                [cell.value for cell in cells],
                len(cells) > 1 or (place.is_list and bool(cells)),
                min(sure, default=place.empty.confidence),
                place.review,
            )
        for number, item in enumerate(place.elements(), 1):
            position = f"{keys[ROW]}.{number}" if ROW in keys else str(number)
            _add_row(item, (*sheet, *(path or ("value",))), keys | {ROW: position}, rows)


def _descendants(place: Node, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Node]]:
    yield path, place
    for name, member in place.members.items():
        yield from _descendants(member, (*path, name))


def _sheet(name: str, own: tuple[str, ...], sheets: dict[tuple[str, ...], list[_Row]]) -> Sheet:
    rows = sheets[own]
    keys = list(dict.fromkeys(["doc_id", *(key for row in rows for key in row.keys)]))
    entries = defaultdict(list)
    for row in rows:
        for path, entry in row.entries.items():
            entries[path].append(entry)
    columns, parts = list(map(Column, keys)), {}
    for path in usual_order(dict.fromkeys(tuple(row.entries) for row in rows)):
        values = [value for entry in entries[path] for value in entry.values if value is not None]
        title, is_list = ".".join(path), any(entry.is_list for entry in entries[path])
        three = (
            Column(title, _kind_of(values), is_list),
            Column(title + CONFIDENCE, "number"),
            Column(title + REVIEW),
        )
        # A list of items has a sheet of its own. Here it only says whether one may be missing.
        first = 2 if (*own, *path) in sheets and not values else 0
        parts[path] = len(columns), is_list, first
        columns += three[first:]
    end = len(columns)
    columns += () if own else _READINESS
    names = distinct(column.name for column in columns)

    def cells(row: _Row) -> dict[int, object]:
        line: dict[int, object] = dict(enumerate(map(row.keys.get, keys)))
        for path, (values, _, confidence, review) in row.entries.items():
            start, is_list, first = parts[path]
            value = (values if is_list else values[0]) if values else None
            line.update(enumerate((value, confidence, review)[first:], start))
        line.update(enumerate(row.readiness.values(), end))
        return line

    columns = [column._replace(name=title) for column, title in zip(columns, names, strict=True)]
    return Sheet(name, columns, map(cells, rows))


def _kind_of(values: Collection[Scalar]) -> Kind:
    if values and all(isinstance(value, bool) for value in values):
        return "boolean"
    numbers = [as_number(value) for value in values]
    if not numbers or None in numbers:
        return "text"
    return "integer" if all(isinstance(number, int) for number in numbers) else "number"


def as_number(value: object) -> int | float | None:
    """Returns a number if a spreadsheet or a float keeps its every digit, and else `None`."""
    if not isinstance(value, Raw):
        return None
    written = bytes(value).decode()
    if Decimal(f"{float(written):.15g}") != Decimal(written):
        return None
    return int(written) if written.lstrip("-").isdigit() and len(written) < 17 else float(written)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def typed_rows(sheet: Sheet) -> Iterator[Sequence[object]]:
    """The rows with each cell of its column's kind, as Parquet and data frames want them."""

    def typed(value: object, kind: Kind) -> object:
        if isinstance(value, list):
            return [typed(one, kind) for one in value]
        if kind == "text" and value is not None:
            return as_text(value)
        return as_number(value) if isinstance(value, Raw) else value

    kinds = [column.kind for column in sheet.columns]
    return (row if sheet.typed else list(map(typed, row, kinds)) for row in sheet.full_rows())
