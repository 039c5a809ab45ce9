"""The rows from which a shape is decided, and what is true of them in any shape."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from veriroute.inputs.formats.headers import bare
from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.shapes.metadata import is_metadata
from veriroute.inputs.shapes.presets import (
    ANYWHERE,
    DEFAULTS,
    FieldFinder,
    Preset,
    bare_names,
    head_of,
)
from veriroute.inputs.shapes.shape import Shape, is_blank
from veriroute.settings.systems import ShapeSettings

LISTS = bare_names(ANYWHERE["rows"])
IDS = bare_names(ANYWHERE["id"][:3])
_BESIDE_VALUES = IDS | {"confidence", "score", "language", "lang", "url"}


def is_scalar(value: Any) -> bool:
    return not isinstance(value, dict | list)


@dataclass(frozen=True)
class FileContext:
    """What bears on a decision, beside the rows. `table` is where the user's settings would go."""

    given: ShapeSettings
    table: str
    is_gold: bool
    attributes: frozenset[str]
    text_is_value: Callable[[], bool | None]


def says_something(row: Row) -> bool:
    """An empty report, an end marker and a failed call say nothing about a shape."""
    return any(
        not (is_blank(value) or is_metadata(key) or bare(key) in IDS or is_decision(key, value))
        for key, value in row.items()
    )


def is_decision(key: str, value: Any) -> bool:
    """What an annotator says of the row as a whole."""
    if key == "partial":
        return value is True
    return key == "answer" and value in ("accept", "reject", "ignore")


class RowSample:
    """`telling` are the rows that say something, and `frame` has the parts that every shape has."""

    def __init__(self, rows: Sequence[Row], context: FileContext) -> None:
        self.about = context
        self.given = context.given.model_dump(exclude_defaults=True)
        self.all = FieldFinder(rows)
        self.telling = FieldFinder([row for row in rows if says_something(row)])
        self.frame = Shape(
            name="object",
            id=self._id(),
            text=self.all.first(self.choices("text"), lambda text: type(text) is str),
            error=self.all.first(self.choices("error")) or self.all.spelled("error"),
            annotator=self.all.first(ANYWHERE["annotator"]) if context.is_gold else None,
        )

    def choices(self, part: str, preset: Preset = ANYWHERE) -> list[str]:
        if part in self.given:
            return [self.given[part]]
        return list(preset.get(part, DEFAULTS.get(part, [])))

    def payload(self, finder: FieldFinder) -> list[str]:
        """The keys that may hold what was extracted."""
        frame = {head_of(self.frame.id or ""), head_of(self.frame.text or "")}
        return [
            key
            for key in finder.keys
            if not (key in frame or is_metadata(key) or bare(key) in _BESIDE_VALUES)
            and not all(is_decision(key, value) for value in finder.values(key))
        ]

    def unreadable(self, cause: str, settings: str) -> Shape:
        problem = f"{cause}; set {settings} under {self.about.table}"
        return replace(self.frame, name="unknown", problem=problem)

    def _id(self) -> str | None:
        choices = self.choices("id")
        found = self.all.first(choices, is_scalar)
        # Amazon Comprehend numbers the lines of a file that has a document on each.
        if found == "File" and len(set(map(str, self.all.values("Line")))) > 1:
            return "Line"
        # A bare `index` or `line` is a table's or a token's.
        return None if found in ("index", "line") and "id" not in self.given else found
