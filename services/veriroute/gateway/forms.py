"""A whole document as a form, for the holder of its tasks or for an operator, and its answer."""

import time
from collections.abc import Iterable

from fastapi import HTTPException
from msgspec import Struct

from veriroute.assigner.tables import Assignment
from veriroute.core.answers.matching import Matching
from veriroute.core.belief.belief import Belief
from veriroute.core.belief.links import Links
from veriroute.core.rules.broken import broken_as_typed
from veriroute.errors import BadAnswerError
from veriroute.gateway.access import Caller, Reviewer
from veriroute.gateway.filled import Filled, FormReader, StaleFormError, Tasks
from veriroute.gateway.routes import Body, Queued, Routes
from veriroute.gateway.rulings import ruling_of
from veriroute.gateway.tasks import answerable_task, own_task, verdict_on
from veriroute.ingest.tables import known_attributes
from veriroute.messages.answers import Answer, Remark
from veriroute.messages.base import Message
from veriroute.messages.identity import digest
from veriroute.queries.form import Form, count_rulings, form_of
from veriroute.resolver.tables import CASES, Case

routes = Routes("forms")

_PATIENCE_SECONDS, _PAUSE_SECONDS = 2.0, 0.03


class FormBody(Body, kw_only=True):
    """An agent names the `tasks` that it holds on the document."""

    doc_id: str
    tasks: Tasks = []


class Objections(Struct, kw_only=True):
    """`misfits` says, by cell, why a typed value would be refused. `rules` are broken ones."""

    misfits: dict[str, str]
    rules: list[str]


@routes.add("POST", "/form", refusals=[404, 409])
def read_form(caller: Reviewer, body: FormBody) -> Form:
    """The document's fields and tables, filled in. This changes nothing."""
    tasks = _on(body.doc_id, caller, (own_task(caller, task) for task in body.tasks))
    held = [task for task in tasks if task.state == "claimed"]
    if tasks and not held:
        raise HTTPException(409, "no lease on these tasks is live")
    return form_of(caller.home, _case(caller, body.doc_id), held)


@routes.add("POST", "/form/check", refusals=[404, 409], limit=lambda gateway: gateway.max_body)
def check_form(caller: Reviewer, body: Filled) -> Objections:
    """What speaks against the form as it is filled in. This changes nothing."""
    _tasks_of(caller, body)
    case = _case(caller, body.doc_id)
    reader, tally = _reader(caller, case, body), case.scored.tally
    values = reader.values() if any(cell.whole for cell in body.cells) else ()
    rules = broken_as_typed(values, caller.home.settings, tally.attributes, tally.category)
    return Objections(misfits=reader.misfits(), rules=rules)


@routes.add("POST", "/form/answer", 202, [404, 409], limit=lambda gateway: gateway.max_body)
def answer_form(caller: Reviewer, body: Filled) -> Queued:
    """Record that the listed cells and lines are as they were shown, and answer their tasks.

    It waits a moment for the answer to take effect, so that the next form has it.
    """
    tasks, case = _tasks_of(caller, body), _case(caller, body.doc_id)
    reader = _reader(caller, case, body)
    if misfits := reader.misfits():
        raise BadAnswerError(next(iter(misfits.values())))
    messages: list[Message] = [
        verdict_on(caller, task, body.person, **reader.verdict(task)) for task in tasks
    ]
    remarks = list(reader.remarks({one for task in tasks for one in task.candidates}))
    # A revision with no remarks takes back those of the answer before it.
    answer = _answer(caller, case, body, remarks) if remarks or body.number > 1 else None
    # The verdicts could finish an audit of the document, which must know of any correction by then.
    messages[:0] = [answer] if answer else []
    caller.publish(*messages)
    if answer and remarks:
        _await(caller, answer)
    return Queued(len(messages))


def _tasks_of(caller: Caller, filled: Filled) -> list[Assignment]:
    tasks = (answerable_task(caller, task) for task in dict.fromkeys(filled.tasks))
    return _on(filled.doc_id, caller, tasks)


def _on(doc_id: str, caller: Caller, tasks: Iterable[Assignment]) -> list[Assignment]:
    """An agent reaches a document only through its tasks, and an operator has none."""
    if caller.token.role == "operator":
        return []
    own = list(tasks)
    if {task.doc_id for task in own} != {doc_id}:
        raise HTTPException(404, "name your tasks on this document, and no others")
    return own


def _case(caller: Caller, doc_id: str) -> Case:
    if (case := caller.home.view.get(CASES, doc_id)) is None:
        raise HTTPException(404, "there is no such document")
    return case


def _answer_id(caller: Caller, filled: Filled) -> str:
    return digest("form", caller.token.agent, filled.id)


def _reader(caller: Caller, case: Case, filled: Filled) -> FormReader:
    """It reads the form against the document without the form's own earlier answer."""
    home, scored, accepted = caller.home, case.scored, case.accepted
    text, attributes = home.texts.read(scored.tally.revision) or "", known_attributes(home.view)
    others = [one for one in case.answers if one.id != _answer_id(caller, filled)]
    if len(others) < len(case.answers):
        matched = Matching(case.given, text, home.settings, attributes).match(others)
        scored = matched.scored
        accepted = Belief(scored, matched.evidence, Links(), home.settings).accepted.tolist()
    for cell in filled.cells:
        cell.right, cell.wrong = (list(map(case.current_id, i)) for i in (cell.right, cell.wrong))
    return FormReader(filled, Matching(scored, text, home.settings, attributes), accepted)


def _answer(caller: Caller, case: Case, filled: Filled, remarks: list[Remark]) -> Answer:
    tally, answer_id = case.scored.tally, _answer_id(caller, filled)
    if remarks and filled.revision != tally.revision:
        raise StaleFormError
    if caller.token.role == "operator":
        answer = ruling_of(caller, case, remarks, filled.person)
        last = next((one for one in reversed(case.answers) if one.source == "ruling"), None)
        if last and last.id != answer_id and count_rulings(case) > filled.rulings:
            who = last.person or "another operator"
            raise HTTPException(409, f"{who} has changed this document since it was shown")
    else:
        agent = caller.home.settings.agents[caller.agent]
        for name in {remark.about.attribute for remark in remarks if not remark.is_on_a_line}:
            if not agent.handles(tally.category, name):
                raise BadAnswerError(f"{caller.agent} does not answer for {name:.60}")
        answer = Answer(
            doc_id=tally.doc_id,
            id="",
            source="volunteered",
            agent=caller.agent,
            person=caller.person(filled.person),
            at=time.time(),
            revision=tally.revision,
            remarks=remarks,
            reason="given with the rest of its document",
        )
    answer.id, answer.number = answer_id, filled.number
    return answer


def _await(caller: Caller, answer: Answer) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        case = caller.home.view.get(CASES, answer.doc_id)
        if case is None or case.repeats(answer):
            return
        time.sleep(_PAUSE_SECONDS)
