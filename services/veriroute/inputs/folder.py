"""A whole data folder at once, as the reader and ingest would release it."""

import heapq
import struct
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

import msgspec
import structlog
from msgspec.structs import replace

from veriroute.core.profile.inference import profile_of, with_profile
from veriroute.core.profile.joins import all_met
from veriroute.core.profile.names import usual_names, with_names
from veriroute.core.profile.sample import SAMPLE_DOCUMENTS, sample_order
from veriroute.errors import VerirouteError
from veriroute.inputs.chunks import chunks_of
from veriroute.inputs.counts import FolderCounts
from veriroute.inputs.document import StoredDocument
from veriroute.inputs.layout import Kind, Source, sources_in
from veriroute.inputs.originals import OriginalFile, originals_in, paths_in
from veriroute.inputs.problems import grouped
from veriroute.inputs.rule_checks import require_known_names
from veriroute.inputs.snapshots import SnapshotBuilder
from veriroute.inputs.soundness import mismatches_in, warnings_in
from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import revision_of
from veriroute.messages.pages import Page, text_of
from veriroute.messages.profile import Profile
from veriroute.messages.records import (
    Collected,
    DeadLetter,
    Deletion,
    Document,
    Gold,
    Original,
    Record,
    Report,
)
from veriroute.settings import Settings

_LENGTH = struct.Struct("<I")
_unpack = msgspec.msgpack.Decoder(Document | Deletion | Report | Gold | Collected).decode
log = structlog.get_logger()


class Fitted(NamedTuple):
    """How a model's training documents were read. `systems` are those that ran, by category."""

    profile: Profile
    systems: Mapping[str, Collection[str]]

    def profiled(self, snapshot: Snapshot, settings: Settings) -> Snapshot:
        renamed = usual_names([snapshot], self.profile.attributes) | self.profile.renamed
        _, joined = all_met({snapshot.doc_id: with_names(snapshot, renamed)}, settings)
        covering = self.systems.get(snapshot.category, self.profile.systems)
        return with_profile(
            snapshot, replace(self.profile, renamed=renamed, joined=joined), covering
        )


@dataclass
class Folder:
    """Snapshots in order of `doc_id`, their texts and pages by revision, and what is wrong.

    `problems` are refused rows. `mismatches` name the files that do not belong with the others.
    """

    snapshots: list[Snapshot] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    pages: dict[str, list[Page]] = field(default_factory=dict)
    originals: dict[str, OriginalFile] = field(default_factory=dict)  # by document
    problems: list[DeadLetter] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    has_gold: bool = False
    profile: Profile = field(default_factory=Profile)

    def require_sound(self) -> None:
        """Call it before scoring or fitting: it raises on a mismatch, and logs the warnings.

        Without gold nothing can be scored wrongly, so a mismatch stops nothing.
        """
        for first in self.problems[:1]:
            # Causes may quote a document, so they stay out of the log.
            log.warning(
                "rows refused and left out; `veriroute check` gives each cause",
                count=len(self.problems),
                source=first.source,
                line=first.line,
            )
        for warning in self.warnings:
            log.warning(warning)
        if self.mismatches and self.has_gold:
            causes = grouped(self.problems)
            lead = [str(cause) for cause in causes if cause.file.startswith("documents")][:1]
            raise VerirouteError(
                "\n".join([*lead, *self.mismatches, "`veriroute check` gives each cause."])
            )


def read_folder(folder: Path, settings: Settings, *, labelled_only: bool = False) -> Folder:
    """With `labelled_only`, unlabelled documents are only counted, and sampled for the profile."""
    return read_sources(sources_in(folder), settings, labelled_only=labelled_only)


def read_sources(
    sources: list[Source],
    settings: Settings,
    *,
    labelled_only: bool = False,
    fitted: Fitted | None = None,
) -> Folder:
    """With a `fitted` model's profile, nothing is inferred from the documents together."""
    if not fitted:
        require_known_names(sources, settings)
    reading, result = FolderScan(sources, settings), Folder()
    counted = reading.counted
    wanted = None
    if labelled_only:
        sample = heapq.nsmallest(SAMPLE_DOCUMENTS, reading.ids("documents"), key=sample_order)
        wanted = reading.ids("gold").union(sample) if sample else None
    documents = list(reading.documents(wanted))
    texts = {snapshot.revision: text for snapshot, text in documents}
    snapshots = (snapshot for snapshot, _ in documents)
    result.profile = fitted.profile if fitted else profile_of(snapshots, settings, texts.get)
    for snapshot, text in documents:
        if snapshot.gold is not None or not labelled_only:
            covering = counted.coverage[snapshot.category]
            result.snapshots.append(
                fitted.profiled(snapshot, settings)
                if fitted
                else with_profile(snapshot, result.profile, covering)
            )
            result.texts[snapshot.revision] = text
    result.has_gold = any(counted.files[s.name].rows for s in reading.sources if s.kind == "gold")
    result.problems = reading.problems
    result.originals, result.pages = reading.originals, reading.pages
    result.mismatches = list(mismatches_in(counted))
    result.warnings = list(warnings_in(counted))
    return result


