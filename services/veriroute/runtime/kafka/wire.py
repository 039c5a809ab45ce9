"""How a message lies in a Kafka record: its partition, key and headers."""

from collections.abc import Iterable
from typing import NamedTuple

from kafka.partitioner.default import murmur2

from veriroute.messages import SHARDED_TOPICS, encode
from veriroute.messages.base import Message
from veriroute.runtime.backend import Incoming

Headers = list[tuple[str, bytes]]

FILLER: Headers = [("filler", b"")]  # of a record that is written only to close a segment


class EncodedMessage(NamedTuple):
    """An encoded message. An outbox stores these."""

    topic: str
    key: str | None
    payload: bytes


class Delivery(NamedTuple):
    """A record as read. It is `routed` if veriroute, and no outside producer, chose its shard."""

    shard: int
    routed: bool
    incoming: Incoming


def encode_message(message: Message) -> EncodedMessage:
    return EncodedMessage(message.topic, message.key, encode(message))


def partition_count(topic: str, shards: int) -> int:
    return shards if topic in SHARDED_TOPICS else 1


def shard_of(key: str, shards: int) -> int:
    """The partition that Java's producer would choose."""
    return int(murmur2(key.encode()) & 0x7FFFFFFF) % shards


def partitions_of(encoded: EncodedMessage, shards: int) -> Iterable[int]:
    count = partition_count(encoded.topic, shards)
    return range(count) if encoded.key is None or count == 1 else [shard_of(encoded.key, count)]


def headers_of(sender: str | None = None, sequence: int = 0) -> Headers:
    if sender is None:
        return [("routed", b"")]
    return [("sender", sender.encode()), ("sequence", b"%d" % sequence)]


def delivery_of(
    topic: str,
    partition: int,
    offset: int,
    value: bytes | None,
    headers: Iterable[tuple[str, bytes | None]],
) -> Delivery:
    """Any record makes a delivery. Headers that are not ours count for nothing."""
    named = {name: content or b"" for name, content in headers}
    incoming = Incoming(topic, offset, value or b"")
    if "filler" in named:  # readers pass over it as they do over a repeat
        return Delivery(partition, True, incoming._replace(sender="filler", sequence=-1))
    sequence = named.get("sequence", b"")
    if "sender" in named and sequence.isdigit() and len(sequence) < 19:
        sender = named["sender"].decode(errors="replace")
        return Delivery(partition, True, incoming._replace(sender=sender, sequence=int(sequence)))
    return Delivery(partition, "routed" in named, incoming)
