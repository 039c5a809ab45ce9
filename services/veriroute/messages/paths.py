"""The names in a value's path, and those that stand where JSON has none."""

import re

from veriroute.messages.values import JsonPath

BARE_LIST = "items"  # of an answer that is a list
ELEMENT = "[0]"  # of a plain value in a list that also holds objects or lists

_COLUMN = re.compile(r"\[([1-9]\d{0,4})\]")


def names_of(path: JsonPath) -> str:
    """Its keys joined by dots, which is how an attribute is named."""
    return ".".join([step for step in path if isinstance(step, str)])


def column_name(index: int) -> str:
    """A cell of a table's row or of a tuple is a field, named by its position from 1."""
    return f"[{index + 1}]"


def column_of(step: str | int) -> int | None:
    found = _COLUMN.fullmatch(step) if isinstance(step, str) else None
    return int(found[1]) - 1 if found else None


def is_position(key: str) -> bool:
    return key == ELEMENT or column_of(key) is not None
