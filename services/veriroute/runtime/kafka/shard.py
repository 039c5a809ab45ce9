"""One shard of a service, fed with the records of its partitions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

import structlog

from veriroute.messages.base import Message
from veriroute.runtime.backend import FencedError
from veriroute.runtime.kafka.backend import KafkaBackend
from veriroute.runtime.kafka.cluster import Partition
from veriroute.runtime.kafka.wire import Delivery, shard_of
from veriroute.runtime.worker import Worker
from veriroute.service import Service, Turn

log = structlog.get_logger()


class Forwarder(Service):
    """Stands in for a service on what outside producers sent, since they partition as they like.

    Another shard's message goes back to the topic through the outbox, which routes it by its key.
    """

    def __init__(self, service: Service, shard: int, shards: int) -> None:
        self.name = service.name
        self._service = service
        self._shard = shard
        self._shards = shards

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        own = []
        for message in messages:
            if message.key is not None and shard_of(message.key, self._shards) == self._shard:
                own.append(message)
            else:
                turn.send(message)
        self._service.handle(own, turn)


class Shard:
    """`_reached` has the offset after the last committed record of each partition."""

    def __init__(self, service: Service, backend: KafkaBackend, number: int, max_poison: int):
        self._name = service.name
        self._backend = backend
        self._worker = self._outside = Worker(service, backend, number, max_poison=max_poison)
        if (shards := backend.shards(service.name)) > 1:
            forwarder = Forwarder(service, number, shards)
            self._outside = Worker(forwarder, backend, number, max_poison=max_poison)
        partitions = [(topic, number) for topic in service.topics]
        if partitions:
            backend.require_in_step(service.name, partitions)
        self._reached = backend.positions(service.name, partitions)

    def consume(self, deliveries: Sequence[Delivery]) -> None:
        for routed, run in groupby(self._unbroken(deliveries), lambda each: each.routed):
            batch = list(run)
            while True:
                with suppress(FencedError):
                    worker = self._worker if routed else self._outside
                    worker.consume([delivery.incoming for delivery in batch])
                    break
            for delivery in batch:
                partition, after = _partition(delivery), delivery.incoming.offset + 1
                self._reached[partition] = max(self._reached[partition], after)

    def _unbroken(self, deliveries: Sequence[Delivery]) -> Iterator[Delivery]:
        """Faust drops what it has fetched when a rebalance begins, so no gap is taken on trust."""
        expected = dict(self._reached)
        for delivery in deliveries:
            partition, offset = _partition(delivery), delivery.incoming.offset
            if offset > expected[partition]:
                stored = self._backend.positions(self._name, [partition])[partition]
                start = max(stored, expected[partition])
                if missed := list(self._backend.cluster.read(partition, start, offset)):
                    log.info("read again", topic=partition[0], offset=start, count=len(missed))
                    yield from missed
            expected[partition] = max(expected[partition], offset + 1)
            yield delivery

    def tick(self) -> bool:
        try:
            return self._worker.tick()
        except FencedError:
            return False


def _partition(delivery: Delivery) -> Partition:
    return delivery.incoming.topic, delivery.shard
