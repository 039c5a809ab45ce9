"""Ingest's state, and what others may read of it."""

from msgspec import field

from veriroute.inputs.document import StoredDocument
from veriroute.messages.base import Part
from veriroute.messages.profile import AttributeProfile, Profile
from veriroute.service.state import Ranking, Table, View

ALL = "all"


class Progress(Part):
    """A shard's counts, and how far it has come with the work that takes many ticks.

    `documents` are live, `released` of them have had a snapshot, and `waiting` entries are due for
    one. `extractions` counts the valid ones in the last snapshots, and `edits` every change.
    `erasures` and `restorations` count the deletions that took effect, and those that were undone.
    """

    documents: int = 0
    released: int = 0
    extractions: int = 0
    waiting: int = 0
    edits: int = 0
    erasures: int = 0
    restorations: int = 0
    pass_open: bool = False
    retract_after: str | None = None
    sweep_after: str | None = None
    swept_for: str = ""
    spellings: str = ""  # a digest of the aliases that all documents have been released with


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


class StoredProfile(Part):
    """The profile, and what it was inferred from."""

    profile: Profile = field(default_factory=Profile)
    digest: str = ""
    basis: str = ""
    edits: int = 0
    inferred_at: float = 0.0


DOCUMENTS = Table("ingest", "documents", StoredDocument)
PROGRESS = Table("ingest", "progress", Progress)
SYSTEMS = Table("ingest", "systems", Systems)
DELIVERIES = Table("ingest", "deliveries", int)  # each file's latest
KEPT = Table("ingest", "kept", int)  # the delivery of a file that is gone, and whose rows stay
ERASED = Table("ingest", "erased", float)  # a deleted document, and when it was erased
RETIRED = Table("ingest", "retired", str)  # a revision whose text can go, and its document
PROFILE = Table("ingest", "profile", StoredProfile)
DUE = Ranking("ingest", "due")
SAMPLE = Ranking("ingest", "sample")  # live documents, in the order that the profile takes them
LABELLED_SAMPLE = Ranking("ingest", "labelled-sample")


def current_revision(view: View, doc_id: str) -> str | None:
    """`None` if the document has not arrived, has left, or has been deleted."""
    entry = view.get(DOCUMENTS, doc_id)
    return None if entry is None else entry.revision


def known_attributes(view: View) -> dict[str, AttributeProfile]:
    profiles = (stored.profile for stored in view.each(PROFILE, ALL))
    return {name: own for profile in profiles for name, own in profile.attributes.items()}


def erased_ids(view: View) -> set[str]:
    return {doc_id for doc_id, _ in view.scan(ERASED)}
