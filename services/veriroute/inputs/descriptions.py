"""How each file was read, for a person to check."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from veriroute.inputs.counts import FileCount
from veriroute.inputs.fields import BadRowError
from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.layout import Source
from veriroute.inputs.shaped_file import ShapedFile
from veriroute.inputs.shapes.presets import ELEMENT_PARTS, FieldFinder
from veriroute.inputs.shapes.reading import ShapeReader
from veriroute.inputs.shapes.shape import Shape
from veriroute.messages.values import UNSTATED, Extraction
from veriroute.settings import Settings

_ROWS_LOOKED_AT = 50
_VALUES_SHOWN = 3


class FileReading(Struct):
    """One shape in a file. `fields` has, for each part, where it was found."""

    file: str
    systems: list[str]
    shape: str
    fields: dict[str, str]
    ignored: list[str]
    doubtful: list[str]
    first_row: str


def readings_of(source: Source, count: FileCount, settings: Settings) -> Iterator[FileReading]:
    systems: dict[Shape, list[str]] = {}
    for system, shapes in count.shapes.items():
        for shape in shapes:
            systems.setdefault(shape, []).extend([system] if system else [])
    head = ShapedFile(source, settings, {}).preparer.head if systems else []
    for shape, names in systems.items():
        reader = ShapeReader(shape, ignore_offsets=False, is_gold=not names)
        own = (row for row in head if row.get("system") in (None, *names) or not names)
        rows = [] if shape.problem else [row for row in own if reader.fits(row)][:_ROWS_LOOKED_AT]
        yield FileReading(
            file=source.name,
            systems=names,
            shape=shape.name,
            fields=_fields(reader, rows),
            ignored=list(shape.ignored),
            doubtful=list(shape.doubtful),
            first_row=next(filter(None, (_as_read(reader, row) for row in rows)), ""),
        )


def _fields(reader: ShapeReader, rows: list[Row]) -> dict[str, str]:
    shape, elements = reader.shape, rows
    if shape.rows:
        elements = []
        for row in rows:
            with suppress(BadRowError):
                elements += reader.elements_in(row)
    parts = [(part, FieldFinder(rows)) for part in ("id", "text", "error", "annotator", "output")]
    parts += [(part, FieldFinder(elements)) for part in ELEMENT_PARTS]
    fields = {
        part: " ".join(place.split())
        for part, finder in parts
        if (place := getattr(shape, part)) and (finder.values(place) or not rows)
    }
    more = {"rows": ", ".join(shape.rows), "unit": shape.unit}
    return fields | {part: place for part, place in more.items() if place}


def _as_read(reader: ShapeReader, row: Row) -> str:
    with suppress(BadRowError):
        if values := [v for v in reader.values(row, 0) if "doubtful" not in v.hints]:
            shown = "; ".join(map(_shown, values[:_VALUES_SHOWN]))
            which = "by its text" if reader.id(row) is None else str(reader.id(row))[:40]
            return f"document {which}: {shown}" + "; …" * (len(values) > _VALUES_SHOWN)
    return ""


def _shown(value: Extraction) -> str:
    spelled = "the text" if value.value == UNSTATED else repr(value.value[:40])
    return "".join(
        [
            f"{value.subject[:40]}: " if value.subject else "",
            f"{value.attribute} = {'none' if value.kind == 'null' else spelled}",
            "" if value.start is None else f" at {value.start} to {value.end}",
            "" if value.score is None else f" ({value.score:.3g})",
        ]
    )
