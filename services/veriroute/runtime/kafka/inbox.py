"""Gathers the records of a stream into batches, which are bounded in bytes as well as by count."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from veriroute.runtime.kafka.wire import Delivery

_BATCH_BYTES = 8 << 20
_PAUSE_SECONDS = 0.01
_MAX_PAUSES = 50


class Unacknowledged(NamedTuple):
    delivery: Delivery
    acknowledge: Callable[[], object]


class Inbox:
    def __init__(self, batch_size: int) -> None:
        self._batch_size = batch_size
        self._batches: dict[int, list[Unacknowledged]] = defaultdict(list)
        self._bytes = 0
        self._filling, self._has_room = asyncio.Event(), asyncio.Event()
        self._has_room.set()

    @property
    def empty(self) -> bool:
        return not self._batches

    async def put(self, record: Unacknowledged) -> None:
        """Waits while the inbox is full."""
        await self._has_room.wait()
        batch = self._batches[record.delivery.shard]
        batch.append(record)
        self._bytes += len(record.delivery.incoming.payload)
        self._filling.set()
        if len(batch) == self._batch_size or self._bytes >= _BATCH_BYTES:
            self._has_room.clear()

    async def take(self, timeout: float) -> dict[int, list[Unacknowledged]]:
        """Each shard's batch, once the inbox is full or the stream pauses.

        The stream barely moves while a turn holds the GIL, so taking at once would starve it.
        """
        with suppress(TimeoutError):
            await asyncio.wait_for(self._filling.wait(), timeout)
        for _ in range(_MAX_PAUSES):
            if not (self._filling.is_set() and self._has_room.is_set()):
                break
            self._filling.clear()
            await asyncio.sleep(_PAUSE_SECONDS)
        batches, self._batches, self._bytes = self._batches, defaultdict(list), 0
        self._filling.clear()
        self._has_room.set()
        return batches
