"""The rows from which a shape is decided, and what is true of them in any shape."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from veriroute.inputs.formats.headers import bare
from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.shapes.metadata import is_call_id, is_metadata
from veriroute.inputs.shapes.presets import (
    ANYWHERE,
    DEFAULTS,
    FieldFinder,
    Preset,
    bare_names,
    head_of,
)
from veriroute.inputs.shapes.shape import Shape, is_blank
from veriroute.settings import Settings
from veriroute.settings.systems import ShapeSettings, SystemSettings

LISTS = bare_names(ANYWHERE["rows"])
IDS = bare_names(ANYWHERE["id"][:3])
_BESIDE_VALUES = IDS | bare_names(
    ["confidence", "score", "language", "lang", "url"], ANYWHERE["part"], ANYWHERE["sample"]
)
_UNSET = SystemSettings()


def settings_of(system: str, settings: Settings) -> ShapeSettings:
    return settings.systems.get(system, _UNSET) if system else settings.ingest.gold


def is_scalar(value: Any) -> bool:
    return not isinstance(value, dict | list)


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
    """Some rows of one system.

    `telling` are the rows that say something, and `frame` has the parts that every shape has.
    `is_a_document` says whether some document has a given text, or `None` if none has any.
    """

    def __init__(
        self,
        rows: Sequence[Row],
        system: str,
        settings: Settings,
        is_a_document: Callable[[str], bool | None],
    ) -> None:
        self.is_gold, self.is_a_document, self._system = not system, is_a_document, system
        self.attributes = frozenset(map(bare, settings.declared))
        self.given = settings_of(system, settings).model_dump(exclude_defaults=True)
        self.all = FieldFinder(rows)
        self.telling = FieldFinder([row for row in rows if says_something(row)])
        doc_id = self.all.first(self.choices("id"), lambda v: is_scalar(v) and not is_call_id(v))
        self.frame = Shape(
            name="object",
            # A bare `index` or `line` is a table's or a token's.
            id=None if doc_id in ("index", "line") and "id" not in self.given else doc_id,
            line="Line" if doc_id == "File" and any(self.all.values("Line")) else None,
            text=self.all.first(self.choices("text"), lambda text: type(text) is str),
            error=self.all.first(self.choices("error")) or self.all.spelled("error"),
            annotator=self.all.first(ANYWHERE["annotator"]) if self.is_gold else None,
            part=self.given.get("part"),
            sample=self.given.get("sample"),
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

    def repeats_ids(self) -> bool:
        ids = list(map(str, self.all.values(self.frame.id)))
        return len(set(ids)) < len(ids)

    def unreadable(self, cause: str, settings: str) -> Shape:
        name = self._system
        key = name if name.isascii() and name.replace("-", "_").isidentifier() else json.dumps(name)
        table = f"[systems.{key}]" if name else "[ingest.gold]"
        return replace(self.frame, name="unknown", problem=f"{cause}; set {settings} under {table}")
