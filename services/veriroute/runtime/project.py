"""A home belongs to one data folder. It follows that folder when it moves, and refuses another."""

import json
from collections import defaultdict
from pathlib import Path

from veriroute.errors import VerirouteError
from veriroute.ingest.passes import CURSORS
from veriroute.ingest.tables import ALL, DOCUMENTS, PROGRESS
from veriroute.inputs.chunks import chunks_of
from veriroute.inputs.cursors import Cursor, Watch
from veriroute.inputs.formats.lines import printable
from veriroute.inputs.layout import Source, sources_in
from veriroute.inputs.stored import unpack_row
from veriroute.messages.identity import digest, revision_of
from veriroute.messages.records import RECORDS, Document, Report
from veriroute.migrations.folder import steps_for
from veriroute.runtime.home import Home
from veriroute.runtime.migrating import Migrator

_PROJECT = "project.json"


def bind_project(home: Home, data: Path, *, moved: bool = False) -> None:
    """Raises unless `data` is this home's folder. `moved` is the user's word that it is."""
    name, known = _names(home, data)
    if not (moved or is_home_of(home, data)):
        raise VerirouteError(
            f"{home.folder} belongs to the project in {known}, and {name} holds other data. "
            "Give this project its own --home (under Compose, `docker compose -p NAME up`). "
            "If it is the same project, pass --moved to `run` or `ingest` once."
        )
    if known != name:
        home.blobs.write(_PROJECT, json.dumps({"format": 1, "folder": name}).encode())
    migrator = Migrator(home.backend, home.settings, home.texts)
    migrator.run(steps_for(data, home.view, home.settings, migrator.unread("ingest", RECORDS)))


def is_home_of(home: Home, data: Path) -> bool:
    name, known = _names(home, data)
    cursors = [cursor for _, cursor in home.view.scan(CURSORS) if not cursor.is_original]
    is_new = not cursors and not any(shard.documents for shard in home.view.each(PROGRESS, ALL))
    return known in (None, name) or is_new or _resembles(home, sources_in(data), cursors)


def _names(home: Home, data: Path) -> tuple[str, str | None]:
    """The folder's, and the one that the home knows its project by."""
    stored = home.blobs.read(_PROJECT)
    name = home.settings.ingest.project or printable(str(data.resolve()))
    return name, json.loads(stored)["folder"] if stored else None


def _resembles(home: Home, sources: list[Source], cursors: list[Cursor]) -> bool:
    """Whether half of the bytes that were read are still there, or else half of the documents."""
    paths, intact = {source.name: source.path for source in sources}, 0
    for cursor in cursors:
        if cursor.relative in paths:
            watch = Watch(paths[cursor.relative], home.settings.ingest.encoding)
            watch.look(0.0)
            intact += cursor.size * watch.starts_as(cursor)
    if intact and 2 * intact >= sum(cursor.size for cursor in cursors):
        return True
    found, held, same = _contents(sources, home), 0, 0
    for doc_id, entry in home.view.scan(DOCUMENTS):
        held += entry.revision is not None
        if entry.revision and (theirs := found.get(doc_id)):
            own = {entry.revision}
            if entry.revision in (revision_of(doc_id, ""), *(o.revision for o in entry.originals)):
                packs = (
                    pack for shares in entry.reports.values() for s in shares for pack in s.packs
                )
                own = {digest(row.value) for pack in packs for row in unpack_row(pack)[1]}
            same += 2 * len(own & theirs) > min(len(own), len(theirs))
    return same > 0 and 2 * same >= min(held, len(found))


def _contents(sources: list[Source], home: Home) -> dict[str, set[str]]:
    """What each document is known by: the revision of its text, or without one, its values."""
    revisions: dict[str, set[str]] = defaultdict(set)
    values: dict[str, set[str]] = defaultdict(set)
    for source in sources:
        for chunk in chunks_of(source, home.settings):
            for record in chunk.records:
                if isinstance(record, Document) and record.text:
                    revisions[record.doc_id].add(revision_of(record.doc_id, record.text))
                elif isinstance(record, Report) and record.doc_id not in revisions:
                    values[record.doc_id].update(digest(one.value) for one in record.extractions)
    return values | revisions
