"""What one row says: its values, and what the row as a whole says of them."""

import zlib

from msgspec.structs import replace

from veriroute.inputs.fields import BadRowError, as_name, as_offset
from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.shapes.reading import OWN, ShapeReader
from veriroute.inputs.shapes.sample import is_decision
from veriroute.inputs.spans import SpanText
from veriroute.messages.records import RowInfo
from veriroute.messages.values import Extraction

Statement = tuple[str, RowInfo, list[Extraction]]  # by a system, or by "" for gold


def statements_of(
    reader: ShapeReader, row: Row, place: tuple[int, int], text: str, system: str, file: str | None
) -> list[Statement]:
    """`place` is the row's line and its number there. `file` is the name of its file."""
    answer = row.get("answer")
    is_passed_over = is_decision("answer", answer) and answer != "accept" and not reader.is_flat
    if is_passed_over and (system or answer != "reject" or not _is_binary(row)):
        return []
    try:
        groups = reader.values(row, place[0]) if reader.fits(row) else {OWN: []}
    except BadRowError:
        if not reader.failed(row):
            raise
        groups = None
    found = [value for values in (groups or {}).values() for value in values]
    doubtful = reader.doubtful(row)
    filled = [value for value in found if value.kind != "null"]
    if groups is None or (
        reader.failed(row) and all((v.path or [v.attribute])[0] in doubtful for v in filled)
    ):
        if not system:
            raise BadRowError("the row tells of an error, and has no values")
        return [(system, RowInfo(failed=True, doubtful=doubtful), filled)]
    if text and not all(value.value for value in found):
        SpanText(text).fill(found, reader.shape.unit, is_set=reader.has_set_unit)
        groups = {key: [v for v in values if v.value] for key, values in groups.items()}
    info = _info(reader, row, place, found, doubtful)
    if system:
        votes = {
            name: values for (name, decision), values in groups.items() if decision == "accept"
        }
        return [(name or system, info, values) for name, values in (votes or {None: []}).items()]
    info = _gold_info(info, reader, row, file)
    return [
        ("", replace(info, decision="reject" if is_passed_over else decision), values)
        for (_, decision), values in groups.items()
    ]


def _info(
    reader: ShapeReader,
    row: Row,
    place: tuple[int, int],
    values: list[Extraction],
    doubtful: tuple[str, ...],
) -> RowInfo:
    has_lists = any(int in map(type, value.path) for value in values)
    if row.get("item") is not None and "basis" in row:
        _as_cells(values, str(row["item"]))
    if not values and reader.is_flat and not reader.fits(row):
        return RowInfo()
    is_object = reader.shape.attribute is None
    sample = reader.sample(row)
    return RowInfo(
        answer=None if reader.is_flat and not has_lists else place,
        role="record" if reader.is_bare and not has_lists else "object" if is_object else "part",
        part=as_offset("part", reader.part(row)),
        sample=None if sample is None else as_name("sample", sample),
        doubtful=doubtful,
        unit=reader.shape.unit,
    )


def _is_binary(row: Row) -> bool:
    """Prodigy's `ner` and `spans` views ask yes or no on what they show."""
    return bool(row.get("_is_binary")) or row.get("_view_id") in ("ner", "spans", "classification")


def _gold_info(info: RowInfo, reader: ShapeReader, row: Row, file: str | None) -> RowInfo:
    is_export = reader.shape.accepted == "accepted" and "basis" in row
    is_judged = reader.is_flat and reader.shape.accepted in row and not is_export
    annotator = reader.annotator(row)
    if annotator is None and reader.shape.name.startswith("doccano"):
        annotator = file  # doccano exports a file for each
    return replace(
        info,
        annotator=None if annotator is None else as_name("annotator", annotator),
        binary=is_judged or _is_binary(row) or row.get("partial") is True,
        partial=row.get("partial") is True,
    )


def _as_cells(values: list[Extraction], item: str) -> None:
    """An export has a row for each cell, with its item's id."""
    for value in values:
        *names, last = value.attribute.split(".")
        if names:
            value.path = (*names, zlib.crc32(item.encode()), last)
