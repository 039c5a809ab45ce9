"""Amazon Textract: expenses, identity documents, queries and forms."""

from collections.abc import Iterator
from typing import Any

from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.replies.access import (
    Samples,
    at,
    each,
    gathered,
    is_finished,
    placed,
    refuse_parse,
)

_LINES = "LineItems"


def samples(reply: Row) -> Samples:
    if not is_finished(reply.get("JobStatus")):
        return []
    if "Blocks" in reply:
        fields = list(_of_blocks(each(reply, "Blocks")))
        if not fields:
            refuse_parse("Textract", "use AnalyzeExpense, or the features QUERIES or FORMS")
        return [[gathered(fields)]]
    documents = each(reply, "ExpenseDocuments") + each(reply, "IdentityDocuments")
    return [list(map(_of_document, documents))]


def _of_document(document: Row) -> Row:
    found = _fields(each(document, "SummaryFields") + each(document, "IdentityDocumentFields"))
    lines = [line for group in each(document, "LineItemGroups") for line in each(group, _LINES)]
    if lines:
        found[_LINES] = [_fields(each(line, "LineItemExpenseFields")) for line in lines]
    return found


def _fields(fields: list[Row]) -> Row:
    """EXPENSE_ROW only repeats a line's cells."""
    return gathered(
        (_name(field), _value(value, at(value, "Text"), field.get("PageNumber")))
        for field in fields
        for value in [field.get("ValueDetection")]
        if at(field, "Type.Text") != "EXPENSE_ROW"
    )


def _name(field: Row) -> Any:
    """A group tells the vendor's ADDRESS from the receiver's, and OTHER has only its label."""
    name, groups = at(field, "Type.Text"), at(field, "GroupProperties.Types")
    if name == "OTHER":
        return str(at(field, "LabelDetection.Text") or "").rstrip(" :")
    return f"{groups[0]}_{name}" if isinstance(groups, list) and groups else name


def _of_blocks(blocks: list[Row]) -> Iterator[tuple[Any, Row]]:
    by_id = {str(block.get("Id")): block for block in blocks}

    def related(block: Row, kind: str) -> list[Row]:
        links = [
            link.get("Ids") for link in each(block, "Relationships") if at(link, "Type") == kind
        ]
        ids = [str(one) for own in links if isinstance(own, list) for one in own]
        return [by_id[one] for one in ids if one in by_id]

    def words(block: Row) -> str:
        children = related(block, "CHILD")
        return " ".join(str(one.get("Text", one.get("SelectionStatus", ""))) for one in children)

    answered = [
        (at(query, "Query.Alias") or at(query, "Query.Text"), related(query, "ANSWER"))
        for query in blocks
        if query.get("BlockType") == "QUERY"
    ]
    for name, answers in answered:
        for answer in answers:
            yield name, _value(answer, answer.get("Text"), answer.get("Page"))
        # A query is repeated for each page, and most pages do not answer it.
        if not any(own for other, own in answered if other == name):
            yield name, placed(None, None, None, None)
    for key in (block for block in blocks if block.get("EntityTypes") == ["KEY"]):
        for value in related(key, "VALUE"):
            yield words(key).rstrip(" :"), _value(value, words(value), value.get("Page"))


def _value(block: Any, text: Any, page: Any) -> Row:
    """A reply on one page does not number it."""
    return placed(text, at(block, "Confidence"), page or 1, at(block, "Geometry.BoundingBox"))
