"""The shapes that a row of extractions or gold can take: plain, spans, or an LLM's object."""

from typing import Any

from veriroute.inputs.fields import BadRowError, as_offset, as_text, extraction_of, quoted
from veriroute.inputs.formats.rows import Row
from veriroute.messages.limits import MAX_CANDIDATES, MAX_DOCUMENT_CHARACTERS
from veriroute.messages.values import Extraction

_NOT_ATTRIBUTES = frozenset({"doc_id", "system", "text"})
_WRAPPERS = ("attributes", "extractions", "values", "output")


def has_spans(row: Row) -> bool:
    """Prodigy leaves `spans` out of an example that has none."""
    return "spans" in row or "ents" in row or "_input_hash" in row


def extractions_in(row: Row, line: int) -> list[Extraction]:
    """None at all is an empty report."""
    if "attribute" in row or "value" in row or "start" in row or "end" in row:
        cells = row.get("attribute"), row.get("value"), row.get("start"), row.get("end")
        return [] if cells == (None, None, None, None) else [extraction_of(*cells, line)]
    if has_spans(row):
        return _spans(row, line)
    for wrapper in _WRAPPERS:
        if isinstance(row.get(wrapper), dict):
            return _attributes(row[wrapper], line)
    return _attributes({key: row[key] for key in row if key not in _NOT_ATTRIBUTES}, line)


def _spans(row: Row, line: int) -> list[Extraction]:
    """Prodigy's list of spans, or spaCy's `ents` and named groups of spans."""
    groups = row.get("spans")
    lists = [row.get("ents"), *(groups.values() if isinstance(groups, dict) else [groups])]
    if not all(spans is None or isinstance(spans, list) for spans in lists):
        raise BadRowError("`spans` must be a list of objects with `start`, `end` and `label`")
    spans = [span for group in lists for span in group or ()]
    _check_count(len(spans))
    text, found, size = as_text("text", row.get("text")), [], 0
    for span in spans:
        if isinstance(span, list) and len(span) == 3:
            span = dict(zip(("start", "end", "label"), span, strict=True))
        if not isinstance(span, dict) or None in map(span.get, ("start", "end", "label")):
            raise BadRowError(f"a span needs `start`, `end` and `label`: {quoted(span)}")
        start, end = as_offset("start", span["start"]) or 0, as_offset("end", span["end"]) or 0
        if not start < end <= len(text) and not span.get("text"):
            raise BadRowError(
                f"the span {start} to {end} is not within the text's {len(text)} code points"
            )
        value = span.get("text") or text[start:end]
        found.append(extraction_of(span["label"], value, start, end, line))
        size += len(found[-1].value)
        if size > MAX_DOCUMENT_CHARACTERS:
            raise BadRowError(f"the spans pass the limit of {MAX_DOCUMENT_CHARACTERS:,} characters")
    return found


def _attributes(values: dict[str, Any], line: int) -> list[Extraction]:
    _check_count(sum(len(given) if isinstance(given, list) else 1 for given in values.values()))
    pairs = (
        (attribute, value)
        for attribute, given in values.items()
        for value in (given if isinstance(given, list) else [given])
    )
    found = []
    for attribute, value in pairs:
        if value in (None, [], {}) or (isinstance(value, str) and not value.strip()):
            continue
        if isinstance(value, dict | list):
            raise BadRowError(
                f"the attribute {quoted(attribute)} must have a value or a list of values, "
                f"not {quoted(value)}"
            )
        spelled = str(value).lower() if isinstance(value, bool) else value
        found.append(extraction_of(attribute, spelled, None, None, line))
    return found


def _check_count(count: int) -> None:
    if count > MAX_CANDIDATES:
        raise BadRowError(
            f"the row has {count:,} values; the limit is {MAX_CANDIDATES:,} candidates a document"
        )
