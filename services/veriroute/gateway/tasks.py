"""What an agent does: claim, extend, release and answer. No reply tells why a task was set."""

import time
from typing import Annotated, Any

from fastapi import HTTPException, Request
from msgspec import Meta, Struct
from msgspec.structs import asdict

from veriroute.assigner.tables import BACKLOG, OR_FORGOTTEN, TASKS, Assignment
from veriroute.exchange.exchange import check_verdict
from veriroute.gateway.access import Agent, Caller
from veriroute.gateway.claims import Claims
from veriroute.gateway.outlook import Outlook, held_by, outlook_of
from veriroute.gateway.routes import Body, Queued, Routes
from veriroute.gateway.rulings import check_offsets
from veriroute.ingest.tables import current_revision
from veriroute.inputs.fields import BadRowError
from veriroute.messages.answers import Line
from veriroute.messages.base import Probability
from veriroute.messages.tasks import (
    MAX_CLAIM,
    MAX_MENTIONS,
    MAX_OPTIONS,
    MAX_PROPOSALS,
    Claim,
    Extension,
    LineEdit,
    Proposal,
    Release,
    Same,
    Seconds,
    Task,
    Verdict,
)
from veriroute.queries.form import addable_attributes
from veriroute.resolver.tables import CASES
from veriroute.runtime.home import Home

routes = Routes("tasks")

_MOMENT = 1e-6
_PASSED_ON = ("verdict", "score", "picked", "unticked", "lines", "same")


class ClaimBody(Body, kw_only=True):
    """A repeat of a `request` within an hour gets the same tasks, and is charged once.

    `by_document` takes them from one document, `doc_id` if that has any, in reading order.
    """

    count: Annotated[int, Meta(ge=1, le=MAX_CLAIM)] = 1
    lease: Seconds | None = None
    person: str | None = None
    request: Annotated[str, Meta(pattern="^[A-Za-z0-9_-]{8,64}$")] | None = None
    by_document: bool = False
    doc_id: str | None = None


class ExtensionBody(Body, kw_only=True):
    """`lease` counts from now. Unset, it is the agent's usual lease."""

    lease: Seconds | None = None


class VerdictBody(Body, kw_only=True):
    """`null` abstains. A later verdict replaces all of this one.

    A choice names the options `picked`, and any of their mentions that are `unticked`. `values`
    are true values that the task did not offer, and `lines` say what is so of a list's lines. A
    `correction` is a value that goes with a no. Since any later verdict takes it back, `retract`
    adds nothing. `same` makes an alias of two spellings.
    """

    verdict: bool | None
    score: Probability | None = None
    person: str | None = None
    picked: Annotated[list[str], Meta(max_length=MAX_OPTIONS)] | None = None
    unticked: Annotated[list[str], Meta(max_length=MAX_MENTIONS)] = []
    values: Annotated[list[Proposal], Meta(max_length=MAX_PROPOSALS)] = []
    lines: Annotated[list[LineEdit], Meta(max_length=MAX_PROPOSALS)] = []
    same: Same | None = None
    correction: Proposal | None = None
    retract: Proposal | None = None


class Leases(Struct):
    tasks: list[Task]
    outlook: Outlook


class TaskDocument(Struct):
    """`attributes` are those of which this agent may add a value, apart from items' cells.

    `lines` are the document's items by id, with their likeliest cells.
    """

    doc_id: str
    text: str
    attributes: list[str]
    lines: dict[str, Line]


@routes.add("POST", "/claims", refusals=[504])
def claim_tasks(caller: Agent, http: Request, body: ClaimBody) -> Leases:
    """Lease the best tasks on offer, which charges capacity. With none, `outlook` says why."""
    claims: Claims = http.app.state.claims
    person = caller.person(body.person)
    asked: dict[str, Any] = asdict(body)
    asked.update(person=person, request=body.request or "")
    return _leases(caller, claims.claim(caller, Claim(agent=caller.agent, **asked)), person)


@routes.add("GET", "/tasks")
def list_leases(caller: Agent, person: str | None = None) -> Leases:
    """The tasks that this person holds, so that work can go on after a restart."""
    person = caller.person(person)
    return _leases(caller, held_by(caller.home.view, caller.agent, person), person)