class FolderScan:
    """One pass over a folder's files.

    `problems` and `counted` are complete once `documents` has been run through. `pages` are those
    of the originals in the pile that is being read.
    """

    def __init__(self, folder: Path | list[Source], settings: Settings) -> None:
        self.sources = sources_in(folder) if isinstance(folder, Path) else folder
        self.problems: list[DeadLetter] = []
        self.counted = FolderCounts()
        self.pages: dict[str, list[Page]] = {}
        self.originals: dict[str, OriginalFile] = {}
        self._settings = settings

    def ids(self, kind: Kind) -> set[str]:
        sources = (source for source in self.sources if source.kind == kind)
        chunks = (chunk for source in sources for chunk in chunks_of(source, self._settings))
        return {record.doc_id for chunk in chunks for record in chunk.records}

    def documents(
        self, wanted: Container[str] | None = None, piles: int = 1
    ) -> Iterator[tuple[Snapshot, str]]:
        """Each snapshot with its text. With several piles, only one is in memory at a time."""
        records = (r for r in self._records() if wanted is None or r.doc_id in wanted)
        for pile in [records] if piles == 1 else _piled(records, piles):
            entries: dict[str, StoredDocument] = defaultdict(StoredDocument)
            texts: dict[str, str] = {}
            self.pages.clear()
            for record in pile:
                entries[record.doc_id].apply(record, 0.0)
                if isinstance(record, Document):
                    texts[revision_of(record.doc_id, record.text)] = record.text
            for doc_id in sorted(entries):
                entry = entries.pop(doc_id)
                if entry.revision and (original := self._original(doc_id)):
                    entry.apply(original, 0.0)
                    self.pages[revision := original.revision] = original.pages
                    texts[revision] = text_of(original.pages)
                release = SnapshotBuilder(doc_id, entry, self._settings)
                if entry.revision is not None:
                    snapshot = release.snapshot(texts[entry.revision])
                    self.counted.count_release(release, snapshot)
                    yield snapshot, texts[entry.revision]
                elif not entry.deleted:
                    release.refuse_orphans()
                self.problems += release.refusals.values()
        self.problems.sort(key=lambda letter: (letter.source, letter.line or 0))

    def _original(self, doc_id: str) -> Original | None:
        read = self.originals[doc_id].read(0, self._settings) if doc_id in self.originals else None
        if isinstance(read, DeadLetter):
            self.problems.append(read)
            return None
        return read

    def _records(self) -> Iterator[Record]:
        named: dict[str, OriginalFile] = {}
        for source in self.sources:
            for chunk in chunks_of(source, self._settings):
                self.problems += chunk.problems
                self.counted.count_chunk(source, chunk)
                for doc_id, path in paths_in(source, chunk).items():
                    named.pop(doc_id, None)
                    if path:
                        named[doc_id] = OriginalFile.named(doc_id, path, source.folder)
                yield from chunk.records
        for folder in dict.fromkeys(source.folder for source in self.sources):
            self.originals |= originals_in(folder) if folder else {}
        self.originals |= named
        self.counted.close()


def _piled(records: Iterable[Record], count: int) -> Iterator[Iterator[Record]]:
    """Deal the records into temporary files, each document's into one."""
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(count)]
        for record in records:
            packed = msgspec.msgpack.encode(record)
            pile = files[zlib.crc32(record.doc_id.encode()) % count]
            pile.write(_LENGTH.pack(len(packed)) + packed)
        yield from map(_unpiled, files)


def _unpiled(file: IO[bytes]) -> Iterator[Record]:
    file.seek(0)
    while length := file.read(_LENGTH.size):
        yield _unpack(file.read(*_LENGTH.unpack(length)))
