"""Mistral OCR, LlamaExtract and Docling, whose answers are objects of the caller's schema."""

from typing import Any

from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.places import box_of
from veriroute.inputs.replies.access import Samples, at, each, is_finished, placed, refuse_parse
from veriroute.inputs.replies.chat import parsed


def of_mistral(reply: Row) -> Samples:
    if (annotation := at(reply, "document_annotation")) is None:
        refuse_parse("Mistral OCR", "ask for a `document_annotation_format`")
    return [[parsed(annotation)]]


def of_llama(reply: Row) -> Samples:
    """A result is a list if it was asked for by page or by row, and its metadata mirrors it."""
    if reply.get("error_message") or not is_finished(reply.get("status")):
        return []
    result = reply.get("extract_result", reply.get("data"))
    about = at(reply, "extract_metadata.field_metadata")
    if isinstance(result, list) and (pages := at(about, "page_metadata")):
        return [_cited(result, pages)]
    mirror = at(about, "document_metadata") or at(about, "row_metadata")
    return [[parsed(_cited(result, mirror or at(reply, "extraction_metadata.field_metadata")))]]


def _cited(value: Any, about: Any) -> Any:
    if isinstance(value, dict):
        own = about if isinstance(about, dict) else {}
        return {name: _cited(inner, own.get(name)) for name, inner in value.items()}
    if isinstance(value, list):
        each_own = (
            [*about, *[None] * len(value)] if isinstance(about, list) else [about] * len(value)
        )
        return list(map(_cited, value, each_own))
    if not isinstance(about, dict):
        return value
    size = (at(about, f"citation.page_dimensions.{side}") for side in ("width", "height"))
    box = box_of(next(iter(each(about, "citation.bounding_boxes")), None), *size)
    return placed(value, about.get("confidence"), at(about, "citation.page"), box)


def of_docling(reply: Row) -> Samples:
    if "schema_name" in reply:
        refuse_parse("Docling", "put its text under `documents`")
    return [[parsed(page.get("extracted_data")) for page in each(reply, "pages")]]
