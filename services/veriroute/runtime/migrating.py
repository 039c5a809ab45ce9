"""Runs migrations' steps, a page at a time, so that a crash loses nothing and repeats nothing.

Any number of processes may do so at once. A page commits with the step's progress, and the
shard's checkpoint fences all but one of them.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, takewhile

import msgspec
import structlog

from veriroute.errors import VerirouteError
from veriroute.messages import decode
from veriroute.messages.base import Message, Part
from veriroute.messages.records import DeadLetter
from veriroute.migrations.step import EachMessage, EachRow, Plain, Step, Upgrade
from veriroute.runtime.backend import Backend, Checkpoint, Incoming
from veriroute.runtime.worker import advance
from veriroute.service.state import State, Table, View
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts

PAGE = 256
_PAGE_BYTES = 8 << 20
_YIELD_SECONDS = 1.0
_SENDERS = ("reader", "ingest", "ensemble", "scorer", "resolver", "assigner")
_UNREADABLE = msgspec.DecodeError, UnicodeDecodeError, RecursionError

log = structlog.get_logger()


class StepProgress(Part):
    """A shard has changed its rows up to the key `after`, or its old messages stop at `end`."""

    after: str = ""
    end: int | None = None
    done: bool = False


class Migrator:
    def __init__(self, backend: Backend, settings: Settings, texts: Texts) -> None:
        self._backend, self._settings, self._texts = backend, settings, texts

    def run(self, steps: Mapping[str, Step]) -> None:
        """Each step is done on every shard before the next begins."""
        for name, step in steps.items():
            shards = range(self._backend.shards(step.owner))
            if isinstance(step, EachMessage):
                self._empty_outboxes()
                # A shard may send to another, so all must know first where the old messages end.
                for shard in shards:
                    while self._page(name, step, shard, only_the_end=True):
                        pass
            for shard in shards:
                while self._page(name, step, shard):
                    pass

    def unread(self, owner: str, topic: str) -> Iterator[Plain]:
        for shard in range(self._backend.shards(owner)):
            start = self._backend.checkpoint(owner, shard).positions.get(topic, 0)
            yield from map(_plain, self._backend.waiting(topic, shard, start))

    def _empty_outboxes(self) -> None:
        for owner in _SENDERS:
            for shard in range(self._backend.shards(owner)):
                self._backend.checkpoint(owner, shard)

    def _page(self, name: str, step: Step, shard: int, *, only_the_end: bool = False) -> bool:
        """Whether there may be more to do."""
        backend, table = self._backend, Table(step.owner, "migration", StepProgress)
        before = backend.checkpoint(step.owner, shard)
        state = State(backend.store(step.owner, shard))
        progress = state.get(table, name) or StepProgress()
        if progress.done or (only_the_end and progress.end is not None):
            return False
        upgrade = Upgrade(
            state, View(backend), time.time(), settings=self._settings, texts=self._texts
        )
        try:
            taken: list[Incoming] = []
            if isinstance(step, EachRow):
                _change_rows(step, progress, upgrade)
            else:
                taken = self._next_messages(step, shard, before, progress)
            fresh, after = advance(before, taken)
            for incoming in fresh:
                assert isinstance(step, EachMessage)
                upgrade.outgoing += _renewed(incoming, step, upgrade)
            state.put(table, name, progress)
            backend.commit(step.owner, shard, after, state.changes(), upgrade.outgoing)
        except Exception:
            # Where another process was first, this one may even have read rows that are new.
            if backend.checkpoint(step.owner, shard).version == before.version:
                raise
            log.info("another process is migrating this home", step=name)
            time.sleep(_YIELD_SECONDS)
        return True

    def _next_messages(
        self, step: EachMessage, shard: int, checkpoint: Checkpoint, progress: StepProgress
    ) -> list[Incoming]:
        """The first call only finds their end. A shard with no old message is left as it is."""
        waiting = self._backend.waiting(step.topic, shard, checkpoint.positions.get(step.topic, 0))
        if (end := progress.end) is None:
            progress.end, progress.done = 0, True
            for incoming in waiting:
                progress.end = incoming.offset + 1
                progress.done = progress.done and not step.is_old(_plain(incoming))
            return []
        page, size = [], 0
        for incoming in islice(takewhile(lambda one: one.offset < end, waiting), PAGE):
            page.append(incoming)
            if (size := size + len(incoming.payload)) > _PAGE_BYTES:
                break
        progress.done = not page or page[-1].offset + 1 == end
        return page


def _change_rows(step: EachRow, progress: StepProgress, upgrade: Upgrade) -> None:
    page = list(islice(upgrade.state.scan(step.table, progress.after), PAGE))
    for key, row in page:
        try:
            upgrade.state.put(step.table, key, step.change(key, row, upgrade))
        except (LookupError, TypeError, ValueError, msgspec.ValidationError) as error:
            raise VerirouteError(
                f"the row {key!r} of {step.owner}'s {step.table.name} cannot be migrated "
                f"({type(error).__name__}: {error}). It is kept as it was"
            ) from error
        progress.after = key
    progress.done = len(page) < PAGE


def _plain(incoming: Incoming) -> Plain:
    """Empty for whatever else an outside producer wrote."""
    try:
        return msgspec.json.decode(incoming.payload, type=Plain)
    except _UNREADABLE:
        return {}


def _renewed(incoming: Incoming, step: EachMessage, upgrade: Upgrade) -> Sequence[Message]:
    """What its service would have refused becomes a dead letter here too."""
    try:
        if step.is_old(old := _plain(incoming)):
            return list(step.change(old, upgrade))
        if (message := decode(incoming.payload)).topic == incoming.topic:
            return [message]
        cause = f"this {type(message).__name__} belongs on the topic {message.topic}"
    except _UNREADABLE as error:
        cause = f"not a valid message: {error}"
    topic, offset, payload, *_ = incoming
    letter = DeadLetter(service=step.owner, source=topic, line=offset, cause=cause, at=upgrade.now)
    letter.payload = payload
    return [letter]
