"""Keeps the dead letters in state, where a deletion can reach them, as it cannot in a topic."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import msgspec

from veriroute.ingest.tables import ALL, ERASED, PROGRESS
from veriroute.messages import decode
from veriroute.messages.base import Message, Part
from veriroute.messages.records import DeadLetter
from veriroute.runtime.backend import Backend, Incoming
from veriroute.service import Service, Turn
from veriroute.service.state import Table, View

OWNER = "letters"
OUTBOX = "outbox"  # the `service` of a letter about a message that was too large for Kafka

_PAGE = 2000
# Matched in the bytes, since what was refused may be no valid message.
_IN_PAYLOAD = re.compile(rb'"doc_id"\s*:\s*("(?:[^"\\]|\\.){0,3072}"|[0-9]{1,512})')


class Letter(NamedTuple):
    """`id` is its offset on the topic, which has one partition."""

    id: int
    content: DeadLetter


class Review(Part):
    """The `erasures` that the letters are checked for, up to the key `after` or to the end."""

    erasures: int = 0
    after: str | None = None


LETTERS = Table(OWNER, "letters", DeadLetter)  # by id
SUBJECTS = Table(OWNER, "subjects", list[str])  # the documents that a letter may quote, by its id
REVIEW = Table(OWNER, "review", Review)
OVERSIZED = Table(OWNER, "oversized", int)  # an outbox refuses too late for its turn to count it


class LetterKeeper(Service):
    name = OWNER
    topics = (DeadLetter.TOPIC,)
    batch_size = _PAGE

    def keep(self, batch: Sequence[Incoming], turn: Turn) -> None:
        """Replaces `handle`, since the keeper needs the offsets and must never refuse a letter."""
        has_erasures = count_erasures(turn.view) > 0
        for incoming in batch:
            key, letter = f"{incoming.offset:019}", _letter_in(incoming.payload)
            turn.state.put(LETTERS, key, letter)
            if letter.service == OUTBOX:
                turn.state.put(OVERSIZED, ALL, (turn.state.get(OVERSIZED, ALL) or 0) + 1)
            if subjects := _subjects(letter):
                turn.state.put(SUBJECTS, key, subjects)
            if has_erasures:
                _redact(key, subjects, turn)

    def tick(self, turn: Turn) -> None:
        review, erasures = turn.state.get(REVIEW, ALL) or Review(), count_erasures(turn.view)
        if review.after is None and review.erasures == erasures:
            return
        if review.after is None:
            review = Review(erasures=erasures, after="")
        page = list(islice(turn.state.scan(SUBJECTS, review.after or ""), _PAGE))
        for key, subjects in page:
            _redact(key, subjects, turn)
        review.after = page[-1][0] if len(page) == _PAGE else None
        turn.state.put(REVIEW, ALL, review)


def count_erasures(view: View) -> int:
    return sum(shard.erasures for shard in view.each(PROGRESS, ALL))


def read_letters(backend: Backend) -> Iterator[Letter]:
    """Yields the letters oldest first: those that are kept, then those still on their way."""
    # In this order, a letter that is taken meanwhile is found twice rather than never.
    waiting = list(backend.history(DeadLetter.TOPIC))
    last = -1
    for key, letter in View(backend).scan(LETTERS):
        yield Letter(last := int(key), letter)
    for incoming in waiting:
        if incoming.offset > last:
            yield Letter(incoming.offset, _letter_in(incoming.payload))


def message_in(payload: bytes) -> Message | None:
    try:
        return decode(payload)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def _letter_in(payload: bytes) -> DeadLetter:
    if isinstance(message := message_in(payload), DeadLetter):
        return message
    cause = "an outside producer wrote something else to this topic"
    return DeadLetter(service="", source=DeadLetter.TOPIC, cause=cause)


def _subjects(letter: DeadLetter) -> list[str]:
    found = {letter.doc_id}
    for written in _IN_PAYLOAD.findall(letter.payload or b""):
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            found.add(str(msgspec.json.decode(written)))
    return sorted(filter(None, found))


def _redact(key: str, subjects: Sequence[str], turn: Turn) -> None:
    erased = any(turn.view.get(ERASED, doc_id) for doc_id in subjects)
    if erased and (letter := turn.state.get(LETTERS, key)):
        letter.cause, letter.payload = "its document has been deleted", None
        turn.state.put(LETTERS, key, letter)
        turn.state.put(SUBJECTS, key, None)
