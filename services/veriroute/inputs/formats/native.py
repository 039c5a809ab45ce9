"""Rows of Python, NumPy and pandas values, as they would be read from JSON."""

import datetime as dt
import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd

from veriroute.inputs.formats.headers import column_name
from veriroute.inputs.formats.json_text import NumberedRows, Numeral, Row
from veriroute.inputs.formats.lines import Unreadable
from veriroute.messages.limits import MAX_NESTING


def native_rows(rows: Iterable[Any]) -> NumberedRows:
    """Rows are numbered from 1."""
    if isinstance(rows, pd.DataFrame):
        columns = columns_of(rows)
        lines = zip(*columns.values(), strict=True)
        rows = (dict(zip(columns, cells, strict=True)) for cells in lines)
    yield from enumerate(map(native_row, rows), 1)


def native_row(given: Any) -> Row | Unreadable:
    try:
        row = as_json(given)
    except ValueError as error:
        return Unreadable(str(error))
    if isinstance(row, dict):
        return row
    return Unreadable(f"a row must be a dict, not a {type(given).__name__}")


def columns_of(frame: pd.DataFrame) -> dict[str, list[Any]]:
    """A named index is a column too, and a gap is `None`."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    return {column_name(str(name)): _cells(column) for name, column in frame.items()}


def _cells(column: "pd.Series[Any]") -> list[Any]:
    if column.dtype == np.float32:  # as Python's floats, they would gain digits
        return list(column.to_numpy())
    # One gap turns a column of whole numbers into floats.
    if column.dtype.kind == "f" and column.hasnans and column.abs().max() < 1e15:
        column = column.convert_dtypes()
    cells: list[Any] = column.to_numpy(object, na_value=None).tolist()
    return cells


def as_json(value: Any, depth: int = 0) -> Any:
    """Raises `ValueError` for what JSON has no place for."""
    if type(value) is str and (value.isascii() or value.encode()):  # fails on half a surrogate pair
        return value
    if value is None or type(value) in (int, bool):
        return value
    if depth > MAX_NESTING:
        raise ValueError(f"the row's nesting is deeper than the limit of {MAX_NESTING} levels")
    if isinstance(value, dict | Mapping):
        return {as_json(str(key)): as_json(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Series | set | frozenset):
        ordered = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [as_json(inner, depth + 1) for inner in ordered]
    if value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, float | np.floating | Decimal):
        return Numeral(value) if math.isfinite(value) else None
    if isinstance(value, np.generic):
        return as_json(pd.Timestamp(value) if isinstance(value, np.datetime64) else value.item())
    if isinstance(value, dt.datetime) and value.tzinfo is None and value.time() == dt.time():
        value = value.date()
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    if isinstance(value, Enum | str | dt.timedelta | pd.Period):
        return as_json(value.value) if isinstance(value, Enum) else str(value)
    for export in ("model_dump", "as_dict", "to_dict"):  # as the results of SDKs and Presidio have
        if callable(method := getattr(value, export, None)):
            return as_json(method(), depth + 1)
    raise ValueError(f"a {type(value).__name__} is not a JSON value")
