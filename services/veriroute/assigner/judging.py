"""Which verdicts count, and what each does to its task and its agent's account."""

from msgspec.structs import replace

from veriroute.assigner.answers import check_answer, judgements, proposals
from veriroute.assigner.dispatcher import Dispatcher
from veriroute.assigner.tables import OR_FORGOTTEN, OWNER, TASKS, Assignment
from veriroute.inputs.fields import BadRowError
from veriroute.messages import encode
from veriroute.messages.records import DeadLetter
from veriroute.messages.tasks import Verdict
from veriroute.telemetry import metrics


def judge(dispatcher: Dispatcher, verdict: Verdict) -> None:
    """Pass a valid verdict on. Late and revised ones are valid; a repeat changes nothing."""
    task = dispatcher.state.get(TASKS, verdict.task)
    if task is None or task.agent != verdict.agent:
        return _refuse(dispatcher, verdict, f"it names no task of this agent, {OR_FORGOTTEN}")
    entry = dispatcher.backlog.entry(task.doc_id)
    verdict = verdict if entry else replace(verdict, values=[])  # it has been deleted
    try:
        check_answer(task, verdict)
    except BadRowError as error:
        return _refuse(dispatcher, verdict, str(error), task.doc_id)
    if task.waived and dispatcher.capacity.can_charge(task):
        _charge_again(dispatcher, task)
    dispatcher.lease(task, None, verdict.person)  # answering an offer claims it
    if task.charged_in is None:
        return _refuse(
            dispatcher, verdict, f"its task was {task.state} and is not held", task.doc_id
        )
    if task.verdict and (verdict == task.verdict or verdict.given_at < task.verdict.given_at):
        return None
    _count_answer(dispatcher, task, verdict)
    dispatcher.turn.outgoing.extend(judgements(task, verdict))
    if entry and (verdict.values or (task.verdict and task.verdict.values)):
        dispatcher.turn.outgoing.extend(
            proposals(task, verdict, dispatcher.text(entry.latest.revision) or "")
        )
        entry.quoting = sorted({*entry.quoting, task.id})
        dispatcher.backlog.put(task.doc_id, entry)
    task.verdict = verdict
    dispatcher.state.put(TASKS, task.id, task)
    return dispatcher.end(task, "answered") if task.open else None


def _count_answer(dispatcher: Dispatcher, task: Assignment, verdict: Verdict) -> None:
    account = dispatcher.capacity.account(task.agent)
    account.tokens += verdict.tokens
    dispatcher.note_person(task.agent, verdict.person)
    if task.answered_at is None:
        task.answered_at = dispatcher.turn.now
        account.answered += 1
        for asked in dispatcher.asked(task):
            asked.answered.append(task.agent)
        waited = max(dispatcher.turn.now - task.offered_at, 0)
        metrics.TASK_TO_VERDICT_SECONDS.labels(task.agent).observe(waited)


def _charge_again(dispatcher: Dispatcher, task: Assignment) -> None:
    dispatcher.capacity.reserve(task)
    dispatcher.capacity.charge(task)
    account, task.waived = dispatcher.capacity.account(task.agent), False
    account.checks += task.purpose != "doubt"
    account.probation_probes += task.probationary


def _refuse(
    dispatcher: Dispatcher, verdict: Verdict, cause: str, doc_id: str | None = None
) -> None:
    cause = f"the verdict on task {verdict.task} does not count: {cause}"
    dispatcher.turn.send(
        DeadLetter(
            service=OWNER,
            source=verdict.topic,
            cause=cause,
            payload=encode(verdict),
            doc_id=doc_id,
        )
    )
