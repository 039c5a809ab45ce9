"""The shapes that a row of extractions or gold can take: plain, spans, or an LLM's object."""

from veriroute.inputs.fields import (
    BadRowError,
    as_offset,
    as_text,
    extraction_of,
    own_score,
    quoted,
)
from veriroute.inputs.formats.rows import Row
from veriroute.inputs.objects import check_count, flatten
from veriroute.messages.limits import MAX_DOCUMENT_CHARACTERS
from veriroute.messages.values import Extraction

_NOT_ATTRIBUTES = frozenset({"doc_id", "system", "text", "confidence", "model"})
_WRAPPERS = ("attributes", "extractions", "values", "output")


def has_spans(row: Row) -> bool:
    """Prodigy leaves `spans` out of an example that has none."""
    return "spans" in row or "ents" in row or "_input_hash" in row


def extractions_in(row: Row, line: int) -> list[Extraction]:
    """None at all is an empty report."""
    score = row.get("confidence")
    if "object" in row and "subject" in row and ("relation" in row or "predicate" in row):
        row = {
            **row,
            "attribute": row.get("relation", row.get("predicate")),
            "value": row["object"],
        }
    if "attribute" in row or "value" in row or "start" in row or "end" in row:
        cells = row.get("attribute"), row.get("value"), row.get("start"), row.get("end")
        if cells != (None, None, None, None):
            own, subject = own_score(row.get("score", score)), row.get("subject")
            blank = "value" in row and cells[2] is None
            return [
                extraction_of(*cells, line=line, score=own, subject=subject, may_be_blank=blank)
            ]
        if not isinstance(row.get("output"), dict):
            return []
    if has_spans(row):
        return _spans(row, line)
    for wrapper in _WRAPPERS:
        if isinstance(row.get(wrapper), dict):
            return flatten(
                row[wrapper], line, own_score(row.get("score", score)), row.get("subject")
            )
    return flatten({k: row[k] for k in row if k not in _NOT_ATTRIBUTES}, line, own_score(score))


def _spans(row: Row, line: int) -> list[Extraction]:
    """Prodigy's list of spans, or spaCy's `ents` and named groups of spans."""
    groups = row.get("spans")
    lists = [row.get("ents"), *(groups.values() if isinstance(groups, dict) else [groups])]
    if not all(spans is None or isinstance(spans, list) for spans in lists):
        raise BadRowError("`spans` must be a list of objects with `start`, `end` and `label`")
    spans = [span for group in lists for span in group or ()]
    check_count(len(spans))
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
        found.append(
            extraction_of(
                span["label"], value, start, end, line=line, score=own_score(span.get("score"))
            )
        )
        size += len(found[-1].value)
        if size > MAX_DOCUMENT_CHARACTERS:
            raise BadRowError(f"the spans pass the limit of {MAX_DOCUMENT_CHARACTERS:,} characters")
    return found
