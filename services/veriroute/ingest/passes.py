"""Plans the reader's passes, from how the folder differs from what has been read."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from veriroute.errors import VerirouteError
from veriroute.ingest.tables import ALL, PROGRESS
from veriroute.inputs.cursors import REST_SECONDS, Cursor, Watch, WholeFileWatch
from veriroute.inputs.layout import Source, sources_in
from veriroute.inputs.originals import OriginalFile, originals_in
from veriroute.inputs.reading import reading_digest
from veriroute.messages.base import Part
from veriroute.messages.identity import digest
from veriroute.originals.records import uses_ocr
from veriroute.service import Turn
from veriroute.service.state import Table
from veriroute.settings import Settings


class Pass(Part):
    """One reading of every file to its present end. `reader` is the process that planned it.

    A file that it reads from the start has its `number` as the delivery. Its end will name the
    files that were `rewritten` or `kept`, and the systems that are `finishing`: those of the files
    that are known to be `whole`.
    """

    number: int = 0
    open: bool = False
    reader: str = ""
    is_first: bool = False
    outdated: bool = False
    files: list[str] = []
    whole: set[str] = set()
    rewritten: dict[str, int] = {}
    kept: dict[str, int] = {}
    finishing: set[str] = set()
    finished: set[str] = set()

    def close(self) -> None:
        self.finished |= self.finishing
        self.open, self.files, self.rewritten, self.kept = False, [], {}, {}
        self.finishing, self.whole = set(), set()


PASS = Table("reader", "pass", Pass)
CURSORS = Table("reader", "cursors", Cursor)  # by the file's name within the folder
NAMED = Table("reader", "named", str)  # by document, the path that its row gives for its original


class Planner:
    """`sources` are the folder's files by name, as of the last plan."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.sources: dict[str, Source | OriginalFile] = {}
        self._folder, self._settings = folder, settings
        self._uses_ocr = uses_ocr(settings)
        self._watches: dict[str, Watch] = {}
        self._missing_since: float | None = None

    def plan(self, current: Pass, is_first: bool, turn: Turn) -> bool:
        """Opens a pass if anything has changed. A pass that was left open is planned afresh."""
        is_first = is_first or (current.open and current.is_first)
        at_once = is_first or current.open or turn.draining
        cursors = dict(turn.state.scan(CURSORS))
        self._look(turn)
        gone = {name: cursor for name, cursor in cursors.items() if name not in self.sources}
        lost = [cursor for cursor in gone.values() if not self._outlasts(cursor)]
        if self._awaits(bool(lost), turn.now) and not at_once:
            return False
        self._require_present(cursors, lost, at_once)
        number = max([current.number, *(cursor.delivery for cursor in cursors.values())]) + 1
        for name, cursor in gone.items():
            turn.state.put(CURSORS, name, None)
            if not self._outlasts(cursor):
                current.rewritten[name] = number
            elif not cursor.kept:
                current.kept[name] = cursor.delivery
        # Ingest kept no rows of a deleted document, so its return has every file read again.
        restorations = sum(shard.restorations for shard in turn.view.each(PROGRESS, ALL))
        files = []
        # Documents are measured last, so that no row is read ahead of its document.
        for name in reversed(self.sources):
            known = cursors.get(name)
            with suppress(FileNotFoundError):
                blank, watch = self._blank(name, number, restorations), self.watch(name, turn)
                cursor = _advance(known or blank, blank, watch, at_once)
                if known and cursor.delivery > known.delivery and not known.kept:
                    current.rewritten[name] = number
                if cursor != known and (known or cursor.size):
                    turn.state.put(CURSORS, name, cursor)
                if not cursor.done:
                    files.append(name)
                if is_first or (not known and any(map(watch.starts_as, lost))):  # or renamed
                    current.whole.add(name)
                    current.finishing |= cursor.systems - current.finished
        if not (current.open or files or current.rewritten or current.kept or current.finishing):
            return False
        current.number, current.open, current.files = number, True, files[::-1]
        current.is_first, current.outdated = is_first, False
        return True

    def watch(self, name: str, turn: Turn) -> Watch:
        self._watches[name].look(turn.now)
        return self._watches[name]

    def _look(self, turn: Turn) -> None:
        originals = originals_in(self._folder)
        for doc_id, path in turn.state.scan(NAMED):
            originals[doc_id] = OriginalFile.named(doc_id, path, self._folder)
            if originals[doc_id].fault():  # the reader has said so
                del originals[doc_id]
        files: list[Source | OriginalFile] = [*sources_in(self._folder), *originals.values()]
        self.sources = {file.name: file for file in files}
        self._watches = {
            name: self._watches.get(name) or self._new_watch(source)
            for name, source in self.sources.items()
        }
        for name in list(self.sources):
            try:
                self.watch(name, turn)
            except FileNotFoundError:
                del self.sources[name], self._watches[name]

    def _new_watch(self, source: Source | OriginalFile) -> Watch:
        kind = Watch if isinstance(source, Source) else WholeFileWatch
        return kind(source.path, self._settings.ingest.encoding)

    def _outlasts(self, cursor: Cursor) -> bool:
        """Whether its rows stay once it is gone."""
        return cursor.kept or self._settings.ingest.spool

    def _awaits(self, missing: bool, now: float) -> bool:
        """An editor or a copy may remove a file just before it writes it again."""
        self._missing_since = (self._missing_since or now) if missing else None
        return self._missing_since is not None and now - self._missing_since < REST_SECONDS

    def _require_present(
        self, cursors: dict[str, Cursor], lost: list[Cursor], at_once: bool
    ) -> None:
        """A volume that is not mounted, or a folder that cannot be listed, is no removal."""
        followed = any(
            c.size and not (c.is_original or self._outlasts(c)) for c in cursors.values()
        )
        watches = [self._watches[n] for n, one in self.sources.items() if isinstance(one, Source)]
        if followed and all(not watch.size and (at_once or watch.rested) for watch in watches):
            raise VerirouteError(
                f"{self._folder} has no data any more, so nothing was retracted. Put its files "
                "back or, if files are removed once read, set `spool = true` under [ingest]"
            )
        for cursor in lost:
            path = self._folder / cursor.relative
            nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
            if not (nearest.exists() and os.access(nearest, os.R_OK)):
                raise VerirouteError(f"{nearest} cannot be read, so nothing was retracted")

    def _blank(self, name: str, delivery: int, restorations: int) -> Cursor:
        source, spool = self.sources[name], self._settings.ingest.spool
        if isinstance(source, Source):
            reading = reading_digest(source, self._settings), source.brings_documents
        else:
            reading = source.doc_id, self._uses_ocr
        room = self._settings.kafka.max_message_bytes  # a row that was too large may fit now
        return Cursor(
            path=os.fsencode(source.path),
            relative=name,
            delivery=delivery,
            reading=digest(*reading, spool, restorations, room),
            kept=spool,
            is_original=isinstance(source, OriginalFile),
            done=True,
        )


def _advance(cursor: Cursor, blank: Cursor, watch: Watch, at_once: bool) -> Cursor:
    """The cursor, set to read whatever is new in the file: what was appended, or all of it."""
    cursor = replace(cursor, path=blank.path)
    if watch.checked_lately and not at_once:
        return cursor
    continues = watch.continues(cursor)
    # Half of a rewritten file would retract the other half.
    if not (continues or at_once or watch.rested):
        return cursor
    if not continues or cursor.reading != blank.reading:
        cursor = replace(blank, done=False)
    return cursor if watch.size == cursor.size else watch.extend(cursor, at_once)
