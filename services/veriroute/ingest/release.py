"""What leaves ingest when a document is due: its snapshot, or the news that it is gone."""

import math
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from veriroute.core.answers.aliases import Aliases, digest_of
from veriroute.core.profile.inference import with_profile
from veriroute.errors import VerirouteError
from veriroute.ingest.shard import Footprint, IngestShard
from veriroute.ingest.tables import ERASED, RETIRED
from veriroute.inputs.document import StoredDocument
from veriroute.inputs.fields import quoted
from veriroute.inputs.snapshots import SnapshotBuilder
from veriroute.messages.answers import Alias
from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import digest
from veriroute.messages.records import ABSENT, DeadLetter
from veriroute.service.state import View
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts


class Downstream(NamedTuple):
    """What later services know: a document's `fitted` revision, their `room` for rescoring, and
    the `aliases` that people have made.
    """

    fitted: Callable[[View, str], str | None] = lambda view, doc_id: None
    room: Callable[[IngestShard], float] = lambda shard: math.inf
    aliases: Callable[[View], list[Alias]] = lambda view: []


class Releaser:
    def __init__(self, settings: Settings, texts: Texts, downstream: Downstream) -> None:
        self._settings, self._texts, self._downstream = settings, texts, downstream
        self.configuration = _configuration(settings)
        self._said, self._aliases, self.spellings = list[Alias](), Aliases([], settings), ""

    def follow_aliases(self, view: View) -> None:
        """Takes up the current aliases, and keeps a digest of them in `spellings`."""
        if (said := self._downstream.aliases(view)) != self._said:
            self._said, self._aliases = said, Aliases(said, self._settings)
            self.spellings = digest_of(said)

    def is_behind(self, entry: StoredDocument, shard: IngestShard, model: int) -> bool:
        """Whether an unchanged document has to be released again."""
        return bool(entry.revision) and entry.basis != self._basis(entry, shard, model)

    def release(self, doc_id: str, entry: StoredDocument, shard: IngestShard, model: int) -> None:
        turn, before = shard.turn, Footprint.of(entry)
        if entry.deleted or entry.released != entry.revision:
            self._leave_revision(doc_id, entry, turn.view)
        if entry.erased and not entry.deleted:
            entry.erased = False
            turn.state.put(ERASED, doc_id, None)
            shard.progress.restorations += 1
        if entry.revision is None:
            refusals = self._withdraw(doc_id, entry, shard, model)
        else:
            refusals = self._send(doc_id, entry, shard, model)
        turn.outgoing += [letter for key, letter in refusals.items() if key not in entry.refused]
        entry.released, entry.due = entry.revision, None
        for revision in entry.retired - entry.texts():
            turn.state.put(RETIRED, revision, doc_id)
        entry.refused, entry.retired, entry.outdated = set(refusals), set(), set()
        shard.store(doc_id, entry, before)

    def _leave_revision(self, doc_id: str, entry: StoredDocument, view: View) -> None:
        fitted = self._downstream.fitted(view, doc_id)
        if fitted and fitted not in (entry.revision, entry.released):
            entry.fitted.add(fitted)

    def _send(
        self, doc_id: str, entry: StoredDocument, shard: IngestShard, model: int
    ) -> dict[str, DeadLetter]:
        text = self._texts.read(entry.revision or "")
        if text is None:
            raise VerirouteError(
                f"the stored text of document {quoted(doc_id)} is missing; "
                f"restore {Texts.folder(entry.revision or '')} from a backup"
            )
        builder = SnapshotBuilder(doc_id, entry, self._settings)
        snapshot = builder.snapshot(text, model)
        snapshot = with_profile(snapshot, shard.profile.profile, shard.silent(entry))
        snapshot = self._aliases.applied(snapshot)
        sent = digest(self.configuration, msgspec.json.encode(snapshot).decode())
        if sent != entry.sent:
            shard.turn.send(snapshot)
        entry.sent, entry.basis = sent, self._basis(entry, shard, model)
        entry.extractions = sum(map(len, snapshot.reports.values()))
        return builder.refusals

    def _withdraw(
        self, doc_id: str, entry: StoredDocument, shard: IngestShard, model: int
    ) -> dict[str, DeadLetter]:
        turn = shard.turn
        if entry.deleted:
            entry.erase()
            if not turn.state.get(ERASED, doc_id):
                turn.state.put(ERASED, doc_id, turn.now)
                shard.progress.erasures += 1
                turn.send(Snapshot(doc_id=doc_id, revision="", model=model, deleted=True))
        elif entry.released is not None:
            turn.send(Snapshot(doc_id=doc_id, revision=ABSENT, model=model, deleted=True))
        entry.sent, entry.extractions, entry.received_at = "", 0, 0.0
        builder = SnapshotBuilder(doc_id, entry, self._settings)
        builder.refuse_orphans()
        return builder.refusals

    def _basis(self, entry: StoredDocument, shard: IngestShard, model: int) -> str:
        return digest(
            model, shard.profile.digest, self.configuration + self.spellings, *shard.silent(entry)
        )


def _configuration(settings: Settings) -> str:
    """A digest of the settings that change what later stages make of a snapshot."""
    chosen = settings.model_dump(
        mode="json",
        include={
            **dict.fromkeys(("ensemble", "systems", "attributes"), True),
            **dict.fromkeys(("documents", "json_schema", "placeholders"), True),
            "ingest": {"partial_gold", "gold"},
            "scorer": {"encoder"},
            "agents": {
                "__all__": {"trusted", "asks", "categories", "attributes", "assumed_accuracy"}
            },
            "trainer": {"retrain"},
            "assigner": {"objective"},
        },
    )
    return digest(msgspec.json.encode(chosen, order="sorted"))
