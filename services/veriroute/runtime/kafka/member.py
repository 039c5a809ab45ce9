"""A service's Faust application: its member of the consumer group, which feeds its turns."""

import asyncio
from collections.abc import Set
from typing import Any

import faust
import structlog
from faust.types import TP
from faust.types.auth import CredentialsT

from veriroute.runtime.kafka.cluster import Partition
from veriroute.runtime.kafka.turns import Turns
from veriroute.runtime.kafka.wire import delivery_of
from veriroute.settings.kafka import KafkaSettings

_A_WEEK = 7 * 86400.0

log = structlog.get_logger()


class _ConsumerOnly(faust.App.BootStrategy):  # type: ignore[misc, name-defined]
    """The outbox does the producing. `web_enabled=False` alone would still open a port."""

    enable_web = False
    enable_kafka_producer = False


class _App(faust.App):
    BootStrategy = _ConsumerOnly


class Member:
    """Faust's assignor keeps partition n of all of a service's topics in one worker."""

    def __init__(self, turns: Turns, settings: KafkaSettings) -> None:
        self._turns = turns
        self._prefix = settings.prefix
        self._committed: dict[Partition, int] = {}
        self.app = _App(
            settings.prefix + turns.service.name,
            broker=[f"kafka://{server}" for server in settings.servers],
            broker_credentials=_credentials(settings),
            broker_session_timeout=settings.session_timeout,
            broker_heartbeat_interval=settings.session_timeout / 10,
            broker_request_timeout=max(40.0, 2 * settings.session_timeout),
            broker_rebalance_timeout=settings.session_timeout * 2,
            # A worker in a long turn fetches nothing, and is neither dead nor stuck.
            broker_max_poll_interval=_A_WEEK,
            broker_commit_livelock_soft_timeout=_A_WEEK,
            stream_processing_timeout=_A_WEEK,
            stream_buffer_maxsize=1024,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            consumer_auto_offset_reset="earliest",
            topic_allow_declare=False,
            topic_disable_leader=True,
            key_serializer="raw",
            value_serializer="raw",
            web_enabled=False,
        )
        # Faust acknowledges messages that were never handled, so `commit` moves the offsets.
        names = [settings.prefix + topic for topic in turns.service.topics]
        self.app.agent(self.app.topic(*names, acks=False), name="feed")(self._feed)
        self.app.on_partitions_revoked.connect(self._on_revoked)
        self.app.on_partitions_assigned.connect(self._on_assigned)

    async def _feed(self, stream: faust.StreamT[bytes]) -> None:
        async for event in stream.events():
            record: Any = event.message
            topic = record.topic.removeprefix(self._prefix)
            self._turns.inbox.put(
                delivery_of(topic, record.partition, record.offset, record.value, record.headers)
            )
            while self._turns.full:
                await asyncio.sleep(0.01)

    async def _on_revoked(self, app: faust.App, revoked: Set[TP], **_: object) -> None:
        self._turns.held = frozenset()

    async def _on_assigned(self, app: faust.App, assigned: Set[TP], **_: object) -> None:
        self._turns.held = frozenset(partition for _, partition in assigned)
        log.info("assigned", service=self._turns.name, shards=sorted(self._turns.held))

    async def commit(self) -> None:
        """Tell the group what Redis already holds."""
        reached = self._turns.reached()
        offsets = {
            TP(self._prefix + topic, shard): offset
            for (topic, shard), offset in reached.items()
            if offset > self._committed.get((topic, shard), 0)
        }
        consumer: Any = self.app.consumer  # its public `commit` takes no offsets
        if offsets and not self.app.rebalancing and await consumer._commit(offsets):
            self._committed |= reached


def _credentials(settings: KafkaSettings) -> CredentialsT | None:
    context = settings.ssl_context()
    if login := settings.login():
        return faust.SASLCredentials(
            username=login[0],
            password=login[1],
            mechanism=settings.sasl_mechanism,
            ssl_context=context,
        )
    return faust.SSLCredentials(context) if context else None
