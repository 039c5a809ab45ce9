"""Which verdicts count, and what each does to its task and its agent's account."""

from veriroute.assigner.answers import VerdictReader
from veriroute.assigner.dispatcher import Dispatcher
from veriroute.assigner.tables import OR_FORGOTTEN, OWNER, TASKS, Assignment
from veriroute.errors import BadAnswerError
from veriroute.messages import encode
from veriroute.messages.answers import Answer, Remark
from veriroute.messages.records import DeadLetter
from veriroute.messages.tasks import Verdict
from veriroute.telemetry import metrics


def judge(dispatcher: Dispatcher, verdict: Verdict) -> None:
    """Pass a valid verdict on. Late and revised ones are valid; a repeat changes nothing."""
    task = dispatcher.state.get(TASKS, verdict.task)
    if task is None or task.agent != verdict.agent:
        return _refuse(dispatcher, verdict, f"it names no task of this agent, {OR_FORGOTTEN}")
    if not task.shown:  # its document has been deleted, so nothing of it is kept
        verdict = verdict.without_words()
    try:
        remarks = _remarks(dispatcher, task, verdict)
    except BadAnswerError as error:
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
    if remarks:
        _pass_on(dispatcher, task, verdict, remarks)
    task.verdict = verdict
    dispatcher.state.put(TASKS, task.id, task)
    return dispatcher.end(task, "answered") if task.open else None


def _remarks(dispatcher: Dispatcher, task: Assignment, verdict: Verdict) -> list[Remark]:
    if not (task.shown and (entry := dispatcher.backlog.entry(task.doc_id))):
        return []
    text, attributes = "", {}
    if verdict.has_words:
        text = dispatcher.text(entry.latest.revision) or ""
        attributes = dict(dispatcher.attributes())
    return VerdictReader(entry.latest, text, attributes, dispatcher.settings).remarks(task, verdict)


def _pass_on(
    dispatcher: Dispatcher, task: Assignment, verdict: Verdict, remarks: list[Remark]
) -> None:
    task.verdicts += 1
    entry = dispatcher.backlog.entry(task.doc_id)
    # It may have been drawn since the task was set, or its audit may have ended.
    audit = task.document_audit or (entry.latest.audit if entry else None)
    answer = Answer(
        doc_id=task.doc_id,
        id=task.id,
        source="task",
        agent=task.agent,
        person=verdict.person or task.person,
        at=task.answered_at or 0.0,
        number=task.verdicts,
        revision=task.revision,
        remarks=remarks,
        reason=task.reason,
        audit=audit if task.agent in dispatcher.settings.trusted else None,
    )
    dispatcher.turn.send(answer)


def _count_answer(dispatcher: Dispatcher, task: Assignment, verdict: Verdict) -> None:
    account = dispatcher.capacity.account(task.agent)
    account.tokens += verdict.tokens
    dispatcher.note_person(task.agent, verdict.person)
    if task.answered_at is None:
        task.answered_at = dispatcher.turn.now
        account.answered += 1
        for asked in dispatcher.asked(task):
            asked.answered.append(task.id)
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
