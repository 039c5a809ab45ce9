"""What a migration is made of: passes over one table's rows, or over one topic's unread messages.

A step sees one shard of its owner. What it writes and sends commits together with its progress,
so each row and message is changed exactly once. A page may be thrown away and done again, so
anything else that a step does must be safe to repeat.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from veriroute.messages.base import Message
from veriroute.service import Turn
from veriroute.service.state import Table
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts

Plain = dict[str, Any]
"""A row or a message as it is stored. A field that had its default value may be absent."""


@dataclass(kw_only=True)
class Upgrade(Turn):
    """One page of a step."""

    settings: Settings
    texts: Texts


class EachRow(NamedTuple):
    """`change` takes a key and its row, and returns the row to store, or `None` to delete it."""

    table: Table[Any]
    change: Callable[[str, Any, Upgrade], object]

    @property
    def owner(self) -> str:
        return self.table.owner


class EachMessage(NamedTuple):
    """`change` takes an unread message that `is_old`, and returns those to send in its place.

    A topic cannot be edited, so a shard that has such a message sends all its unread ones again, in
    their order. Give a topic one such step, since what it sends must have today's types.
    """

    owner: str
    topic: str
    is_old: Callable[[Plain], bool]
    change: Callable[[Plain, Upgrade], Iterable[Message]]


Step = EachRow | EachMessage


def plain(owner: str, name: str) -> Table[Any]:
    """A table whose rows are read as dicts and lists, whatever their type is today."""
    return Table(owner, name, object)
