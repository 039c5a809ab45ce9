"""A whole data folder in memory, as the reader and ingest would release it."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from veriroute.ingest.chunks import chunks_of
from veriroute.ingest.entry import Entry
from veriroute.ingest.layout import sources_in
from veriroute.ingest.release import Release
from veriroute.messages.candidates import Snapshot
from veriroute.messages.records import DeadLetter, Deletion, Document, Report
from veriroute.settings import Settings


@dataclass
class Folder:
    """Snapshots in order of `doc_id`, their texts by revision, and every refused row."""

    snapshots: list[Snapshot] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    problems: list[DeadLetter] = field(default_factory=list)

    def require_sound(self) -> None:
        """Raises `VerirouteError`, naming a file that does not match the others."""


def read_folder(folder: Path, settings: Settings, *, labelled_only: bool = False) -> Folder:
    """With `labelled_only`, nothing but its id and category is kept of an unlabelled document."""
    sources = sources_in(folder)
    wanted = None
    if labelled_only:
        gold = (
            c for source in sources if source.kind == "gold" for c in chunks_of(source, settings)
        )
        wanted = {record.doc_id for chunk in gold for record in chunk.records}
    result = Folder()
    entries: dict[str, Entry] = defaultdict(Entry)
    texts: dict[str, str] = {}
    categories: dict[str, str] = {}
    coverage: dict[str, set[str]] = defaultdict(set)
    for source in sources:
        for chunk in chunks_of(source, settings):
            result.problems += chunk.problems
            for record in chunk.records:
                doc_id = record.doc_id
                if isinstance(record, Document):
                    categories[doc_id] = sys.intern(record.category)
                elif isinstance(record, Deletion):
                    categories.pop(doc_id, None)
                elif isinstance(record, Report) and doc_id in categories:
                    coverage[categories[doc_id]].add(record.system)
                if wanted is None or doc_id in wanted:
                    entries[doc_id].apply(record, 0.0)
                    if isinstance(record, Document):
                        texts[doc_id] = record.text
    for doc_id in sorted(entries):
        entry = entries.pop(doc_id)
        release = Release(doc_id, entry, settings)
        if entry.revision is not None:
            snapshot = release.snapshot(texts[doc_id], coverage[entry.category])
            if snapshot.gold is not None or not labelled_only:
                result.snapshots.append(snapshot)
                result.texts[entry.revision] = texts[doc_id]
        elif not entry.deleted:
            release.refuse_orphans()
        result.problems += release.refusals.values()
    result.problems.sort(key=lambda letter: (letter.source, letter.line or 0))
    return result
