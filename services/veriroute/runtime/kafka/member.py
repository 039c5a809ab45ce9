"""A service's Faust application: its member of the consumer group, which feeds its turns."""

import asyncio
from functools import partial
from typing import Any

import faust
import mode
import structlog
from faust.app.base import BootStrategy
from faust.types import TP
from faust.types.auth import CredentialsT

from veriroute.runtime.kafka.cluster import Partition
from veriroute.runtime.kafka.inbox import Inbox
from veriroute.runtime.kafka.turns import Turns
from veriroute.runtime.kafka.wire import delivery_of
from veriroute.settings.kafka import KafkaSettings
from veriroute.settings.kafka_clients import login_of, ssl_context_of

_A_WEEK = 7 * 86400.0

log = structlog.get_logger()


class _ConsumerOnly(BootStrategy):
    """The outbox does the producing. `web_enabled=False` alone would still open a port."""

    enable_web = False
    enable_kafka_producer = False


class _App(faust.App):
    BootStrategy = _ConsumerOnly


class _Feed(mode.Service):
    """Takes the place of Faust's fetcher, and hands whole fetches to the turns.

    Faust's streams acknowledge messages that were never handled, bound their buffers by count and
    not by size, and cost more per message than most turns do.
    """

    def __init__(self, inbox: Inbox, prefix: str, app: faust.App, **options: Any) -> None:
        super().__init__(**options)
        self._inbox = inbox
        self._prefix = prefix
        self._app = app

    @mode.Service.task
    async def _fetch(self) -> None:
        while not self.should_stop:
            fetched: Any = self._app.consumer.getmany(timeout=1.0)
            self._inbox.put(
                [
                    delivery_of(
                        name.removeprefix(self._prefix), shard, r.offset, r.value, r.headers
                    )
                    async for (name, shard), r in fetched
                ]
            )
            await asyncio.sleep(0)
            while self._inbox.full:
                await asyncio.sleep(0.01)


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
            broker_max_poll_records=turns.service.batch_size,
            # A worker in a long turn fetches nothing, and is neither dead nor stuck.
            broker_max_poll_interval=_A_WEEK,
            broker_commit_livelock_soft_timeout=_A_WEEK,
            stream_processing_timeout=_A_WEEK,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            consumer_auto_offset_reset="earliest",
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
        transport: Any = self.app.transport
        transport.Fetcher = partial(_Feed, turns.inbox, settings.prefix)
        names = [settings.prefix + topic for topic in turns.service.topics]
        self.app.topics.add(self.app.topic(*names, acks=False))
        self.app.on_partitions_revoked.connect(self._on_revoked)
        self.app.on_partitions_assigned.connect(self._on_assigned)

    async def _on_revoked(self, *_: Any, **__: Any) -> None:
        self._turns.held = frozenset()

    async def _on_assigned(self, *_: Any, **__: Any) -> None:
        self._turns.held = frozenset(shard for _, shard in self.app.consumer.assignment())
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
    context = ssl_context_of(settings)
    if login := login_of(settings):
        return faust.SASLCredentials(
            username=login[0],
            password=login[1],
            mechanism=settings.sasl_mechanism,
            ssl_context=context,
        )
    return faust.SSLCredentials(context) if context else None
