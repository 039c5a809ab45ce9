"""What one row says: its values, with what the row as a whole adds to them."""

import zlib

from veriroute.inputs.fields import BadRowError, as_name
from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.shapes.reading import ShapeReader
from veriroute.inputs.shapes.sample import is_decision
from veriroute.inputs.spans import SpanText
from veriroute.inputs.validation import mark
from veriroute.messages.values import UNSTATED, Extraction, Hint
from veriroute.settings.systems import ShapeSettings


def statement_of(
    reader: ShapeReader,
    row: Row,
    line: int,
    text: str,
    system: str,
    given: ShapeSettings,
    author: str | None,
) -> dict[str, list[Extraction]]:
    """The values by system, and gold's under "". A row that its annotator passed over has none."""
    answer = row.get("answer")
    is_passed_over = is_decision("answer", answer) and answer != "accept" and not reader.is_flat
    if is_passed_over and (system or answer != "reject" or not _is_binary(row)):
        return {}
    if reader.shape.system:
        groups = reader.by_system(row, line)
        return {
            name or system: _votes(_placed(own, reader, text, given))
            for name, own in groups.items()
        }
    try:
        values = reader.values(row, line) if reader.fits(row) else []
    except BadRowError:
        if not reader.failed(row):
            raise
        values = []
    if reader.failed(row) and all(v.kind == "null" or "doubtful" in v.hints for v in values):
        if not system:
            raise BadRowError("the row tells of an error, and has no values")
        return {system: [*(value for value in values if value.kind != "null"), mark("failed")]}
    values = _placed(values, reader, text, given)
    if row.get("item") is not None and "basis" in row:
        _as_cells(values, str(row["item"]))
    if system:
        return {system: _votes(values)}
    for value in values if is_passed_over else ():
        value.hints += ("rejected",)
    return {"": [*_gold_mark(reader, row, line, author), *values]}


def _placed(
    values: list[Extraction], reader: ShapeReader, text: str, given: ShapeSettings
) -> list[Extraction]:
    if unit := reader.shape.unit:
        hints: tuple[Hint, ...] = (unit, "unit is set") if given.unit else (unit,)
        for value in values:
            value.hints += hints if value.start is not None else ()
    if text and any(value.value == UNSTATED for value in values):
        return SpanText(text).fill(values)
    return values


def _votes(values: list[Extraction]) -> list[Extraction]:
    return [v for v in values if not v.hints or {"rejected", "unsure"}.isdisjoint(v.hints)]


def _is_binary(row: Row) -> bool:
    """Prodigy's `ner` and `spans` views ask yes or no on what they show."""
    return bool(row.get("_is_binary")) or row.get("_view_id") in ("ner", "spans", "classification")


def _gold_mark(reader: ShapeReader, row: Row, line: int, author: str | None) -> list[Extraction]:
    """Says that the row is one annotator's reading of the text, or a judgement of some values."""
    if row.get("partial") is True:
        return [mark("partial", "lost")]
    is_export = reader.shape.accepted == "accepted" and "basis" in row
    is_judged = reader.is_flat and reader.shape.accepted in row and not is_export
    annotator = reader.annotator(row)
    if annotator is None and reader.shape.name.startswith("doccano"):
        annotator = author  # doccano exports a file for each
    hint: Hint = "partial" if is_judged or _is_binary(row) else "annotation"
    if hint == "annotation" and annotator is None and not reader.shape.rows:
        return []
    said = mark(hint)
    said.line, said.subject = line, None if annotator is None else as_name("annotator", annotator)
    return [said]


def _as_cells(values: list[Extraction], item: str) -> None:
    """An export has a row for each cell, with its item's id."""
    for value in values:
        *names, last = value.attribute.split(".")
        if names:
            value.path, value.line = (*names, zlib.crc32(item.encode()), last), None