@routes.add("POST", "/tasks/{task_id}/verdict", 202, refusals=[404, 409])
def answer_task(caller: Agent, task_id: str, body: VerdictBody) -> Queued:
    """Answer a task, or revise the answer. A verdict after the lease has run out still counts."""
    task = answerable_task(caller, task_id)
    if body.correction and body.verdict is not False:
        raise BadRowError("a `correction` goes with the verdict false")
    values = [*body.values, *filter(None, [body.correction])]
    if values:
        check_offsets(values, _text_of(caller.home, task) or "")
    said = {name: getattr(body, name) for name in _PASSED_ON}
    caller.publish(verdict_on(caller, task, body.person, values=values, **said))
    return Queued(1)


def verdict_on(caller: Caller, task: Assignment, person: str | None, **said: Any) -> Verdict:
    """Raises `BadAnswerError` where the assigner would refuse it."""
    # Later than the verdict that it revises, even if another gateway's clock is ahead.
    given_at = max(time.time(), task.verdict.given_at + _MOMENT if task.verdict else 0.0)
    verdict = Verdict(
        agent=task.agent, task=task.id, person=caller.person(person), given_at=given_at, **said
    )
    check_verdict(caller.home, task, verdict)
    return verdict


@routes.add("POST", "/tasks/{task_id}/extension", 202, refusals=[404, 409])
def extend_task(caller: Agent, task_id: str, body: ExtensionBody) -> Queued:
    """Keep a live lease for longer."""
    task = held_task(caller, task_id)
    caller.publish(Extension(agent=task.agent, task=task.id, lease=body.lease))
    return Queued(1)


@routes.add("POST", "/tasks/{task_id}/release", 202, refusals=[404, 409])
def release_task(caller: Agent, task_id: str) -> Queued:
    """Hand back a task that was not worked on. Its capacity is refunded."""
    task = held_task(caller, task_id)
    caller.publish(Release(agent=task.agent, task=task.id))
    return Queued(1)


@routes.add("GET", "/tasks/{task_id}/document", refusals=[404, 409])
def read_task_document(caller: Agent, task_id: str) -> TaskDocument:
    """The current text of a held task's document."""
    task = held_task(caller, task_id)
    text = _text_of(caller.home, task)
    if text is None:
        raise HTTPException(409, "the task's document has been deleted")
    entry = caller.home.view.get(BACKLOG, task.doc_id)
    # Whether a line is exported would give gold away, and so the questions that are tests.
    lines = (
        {k: Line(path=v.path, cells=v.cells) for k, v in entry.latest.lines.items()}
        if entry
        else {}
    )
    return TaskDocument(task.doc_id, text, _attributes_for(caller, task.doc_id), lines)


def _text_of(home: Home, task: Assignment) -> str | None:
    revision = current_revision(home.view, task.doc_id)
    return home.texts.read(revision) if revision else None


def _attributes_for(caller: Caller, doc_id: str) -> list[str]:
    case = caller.home.view.get(CASES, doc_id)
    return addable_attributes(caller.home, case, caller.agent) if case else []


def _leases(caller: Caller, held: list[Assignment], person: str | None) -> Leases:
    tasks = [assignment.task for assignment in held if assignment.task]
    return Leases(tasks, outlook_of(caller.home, caller.agent, person, time.time()))


def own_task(caller: Caller, task_id: str) -> Assignment:
    task = caller.home.view.get(TASKS, task_id)
    if task is None or task.agent != caller.agent:
        raise HTTPException(404, f"{caller.agent} has no such task, {OR_FORGOTTEN}")
    return task


def answerable_task(caller: Caller, task_id: str) -> Assignment:
    task = own_task(caller, task_id)
    if not task.answerable:
        raise HTTPException(409, f"the task is {task.state} and not held; claim before answering")
    return task


def held_task(caller: Caller, task_id: str) -> Assignment:
    task = own_task(caller, task_id)
    if task.state != "claimed":
        raise HTTPException(409, f"the task is {task.state}, and no lease on it is live")
    return task
