"""Which offers a claim gets."""

from collections.abc import Iterator
from itertools import islice

from veriroute.assigner.dispatcher import Dispatcher
from veriroute.assigner.tables import (
    RECEIPT_ENDS,
    RECEIPTS,
    Assignment,
    Receipt,
    leases_of,
    offers_to,
    receipt_key,
)
from veriroute.messages.tasks import MAX_CLAIM, Claim, Grant

_RECEIPT_SECONDS = 3600
_NEARLY_AS_GOOD = 0.5


def grant(dispatcher: Dispatcher, claim: Claim) -> None:
    state, turn, key = dispatcher.state, dispatcher.turn, receipt_key(claim.agent, claim.request)
    receipt = state.get(RECEIPTS, key)
    if receipt is None:
        dispatcher.note_activity(claim.agent, claim.person)
        leased = (
            task.id
            for task in _wanted(claim, dispatcher)
            if dispatcher.lease(task, claim.lease, claim.person, claim.by_document)
        )
        receipt = Receipt(tasks=list(leased))
        state.put(RECEIPTS, key, receipt)
        state.rank(RECEIPT_ENDS, key, turn.now + _RECEIPT_SECONDS)
    live = [task.task for task in dispatcher.tasks(receipt.tasks) if task.task]
    turn.send(Grant(agent=claim.agent, request=claim.request, tasks=live))


def _wanted(claim: Claim, dispatcher: Dispatcher) -> list[Assignment]:
    offers = (
        dispatcher.tasks(claim.tasks)
        if claim.tasks
        else dispatcher.listed(offers_to(claim.agent), claim.count)
    )
    own = (t for t in offers if t.agent == claim.agent and t.is_open_to(claim.person))
    if claim.tasks:
        return list(own)
    if not claim.by_document:
        return list(islice(own, claim.count))
    return sorted(_of_one_document(claim, list(own), dispatcher), key=lambda task: task.place)


def _of_one_document(
    claim: Claim, offers: list[Assignment], dispatcher: Dispatcher
) -> list[Assignment]:
    """Picks the offers of the document asked for, or else of one that nobody else is reading."""
    if not offers:
        return []
    held = dispatcher.listed(leases_of(claim.agent))
    busy = {task.doc_id for task in held if task.person != claim.person}
    doc_id = min(offers, key=lambda t: (t.doc_id != claim.doc_id, t.doc_id in busy)).doc_id
    own = sorted((task for task in offers if task.doc_id == doc_id), key=lambda task: task.place)
    return [*own[: claim.count], *_extra(claim, doc_id, claim.count - len(own), dispatcher)]


def _extra(claim: Claim, doc_id: str, count: int, dispatcher: Dispatcher) -> Iterator[Assignment]:
    """Questions that would soon be offered anyway, so that the document is read once.

    An untrusted agent gets none, or the documents that only test it would stand out.
    """
    backlog, settings = dispatcher.backlog, dispatcher.settings
    if claim.agent not in settings.trusted or count <= 0:
        return
    spare = dispatcher.capacity.room(claim.agent, MAX_CLAIM) * (1 - settings.assigner.audit_share)
    least = _NEARLY_AS_GOOD * backlog.best_worth(claim.agent, outside=doc_id)
    queued = backlog.queued(backlog.entry(doc_id), claim.agent, "doubts")
    for waiting in queued[: min(round(spare), count)]:
        worthwhile = -waiting.order >= least and not waiting.doubt.not_for
        if worthwhile and (task := dispatcher.offer(waiting, claim.agent, "doubt")):
            yield task
