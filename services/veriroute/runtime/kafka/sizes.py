"""How large a message each topic takes, and what becomes of a larger one."""

import time
from collections.abc import Mapping

import structlog
import zstandard
from msgspec.structs import replace

from veriroute.errors import TooLargeError
from veriroute.messages import decode, encode
from veriroute.messages.base import DocumentMessage, Message
from veriroute.messages.limits import MAX_MESSAGE_BYTES
from veriroute.messages.records import RECORDS, DeadLetter, Record, Resend
from veriroute.runtime.dead_letters import OUTBOX
from veriroute.runtime.kafka.wire import EncodedMessage, Headers, encode_message

# A batch is a message, its key and headers, and whatever compression adds to random bytes.
MAX_BATCH_BYTES = MAX_MESSAGE_BYTES + (2 << 20)
# In the producer's batch, beside a key and headers, the same bytes compress a little differently.
_USABLE_SHARE = 0.97

log = structlog.get_logger()


class SizeLimits:
    """A broker's refusal would block an outbox for good, so each message is measured first."""

    def __init__(self) -> None:
        self._limits: dict[str, int] = {}
        self._recompressed: set[str] = set()

    def learn(self, topic: str, config: Mapping[str, str]) -> None:
        self._limits[topic] = int(config.get("max.message.bytes", MAX_BATCH_BYTES))
        if config.get("compression.type", "producer") not in ("producer", "zstd"):
            self._recompressed.add(topic)

    @property
    def batch_bytes(self) -> int:
        """The limit is on a batch, so small messages must not add up to it."""
        return min([2 << 20, *self._limits.values()]) // 2

    def admit(self, encoded: EncodedMessage, headers: Headers) -> EncodedMessage:
        """What to send. An outbox has no caller to tell, so it sends a dead letter instead."""
        if (excess := self._excess(encoded)) is None:
            return encoded
        message = decode(encoded.payload)
        whose = f" of document {message.doc_id!r}" if isinstance(message, DocumentMessage) else ""
        cause = f"the {type(message).__name__}{whose} is too large for {encoded.topic}: {excess}"
        if "sender" not in dict(headers):
            raise TooLargeError(cause)
        log.warning("refused as too large; see the dead letters", topic=encoded.topic, cause=excess)
        return encode_message(_letter_for(message, cause))

    def _excess(self, encoded: EncodedMessage) -> str | None:
        size, limit = len(encoded.payload), self._limits.get(encoded.topic, MAX_BATCH_BYTES)
        if size > MAX_MESSAGE_BYTES:
            return f"it has {size:,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}"
        room = int(_USABLE_SHARE * limit) - len((encoded.key or "").encode())
        if size > room and encoded.topic not in self._recompressed:
            size = len(zstandard.compress(encoded.payload))
        if size <= room:
            return None
        return (
            f"it takes {size:,} bytes there, and a limit of {limit:,} leaves room for {room:,}; "
            "raise kafka.max_message_bytes"
        )


def _letter_for(message: Message, cause: str) -> DeadLetter:
    if isinstance(message, DeadLetter):
        return replace(message, payload=None, cause=f"{message.cause[:2000]} (too large to keep)")
    letter = DeadLetter(service=OUTBOX, source=message.topic, cause=cause, at=time.time())
    if isinstance(message, DocumentMessage):
        letter.doc_id = message.doc_id
        if not isinstance(message, Record):  # ingest still holds all that it was made from
            letter.source, letter.payload = RECORDS, encode(Resend(doc_id=message.doc_id))
        elif message.origin:
            letter.source, letter.line = message.origin.file, message.origin.line
    return letter
