"""Runs a service's turns on one shard, so that each message takes effect once."""

import time
from collections.abc import Callable, Sequence

import msgspec
import structlog

from veriroute.errors import VerirouteError
from veriroute.messages import decode
from veriroute.messages.base import Message, Part
from veriroute.messages.records import DeadLetter
from veriroute.messages.tasks import Verdict
from veriroute.runtime.backend import Backend, Checkpoint, Incoming
from veriroute.runtime.dead_letters import LetterKeeper
from veriroute.service import Service, Turn
from veriroute.service.state import State, Table, View
from veriroute.telemetry import metrics

Clock = Callable[[], float]

log = structlog.get_logger()


class Refusals(Part):
    """A shard's dead letters: all so far, and how many poison messages came last in a row."""

    total: int = 0
    streak: int = 0


def refusals_of(service: str) -> Table[Refusals]:
    return Table(service, "refusals", Refusals)


class _PoisonError(Exception):
    """A message could not be decoded or handled."""


class Worker:
    """It holds nothing between turns. `FencedError` passes through: repeat the call."""

    def __init__(
        self,
        service: Service,
        backend: Backend,
        shard: int = 0,
        *,
        max_poison: int = 100,
        clock: Clock = time.time,
    ) -> None:
        self.service = service
        self.shard = shard
        self._backend = backend
        self._max_poison = max_poison
        self._clock = clock
        self._refusals = refusals_of(service.name)

    def consume(self, batch: Sequence[Incoming]) -> None:
        """Handle and commit the messages of `batch` that have not been committed before."""
        before = self._backend.checkpoint(self.service.name, self.shard)
        fresh, after = advance(before, batch)
        if after.positions == before.positions:
            return
        started = time.perf_counter()
        turn = self._begin()
        try:
            self._handle(fresh, turn)
            self._track_streak(turn, poison=False)
            self._commit(turn, after)
        except _PoisonError as error:
            if len(batch) > 1:
                self.consume(batch[: len(batch) // 2])
                self.consume(batch[len(batch) // 2 :])
                return
            turn = self._begin()
            topic, offset, payload, *_ = fresh[0]
            turn.send(
                DeadLetter(
                    service=self.service.name,
                    source=topic,
                    line=offset,
                    cause=str(error),
                    payload=payload,
                )
            )
            # Else one broken agent could stop the assigner, and with it every other agent.
            if not topic.startswith(Verdict.topic_of("")):
                self._track_streak(turn, poison=True)
            self._commit(turn, after)
        metrics.MESSAGES_IN.labels(self.service.name).inc(len(fresh))
        metrics.TURN_SECONDS.labels(self.service.name).observe(time.perf_counter() - started)

    def tick(self, *, draining: bool = False) -> bool:
        """Whether the service did anything."""
        _, after = advance(self._backend.checkpoint(self.service.name, self.shard), [])
        turn = self._begin(draining)
        self.service.tick(turn)
        if not (turn.outgoing or turn.state.written):
            return False
        self._commit(turn, after)
        return True

    def _begin(self, draining: bool = False) -> Turn:
        store = self._backend.store(self.service.name, self.shard)
        return Turn(State(store), View(self._backend), self._clock(), draining)

    def _handle(self, batch: Sequence[Incoming], turn: Turn) -> None:
        if isinstance(self.service, LetterKeeper):
            self.service.keep(batch, turn)
            return
        messages = [_decode(incoming) for incoming in batch]
        try:
            self.service.handle(messages, turn)
        except (VerirouteError, OSError, MemoryError):
            raise
        except Exception as error:
            raise _PoisonError(f"{type(error).__name__}: {error}") from error

    def _track_streak(self, turn: Turn, poison: bool) -> None:
        """The streak is stored, so a restart does not discard another run of messages."""
        refusals = turn.state.get(self._refusals, "all") or Refusals()
        if poison and refusals.streak >= self._max_poison:
            raise VerirouteError(
                f"{self.service.name} stopped: {refusals.streak} messages in a row were dead "
                "letters, and the rest are kept. See `veriroute dead-letters list`, then fix "
                "their cause or raise `max_poison` to pass over them."
            )
        if poison or refusals.streak:
            refusals.streak = refusals.streak + 1 if poison else 0
            turn.state.put(self._refusals, "all", refusals)

    def _commit(self, turn: Turn, checkpoint: Checkpoint) -> None:
        name = self.service.name
        letters = [message for message in turn.outgoing if isinstance(message, DeadLetter)]
        if letters:
            refusals = turn.state.get(self._refusals, "all") or Refusals()
            refusals.total += len(letters)
            turn.state.put(self._refusals, "all", refusals)
            for letter in letters:
                letter.at = turn.now
        try:
            changes = turn.state.changes()
        except (OverflowError, UnicodeError) as error:
            raise _PoisonError(f"it cannot be stored: {error}") from error
        self._backend.commit(name, self.shard, checkpoint, changes, turn.outgoing)
        metrics.MESSAGES_OUT.labels(name).inc(len(turn.outgoing))
        metrics.DEAD_LETTERS.labels(name).inc(len(letters))
        if letters:
            # Causes may quote a document, so they stay out of the log.
            first = letters[0]
            log.warning("refused", count=len(letters), source=first.source, line=first.line)


def advance(before: Checkpoint, batch: Sequence[Incoming]) -> tuple[list[Incoming], Checkpoint]:
    """The batch less redeliveries and outbox repeats, and the checkpoint that follows it."""
    positions, seen, fresh = dict(before.positions), dict(before.seen), []
    for incoming in batch:
        if incoming.offset < positions.get(incoming.topic, 0):
            continue
        positions[incoming.topic] = incoming.offset + 1
        if incoming.sender is not None:
            channel = f"{incoming.topic} {incoming.sender}"
            if incoming.sequence <= seen.get(channel, -1):
                continue
            seen[channel] = incoming.sequence
        fresh.append(incoming)
    return fresh, Checkpoint(before.version + 1, positions, seen)


def _decode(incoming: Incoming) -> Message:
    try:
        message = decode(incoming.payload)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _PoisonError(f"not a valid message: {error}") from error
    if message.topic != incoming.topic:
        raise _PoisonError(f"this {type(message).__name__} belongs on the topic {message.topic}")
    return message
