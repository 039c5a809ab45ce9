"""Rows that a program holds. Those of one plain value each are read by column, which is faster."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress, count
from typing import Any

import pandas as pd

from veriroute.inputs.fields import PLAIN_KEYS, plain_value
from veriroute.inputs.formats.cells import may_be_restored
from veriroute.inputs.formats.json_text import NumberedRows
from veriroute.inputs.formats.native import columns_of, native_row
from veriroute.inputs.formats.rows import Rows
from veriroute.messages.values import Extraction

_HEAD_ROWS = 500
_PLAIN_TYPES = {str, int, type(None)}

Columns = Mapping[str, Sequence[Any]]


class HeldRows:
    """Rows that stand in for a file. Each is converted to JSON's types only when it is read."""

    def __init__(self, given: pd.DataFrame | Iterable[Any]) -> None:
        if isinstance(given, pd.DataFrame):
            self._columns, self._dicts = columns_of(given), None
            self.count, self.is_table = len(given) if self._columns else 0, True
        else:
            self._columns, self._dicts = {}, list(given)
            self.count, self.is_table = len(self._dicts), _came_from_a_table(self._dicts)

    def open(self) -> Rows:
        return _Reading(self)

    def row(self, at: int) -> Any:
        if self._dicts is not None:
            return self._dicts[at]
        return {name: cells[at] for name, cells in self._columns.items()}

    @cached_property
    def alike(self) -> dict[int, list[Extraction]]:
        """For each report of plain rows alone: by its first row, the values of the others."""
        if not (columns := self._plain_columns()):
            return {}
        parts = (columns[name] for name in ("attribute", "value", "start", "end", "subject"))
        values = list(map(plain_value, *parts, count(1)))
        for cells in (columns["attribute"], columns["value"], columns["subject"]):
            if odd := set(filter(_needs_care, set(cells))):
                values = [None if c in odd else v for v, c in zip(values, cells, strict=True)]
        groups: dict[object, list[Any]] = defaultdict(list)
        for doc_id, system, value in zip(columns["doc_id"], columns["system"], values, strict=True):
            groups[doc_id, system].append(value)
        return {own[0].line: own[1:] for own in groups.values() if all(own)}

    def _plain_columns(self) -> Columns | None:
        columns: Columns = self._columns
        if dicts := self._dicts:
            if not all(type(row) is dict and PLAIN_KEYS.issuperset(row) for row in dicts):
                return None
            columns = {name: [row.get(name) for row in dicts] for name in PLAIN_KEYS}
        is_plain = PLAIN_KEYS.issuperset(columns) and all(
            _PLAIN_TYPES.issuperset(map(type, cells)) for cells in columns.values()
        )
        return {**dict.fromkeys(PLAIN_KEYS, [None] * self.count), **columns} if is_plain else None


class _Reading(Rows):
    def __init__(self, held: HeldRows) -> None:
        self._held, self.number = held, 0
        self._is_left = bytearray([True]) * held.count

    def take_alike(self) -> list[Extraction]:
        values = self._held.alike.get(self.number, [])
        for value in values:
            self._is_left[(value.line or 0) - 1] = False
        return values

    def _read(self) -> NumberedRows:
        for at in compress(count(), self._is_left):
            self.number = at + 1
            yield self.number, native_row(self._held.row(at))


def _needs_care(cell: object) -> bool:
    """Half a surrogate pair is not printable, and must be refused with its row."""
    return isinstance(cell, str) and (
        may_be_restored(cell) or not (cell.isprintable() or "".join(cell.split()).isprintable())
    )


def _came_from_a_table(rows: Sequence[Any]) -> bool:
    """Tells whether dicts came from a table, as by `to_dict("records")` or `csv.DictReader`."""
    head = rows[:_HEAD_ROWS]
    if not all(isinstance(row, Mapping) and row.keys() == head[0].keys() for row in head):
        return False
    cells = [cell for row in head for cell in row.values()]
    return all(type(cell) is str for cell in cells) or any(
        type(cell) is float and cell != cell for cell in cells
    )
