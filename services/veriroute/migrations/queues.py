"""Unread messages that ingest's documents give rise to. They are made again, and not converted."""

from collections.abc import Iterable

from veriroute.messages.base import Message
from veriroute.migrations.step import Plain, Upgrade

DERIVED = {"ensemble": "snapshots", "scorer": "candidates", "resolver": "evidence"}


def is_derived(message: Plain) -> bool:
    """The news that a document has gone is sent only once, so that stays."""
    return message.get("type") in ("Snapshot", "Fused", "Scored") and not message.get("deleted")


def drop(message: Plain, upgrade: Upgrade) -> Iterable[Message]:
    return ()
