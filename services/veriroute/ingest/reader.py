"""The folder reader: sends a data folder's rows as records, and follows its changes."""

import dataclasses
import os
import uuid
from contextlib import suppress
from pathlib import Path

import msgspec

from veriroute.inputs.chunks import Chunk
from veriroute.inputs.cursors import Cursor, Watch
from veriroute.inputs.document import REWRITES
from veriroute.inputs.formats.lines import check_encoding
from veriroute.inputs.formats.rows import Rows
from veriroute.inputs.layout import Source, sources_in
from veriroute.messages.base import Part
from veriroute.messages.identity import digest
from veriroute.messages.records import Deletion, Document, Finished, Origin
from veriroute.service import Service, Turn
from veriroute.service.state import Table
from veriroute.settings import Settings


class Pass(Part):
    """One reading of every file to its present end. `reader` is the process that planned it.

    `finishing` are the systems that its end will name, and `finished` those named before.
    `revived` are documents that an earlier pass deleted, and this one has brought back.
    """

    number: int = 0
    open: bool = False
    reader: str = ""
    is_first: bool = False
    outdated: bool = False
    files: list[str] = []
    rewritten: dict[str, int] = {}
    finishing: set[str] = set()
    finished: set[str] = set()
    revived: set[str] = set()


PASS = Table("reader", "pass", Pass)
CURSORS = Table("reader", "cursors", Cursor)  # by the name that records carry as their file
DELETED = Table("reader", "deleted", int)  # a document, and the pass that deleted it


