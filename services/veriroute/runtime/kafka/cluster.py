"""The brokers, through kafka-python: topics, offsets, sending and reading."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property, partial
from typing import Any

import structlog
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource, OffsetSpec
from kafka.errors import (
    KafkaError,
    NotCoordinatorError,
    TopicAlreadyExistsError,
    UnknownBrokerIdError,
    for_code,
)

from veriroute.errors import VerirouteError
from veriroute.runtime.kafka.sizes import MAX_BATCH_BYTES, SizeLimits
from veriroute.runtime.kafka.topics import time_limits, topic_config, unsafe_in
from veriroute.runtime.kafka.wire import (
    FILLER,
    Delivery,
    EncodedMessage,
    Headers,
    delivery_of,
    partition_count,
    partitions_of,
)
from veriroute.settings.kafka import KafkaSettings
from veriroute.settings.kafka_clients import client_options, naming_brokers

Partition = tuple[str, int]

_NEVER_MS = 2**31 - 1
_SIZE = "max.message.bytes"
# An admin client never forgets which broker was the controller, or had a group.
_STALE_CLIENT = UnknownBrokerIdError, NotCoordinatorError

log = structlog.get_logger()


class Cluster:
    """Topic names go in and come out without the prefix. Safe to share between threads."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._options = client_options(settings)
        self._limits = SizeLimits()
        self._admin_lock = threading.Lock()
        self._producer_lock = threading.Lock()
        self._producer: KafkaProducer | None = None

    @cached_property
    def _admin(self) -> KafkaAdminClient:
        return KafkaAdminClient(**self._options)

    def ask(self, request: Callable[[KafkaAdminClient], Any]) -> Any:
        """Unlike the producer and the consumer, the admin client gives up on a passing error."""
        deadline = time.monotonic() + self._settings.timeout
        with naming_brokers(self._settings):
            while True:
                with self._admin_lock:
                    try:
                        return request(self._admin)
                    except KafkaError as error:
                        if is_stale := isinstance(error, _STALE_CLIENT):
                            self._close_admin()
                        if not (is_stale or error.retriable) or time.monotonic() > deadline:
                            raise
                time.sleep(0.2)

    def _close_admin(self) -> None:
        if admin := self.__dict__.pop("_admin", None):
            admin.close()

    def _named(self, partition: Partition) -> TopicPartition:
        return TopicPartition(self._settings.prefix + partition[0], partition[1])

    def partitions(self, topic: str) -> list[Partition]:
        return [(topic, n) for n in range(partition_count(topic, self._settings.partitions))]

    def brokers(self) -> int:
        return len(self.ask(KafkaAdminClient.describe_cluster)["brokers"])

    def topics(self) -> set[str]:
        names, prefix = self.ask(KafkaAdminClient.list_topics), self._settings.prefix
        return {name.removeprefix(prefix) for name in names if name.startswith(prefix)}

    def declare(self, topics: Sequence[str]) -> dict[str, str]:
        """Create the topics that are missing, and return the id that Kafka has for each."""
        names = {self._settings.prefix + topic: topic for topic in topics}
        if missing := set(topics) - self.topics():
            self._create({name: topic for name, topic in names.items() if topic in missing})
        self.ask(lambda admin: admin.wait_for_topics(list(names)))
        described = self.ask(lambda admin: admin.describe_topics(list(names)))
        for found in described:
            count, wanted = len(found["partitions"]), len(self.partitions(names[found["name"]]))
            if count != wanted:
                raise VerirouteError(
                    f"the topic {found['name']} has {count} partitions where {wanted} are needed. "
                    "State is split as the topics are, so restore kafka.partitions or start "
                    "afresh under another kafka.prefix"
                )
        self._inspect(names)
        return {names[found["name"]]: str(found["topic_id"]) for found in described}

    def _create(self, topics: dict[str, str]) -> None:
        brokers = self.brokers()
        wanted = {
            name: {
                "num_partitions": len(self.partitions(topic)),
                "configs": topic_config(topic, self._settings, brokers),
            }
            for name, topic in topics.items()
        }
        reply = self.ask(lambda admin: admin.create_topics(wanted, raise_errors=False))
        for result in reply["topics"]:
            # Services that start together race to create them.
            if result["error_code"] not in (0, TopicAlreadyExistsError.errno):
                cause = result["error_message"] or for_code(result["error_code"]).__name__
                raise VerirouteError(f"the topic {result['name']} cannot be created: {cause}")

    def _inspect(self, topics: dict[str, str]) -> None:
        """Refuse a topic that may drop unread messages, and learn how large a message it takes."""
        resources = [ConfigResource("topic", name) for name in topics]
        found = self.ask(lambda admin: admin.describe_configs(resources, config_filter="all"))
        wanted = self._settings.max_message_bytes
        for name, topic in topics.items():
            config = {key: entry["value"] for key, entry in found["topic"][name].items()}
            if not config:
                log.warning("not checked for expiry, which needs DescribeConfigs", topic=name)
                config = topic_config(topic, self._settings, self.brokers())
            if changes := unsafe_in(topic, config):
                raise VerirouteError(
                    f"the topic {name} may drop messages that nobody has read; "
                    f"give it {' and '.join(changes)}"
                )
            if wanted and config[_SIZE] != str(wanted):
                self._alter({topic: {_SIZE: str(wanted)}})
                config[_SIZE] = str(wanted)
            self._limits.learn(topic, config)

    def configure(self, topics: Sequence[str]) -> None:
        """Bring the topics' time limits in line with the retention."""
        self._alter({topic: time_limits(topic, self._settings.retention) for topic in topics})

    def _alter(self, configs: dict[str, dict[str, str]]) -> None:
        prefix = self._settings.prefix
        resources = [ConfigResource("topic", prefix + topic, own) for topic, own in configs.items()]
        results = self.ask(lambda admin: admin.alter_configs(resources, raise_on_unknown=False))
        for name, result in results["topic"].items():
            if result != "OK":
                raise VerirouteError(f"the topic {name} cannot be configured: {result}")

    def ends(self, partitions: Iterable[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, OffsetSpec.LATEST)

    def starts(self, partitions: Iterable[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, OffsetSpec.EARLIEST)

    def _offsets(self, partitions: Iterable[Partition], when: int) -> dict[Partition, int]:
        named = {self._named(partition): partition for partition in partitions}
        found = self.ask(lambda admin: admin.list_partition_offsets(dict.fromkeys(named, when)))
        return {named[name]: entry.offset for name, entry in found.items()}

    def committed(self, service: str, partitions: Iterable[Partition]) -> dict[Partition, int]:
        """The offsets of the service's consumer group. They trail its positions in Redis."""
        group = self._settings.prefix + service
        named = {self._named(partition): partition for partition in partitions}
        found = self.ask(lambda admin: admin.list_group_offsets({group: list(named)}))[group]
        return {named[name]: entry.offset for name, entry in found.items()}

    def assigned(self, service: str) -> set[Partition]:
        """The partitions that members of the service's consumer group hold. None in a rebalance."""
        prefix = self._settings.prefix

        def describe(admin: KafkaAdminClient) -> Any:
            (group,) = admin.describe_groups([prefix + service]).values()
            if NotCoordinatorError.__name__ in (group["error"] or ""):  # reported, and not raised
                raise NotCoordinatorError(prefix + service)
            return [member["member_assignment"] for member in group["members"]]

        return {
            (entry["topic"].removeprefix(prefix), number)
            for assignment in filter(None, self.ask(describe))
            for entry in assignment["assigned_partitions"]
            for number in entry["partitions"]
        }

    def trim(self, positions: dict[Partition, int]) -> None:
        """Delete the records before these positions that are older than the retention."""
        cutoff = max(0, int((time.time() - self._settings.retention) * 1000))
        young = self._offsets(positions, cutoff)  # -1 where every record is older
        limits = {
            self._named(part): position if young[part] < 0 else min(position, young[part])
            for part, position in positions.items()
        }
        self.ask(lambda admin: admin.delete_records(limits))

    def close_segments(self, partitions: Sequence[Partition]) -> None:
        """Writes to partitions that trimming has emptied, or their last segment would stay.

        A broker removes a segment only once a later one exists, and starts one only on a write.
        """
        starts, ends = self.starts(partitions), self.ends(partitions)
        emptied = (part for part in partitions if starts[part] == ends[part] > 0)
        self._produce((part, None, b"", FILLER) for part in emptied)

    def send(self, records: Iterable[tuple[EncodedMessage, Headers]]) -> None:
        """Durable on return. After a failure, each partition has a prefix of its records."""
        admitted = [(self._limits.admit(message, headers), headers) for message, headers in records]
        self._produce(
            ((message.topic, number), message.key, message.payload, headers)
            for message, headers in admitted
            for number in partitions_of(message, self._settings.partitions)
        )

    def _produce(self, records: Iterable[tuple[Partition, str | None, bytes, Headers]]) -> None:
        with self._producer_lock, naming_brokers(self._settings):
            producer = self._producer = self._producer or self._new_producer()
            try:
                sent = []
                for partition, key, payload, headers in records:
                    name, number = self._named(partition)
                    encoded = None if key is None else key.encode()
                    future = producer.send(name, payload, encoded, headers, number)
                    sent.append(future.add_errback(partial(_abandon, producer)))
                for future in sent:
                    future.get(self._settings.timeout)
            except BaseException:
                self._producer = None
                producer.close(timeout=0)
                raise

    def _new_producer(self) -> KafkaProducer:
        # A reader drops whatever has a lower sequence than it has seen, so no record may overtake
        # one that failed: one request at a time, no batch expires, and a failure ends the producer.
        return KafkaProducer(
            **self._options,
            max_in_flight_requests_per_connection=1,
            delivery_timeout_ms=_NEVER_MS,
            max_block_ms=int(self._settings.timeout * 1000),
            allow_auto_create_topics=False,
            compression_type="zstd",
            batch_size=self._limits.batch_bytes,
            max_request_size=MAX_BATCH_BYTES,
            metrics_enabled=False,
        )

    def read(self, partition: Partition, start: int, end: int) -> Iterator[Delivery]:
        """The records of a partition from `start` up to `end`, outside any consumer group."""
        if start >= end:
            return
        name = self._named(partition)
        options = {"auto_offset_reset": "earliest", "allow_auto_create_topics": False}
        with (
            naming_brokers(self._settings),
            closing(KafkaConsumer(**self._options, **options)) as consumer,
        ):
            consumer.assign([name])
            consumer.seek(name, start)
            deadline = time.monotonic() + self._settings.timeout
            while consumer.position(name, timeout_ms=self._settings.timeout * 1000) < end:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{name.topic} could not be read in time")
                for record in consumer.poll(timeout_ms=200).get(name, ()):
                    if record.offset < end:
                        yield delivery_of(*partition, record.offset, record.value, record.headers)
                    deadline = time.monotonic() + self._settings.timeout

    def close(self) -> None:
        if self._producer is not None:
            self._producer.close(timeout=0)  # every send that returned has been acknowledged
        self._close_admin()


def _abandon(producer: KafkaProducer, error: Exception) -> None:
    producer.close(timeout=0)
