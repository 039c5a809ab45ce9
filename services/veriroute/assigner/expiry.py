"""What time does to offers, leases, receipts and ended tasks."""

from itertools import islice, takewhile

from veriroute.assigner.dispatcher import Dispatcher
from veriroute.assigner.tables import (
    ANSWERED,
    DEADLINES,
    ENDED,
    RECEIPT_ENDS,
    RECEIPTS,
    TASKS,
    TOPICS,
    Asked,
    Assignment,
)
from veriroute.messages.doubts import Doubt
from veriroute.messages.tasks import Offer
from veriroute.service.state import Ranking

_DUE_PER_TURN = 1000
_MUCH_BETTER = 1.5


def expire(dispatcher: Dispatcher) -> bool:
    """Deals with everything whose time has come, and tells whether there was anything."""
    receipts, open_tasks, ended = (
        _due(dispatcher, one) for one in (RECEIPT_ENDS, DEADLINES, ENDED)
    )
    for key in receipts:
        dispatcher.state.put(RECEIPTS, key, None)
        dispatcher.state.rank(RECEIPT_ENDS, key, None)
    for task in dispatcher.tasks(open_tasks):
        if task.state == "claimed":
            _end_lease(dispatcher, task)
        elif _should_move(dispatcher, task):
            dispatcher.end(task, "expired")
        else:
            dispatcher.set_deadline(task, dispatcher.settings.assigner.offer_time)
            _repeat_offer(dispatcher, task)
    for task in dispatcher.tasks(ended):
        _forget(dispatcher, task)
    return bool(receipts or open_tasks or ended)


def _end_lease(dispatcher: Dispatcher, task: Assignment) -> None:
    dispatcher.lapse(task)
    if task.by_document:  # a reader holds far more than is in hand, and takes breaks
        return dispatcher.waive(task, "expired")
    for asked in dispatcher.asked(task):
        asked.abandoned.append(task.agent)
    return dispatcher.end(task, "expired")


def _forget(dispatcher: Dispatcher, task: Assignment) -> None:
    """Drops an ended task's record. Its verdict stays with the facts."""
    dispatcher.state.put(TASKS, task.id, None)
    dispatcher.state.rank(ENDED, task.id, None)
    if task.topic and dispatcher.state.get(TOPICS, task.topic) == ANSWERED:
        dispatcher.state.put(TOPICS, task.topic, None)
    if (entry := dispatcher.backlog.entry(task.doc_id)) and task.id in entry.quoting:
        entry.quoting.remove(task.id)
        dispatcher.backlog.put(task.doc_id, entry)


def others_could_take(dispatcher: Dispatcher, doubt: Doubt, asked: Asked, holder: str) -> bool:
    """Whether an agent that is at work would get to this candidate sooner than `holder`."""
    holder_idle = dispatcher.capacity.account(holder).idle
    return any(
        other != holder
        and dispatcher.backlog.worth(doubt, other, asked)
        and not (account := dispatcher.capacity.account(other)).idle
        and not account.away
        and dispatcher.capacity.left(other) > account.offered
        and (holder_idle or dispatcher.capacity.room(other) > 0)
        for other in doubt.weights
    )


def _repeat_offer(dispatcher: Dispatcher, task: Assignment) -> None:
    """Kafka forgets an offer after `kafka.retention`, and an agent may be away for longer."""
    age = dispatcher.turn.now - (task.repeated_at or task.offered_at)
    settings = dispatcher.settings
    if settings.runtime == "kafka" and task.task and age >= settings.kafka.retention:
        task.repeated_at = dispatcher.turn.now
        dispatcher.turn.send(Offer(agent=task.agent, task=task.task))


def _should_move(dispatcher: Dispatcher, task: Assignment) -> bool:
    """An offer stays, rather than churn, unless it or its place has a better use."""
    entry = dispatcher.backlog.entry(task.doc_id)
    doubt = entry and next(
        (d for d in entry.latest.doubts if d.candidate.id == task.candidate), None
    )
    if not doubt or task.agent not in dispatcher.settings.agents:
        return True
    account = dispatcher.capacity.account(task.agent)
    account.idle = (
        dispatcher.turn.now - account.last_claim_at >= dispatcher.settings.assigner.offer_time
    )
    if others_could_take(dispatcher, doubt, dispatcher.asked(task)[0], task.agent):
        dispatcher.lapse(task)
        return True
    if task.purpose != "doubt":
        return False
    worth = dispatcher.backlog.worth(doubt, task.agent)
    return dispatcher.backlog.best_worth(task.agent) > _MUCH_BETTER * worth


def _due(dispatcher: Dispatcher, ranking: Ranking) -> list[str]:
    due = takewhile(lambda entry: entry[1] <= dispatcher.turn.now, dispatcher.state.ranked(ranking))
    return [member for member, _ in islice(due, _DUE_PER_TURN)]
