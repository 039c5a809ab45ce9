"""Reading the dead letters, and publishing their messages again."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import msgspec

from veriroute.messages import decode
from veriroute.messages.base import Message
from veriroute.messages.records import DeadLetter
from veriroute.runtime.backend import Backend

_BATCH = 100


class Letter(NamedTuple):
    """`id` is its offset on the topic, which has one partition."""

    id: int
    content: DeadLetter


class Replay(NamedTuple):
    """`left` has the reason for each letter that was not sent."""

    sent: int
    left: dict[int, str]


def read_letters(backend: Backend) -> Iterator[Letter]:
    """Oldest first."""
    for incoming in backend.history(DeadLetter.TOPIC):
        content = _message_in(incoming.payload)
        if not isinstance(content, DeadLetter):
            cause = "an outside producer wrote something else to this topic"
            content = DeadLetter(service="", source=DeadLetter.TOPIC, cause=cause)
        yield Letter(incoming.offset, content)


def replay(backend: Backend, letters: Iterable[Letter]) -> Replay:
    """Publish each distinct message once, however often it has been refused."""
    messages: dict[bytes, Message] = {}
    left = {}
    for number, letter in letters:
        if letter.payload is None:
            left[number] = "it holds no message; fix the row in its file, or send the record again"
        elif (message := _message_in(letter.payload)) is None:
            left[number] = "it is not a valid message; its producer must send it again"
        elif message.topic != letter.source:
            # Else whoever may write to one topic could speak on another, as another agent.
            left[number] = f"it came on {letter.source}, and belongs on {message.topic}"
        else:
            messages.setdefault(letter.payload, message)
    unsent = iter(messages.values())
    while batch := list(islice(unsent, _BATCH)):
        backend.publish(batch)
    return Replay(len(messages), left)


def _message_in(payload: bytes) -> Message | None:
    try:
        return decode(payload)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
