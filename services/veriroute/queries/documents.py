"""A page of the documents, each with whether it is ready and why not."""

from typing import Literal

from msgspec import Struct

from veriroute.resolver.tables import CASES
from veriroute.runtime.home import Home
from veriroute.runtime.index_rows import searchable

State = Literal["all", "waiting", "ready"]

_MATCHES = """FROM documents WHERE instr(words, :words) AND coalesce(doc_id = :doc_id, 1)
    AND :state IN ('all', iif(ready, 'ready', 'waiting'))"""


class ListedDocument(Struct, kw_only=True):
    """`confidence` is the chance that it is wholly right. `reasons` say why it is not `ready`."""

    doc_id: str
    title: str
    ready: bool
    confidence: float
    reasons: list[str]


class DocumentPage(Struct, kw_only=True):
    """Pass `next` as `cursor` until it is null. `total` counts the matches on all pages."""

    documents: list[ListedDocument]
    next: str | None
    total: int


def list_documents(
    home: Home, state: State, text: str, doc_id: str | None, cursor: str, limit: int
) -> DocumentPage:
    """In the order of their ids. `text` is a part of the id or the title."""
    values = {"state": state, "words": searchable(text.strip()), "doc_id": doc_id}
    after = f"SELECT doc_id {_MATCHES} AND doc_id > :cursor ORDER BY doc_id LIMIT {limit + 1}"
    with home.index.current() as db:
        ids = [row[0] for row in db.execute(after, values | {"cursor": cursor})]
        (total,) = db.execute(f"SELECT count(*) {_MATCHES}", values).fetchone()
    documents = [
        ListedDocument(
            doc_id=case.scored.doc_id,
            title=case.scored.tally.title,
            ready=case.readiness.ready,
            confidence=case.readiness.confidence,
            reasons=case.readiness.reasons,
        )
        for case in filter(None, (home.view.get(CASES, one) for one in ids[:limit]))
    ]
    return DocumentPage(
        documents=documents, next=ids[limit - 1] if ids[limit:] else None, total=total
    )
