"""The thread in which a service takes its turns, so that a long one blocks no heartbeat."""

import threading
import time
from collections import defaultdict

import structlog

from veriroute.errors import VerirouteError
from veriroute.runtime.kafka.backend import KafkaBackend
from veriroute.runtime.kafka.cluster import Partition
from veriroute.runtime.kafka.inbox import Inbox
from veriroute.runtime.kafka.shard import Shard
from veriroute.runtime.scrubber import Scrubber
from veriroute.service import Service
from veriroute.settings import Settings

_TICK_SECONDS = 0.2
_TRIM_SECONDS = 600.0
_FIRST_TRIM_SECONDS = 60.0

log = structlog.get_logger()


class Turns(threading.Thread):
    """The event loop fills `inbox` and sets `held`. Whatever ends the thread is its `failure`."""

    def __init__(self, service: Service, backend: KafkaBackend, settings: Settings) -> None:
        super().__init__(name=service.name, daemon=True)
        self.service = service
        self.inbox = Inbox(service.batch_size)
        self.held: frozenset[int] = frozenset() if service.topics else frozenset({0})
        self.stopping = False
        self.failure: BaseException | None = None
        self._backend = backend
        self._settings = settings
        self._shards: dict[int, Shard] = {}

    def reached(self) -> dict[Partition, int]:
        shards = [shard for number, shard in self._shards.copy().items() if number in self.held]
        return {part: offset for shard in shards for part, offset in shard.reached.copy().items()}

    def run(self) -> None:
        try:
            self._take_turns()
        except BaseException as error:
            self.failure = error

    def _take_turns(self) -> None:
        trim_interval = min(_TRIM_SECONDS, self._settings.kafka.retention / 4)
        tick_at: dict[int, float] = defaultdict(float)
        trim_at = time.monotonic() + min(trim_interval, _FIRST_TRIM_SECONDS)
        while not self.stopping:
            due = min((tick_at[n] for n in self.held), default=time.monotonic() + _TICK_SECONDS)
            for number, batch in self.inbox.take(due - time.monotonic()).items():
                self._shard(number).consume(batch)
                if self.inbox.empty:
                    tick_at[number] = 0.0
            for number in self.held:
                if tick_at[number] <= time.monotonic() and not self.stopping:
                    busy = self._shard(number).tick()
                    tick_at[number] = 0.0 if busy else time.monotonic() + _TICK_SECONDS
            if trim_at <= time.monotonic():
                self._trim()
                trim_at = time.monotonic() + trim_interval

    def _shard(self, number: int) -> Shard:
        if number not in self._shards:
            max_poison = self._settings.max_poison
            self._shards[number] = Shard(self.service, self._backend, number, max_poison)
        return self._shards[number]

    def _trim(self) -> None:
        try:
            if reached := self.reached():
                self._backend.cluster.trim(reached)
            if isinstance(self.service, Scrubber):
                self._backend.expire()
        except VerirouteError as error:
            log.warning("read messages were not deleted", cause=str(error))
