"""Unread messages. What follows from ingest's documents is made again, and not converted.

The news that a document has gone is sent only once, so that stays.
"""

from collections.abc import Iterable

from veriroute.messages.base import Message
from veriroute.migrations import answers, corrections, rows
from veriroute.migrations.step import Plain, Upgrade


def is_old(message: Plain) -> bool:
    match message.get("type"):
        case "Snapshot" | "Fused" | "Scored":
            return not message.get("deleted")
        case "Doubts":
            return bool(message.get("doubts"))
        case "Labels":
            return bool(message.get("tally"))
        case "Judged":
            return True
    return _is_correction(message) or rows.is_old(message)


def change(message: Plain, upgrade: Upgrade) -> Iterable[Message]:
    if message["type"] == "Judged":
        answers.take_judged(message, upgrade)
    elif _is_correction(message):
        corrections.take_correction(message, upgrade)
    elif rows.is_old(message):
        yield from rows.change(message, upgrade)


def _is_correction(message: Plain) -> bool:
    return message.get("type") == "Collected" and bool(message.get("task"))
