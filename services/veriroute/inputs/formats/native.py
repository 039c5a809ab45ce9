"""Rows of Python, NumPy and pandas values, as they would be read from JSON."""

import datetime as dt
import math
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd

from veriroute.inputs.formats.headers import column_name
from veriroute.inputs.formats.json_text import NumberedRows, Numeral
from veriroute.inputs.formats.lines import Unreadable
from veriroute.messages.limits import MAX_NESTING

_AS_THEY_ARE = {int, bool, type(None)}


def native_rows(rows: Iterable[Any]) -> NumberedRows:
    """Rows are numbered from 1."""
    if isinstance(rows, pd.DataFrame):
        rows = _records(rows)
    for number, given in enumerate(rows, 1):
        try:
            row = given if type(given) is dict and _is_plain(given) else as_json(given)
        except ValueError as error:
            row = Unreadable(str(error))
        if not isinstance(row, dict | Unreadable):
            row = Unreadable(f"a row must be a dict, not a {type(given).__name__}")
        yield number, row


def _is_plain(row: dict[Any, Any]) -> bool:
    for key, cell in row.items():
        kind = type(cell)
        if not (kind in _AS_THEY_ARE or (kind is str and cell.isascii())) or not (
            type(key) is str and key.isascii()
        ):
            return False
    return True


def _records(frame: pd.DataFrame) -> Iterator[dict[str, Any]]:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    names = [column_name(str(name)) for name in frame.columns]
    columns = [_cells(column) for _, column in frame.items()]
    return (dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True))


def _cells(column: "pd.Series[Any]") -> Iterable[Any]:
    if column.dtype == np.float32:  # as Python's floats, they would gain digits
        return list(column.to_numpy())
    # One gap turns a column of whole numbers into floats.
    if column.dtype.kind == "f" and column.hasnans:
        known = column.dropna()
        if ((known % 1 == 0) & (known.abs() < 1e15)).all():
            column = column.astype("Int64")
    return list(column.to_numpy(object, na_value=None))


def as_json(value: Any, depth: int = 0) -> Any:
    """Raises `ValueError` for what JSON has no place for."""
    if type(value) is str and (value.isascii() or value.encode()):  # fails on half a surrogate pair
        return value
    if value is None or type(value) in (int, bool):
        return value
    if depth > MAX_NESTING:
        raise ValueError(f"the row's nesting is deeper than the limit of {MAX_NESTING} levels")
    if isinstance(value, Mapping):
        return {
            key if type(key) is str and key.isascii() else as_json(str(key)): (
                inner if type(inner) in _AS_THEY_ARE else as_json(inner, depth + 1)
            )
            for key, inner in value.items()
        }
    if isinstance(value, list | tuple | np.ndarray | pd.Series):
        return [as_json(inner, depth + 1) for inner in value]
    if isinstance(value, set | frozenset):
        return as_json(sorted(value, key=str), depth)
    return _scalar(value, depth)


def _scalar(value: Any, depth: int) -> Any:
    if value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, float | np.floating | Decimal):
        return Numeral(value) if math.isfinite(value) else None
    if isinstance(value, np.datetime64):
        return _scalar(pd.Timestamp(value), depth)
    if isinstance(value, np.generic):
        return as_json(value.item())
    if isinstance(value, dt.datetime) and value.tzinfo is None and value.time() == dt.time():
        value = value.date()
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    if isinstance(value, Enum):
        return as_json(value.value)
    if isinstance(value, str | dt.timedelta | pd.Period):
        return str(value)
    for export in ("model_dump", "to_dict"):  # as the results of SDKs and Presidio have
        if callable(method := getattr(value, export, None)):
            return as_json(method(), depth + 1)
    raise ValueError(f"a {type(value).__name__} is not a JSON value")
