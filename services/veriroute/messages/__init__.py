"""Every message that travels on a topic, and its JSON form."""

import msgspec

from veriroute.messages.answers import Answer
from veriroute.messages.base import Message
from veriroute.messages.candidates import Fused, Labels, Retrain, Scored, Snapshot
from veriroute.messages.documents import ReadyDocument
from veriroute.messages.doubts import Doubts
from veriroute.messages.facts import Facts
from veriroute.messages.records import (
    Collected,
    DeadLetter,
    Deletion,
    Document,
    Finished,
    Gold,
    Original,
    Report,
    Resend,
    Restoration,
)
from veriroute.messages.tasks import Claim, Extension, Grant, Offer, Release, Verdict

AnyMessage = (
    Document | Original | Deletion | Restoration | Report | Gold | Collected | Resend | Finished
    | Snapshot | Fused | Scored | Answer | Doubts | Labels | Retrain | Facts | ReadyDocument
    | Offer | Claim | Grant | Extension | Release | Verdict
    | DeadLetter
)  # fmt: skip

# Split by document key into shards. Every other topic has one.
SHARDED_TOPICS = frozenset(
    kind.TOPIC for kind in (Document, Snapshot, Fused, Scored, Facts, ReadyDocument)
)

_decoder = msgspec.json.Decoder(AnyMessage)


def encode(message: Message) -> bytes:
    return msgspec.json.encode(message)


def decode(payload: bytes) -> Message:
    """Raises `msgspec.DecodeError`, naming the field, for anything but a known message."""
    message: Message = _decoder.decode(payload)
    return message
