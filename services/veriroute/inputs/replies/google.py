"""Google Document AI. Its JSON leaves out every zero, and has long integers as strings."""

from typing import Any

from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.places import box_around
from veriroute.inputs.replies.access import Samples, at, each, gathered, placed, refuse_parse


def samples(reply: Row) -> Samples:
    document = reply.get("document", reply)
    pages, entities = each(document, "pages"), each(document, "entities")
    pairs = [(n, field) for n, page in enumerate(pages) for field in each(page, "formFields")]
    if pairs:
        return [[gathered(_form_field(field, document, index) for index, field in pairs)]]
    if not entities:
        refuse_parse("Document AI", "use a processor that extracts entities")
    return [[_entities(entities, document)]]


def _entities(entities: list[Row], document: Row) -> Row:
    """An entity with properties is an item, and `line_item/amount` is its `amount`."""
    named = [(str(at(one, "type") or "").rpartition("/")[2], one) for one in entities]
    items = {name for name, one in named if each(one, "properties")}
    fields = (
        (
            name,
            _entities(each(one, "properties"), document) if name in items else _leaf(one, document),
        )
        for name, one in named
    )
    return gathered(fields, items)


def _leaf(entity: Row, document: Row) -> Row:
    text = at(entity, "mentionText") or at(entity, "normalizedValue.text")
    reference = at(entity, "pageAnchor.pageRefs")
    index = str(at(reference, "page") or 0)
    if not (reference and index.isdecimal() and len(index) < 9):
        return placed(text or _anchored(entity, document), at(entity, "confidence"), None, None)
    return _on_page(text or _anchored(entity, document), entity, reference, document, int(index))


def _form_field(field: Row, document: Row, index: int) -> tuple[str, Row]:
    name, value = _anchored(at(field, "fieldName"), document), at(field, "fieldValue")
    return name.rstrip(" :"), _on_page(_anchored(value, document), value, value, document, index)


def _anchored(layout: Any, document: Row) -> str:
    if isinstance(content := at(layout, "textAnchor.content"), str) and content:
        return content.strip()
    text, pieces = str(document.get("text") or ""), []
    for segment in each(layout, "textAnchor.textSegments"):
        start, end = (str(at(segment, edge) or 0)[:9] for edge in ("startIndex", "endIndex"))
        pieces.append(text[int(start) : int(end)] if (start + end).isdecimal() else "")
    return "".join(pieces).strip()


def _on_page(text: Any, scored: Any, outlined: Any, document: Row, index: int) -> Row:
    """`index` counts within this shard's pages, which have the document's own numbers."""
    page = each(document, "pages")[index : index + 1]
    box = box_around(at(outlined, "boundingPoly.normalizedVertices")) or box_around(
        at(outlined, "boundingPoly.vertices"),
        at(page, "dimension.width"),
        at(page, "dimension.height"),
    )
    return placed(text, at(scored, "confidence"), at(page, "pageNumber") or index + 1, box)
