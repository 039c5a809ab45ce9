"""A service's turns. They run in a thread of their own, so that a long one blocks no heartbeat."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import structlog

from veriroute.errors import VerirouteError
from veriroute.runtime.kafka.backend import KafkaBackend
from veriroute.runtime.kafka.inbox import Inbox, Unacknowledged
from veriroute.runtime.kafka.shard import Shard
from veriroute.runtime.scrubber import Scrubber
from veriroute.service import Service
from veriroute.settings import Settings

_TICK_SECONDS = 0.2
_TRIM_SECONDS = 600.0
_FIRST_TRIM_SECONDS = 60.0

log = structlog.get_logger()


class Turns:
    """The service's member of the group fills `inbox`, and sets the shards that are `held`."""

    def __init__(self, service: Service, backend: KafkaBackend, settings: Settings) -> None:
        self.service = service
        self.inbox = Inbox(service.batch_size)
        self.held: frozenset[int] = frozenset() if service.topics else frozenset({0})
        self._backend = backend
        self._shard = cache(partial(Shard, service, backend, max_poison=settings.max_poison))
        self._tick_at: dict[int, float] = defaultdict(float)
        self._trim_interval = min(_TRIM_SECONDS, settings.kafka.retention / 4)
        self._trim_at = time.monotonic() + min(self._trim_interval, _FIRST_TRIM_SECONDS)

    async def take(self, stop: asyncio.Event) -> None:
        """Returns when the turn that `stop` finds running is over."""
        in_thread = partial(asyncio.get_running_loop().run_in_executor, ThreadPoolExecutor(1))
        input_first_until = 0.0
        while not stop.is_set():
            now = time.monotonic()
            due = min((self._tick_at[n] for n in self.held), default=now + _TICK_SECONDS)
            for number, batch in (await self.inbox.take(due - now)).items():
                if not stop.is_set():
                    await in_thread(self._consume, number, batch)
                    for record in batch:
                        record.acknowledge()
            # However long the ticks take, input that waits gets as much time as they do.
            if self.inbox.empty or input_first_until <= time.monotonic():
                started = time.monotonic()
                for number in self.held:
                    if self._tick_at[number] <= started and not stop.is_set():
                        await in_thread(self._tick, number)
                input_first_until = 2 * time.monotonic() - started
            if self._trim_at <= time.monotonic():
                await in_thread(self._trim)

    def _consume(self, number: int, batch: Sequence[Unacknowledged]) -> None:
        self._shard(number).consume([record.delivery for record in batch])
        if self.inbox.empty:
            self._tick_at[number] = 0.0

    def _tick(self, number: int) -> None:
        busy = self._shard(number).tick()
        self._tick_at[number] = 0.0 if busy else time.monotonic() + _TICK_SECONDS

    def _trim(self) -> None:
        self._trim_at = time.monotonic() + self._trim_interval
        partitions = [(topic, number) for number in self.held for topic in self.service.topics]
        try:
            if partitions:
                self._backend.cluster.trim(self._backend.positions(self.service.name, partitions))
                self._backend.cluster.close_segments(partitions)
            if isinstance(self.service, Scrubber):
                self._backend.expire()
        except VerirouteError as error:
            log.warning("read messages were not deleted", cause=str(error))
