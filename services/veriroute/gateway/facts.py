"""What an operator does: read status, search facts, see why, and overrule."""

import time
from typing import Annotated

from fastapi import HTTPException, Query
from msgspec import Meta, Struct

from veriroute.core.belief.trust import overrules_unseen
from veriroute.core.candidates.passage import passage_around
from veriroute.gateway.access import Operator
from veriroute.gateway.routes import Body, Queued, Routes
from veriroute.messages.evidence import Evidence, Judged
from veriroute.messages.facts import Basis
from veriroute.queries.explain import Explanation, explain
from veriroute.queries.search import FactPage, Search, Show, Sort
from veriroute.queries.status import Status, read_status
from veriroute.resolver.tables import CASES

routes = Routes("facts")

MAX_PAGE = 1000
_MOMENT = 1e-6
_NO_SUCH_FACT = "that document has no such fact"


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


class RulingBody(Body, kw_only=True):
    """`null` lifts the ruling, and the votes and verdicts decide again.

    To change another operator's ruling, say how many of the fact's `rulings` you have `seen`.
    """

    verdict: bool | None
    person: str | None = None
    seen: Annotated[int, Meta(ge=0)] = 0


@routes.add("GET", "/status")
def get_status(caller: Operator) -> Status:
    """Progress, backlog, estimated quality, and each agent's load and record."""
    return read_status(caller.home)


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
        raise HTTPException(404, _NO_SUCH_FACT)
    tally = case.scored.tally
    candidate = next(one for one in (*tally.candidates, *tally.unfound) if one.id == fact_id)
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
            Ruling(verdict=r.verdict, person=r.person, at=r.at) for r in case.rulings(fact_id)
        ],
    )


@routes.add("PUT", "/facts/{fact_id}/ruling", 202, refusals=[404, 409])
def rule_on_fact(caller: Operator, fact_id: str, doc_id: str, body: RulingBody) -> Queued:
    """Settle a disputed fact or overrule a mistake. A ruling outranks verdicts and gold."""
    case = caller.home.view.get(CASES, doc_id)
    fact_id = case.current_id(fact_id) if case else fact_id
    if case and any(one.id == fact_id for one in case.scored.tally.unfound):
        raise HTTPException(409, "only the gold has this value; correct the gold instead")
    if not (case and any(one.id == fact_id for one in case.scored.tally.candidates)):
        raise HTTPException(404, _NO_SUCH_FACT)
    earlier = case.rulings(fact_id)
    ruling = Evidence(
        candidate=fact_id,
        agent="operator",
        verdict=body.verdict,
        person=caller.person(body.person),
        # Later than the last, even if another gateway's clock is ahead.
        at=max([time.time(), *(one.at + _MOMENT for one in earlier)]),
        override=True,
        token=caller.token.id,
    )
    if overrules_unseen(ruling, earlier, body.seen):
        last = earlier[-1]
        raise HTTPException(
            409,
            f"{last.person or 'another operator'} has {'accepted' if last.verdict else 'rejected'} "
            f"this fact; to change that, send `seen`: {len(earlier)}",
        )
    caller.publish(Judged(doc_id=doc_id, evidence=ruling, seen=body.seen))
    return Queued(1)
