"""Unread messages. What follows from ingest's documents is made again, and not converted.

The news that a document has gone is sent only once, so that stays.
"""

from collections.abc import Iterable

from veriroute.messages.base import Message
from veriroute.migrations import answers
from veriroute.migrations.step import Plain, Upgrade


def is_old(message: Plain) -> bool:
    match message.get("type"):
        case "Snapshot" | "Fused" | "Scored":
            return not message.get("deleted")
        case "Doubts":
            return bool(message.get("doubts"))
        case "Labels":
            return bool(message.get("tally"))
        case "Collected":
            return bool(message.get("task"))
        case kind:
            return kind == "Judged"


def change(message: Plain, upgrade: Upgrade) -> Iterable[Message]:
    if message["type"] == "Judged":
        answers.take_judged(message, upgrade)
    elif message["type"] == "Collected":
        answers.take_correction(message, upgrade)
    return ()
