"""What a runtime provides. Both implementations pass one contract suite."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from veriroute.messages.base import Message
from veriroute.service.state import Changes, Stores

# The services whose input and state are split by document key. Each of the others has one shard.
SHARDED_SERVICES = frozenset({"ingest", "ensemble", "scorer", "resolver"})


class Incoming(NamedTuple):
    """`sender` and `sequence` mark a message from an outbox, which may deliver it again."""

    topic: str
    offset: int
    payload: bytes
    sender: str | None = None
    sequence: int = 0


@dataclass(frozen=True)
class Checkpoint:
    """How far a shard has come.

    `version` counts its commits. `positions` has the next offset to read per topic, and `seen` the
    highest sequence taken per topic and sender.
    """

    version: int
    positions: Mapping[str, int]
    seen: Mapping[str, int]


class FencedError(Exception):
    """Another worker committed to the shard first. Nothing was written; the turn can be redone."""


class Backend(Stores, Protocol):
    """Safe to share between threads."""

    def oldest_format(self) -> int:
        """The oldest state format that a row or an unread message may have."""

    def migration(self) -> AbstractContextManager[None]:
        """Shuts earlier releases out from its start. If it ends well, no older rows are left."""

    def checkpoint(self, owner: str, shard: int) -> Checkpoint: ...

    def commit(
        self,
        owner: str,
        shard: int,
        checkpoint: Checkpoint,
        changes: Changes,
        outgoing: Sequence[Message],
    ) -> None:
        """Store all of it or none, durably.

        Raises `FencedError` unless `checkpoint.version` is one more than the stored version.
        """

    def publish(self, messages: Sequence[Message]) -> None:
        """Send messages from outside any service. They are durable on return."""

    def history(self, topic: str) -> Iterator[Incoming]:
        """What a topic still holds, up to its present end, without consuming it."""

    def waiting(self, topic: str, shard: int, start: int) -> Iterator[Incoming]:
        """Reads one shard of a topic from the offset `start`, with any repeats of an outbox."""

    def lag(self, owner: str, topics: Sequence[str]) -> int:
        """The messages on these topics that the service has yet to commit."""

    def scrub(self) -> bool:
        """Rewrite the store's files without what has been removed. If false, try again later."""

    def close(self) -> None: ...