class FolderReader(Service):
    name = "reader"

    def __init__(self, folder: Path, settings: Settings) -> None:
        check_encoding(settings.ingest.encoding)
        self._folder, self._settings = folder.resolve(), settings
        self._identity = uuid.uuid4().hex
        self._has_looked = False
        self._watches: dict[Path, Watch] = {}
        self._sources: dict[bytes, Source] = {}
        # Kept open between ticks, since a gzip file can only be entered from its start.
        self._open: tuple[bytes, Rows] | None = None

    def tick(self, turn: Turn) -> None:
        current = turn.state.get(PASS, "all") or Pass()
        if not current.open or current.outdated or current.reader != self._identity:
            is_first = not self._has_looked and current.reader != self._identity
            if not self._plan(current, is_first or (current.open and current.is_first), turn):
                self._has_looked = True
                return
        for name in current.files:
            cursor = turn.state.get(CURSORS, name)
            if cursor and not cursor.done and not self._read(name, cursor, current, turn):
                break
        else:
            self._end(current, turn)
        turn.state.put(PASS, "all", current)

    def close(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None

    def _plan(self, current: Pass, is_first: bool, turn: Turn) -> bool:
        """Open a pass if there is anything to tell. One left open is planned afresh."""
        cursors = dict(turn.state.scan(CURSORS))
        names = {cursor.path: name for name, cursor in cursors.items()}
        self._sources = {os.fsencode(source.path): source for source in sources_in(self._folder)}
        generation, files = current.number + (not current.open), []
        at_once = is_first or current.open or turn.draining
        # Documents are measured last, so that no row is read ahead of its document.
        for path, source in reversed(self._sources.items()):
            with suppress(FileNotFoundError):
                watch = self._watch(source, turn)
                name = names.get(path) or self._name(source, watch, cursors)
                known = cursors.get(name)
                blank = self._blank(source, generation * REWRITES)
                cursor = _advance(known or blank, blank, watch, at_once)
                if known and cursor.delivery > known.delivery and source.kind != "documents":
                    current.rewritten[name] = cursor.delivery
                if cursor != known and (known or cursor.size):
                    turn.state.put(CURSORS, name, cursor)
                if not cursor.done:
                    files.append(name)
                if is_first:
                    current.finishing |= cursor.systems - current.finished
        if not (current.open or files or current.rewritten or current.finishing):
            return False
        current.number, current.open, current.files = generation, True, files[::-1]
        current.reader, current.is_first, current.outdated = self._identity, is_first, False
        return True

    def _watch(self, source: Source, turn: Turn) -> Watch:
        watch = self._watches.setdefault(source.path, Watch(source.path))
        watch.look(turn.now)
        return watch

    def _name(self, source: Source, watch: Watch, cursors: dict[str, Cursor]) -> str:
        """A moved or copied folder's file keeps its name. Another folder's must not take it."""
        for name, cursor in cursors.items():
            if cursor.relative == source.name and cursor.size and watch.starts_as(cursor):
                return name
        if source.name not in cursors:
            return source.name
        return f"{digest(os.fsencode(self._folder))[:6]}/{source.name}"

    def _blank(self, source: Source, delivery: int) -> Cursor:
        systems = self._settings.systems if source.kind == "extractions" else {}
        return Cursor(
            path=os.fsencode(source.path),
            relative=source.name,
            delivery=delivery,
            encoding=self._settings.ingest.encoding,
            spanless=sorted(name for name, system in systems.items() if system.ignore_offsets),
            done=True,
        )

    def _read(self, name: str, cursor: Cursor, current: Pass, turn: Turn) -> bool:
        """Send the file's next chunk. Returns whether the turn has room for another file."""
        source = self._sources[cursor.path]
        try:
            rows = self._rows(source, cursor)
        except FileNotFoundError:
            # A removed file retracts nothing.
            current.rewritten.pop(name, None)
            return True
        named = dataclasses.replace(source, name=name)
        chunk = Chunk(named, cursor.delivery, self._settings, cursor.systems)
        chunk.fill(rows)
        # With a document's records together, ingest rewrites its entry once for the chunk.
        turn.outgoing += sorted(chunk.records, key=lambda record: record.doc_id)
        turn.outgoing += chunk.problems
        current.finishing |= chunk.finished | (chunk.systems if current.is_first else set())
        _track_deletions(chunk, current, turn)
        cursor.done, cursor.broken = chunk.is_last, rows.broken
        cursor.position = None if rows.broken else rows.position()
        turn.state.put(CURSORS, name, cursor)
        self._open = _bookmark(cursor), rows
        if chunk.is_last:
            self.close()
        return chunk.is_last and len(turn.outgoing) < 1000 and rows.lines.characters < 1 << 16

    def _rows(self, source: Source, cursor: Cursor) -> Rows:
        if self._open is None or self._open[0] != _bookmark(cursor):
            self.close()
            return Rows(source.path, cursor.encoding, cursor.size, cursor.position)
        rows, self._open = self._open[1], None
        return rows

    def _end(self, current: Pass, turn: Turn) -> None:
        """Close the pass, unless some file has to be read again first."""
        if current.revived:
            self._recall_rows(current, turn)
        for name in current.files:
            cursor = turn.state.get(CURSORS, name)
            with suppress(FileNotFoundError):
                if cursor and not self._watch(self._sources[cursor.path], turn).starts_as(cursor):
                    current.outdated = True
        if current.outdated:
            return
        rewritten = [Origin(file=name, delivery=n) for name, n in current.rewritten.items()]
        turn.send(Finished(systems=sorted(current.finishing), ends_pass=True, rewritten=rewritten))
        current.finished |= current.finishing
        current.open, current.files, current.rewritten, current.finishing = False, [], {}, set()

    def _recall_rows(self, current: Pass, turn: Turn) -> None:
        """Ingest forgot a deleted document's rows, so its return has the files read again."""
        for name, cursor in turn.state.scan(CURSORS):
            source = self._sources.get(cursor.path)
            if source and source.kind != "documents":
                turn.state.put(CURSORS, name, msgspec.structs.replace(cursor, checksum=-1))
        for doc_id in current.revived:
            turn.state.put(DELETED, doc_id, None)
        current.revived, current.outdated = set(), True


def _advance(cursor: Cursor, blank: Cursor, watch: Watch, at_once: bool) -> Cursor:
    """The cursor, set to read whatever is new in the file: what was appended, or all of it."""
    cursor = msgspec.structs.replace(cursor, path=blank.path)
    if watch.checked_lately and not at_once:
        return cursor
    same_settings = (cursor.encoding, cursor.spanless) == (blank.encoding, blank.spanless)
    if not (same_settings and watch.continues(cursor)):
        # Half of a rewritten file would retract the other half.
        if not (at_once or watch.rested):
            return cursor
        cursor = msgspec.structs.replace(blank, delivery=cursor.delivery + 1, done=False)
    return cursor if watch.size == cursor.size else watch.extend(cursor, at_once)


def _track_deletions(chunk: Chunk, current: Pass, turn: Turn) -> None:
    records = [record for record in chunk.records if isinstance(record, Document | Deletion)]
    turn.state.prefetch(DELETED, (record.doc_id for record in records))
    for record in records:
        deleted_in = turn.state.get(DELETED, record.doc_id)
        if isinstance(record, Deletion):
            current.revived.discard(record.doc_id)
            turn.state.put(DELETED, record.doc_id, deleted_in or current.number)
        elif deleted_in == current.number:
            turn.state.put(DELETED, record.doc_id, None)
        elif deleted_in is not None:
            current.revived.add(record.doc_id)


def _bookmark(cursor: Cursor) -> bytes:
    return msgspec.msgpack.encode((cursor.path, cursor.delivery, cursor.size, cursor.position))
