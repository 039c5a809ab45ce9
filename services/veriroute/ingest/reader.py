"""The folder reader: sends a data folder's rows as records, and follows its changes."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

import msgspec

from veriroute.ingest.passes import CURSORS, NAMED, PASS, Pass, Planner
from veriroute.ingest.tables import ALL, PROGRESS, erased_ids
from veriroute.inputs.chunks import FileReader
from veriroute.inputs.cursors import Cursor
from veriroute.inputs.formats.lines import check_encoding
from veriroute.inputs.layout import Source
from veriroute.inputs.originals import OriginalFile, paths_in
from veriroute.messages.records import (
    Deletion,
    Document,
    Finished,
    Origin,
    Original,
    Record,
    Restoration,
)
from veriroute.service import Service, Turn
from veriroute.service.state import View
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts

_ORIGINALS_A_TURN, _BYTES_A_TURN = 20, 4 << 20


class FolderReader(Service):
    name = "reader"

    def __init__(self, folder: Path, settings: Settings, texts: Texts | None = None) -> None:
        check_encoding(settings.ingest.encoding)
        self._settings, self._planner = settings, Planner(folder.resolve(), settings)
        self._texts = texts
        self._identity = uuid.uuid4().hex
        self._has_looked = False
        self._erased: tuple[object, set[str]] = None, set()
        # Kept open between ticks, since a gzip file can only be entered from its start.
        self._open: tuple[bytes, FileReader] | None = None

    def tick(self, turn: Turn) -> None:
        current = turn.state.get(PASS, ALL) or Pass()
        if not current.open or current.outdated or current.reader != self._identity:
            is_first = not self._has_looked and current.reader != self._identity
            if not self._planner.plan(current, is_first, turn):
                self._has_looked = True
                return
            current.reader = self._identity
        for name in current.files:
            cursor = turn.state.get(CURSORS, name)
            if cursor and not cursor.done and not self._read(name, cursor, current, turn):
                break
        else:
            self._end(current, turn)
        turn.state.put(PASS, ALL, current)

    def close(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None

    def _read(self, name: str, cursor: Cursor, current: Pass, turn: Turn) -> bool:
        """Send the file's next chunk. Returns whether the turn has room for another file."""
        source = self._planner.sources[name]
        if isinstance(source, OriginalFile):
            return self._read_original(source, cursor, turn)
        try:
            reader = self._reader(source, cursor)
        except FileNotFoundError:
            current.outdated = True
            return False
        chunk, rows = reader.chunk(cursor.delivery, cursor.systems), reader.rows
        erased = self._erased_ids(turn.view)
        # With a document's records together, ingest rewrites its entry once for the chunk.
        for record in sorted(chunk.records, key=lambda record: record.doc_id):
            if origin := record.origin:
                origin.kept = cursor.kept
            turn.outgoing += _without_content(record) if record.doc_id in erased else [record]
        turn.outgoing += [letter for letter in chunk.problems if letter.doc_id not in erased]
        self._note_originals(source, paths_in(source, chunk), current, turn)
        current.finishing |= chunk.finished | (chunk.systems if name in current.whole else set())
        cursor.done, cursor.broken = chunk.is_last, rows.broken
        cursor.position = None if rows.broken else reader.position()
        turn.state.put(CURSORS, name, cursor)
        self._open = _bookmark(source, cursor), reader
        if chunk.is_last:
            self.close()
        return chunk.is_last and len(turn.outgoing) < 1000 and rows.characters < 1 << 16

    def _read_original(self, file: OriginalFile, cursor: Cursor, turn: Turn) -> bool:
        if file.doc_id not in self._erased_ids(turn.view):
            turn.send(read := file.read(cursor.delivery, self._settings, self._texts))
            if isinstance(read, Original) and read.origin:
                read.origin.kept = cursor.kept
        cursor.done = True
        turn.state.put(CURSORS, file.name, cursor)
        size = sum(len(one.content) for one in turn.outgoing if isinstance(one, Original))
        return len(turn.outgoing) < _ORIGINALS_A_TURN and size < _BYTES_A_TURN

    def _note_originals(
        self, source: Source, paths: dict[str, str | None], current: Pass, turn: Turn
    ) -> None:
        """The files that rows name are followed like the others, from this very pass on."""
        turn.state.prefetch(NAMED, paths)
        for doc_id, path in paths.items():
            if path != turn.state.get(NAMED, doc_id):
                turn.state.put(NAMED, doc_id, path)
                current.outdated = True
            if path and doc_id not in self._erased_ids(turn.view):
                file = OriginalFile.named(doc_id, path, source.folder)
                turn.outgoing += [file.refusal(fault)] if (fault := file.fault()) else []

    def _reader(self, source: Source, cursor: Cursor) -> FileReader:
        if self._open is None or self._open[0] != _bookmark(source, cursor):
            self.close()
            return FileReader(source, self._settings, cursor.size, cursor.position)
        reader, self._open = self._open[1], None
        return reader

    def _erased_ids(self, view: View) -> set[str]:
        counts = [(shard.erasures, shard.restorations) for shard in view.each(PROGRESS, ALL)]
        if counts != self._erased[0]:
            self._erased = counts, erased_ids(view)
        return self._erased[1]

    def _end(self, current: Pass, turn: Turn) -> None:
        """Close the pass, unless some file has to be read again first."""
        for name in current.files:
            cursor = turn.state.get(CURSORS, name)
            with suppress(FileNotFoundError):
                if cursor and not self._planner.watch(name, turn).starts_as(cursor):
                    current.outdated = True
        if current.outdated:
            return
        rewritten, kept = (
            [Origin(file=name, delivery=delivery) for name, delivery in files.items()]
            for files in (current.rewritten, current.kept)
        )
        systems = sorted(current.finishing)
        turn.send(Finished(systems=systems, ends_pass=True, rewritten=rewritten, kept=kept))
        current.close()


def _without_content(record: Record) -> list[Record]:
    """An erased document's words must not return to a topic each time that its file is read."""
    if isinstance(record, Document):
        return [Restoration(doc_id=record.doc_id, origin=record.origin)]
    return [record] if isinstance(record, Deletion) else []


def _bookmark(source: Source, cursor: Cursor) -> bytes:
    path = os.fsencode(source.path)
    return msgspec.msgpack.encode((path, cursor.delivery, cursor.size, cursor.position))
