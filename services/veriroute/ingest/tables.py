"""Ingest's state, and what others may read of it."""

from veriroute.ingest.entry import Entry
from veriroute.messages.base import Part
from veriroute.state import Ranking, Table, View

ALL = "all"


class Progress(Part):
    """A shard's counts, and how far it has come with the work that takes many ticks.

    `documents` are live, `released` of them have had a snapshot, and `waiting` entries are due for
    one. `extractions` counts the valid ones in the last snapshots.
    """

    documents: int = 0
    released: int = 0
    extractions: int = 0
    waiting: int = 0
    pass_open: bool = False
    retract_after: str | None = None
    sweep_after: str | None = None
    swept_for: str = ""


class Systems(Part):
    """What a shard knows of the systems.

    `coverage` counts the documents with a report, by category and system. The silence of a
    `finished` system is a vote. One that has `ended` said so itself, and is not waited for.
    `newcomer_at` is when a system last turned up unannounced.
    """

    coverage: dict[str, dict[str, int]] = {}
    finished: set[str] = set()
    ended: set[str] = set()
    seen: set[str] = set()
    newcomer_at: float = 0.0


DOCUMENTS = Table("ingest", "documents", Entry)
PROGRESS = Table("ingest", "progress", Progress)
SYSTEMS = Table("ingest", "systems", Systems)
DELIVERIES = Table("ingest", "deliveries", int)  # each file's latest
RETIRED = Table("ingest", "retired", str)  # a revision whose text can go, and its document
DUE = Ranking("ingest", "due")


def current_revision(view: View, doc_id: str) -> str | None:
    """`None` if the document has not arrived, or has been deleted."""
    entry = view.get(DOCUMENTS, doc_id)
    return None if entry is None else entry.revision
