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
from veriroute.messages.values import Extraction
from veriroute.settings import Settings

_ROW_PARTS = "id", "text", "error", "annotator", "output", "part", "sample"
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
    for system, shape in count.shapes.items():
        systems.setdefault(shape, []).append(system)
    head = ShapedFile(source, settings, {}).preparer.head if systems else []
    for shape, names in systems.items():
        reader = ShapeReader(shape, names[0], settings)
        rows = [row for row in head if row.get("system") in (None, *names) or not names[0]]
        read = (_as_read(reader, row) for row in rows if not shape.problem and reader.fits(row))
        parts = [part for part in _ROW_PARTS if FieldFinder(rows).values(getattr(shape, part))]
        parts += [part for part in (*ELEMENT_PARTS, "unit") if part not in shape.assumed]
        fields = {part: getattr(shape, part) for part in parts} | {"rows": ", ".join(shape.rows)}
        yield FileReading(
            file=source.name,
            systems=list(filter(None, names)),
            shape=shape.name,
            fields={part: " ".join(place.split()) for part, place in fields.items() if place},
            ignored=list(shape.ignored),
            doubtful=list(shape.doubtful),
            first_row=next(filter(None, read), ""),
        )


def _as_read(reader: ShapeReader, row: Row) -> str:
    with suppress(BadRowError):
        found = [value for own in (reader.values(row, 0) or {}).values() for value in own]
        if values := [value for value in found if value.attribute not in reader.doubtful(row)]:
            shown = "; ".join(map(_shown, values[:_VALUES_SHOWN]))
            which = "by its text" if reader.id(row) is None else str(reader.id(row))[:40]
            return f"document {which}: {shown}" + "; …" * (len(values) > _VALUES_SHOWN)
    return ""


def _shown(value: Extraction) -> str:
    spelled = repr(value.value[:40]) if value.value else "the text"
    return "".join(
        [
            f"{value.subject[:40]}: " if value.subject else "",
            f"{value.attribute} = {'none' if value.kind == 'null' else spelled}",
            "" if value.start is None else f" at {value.start} to {value.end}",
            "" if value.page is None else f" on page {value.page}",
            "" if value.score is None else f" ({value.score:.3g})",
        ]
    )
