"""The ingest service: records go in, and a snapshot of each changed document comes out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice, takewhile

from veriroute.core.training.card import Card
from veriroute.ingest.profiling import refresh_profile
from veriroute.ingest.release import Downstream, Releaser
from veriroute.ingest.shard import Footprint, IngestShard
from veriroute.ingest.tables import ALL, DELIVERIES, DOCUMENTS, DUE, KEPT, PROGRESS, RETIRED
from veriroute.ingest.waiting import is_complete, release_time
from veriroute.inputs.document import Statement, StoredDocument
from veriroute.inputs.fields import BadRowError, quoted
from veriroute.inputs.objects import unfolded
from veriroute.inputs.validation import admit_system, check_record
from veriroute.messages import encode
from veriroute.messages.base import Message
from veriroute.messages.identity import digest
from veriroute.messages.limits import (
    MAX_ID_CHARACTERS,
    MAX_NAME_CHARACTERS,
    MAX_SNAPSHOT_BYTES,
    MAX_SYSTEMS,
)
from veriroute.messages.records import (
    RECORDS,
    DeadLetter,
    Deletion,
    Document,
    Finished,
    Origin,
    Original,
    Record,
    Report,
    Resend,
)
from veriroute.service import Service, Turn
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.storage.models import Loaded, Models

PAGE_DOCUMENTS = 200
PAGE_BYTES = 2 << 20

_Step = Callable[[str, StoredDocument], None]


class Ingest(Service):
    """`handle` only files and erases. Ticks retract, release and sweep, a page at a time."""

    name = "ingest"
    topics = (RECORDS,)
    batch_size = 2000

    def __init__(
        self,
        settings: Settings,
        texts: Texts,
        models: Models,
        downstream: Downstream | None = None,
    ) -> None:
        self._settings, self._texts, self._models = settings, texts, models
        self._cards = Loaded(models, Card.from_files)
        self._downstream = downstream or Downstream()
        self._releaser = Releaser(settings, texts, self._downstream)

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        shard = IngestShard(turn)
        turn.state.prefetch(DOCUMENTS, (m.doc_id for m in messages if isinstance(m, Record)))
        run: dict[str, list[Record]] = defaultdict(list)
        for message in messages:
            if isinstance(message, Finished):
                self._file(run, shard)
                run.clear()
                self._finish(message, shard)
            elif isinstance(message, Record) and (record := self._admit(message, shard)):
                run[record.doc_id].append(record)
                if isinstance(record, Deletion) and not record.origin:
                    self._file({record.doc_id: run.pop(record.doc_id)}, shard)
        self._file(run, shard)
        shard.save()

    def tick(self, turn: Turn) -> None:
        self._remove_retired_text(turn)
        shards = turn.view.each(PROGRESS, ALL)
        # Any shard's open pass may yet change the coverage, and with it this shard's snapshots.
        if not shards or any(progress.pass_open for progress in shards):
            return
        shard = IngestShard(turn)
        if shard.progress.retract_after is not None:
            self._retract(shard)
        else:
            refresh_profile(shard, self._texts, self._settings, self._outlook(shard))
            self._releaser.follow_aliases(turn.view)
            live = self._models.live()
            model = self._cards[live].fusion_of(live)  # the resolver takes up refreshed rates
            if not self._release_due(shard, model):
                self._sweep(shard, model)
        shard.save()

    def _admit(self, record: Record, shard: IngestShard) -> Record | None:
        turn, origin, systems = shard.turn, record.origin, shard.systems
        try:
            record = unfolded(record, self._settings.declared)
            check_record(record)
            if isinstance(record, Report) and record.system not in systems.seen:
                admit_system(record.system, systems.seen)
                if origin is None and record.system not in self._settings.systems:
                    systems.newcomer_at = turn.now
        except BadRowError as error:
            letter = _letter(record, f"document {quoted(record.doc_id)}: {error}")
            if origin is None and len(payload := encode(record)) <= MAX_SNAPSHOT_BYTES:
                letter.payload = payload
            turn.send(letter)
            return None
        return record if origin is None or _is_latest(origin, turn) else None

    def _file(self, run: dict[str, list[Record]], shard: IngestShard) -> None:
        for doc_id, records in run.items():
            entry = shard.turn.state.get(DOCUMENTS, doc_id) or StoredDocument()
            before = Footprint.of(entry)
            changes = [record for record in records if self._apply(record, entry, shard.turn)]
            if any(record.origin for record in changes):
                shard.progress.pass_open, entry.due = True, 0.0
            elif changes:
                entry.due = release_time(entry, shard, self._settings)
            shard.store(doc_id, entry, before)
            if changes and entry.shut:  # an erasure waits for no pass
                self._releaser.release(doc_id, entry, shard, model=0)

    def _apply(self, record: Record, entry: StoredDocument, turn: Turn) -> bool:
        if isinstance(record, Resend):
            entry.sent = ""
            return True
        if record.replays and entry.has_newer(record, record.replays):
            return False
        stored = entry.texts() if isinstance(record, Document | Original) else set()
        changed = entry.apply(record, turn.now)
        if isinstance(record, Document):
            for revision in entry.texts() - stored:
                self._texts.write(revision, record.text)
        elif isinstance(record, Original):
            for revision in entry.texts() - stored:
                self._texts.write_original(revision, record.content, record.pages)
        # Unlike a folder's row, what is posted or spooled will not be read again.
        origin = record.origin
        if entry.shut and (not origin or origin.kept) and not isinstance(record, Deletion):
            file = entry.deleting_file()
            undo = f"remove its deletion from {file}" if file else "undo its deletion first"
            cause = f"document {quoted(record.doc_id)} is deleted, and takes no record; {undo}"
            turn.send(_letter(record, cause))
        return changed

    def _finish(self, marker: Finished, shard: IngestShard) -> None:
        names = [name for name in marker.systems[:MAX_SYSTEMS] if len(name) <= MAX_NAME_CHARACTERS]
        shard.systems.finished.update(names)
        if marker.ends_pass:
            shard.progress.pass_open = False
        else:
            shard.systems.ended.update(names)
        for origin in marker.rewritten:
            if _is_latest(origin, shard.turn):
                shard.progress.retract_after = ""
        for origin in marker.kept:
            shard.turn.state.put(KEPT, origin.file, origin.delivery)
            shard.progress.retract_after = ""

    def _retract(self, shard: IngestShard) -> None:
        """Drop what came from a file that has since been rewritten or removed."""
        state = shard.turn.state

        def outlasts(one: Statement) -> bool:
            return bool(one.file) and one.delivery == state.get(KEPT, one.file)

        def is_stale(one: Statement) -> bool:
            followed = bool(one.file) and not one.kept
            return followed and one.delivery < (state.get(DELIVERIES, one.file) or 0)

        def retract(doc_id: str, entry: StoredDocument) -> None:
            before = Footprint.of(entry)
            if entry.keep(outlasts) | entry.drop(is_stale):
                entry.due = 0.0
                shard.store(doc_id, entry, before)

        entries = state.scan(DOCUMENTS, shard.progress.retract_after or "")
        shard.progress.retract_after = _page(entries, retract)

    def _release_due(self, shard: IngestShard, model: int) -> bool:
        turn = shard.turn
        if not shard.progress.waiting:
            return False
        ripe = takewhile(lambda item: turn.draining or item[1] <= turn.now, turn.state.ranked(DUE))
        due = [doc_id for doc_id, _ in islice(ripe, PAGE_DOCUMENTS)]
        entries = (
            (doc_id, turn.state.get(DOCUMENTS, doc_id) or StoredDocument()) for doc_id in due
        )
        _page(entries, partial(self._releaser.release, shard=shard, model=model))
        return bool(due)

    def _outlook(self, shard: IngestShard) -> str:
        """A digest of the settings, and of the systems whose silence is a vote."""
        systems = shard.systems
        voting = [(c, sorted(s & systems.finished)) for c, s in sorted(shard.coverage.items())]
        voting = [entry for entry in voting if entry[1]]
        return digest(self._releaser.configuration, voting, sorted(systems.ended))

    def _sweep(self, shard: IngestShard, model: int) -> None:
        """Release again whatever a new model, new settings, aliases or news of systems affect."""
        turn, progress, systems = shard.turn, shard.progress, shard.systems
        target = digest(model, shard.profile.digest, self._outlook(shard), self._releaser.spellings)
        if target != progress.swept_for:
            progress.swept_for, progress.sweep_after = target, ""

        def revisit(doc_id: str, entry: StoredDocument) -> None:
            if entry.due is None:
                affected = self._releaser.is_behind(entry, shard, model)
            else:
                affected = bool(systems.ended) and is_complete(entry, shard, self._settings)
            if affected:
                self._releaser.release(doc_id, entry, shard, model)

        if progress.sweep_after is None:
            progress.spellings = self._releaser.spellings
        elif (room := PAGE_DOCUMENTS if turn.draining else self._downstream.room(shard)) > 0:
            entries = turn.state.scan(DOCUMENTS, progress.sweep_after)
            progress.sweep_after = _page(entries, revisit, lambda: len(turn.outgoing) >= room)

    def _remove_retired_text(self, turn: Turn) -> None:
        """Deletes unused texts. It runs first in a tick, so it sees only what has committed."""
        for revision, doc_id in list(islice(turn.state.scan(RETIRED), PAGE_DOCUMENTS)):
            entry = turn.state.get(DOCUMENTS, doc_id) or StoredDocument()
            if revision not in entry.texts():
                self._texts.delete(revision)
            turn.state.put(RETIRED, revision, None)


def _letter(record: Record, cause: str) -> DeadLetter:
    source, line = (record.origin.file, record.origin.line) if record.origin else (RECORDS, None)
    doc_id = record.doc_id[:MAX_ID_CHARACTERS]
    return DeadLetter(service=Ingest.name, source=source, line=line, cause=cause, doc_id=doc_id)


def _is_latest(origin: Origin, turn: Turn) -> bool:
    """Whether nothing has come from a later version of the file."""
    latest = turn.state.get(DELIVERIES, origin.file) or 0
    if origin.delivery > latest:
        turn.state.put(DELIVERIES, origin.file, origin.delivery)
    return origin.delivery >= latest


def _page(
    entries: Iterable[tuple[str, StoredDocument]],
    step: _Step,
    is_full: Callable[[], bool] = lambda: False,
) -> str | None:
    """Take a page of entries. Returns the key to go on after, or `None` at the end."""
    size = 0
    for count, (doc_id, entry) in enumerate(entries, 1):
        size += entry.size()
        step(doc_id, entry)
        if count >= PAGE_DOCUMENTS or size >= PAGE_BYTES or is_full():
            return doc_id
    return None
