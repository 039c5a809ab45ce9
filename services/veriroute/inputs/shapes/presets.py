"""The built-in shapes, and the search for their fields in a file's rows."""

import tomllib
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from typing import Any

from veriroute.inputs.fields import is_offset
from veriroute.inputs.formats.headers import bare
from veriroute.inputs.shapes.shape import getter, is_blank

Preset = dict[str, Any]

_PRESETS = tomllib.loads(files(__package__).joinpath("presets.toml").read_text("utf-8"))
ANYWHERE: dict[str, list[str]] = _PRESETS["anywhere"]
BATCHES: dict[str, Preset] = _PRESETS["batches"]
REPLIES: dict[str, list[str]] = _PRESETS["replies"]
STATUSES: dict[str, list[str]] = _PRESETS["statuses"]
ENVELOPES: dict[str, list[str]] = _PRESETS["envelopes"]
VALUES: dict[str, Preset] = _PRESETS["values"]
METADATA: dict[str, Any] = _PRESETS["metadata"]

ELEMENT_PARTS = (
    "system", "subject", "attribute", "value", "start", "end", "length", "score", "accepted",
    "page", "box", "inexact",
)  # fmt: skip
DEFAULTS = {"start": ["start"], "end": ["end"], "value": ["text", "value"]} | ANYWHERE


def head_of(expression: str) -> str:
    """The key at which an expression begins."""
    return expression.strip().partition(".")[0].partition("[")[0].strip('"(')


def bare_names(*lists: Iterable[str]) -> frozenset[str]:
    return frozenset(bare(head_of(name)) for names in lists for name in names)


class FieldFinder:
    """Looks for fields in some rows, or in some elements of their lists."""

    def __init__(self, rows: Sequence[Any]) -> None:
        self.rows = rows
        self.keys = list({key: None for row in rows if isinstance(row, dict) for key in row})
        self._spelled = {bare(key): key for key in reversed(self.keys)}
        self._values: dict[str | None, list[Any]] = {}
        self._has_lists = any(isinstance(row, list) for row in rows)

    def values(self, expression: str | None) -> list[Any]:
        """Returns the values that an expression finds, without the blank ones."""
        head = head_of(expression or "")
        is_absent = head.isidentifier() and bare(head) not in self._spelled
        if is_absent and expression not in self.keys and "||" not in (expression or ""):
            return []
        if expression not in self._values:
            found = map(getter(expression), self.rows)
            self._values[expression] = [value for value in found if not is_blank(value)]
        return self._values[expression]

    def spelled(self, expression: str) -> str:
        """Returns a key as the rows spell it."""
        return (
            expression
            if expression in self.keys
            else self._spelled.get(bare(expression), expression)
        )

    def first(
        self, expressions: Iterable[str], suits: Callable[[Any], bool] = lambda _: True
    ) -> str | None:
        """Returns the first expression that finds values, of which at least half must suit."""
        for expression in map(self.spelled, expressions):
            if self._has_lists or not expression.startswith("["):
                found = self.values(expression)
                if found and 2 * sum(map(suits, found)) >= len(found):
                    return expression
        return None

    def first_page(self, expressions: Iterable[str]) -> str | None:
        """Pages that count from 0 would all be one too low, so they are not read."""
        found = self.first(expressions, is_offset)
        return None if any(str(page) in ("0", "0.0") for page in self.values(found)) else found
