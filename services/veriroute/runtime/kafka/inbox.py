"""The records that have been fetched for a service, and wait for its next turns."""

import threading
from collections import defaultdict, deque
from collections.abc import Sequence

from veriroute.runtime.kafka.wire import Delivery

_BATCH_BYTES = 8 << 20


class Inbox:
    """One thread puts and another takes. Once it is `full`, the first should wait."""

    def __init__(self, batch_size: int) -> None:
        self._batch_size = batch_size
        self._waiting: deque[Delivery] = deque()
        self._bytes = 0
        self._changed = threading.Condition()

    @property
    def empty(self) -> bool:
        return not self._waiting

    @property
    def full(self) -> bool:
        return len(self._waiting) >= 2 * self._batch_size or self._bytes >= _BATCH_BYTES

    def put(self, deliveries: Sequence[Delivery]) -> None:
        with self._changed:
            self._waiting.extend(deliveries)
            self._bytes += sum(len(delivery.incoming.payload) for delivery in deliveries)
            self._changed.notify()

    def take(self, timeout: float) -> dict[int, list[Delivery]]:
        """The oldest records by shard: at most a batch each, and few if they are large."""
        batches: dict[int, list[Delivery]] = defaultdict(list)
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, timeout)
            enough = self._bytes - _BATCH_BYTES
            while self._waiting and self._bytes > enough:
                delivery = self._waiting.popleft()
                self._bytes -= len(delivery.incoming.payload)
                batches[delivery.shard].append(delivery)
                if len(batches[delivery.shard]) == self._batch_size:
                    break
        return batches
