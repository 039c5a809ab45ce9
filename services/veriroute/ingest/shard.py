"""One turn's view of a shard, which keeps its counts in step with its entries."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import msgspec

from veriroute.core.profile.coverage import unsaid_votes
from veriroute.core.profile.sample import sample_order
from veriroute.ingest.tables import (
    ALL,
    DOCUMENTS,
    DUE,
    LABELLED_SAMPLE,
    PROFILE,
    PROGRESS,
    SAMPLE,
    SYSTEMS,
    Progress,
    StoredProfile,
    Systems,
)
from veriroute.inputs.document import StoredDocument
from veriroute.service import Turn

_BLANK = StoredDocument()


class Footprint(NamedTuple):
    """What an entry adds to its shard's counts."""

    category: str
    systems: frozenset[str]
    live: bool
    released: bool
    extractions: int
    due: float | None
    labelled: bool

    @classmethod
    def of(cls, entry: StoredDocument) -> "Footprint":
        live = entry.revision is not None
        systems = frozenset(entry.reports if live else ())
        released = live and entry.released is not None
        return cls(
            entry.category, systems, live, released, entry.extractions, entry.due, bool(entry.gold)
        )


class IngestShard:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.progress = turn.state.get(PROGRESS, ALL) or Progress()
        self.systems = turn.state.get(SYSTEMS, ALL) or Systems()
        self._stored = self._packed()

    @cached_property
    def coverage(self) -> dict[str, set[str]]:
        """The systems that have any row in each category, over all shards, as last committed."""
        coverage: dict[str, set[str]] = defaultdict(set)
        for systems in self.turn.view.each(SYSTEMS, ALL):
            for category, counts in systems.coverage.items():
                coverage[category].update(counts)
        return dict(coverage)

    @cached_property
    def profile(self) -> StoredProfile:
        return self.turn.state.get(PROFILE, ALL) or StoredProfile()

    def _rank_for_samples(self, doc_id: str, entry: StoredDocument) -> None:
        order = None if entry.revision is None else sample_order(doc_id)
        self.turn.state.rank(SAMPLE, doc_id, order)
        self.turn.state.rank(LABELLED_SAMPLE, doc_id, order if entry.gold else None)

    def silent(self, entry: StoredDocument) -> list[str]:
        """The systems that have found nothing in the document, though they never said so."""
        covering = self.coverage.get(entry.category, set())
        finished = covering & self.systems.finished
        return unsaid_votes(finished, entry.reports, self.profile.profile.systems)

    def store(self, doc_id: str, entry: StoredDocument, before: Footprint) -> None:
        after, progress = Footprint.of(entry), self.progress
        self.turn.state.put(DOCUMENTS, doc_id, None if entry == _BLANK else entry)
        if after.due != before.due:
            self.turn.state.rank(DUE, doc_id, after.due)
        if (after.live, after.labelled) != (before.live, before.labelled):
            self._rank_for_samples(doc_id, entry)
        progress.edits += entry.due is not None
        progress.documents += after.live - before.live
        progress.released += after.released - before.released
        progress.extractions += after.extractions - before.extractions
        progress.waiting += (after.due is not None) - (before.due is not None)
        kept = before.systems & after.systems if before.category == after.category else frozenset()
        self._cover(before.category, before.systems - kept, -1)
        self._cover(after.category, after.systems - kept, +1)

    def save(self) -> None:
        """Write the counts, unless nothing changed."""
        progress, systems = self._packed()
        if progress != self._stored[0]:
            self.turn.state.put(PROGRESS, ALL, self.progress)
        if systems != self._stored[1]:
            self.turn.state.put(SYSTEMS, ALL, self.systems)

    def _cover(self, category: str, systems: frozenset[str], step: int) -> None:
        for system in systems:
            counts = self.systems.coverage.setdefault(category, {})
            counts[system] = counts.get(system, 0) + step
            if not counts[system]:
                del counts[system]

    def _packed(self) -> tuple[bytes, bytes]:
        encode = msgspec.msgpack.encode
        return encode(self.progress), encode(self.systems, order="deterministic")
