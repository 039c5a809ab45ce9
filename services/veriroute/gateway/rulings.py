"""An operator's word on a fact, a value or a line. It outranks verdicts and gold."""

import time
import uuid
from collections.abc import Iterable
from typing import Annotated

from fastapi import HTTPException
from msgspec import Meta

from veriroute.core.answers.corrections import Corrections, spelled
from veriroute.core.answers.last_words import PlacedRemark
from veriroute.core.answers.matching import Matching
from veriroute.gateway.access import Caller, Operator
from veriroute.gateway.routes import Body, Queued, Routes
from veriroute.ingest.tables import known_attributes
from veriroute.inputs.validation import Text
from veriroute.messages.answers import SAYS_OF_A_VALUE, Answer, Remark
from veriroute.messages.tasks import MAX_PROPOSALS, Count, LineEdit, Proposal
from veriroute.resolver.case import Case, overrules_unseen
from veriroute.resolver.tables import CASES

routes = Routes("rulings")

NO_SUCH_FACT = "that document has no such fact"
_MOMENT = 1e-6


class RulingBody(Body, kw_only=True):
    """`null` lifts the ruling, and the votes and verdicts decide again.

    To change another operator's ruling, say how many of the fact's `rulings` you have `seen`.
    """

    verdict: bool | None
    person: str | None = None
    seen: Count = 0


class CorrectionsBody(Body, kw_only=True):
    """Each value names its `attribute`, and for a cell its `item`."""

    values: Annotated[list[Proposal], Meta(max_length=MAX_PROPOSALS)] = []
    lines: Annotated[list[LineEdit], Meta(max_length=MAX_PROPOSALS)] = []
    person: str | None = None


@routes.add("PUT", "/facts/{fact_id}/ruling", 202, refusals=[404, 409])
def rule_on_fact(caller: Operator, fact_id: str, doc_id: str, body: RulingBody) -> Queued:
    """Settle a disputed fact or overrule a mistake."""
    case, matching = open_document(caller, doc_id, NO_SUCH_FACT)
    fact_id, tally = case.current_id(fact_id), case.scored.tally
    if any(one.id == fact_id for one in tally.unfound):
        raise HTTPException(409, "only the gold has this value; correct the gold instead")
    if (candidate := next((one for one in tally.candidates if one.id == fact_id), None)) is None:
        raise HTTPException(404, NO_SUCH_FACT)
    remark = Remark(
        about=matching.display(case.accepted).value(candidate), says=SAYS_OF_A_VALUE[body.verdict]
    )
    ruling, earlier = ruling_of(caller, case, [remark], body.person), case.rulings_on(fact_id)
    if overrules_unseen(PlacedRemark(ruling, remark).on(fact_id), earlier, body.seen):
        last = earlier[-1]
        raise HTTPException(
            409,
            f"{last.person or 'another operator'} has {'accepted' if last.verdict else 'rejected'} "
            f"this fact; to change that, send `seen`: {len(earlier)}",
        )
    ruling.seen = body.seen
    caller.publish(ruling)
    return Queued(1)


@routes.add("POST", "/corrections", 202, refusals=[404])
def correct_document(caller: Operator, doc_id: str, body: CorrectionsBody) -> Queued:
    """Type values, empty fields, and add, remove or join lines."""
    case, matching = open_document(caller, doc_id, "there is no such document")
    display = matching.display(case.accepted)
    check_offsets(body.values, display.text)
    remarks = Corrections(display, matching.meanings).remarks(body.values, body.lines)
    if remarks:
        caller.publish(ruling_of(caller, case, remarks, body.person))
    return Queued(int(bool(remarks)))


def check_offsets(values: Iterable[Proposal], text: str) -> None:
    for one in (one for one in values if (one.start, one.end) != (None, None)):
        Text(text).check(spelled(one.value or ""), one.start, one.end)


def open_document(caller: Caller, doc_id: str, refusal: str) -> tuple[Case, Matching]:
    home = caller.home
    if (case := home.view.get(CASES, doc_id)) is None:
        raise HTTPException(404, refusal)
    text = home.texts.read(case.scored.tally.revision) or ""
    return case, Matching(case.scored, text, home.settings, known_attributes(home.view))


def ruling_of(caller: Caller, case: Case, remarks: list[Remark], person: str | None) -> Answer:
    return Answer(
        doc_id=case.scored.doc_id,
        id=uuid.uuid4().hex,
        source="ruling",
        agent="operator",
        person=caller.person(person),
        # Later than the last, even if another gateway's clock is ahead.
        at=max([time.time(), *(one.at + _MOMENT for one in case.rulings)]),
        revision=case.scored.tally.revision,
        remarks=remarks,
        token=caller.token.id,
    )
