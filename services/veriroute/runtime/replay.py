"""Publishes dead letters' messages again, without undoing anything that has happened since."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from veriroute.assigner.tables import TASKS
from veriroute.ingest.tables import DOCUMENTS
from veriroute.messages import encode
from veriroute.messages.answers import Answer
from veriroute.messages.base import Message
from veriroute.messages.candidates import Fused, Labels, Snapshot
from veriroute.messages.doubts import Doubts
from veriroute.messages.identity import digest
from veriroute.messages.records import DeadLetter, Record, Resend
from veriroute.messages.tasks import Verdict
from veriroute.resolver.tables import CASES
from veriroute.runtime.backend import Backend
from veriroute.runtime.dead_letters import Letter, message_in
from veriroute.service.state import View

_BATCH = 100
_IN_ITS_FILE = "it holds no message; fix the row in its file, or send the record again"


class Replay(NamedTuple):
    """`left` has the reason for each letter that was not sent."""

    sent: int
    left: dict[int, str]


def replay(backend: Backend, letters: Iterable[Letter]) -> Replay:
    """Publish each distinct message once, however often it has been refused."""
    view, left = View(backend), {}
    messages: dict[bytes, Message] = {}
    for number, letter in letters:
        if isinstance(outcome := _renewed(letter, view), str):
            left[number] = outcome
        else:
            messages.setdefault(encode(outcome), outcome)
    unsent = iter(messages.values())
    while batch := list(islice(unsent, _BATCH)):
        backend.publish(batch)
    return Replay(len(messages), left)


def _renewed(letter: DeadLetter, view: View) -> Message | str:
    """What to publish, or the reason not to."""
    if letter.payload is None:
        return _IN_ITS_FILE
    if (message := message_in(letter.payload)) is None:
        return "it is not a valid message; its producer must send it again"
    if message.topic != letter.source:
        # Else whoever may write to one topic could speak on another, as another agent.
        return f"it came on {letter.source}, and belongs on {message.topic}"
    if isinstance(message, Snapshot | Fused | Doubts):
        return Resend(doc_id=message.doc_id)
    if isinstance(message, Record) and message.origin is None:
        # Ingest checks this again, since something newer may still be in its queue.
        message = replace(message, replays=message.replays or letter.at)
    return "something newer has come since" if _is_superseded(message, view) else message


def _is_superseded(message: Message, view: View) -> bool:
    match message:
        case Record(replays=float(time)):
            entry = view.get(DOCUMENTS, message.doc_id)
            return entry is not None and entry.has_newer(message, time)
        case Labels():
            case = view.get(CASES, message.doc_id)
            own = digest(encode(message)) if message.tally else ""
            return case is not None and case.labels_sent != own
        case Verdict():
            task = view.get(TASKS, message.task)
            return bool(task and task.verdict and task.verdict.given_at >= message.given_at)
        case Answer():
            case = view.get(CASES, message.doc_id)
            return case is not None and case.repeats(message)
    return False
