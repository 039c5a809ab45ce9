"""What format 1 left open, and only the data folder can settle. The process that reads it does so.

Format 1 did not record whether a text had been posted, and a file that was removed retracted
nothing. Its cursors are those without a `reading`, which the reader's first pass replaces.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from veriroute.ingest.passes import CURSORS, PASS, Pass
from veriroute.ingest.tables import ALL, DOCUMENTS
from veriroute.inputs.chunks import chunks_of
from veriroute.inputs.cursors import Cursor, Watch
from veriroute.inputs.document import StoredDocument
from veriroute.inputs.layout import Source, sources_in
from veriroute.messages.identity import revision_of
from veriroute.messages.records import Document
from veriroute.migrations.step import EachRow, Plain, Step, Upgrade
from veriroute.service.state import View
from veriroute.settings import Settings


def steps_for(
    folder: Path, view: View, settings: Settings, unread: Iterable[Plain]
) -> dict[str, Step]:
    """`unread` are the records that wait for ingest."""
    cursors = {name: cursor for name, cursor in view.scan(CURSORS) if not cursor.reading}
    if not cursors:
        return {}
    sources = {source.name: source for source in sources_in(folder.resolve())}
    intact = {
        name
        for name, cursor in cursors.items()
        if name in sources and _is_intact(sources[name], cursor, settings)
    }
    filed = _revisions_read([(sources[name], cursors[name]) for name in intact], settings)
    for record in unread:
        if record.get("type") == "Document" and record.get("origin"):
            filed.pop(record.get("doc_id", ""), None)  # the stored text is about to be replaced

    def mark_posted(doc_id: str, entry: StoredDocument, upgrade: Upgrade) -> StoredDocument:
        """A text that took the place of the files' rows, and is in none of them, was posted."""
        for version in entry.versions:
            if doc_id in filed and version.revision and not (version.file or version.delivery):
                version.kept &= version.revision in filed[doc_id]
        return entry

    def keep_gone(name: str, cursor: Cursor, upgrade: Upgrade) -> Cursor | None:
        """The rows of a file that is gone, or was another folder's, stay as a spool's do."""
        source = sources.get(cursor.relative)
        if cursor.reading or name in intact or (source and os.fsencode(source.path) == cursor.path):
            return cursor
        coming = upgrade.state.get(PASS, ALL) or Pass()
        coming.kept[name], coming.number = cursor.delivery, max(coming.number, cursor.delivery)
        upgrade.state.put(PASS, ALL, coming)
        return None

    return {"posted": EachRow(DOCUMENTS, mark_posted), "gone": EachRow(CURSORS, keep_gone)}


def _is_intact(source: Source, cursor: Cursor, settings: Settings) -> bool:
    watch = Watch(source.path, settings.ingest.encoding)
    watch.look(0.0)
    return watch.starts_as(cursor)


def _revisions_read(files: list[tuple[Source, Cursor]], settings: Settings) -> dict[str, set[str]]:
    revisions = defaultdict(set)
    for source, cursor in files:
        if source.kind == "documents" and cursor.position:
            for chunk in chunks_of(source, settings):
                for one in chunk.records:
                    line = one.origin and one.origin.line
                    if isinstance(one, Document) and (line or 1) <= cursor.position.line:
                        revisions[one.doc_id].add(revision_of(one.doc_id, one.text))
    return revisions
