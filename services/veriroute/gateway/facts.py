"""What an operator does: read status, search facts, and see why."""

from typing import Annotated

from fastapi import HTTPException, Query
from msgspec import Struct

from veriroute.core.candidates.passage import passage_around
from veriroute.gateway.access import Operator
from veriroute.gateway.routes import Routes
from veriroute.gateway.rulings import NO_SUCH_FACT
from veriroute.messages.facts import Basis
from veriroute.queries.documents import DocumentPage, State, list_documents
from veriroute.queries.explain import Explanation, explain
from veriroute.queries.search import FactPage, Search, Show, Sort
from veriroute.queries.status import Status, read_status
from veriroute.resolver.tables import CASES

routes = Routes("facts")

MAX_PAGE = 1000


class Ruling(Struct, kw_only=True):
    verdict: bool | None
    person: str | None
    at: float


class FactInContext(Struct, kw_only=True):
    """`before + marked + after` is the passage that an agent would see.

    `rulings` are all that the fact has had, oldest first.
    """

    explanation: Explanation
    title: str
    before: str
    marked: str
    after: str
    rulings: list[Ruling]


@routes.add("GET", "/status")
def get_status(caller: Operator) -> Status:
    """Progress, backlog, estimated quality, and each agent's load and record."""
    return read_status(caller.home)


@routes.add("GET", "/documents")
def search_documents(
    caller: Operator,
    state: State = "all",
    q: Annotated[str, Query(max_length=200)] = "",
    doc_id: str | None = None,
    cursor: str = "",
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
) -> DocumentPage:
    """A page of documents, ready or waiting and why. `q` finds a part of the id or the title."""
    return list_documents(caller.home, state, q, doc_id, cursor, limit)


@routes.add("GET", "/facts")
def search_facts(
    caller: Operator,
    show: Show = "accepted",
    q: Annotated[str, Query(max_length=200)] = "",
    attribute: str | None = None,
    doc_id: str | None = None,
    basis: Basis | None = None,
    system: str | None = None,
    sort: Sort = "document",
    cursor: str | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
) -> FactPage:
    """A page of facts, and their total. `q` finds words in values, attributes and titles."""
    search = Search(show, q, attribute, doc_id, basis, system, sort)
    return search.page(caller.home.index, cursor, limit)


@routes.add("GET", "/facts/{fact_id}", refusals=[404])
def explain_fact(caller: Operator, fact_id: str, doc_id: str) -> FactInContext:
    """A fact's passage and votes, why each agent was asked, and how each verdict moved it."""
    home = caller.home
    case = home.view.get(CASES, doc_id)
    fact_id = case.current_id(fact_id) if case else fact_id
    explanation = explain(home, case, fact_id) if case else None
    if case is None or explanation is None:
        raise HTTPException(404, NO_SUCH_FACT)
    tally = case.scored.tally
    candidate = next(one for one in tally.all_values if one.id == fact_id)
    text = home.texts.read(tally.revision) or ""
    context, cells = home.settings.assigner.context, explanation.cells.values()
    before, marked, after, _ = passage_around(candidate, text, context, cells)
    return FactInContext(
        explanation=explanation,
        title=tally.title,
        before=before,
        marked=marked,
        after=after,
        rulings=[
            Ruling(verdict=r.verdict, person=r.person, at=r.at) for r in case.rulings_on(fact_id)
        ],
    )
