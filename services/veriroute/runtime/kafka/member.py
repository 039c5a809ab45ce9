"""A service's Faust application: its member of the consumer group, and the agent that feeds it."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import faust
import structlog
from aiokafka.errors import KafkaError
from faust.app.base import BootStrategy
from faust.types.auth import CredentialsT

from veriroute.errors import VerirouteError
from veriroute.runtime.kafka.inbox import Unacknowledged
from veriroute.runtime.kafka.turns import Turns
from veriroute.runtime.kafka.wire import delivery_of
from veriroute.settings.kafka import KafkaSettings
from veriroute.settings.kafka_clients import login_of, ssl_context_of

# Faust bounds a stream's buffer by count, and one record may have many megabytes.
_BUFFERED_RECORDS = 8
_WATCH_SECONDS = 0.25
_A_WEEK = 7 * 86400.0

log = structlog.get_logger()


class _ConsumerOnly(BootStrategy):
    """The outbox does the producing. `web_enabled=False` alone would still open a port."""

    enable_web = False
    enable_kafka_producer = False


class _App(faust.App):
    BootStrategy = _ConsumerOnly


class Member:
    """Faust's assignor keeps partition n of all of a service's topics in one worker."""

    def __init__(self, turns: Turns, settings: KafkaSettings, scratch: Path) -> None:
        self._turns = turns
        self._prefix = settings.prefix
        self.app = app = _App(
            settings.prefix + turns.service.name,
            datadir=scratch,  # Faust makes empty folders, by default in the working directory
            broker=[f"kafka://{server}" for server in settings.servers],
            broker_credentials=_credentials(settings),
            broker_session_timeout=settings.session_timeout,
            broker_heartbeat_interval=settings.session_timeout / 10,
            broker_request_timeout=max(40.0, 2 * settings.session_timeout),
            broker_rebalance_timeout=settings.session_timeout * 2,
            broker_commit_interval=1.0,
            broker_max_poll_records=turns.service.batch_size,
            # A worker in a long turn fetches nothing, and is neither dead nor stuck.
            broker_max_poll_interval=_A_WEEK,
            broker_commit_livelock_soft_timeout=_A_WEEK,
            stream_processing_timeout=_A_WEEK,
            stream_buffer_maxsize=_BUFFERED_RECORDS,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            # A group that forms while a broker restarts may see no topics, and so gets no
            # partitions until its leader next asks for metadata: by default, after five minutes.
            consumer_metadata_max_age_ms=int(settings.session_timeout * 1000 / 3),
            consumer_auto_offset_reset="earliest",
            key_serializer="raw",
            value_serializer="raw",
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
        names = [settings.prefix + topic for topic in turns.service.topics]
        app.agent(app.topic(*names, allow_empty=True), name=turns.service.name)(self._feed)
        app.on_partitions_revoked.connect(self._on_revoked)
        app.on_partitions_assigned.connect(self._on_assigned)

    async def take_part(self) -> NoReturn:
        """Raises whatever stops the consumer."""
        try:
            await self.app.start()
        except KafkaError as error:
            raise VerirouteError(f"{self.app.conf.id} could not join its group: {error}") from error
        rewound = 0
        while not self.app.crashed:
            if not self.app.rebalancing and rewound < (count := self.app.rebalancing_count):
                with suppress(KafkaError, TimeoutError):
                    await self._rewind()
                    rewound = count
            await asyncio.sleep(_WATCH_SECONDS)
        cause = self.app.crash_reason
        raise VerirouteError(f"the consumer {self.app.conf.id} stopped: {cause!r}")

    async def leave(self) -> None:
        await self.app.stop()

    async def _feed(self, stream: Any) -> None:
        """An event is acknowledged once Redis has its turn, so the group's offset only trails."""
        async for event in stream.noack().events():
            got = event.message
            topic = got.topic.removeprefix(self._prefix)
            delivery = delivery_of(topic, got.partition, got.offset, got.value, got.headers)
            await self._turns.inbox.put(Unacknowledged(delivery, event.ack))

    async def _rewind(self) -> None:
        """Faust drops what it fetches during a rebalance, then goes back to the group's offsets.

        Where the group has none yet, it does not go back.
        """
        consumer: Any = self.app.consumer
        # aiokafka asserts that it has partitions, and the next rebalance may take them any time.
        with suppress(AssertionError):
            offsets = await consumer.seek_to_committed()
            await consumer.seek_wait({part: 0 for part in offsets if not offsets[part]})

    async def _on_revoked(self, *_: Any, **__: Any) -> None:
        self._turns.held = frozenset()

    async def _on_assigned(self, *_: Any, **__: Any) -> None:
        self._turns.held = frozenset(shard for _, shard in self.app.consumer.assignment())
        log.info("assigned", service=self._turns.service.name, shards=sorted(self._turns.held))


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
