"""What a document's new doubts do to its entry in the backlog, and to its open tasks."""

from msgspec.structs import replace

from veriroute.assigner.dispatcher import Dispatcher
from veriroute.assigner.tables import (
    TASKS,
    Asked,
    Assignment,
    BacklogEntry,
)
from veriroute.messages.doubts import Doubt, Doubts
from veriroute.messages.records import ABSENT


def update(dispatcher: Dispatcher, latest: Doubts) -> None:
    """Replace a document's doubts, and withdraw the offers that no longer make sense."""
    entry = dispatcher.backlog.entry(latest.doc_id) or BacklogEntry(latest=latest)
    same_text = entry.latest.revision == latest.revision
    entry.latest = replace(latest, moved={}, heard=[])
    _move(dispatcher, entry, latest.moved)
    reflected = set(latest.heard)
    for asked in entry.asked.values():
        asked.answered = [task for task in asked.answered if task not in reflected]
    dispatcher.backlog.put(latest.doc_id, entry)
    doubts = {doubt.candidate.id: doubt for doubt in latest.doubts}
    open_tasks = dict.fromkeys(asked.task for asked in entry.asked.values() if asked.task)
    for task in dispatcher.tasks(list(open_tasks)):
        wanted = [
            same_text and _still_wanted(dispatcher, task, doubts.get(c)) for c in task.candidates
        ]
        if latest.deleted or (task.state == "offered" and not all(wanted)):
            dispatcher.end(task, "withdrawn")
        elif task.by_document and not any(wanted):
            dispatcher.waive(task, "withdrawn")
    if latest.deleted:
        for task in dispatcher.tasks(entry.quoting):
            task.shown, task.alike = {}, []
            task.verdict = task.verdict and task.verdict.without_words()
            dispatcher.state.put(TASKS, task.id, task)
        dispatcher.backlog.put(latest.doc_id, None)
    elif latest.revision != ABSENT and (
        latest.model != dispatcher.ledger.model
        or latest.on_probation != dispatcher.ledger.on_probation
    ):
        for agent in set(latest.on_probation).difference(dispatcher.ledger.on_probation):
            account = dispatcher.capacity.account(agent)
            account.checks_before_probation = account.checks
        dispatcher.ledger.model, dispatcher.ledger.on_probation = latest.model, latest.on_probation
        for account in dispatcher.ledger.accounts.values():
            account.probes_for_model = 0


def _move(dispatcher: Dispatcher, entry: BacklogEntry, moved: dict[str, str]) -> None:
    """What was asked of a candidate follows it to its new id, so that nobody is paid twice."""
    leaving = {old: entry.asked.pop(old) for old in moved if old in entry.asked}
    renamed: dict[str, dict[str, str]] = {}
    for old, asked in leaving.items():
        target = entry.asked.setdefault(moved[old], Asked())
        target.answered += asked.answered
        target.abandoned += asked.abandoned
        if asked.task and target.task in (None, asked.task):
            target.task = asked.task
            renamed.setdefault(asked.task, {})[old] = moved[old]
        elif asked.task:  # two questions have become one, and the second runs out as it was
            entry.asked.setdefault(old, Asked()).task = asked.task
    for task in dispatcher.tasks(list(renamed)):
        new = renamed[task.id]
        task.candidate = new.get(task.candidate, task.candidate)
        task.members = {mention: new.get(old, old) for mention, old in task.members.items()}
        dispatcher.state.put(TASKS, task.id, task)


def _still_wanted(dispatcher: Dispatcher, task: Assignment, doubt: Doubt | None) -> bool:
    if doubt is None or task.agent not in doubt.weights:
        return False
    agent = dispatcher.settings.agents.get(task.agent)
    if agent and task.task and task.task.asks != agent.asks:
        return False
    if task.alike and not doubt.alike:  # that has been answered on another document
        return False
    if task.purpose == "doubt":
        return dispatcher.backlog.worth(doubt, task.agent) > 0
    if task.purpose == "audit" and task.probationary and not doubt.unmodelled:
        return False  # a model has been trained, and has better questions
    return doubt.known == (task.purpose == "probe")
