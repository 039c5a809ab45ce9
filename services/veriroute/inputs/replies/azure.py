"""Azure Document Intelligence, as REST or an SDK returns it."""

from typing import Any

from veriroute.inputs.formats.headers import bare
from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.places import box_around
from veriroute.inputs.replies.access import (
    Samples,
    at,
    each,
    gathered,
    is_finished,
    placed,
    refuse_parse,
)

_PARSERS = "prebuilt-read", "prebuilt-layout", "prebuilt-document"


def samples(reply: Row) -> Samples:
    if not is_finished(reply.get("status")):
        return []
    result = reply.get("analyzeResult", reply)
    pages = {str(at(page, "pageNumber")): page for page in each(result, "pages")}
    if at(result, "documents") is not None and not str(at(result, "modelId")).endswith(_PARSERS):
        return [[_members(at(one, "fields"), pages) for one in each(result, "documents")]]
    if not (pairs := each(result, "keyValuePairs")):
        refuse_parse("Azure", "use a model that extracts fields, such as prebuilt-invoice")
    names = (str(at(pair, "key.content") or "").rstrip(" :") for pair in pairs)
    values = (_leaf(pair.get("value"), at(pair, "confidence"), pages) for pair in pairs)
    return [[gathered(zip(names, values, strict=True))]]


def _members(fields: Any, pages: dict[str, Row]) -> Row:
    members = fields.items() if isinstance(fields, dict) else ()
    return {name: _field(field, pages) for name, field in members}


def _field(field: Any, pages: dict[str, Row]) -> Any:
    """The Form Recognizer SDK has `value_type` and `value` in place of the typed keys."""
    kind = at(field, "type") or at(field, "valueType")
    if kind in ("array", "list"):
        return [_field(one, pages) for one in each(field, "valueArray") or each(field, "value")]
    if kind in ("object", "dictionary"):
        return _members(at(field, "valueObject") or at(field, "value"), pages)
    return _leaf(field, at(field, "confidence"), pages)


def _leaf(field: Any, confidence: Any, pages: dict[str, Row]) -> Row:
    """The value as it is printed, unless it is a mark or is not printed at all."""
    kind, content = str(at(field, "type") or at(field, "valueType")), at(field, "content")
    if content is None or bare(kind) in ("selectionmark", "selectiongroup", "boolean"):
        typed = at(field, f"value{kind}")
        content = at(field, "value") if typed is None else typed
        content = at(content, "amount") if kind == "currency" else content
    number, polygon = at(field, "boundingRegions.pageNumber"), at(field, "boundingRegions.polygon")
    page = pages.get(str(number))
    return placed(
        content, confidence, number, box_around(polygon, at(page, "width"), at(page, "height"))
    )
