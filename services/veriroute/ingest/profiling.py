"""Keeps the profile in step with the documents. One shard infers it, and the rest adopt it."""

from collections.abc import Iterator

import msgspec

from veriroute.core.profile.inference import infer_profile, steadied
from veriroute.core.profile.sample import SAMPLE_DOCUMENTS, sample_of
from veriroute.ingest.shard import IngestShard
from veriroute.ingest.tables import (
    ALL,
    DOCUMENTS,
    LABELLED_SAMPLE,
    PROFILE,
    PROGRESS,
    SAMPLE,
    StoredProfile,
)
from veriroute.inputs.snapshots import SnapshotBuilder
from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import digest
from veriroute.service.state import Ranking
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts

# A stream is looked at again once it has doubled, or after this long. A new profile sends every
# document again, and new ones wait behind them.
_CHANGED_SHARE = 0.5
_LONGEST_SECONDS = 20.0


def refresh_profile(shard: IngestShard, texts: Texts, settings: Settings, basis: str) -> None:
    """Infers the profile again when it is due. `basis` digests all else that shapes a snapshot."""
    turn, stored = shard.turn, shard.profile
    shards = turn.view.each(PROGRESS, ALL)
    if len(shards) > 1:
        _adopt_newer(shard, stored, basis)
    edits, documents = sum(one.edits for one in shards), sum(one.documents for one in shards)
    pressing = (
        turn.draining
        or edits - stored.edits >= _CHANGED_SHARE * documents
        or turn.now >= stored.inferred_at + _LONGEST_SECONDS
    )
    if basis == stored.basis and (edits == stored.edits or not pressing):
        return
    sample, labelled = (
        list(sample_of(_snapshots(ranking, shard, texts, settings)))
        for ranking in (SAMPLE, LABELLED_SAMPLE)
    )
    labelled = [snapshot for snapshot in labelled if snapshot.gold is not None]
    profile = infer_profile(sample, labelled, settings, texts.read)
    # Where it is only a sample, its numbers are not worth a pass over every document.
    stored.profile = steadied(stored.profile, profile) if len(sample) < documents else profile
    stored.digest = digest(msgspec.json.encode(stored.profile).decode())
    stored.basis, stored.edits, stored.inferred_at = basis, edits, turn.now
    turn.state.put(PROFILE, ALL, stored)


def _adopt_newer(shard: IngestShard, stored: StoredProfile, basis: str) -> None:
    for other in shard.turn.view.each(PROFILE, ALL):
        if other.basis == basis and (stored.basis != basis or other.edits > stored.edits):
            stored.profile, stored.digest = other.profile, other.digest
            stored.basis, stored.edits, stored.inferred_at = basis, other.edits, other.inferred_at
            shard.turn.state.put(PROFILE, ALL, stored)


def _snapshots(
    ranking: Ranking, shard: IngestShard, texts: Texts, settings: Settings
) -> Iterator[Snapshot]:
    view = shard.turn.view
    for doc_id, _ in view.lowest(ranking, SAMPLE_DOCUMENTS):
        entry = view.get(DOCUMENTS, doc_id)
        if entry and entry.revision and (text := texts.read(entry.revision)) is not None:
            yield SnapshotBuilder(doc_id, entry, settings).snapshot(text)
