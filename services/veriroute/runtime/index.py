"""An index of the facts in SQLite. It follows the resolver's change log, and can be thrown away."""

import sqlite3
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from veriroute.errors import VerirouteError
from veriroute.resolver.history import Cursor, histories_after, leads_to, present_cursor
from veriroute.resolver.tables import CASES, Case
from veriroute.runtime.index_rows import (
    FactKind,
    FactOutcome,
    FactWords,
    kind_id,
    rows_of,
    searchable,
)
from veriroute.service.state import View

# A fact's `kind` is all that it can be filtered by, so a filter's total is a sum over few rows.
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -32000;
PRAGMA mmap_size = 2147483648;
PRAGMA journal_size_limit = 4000000;
CREATE TABLE IF NOT EXISTS facts (
    number INTEGER PRIMARY KEY, doc_id TEXT, place TEXT, id TEXT, words TEXT, names TEXT,
    kind INTEGER, accepted INTEGER, confidence REAL, fact BLOB);
CREATE INDEX IF NOT EXISTS by_document ON facts (doc_id, place);
CREATE INDEX IF NOT EXISTS by_confidence ON facts (accepted, confidence, id);
CREATE INDEX IF NOT EXISTS by_kind ON facts (kind, confidence, id);
CREATE TABLE IF NOT EXISTS kinds (
    kind INTEGER PRIMARY KEY, facts INTEGER, accepted, basis, attribute, systems);
CREATE TABLE IF NOT EXISTS names (name, number, PRIMARY KEY (name, number)) WITHOUT ROWID;
CREATE VIRTUAL TABLE IF NOT EXISTS trigrams USING fts5 (
    words, content = facts, content_rowid = number, columnsize = 0, detail = none,
    tokenize = 'trigram case_sensitive 1');
CREATE TABLE IF NOT EXISTS documents (doc_id TEXT PRIMARY KEY, words, ready) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS reached (cursor BLOB);
"""
# SQLite has trigrams since 3.34, if built with FTS5. Elsewhere this takes the table's name first
# and drops what is written to it, and a search for words reads every fact.
_WITHOUT_TRIGRAMS = """
CREATE VIEW IF NOT EXISTS trigrams (trigrams, rowid, words) AS SELECT NULL, NULL, NULL;
CREATE TRIGGER IF NOT EXISTS unindexed INSTEAD OF INSERT ON trigrams BEGIN SELECT NULL; END;
"""
_FACTS_PER_COMMIT = 20_000


def sqlite_knows_trigrams() -> bool:
    with closing(sqlite3.connect(":memory:")) as db, suppress(sqlite3.OperationalError):
        db.execute("CREATE VIRTUAL TABLE probe USING fts5 (words, tokenize = trigram)")
        return True
    return False


def has_trigrams(db: sqlite3.Connection) -> bool:
    table = "SELECT 1 FROM sqlite_master WHERE name = 'trigrams' AND type = 'table'"
    return bool(db.execute(table).fetchall())


class FactIndex:
    """Safe to share between threads. Without a `path`, it is a file that ends with the process."""

    def __init__(self, view: View, path: Path | None) -> None:
        self._view, self._path = view, path
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._closing = False

    @contextmanager
    def current(self) -> Iterator[sqlite3.Connection]:
        """The index, once it has every change that was committed before this call."""
        with self._lock:
            try:
                self._db = self._db or self._open()
                with self._db:
                    self._catch_up(self._db)
                yield self._db
            except sqlite3.Error as error:
                raise VerirouteError(
                    f"the index {self._path or 'of the facts'}: {error}. It can be deleted "
                    "while veriroute is stopped, and is then built again"
                ) from error

    def scrub(self) -> bool:
        """Rewrite the file without what has been removed. If false, try again later."""
        if not (self._path and self._path.exists()):
            return True
        with self.current() as db:
            db.executescript("INSERT INTO trigrams (trigrams) VALUES ('optimize'); VACUUM;")
            (is_blocked, _, _) = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not is_blocked

    def close(self) -> None:
        self._closing = True
        with self._lock:
            if self._db:
                self._db.close()

    def _open(self) -> sqlite3.Connection:
        if self._path:
            self._path.touch(0o600)
        db = sqlite3.connect(self._path or "", timeout=60, check_same_thread=False)
        if not sqlite_knows_trigrams():
            if self._path and has_trigrams(db):  # another SQLite built it, so start again
                db.close()
                for file in self._path.parent.glob(f"{self._path.name}*"):
                    file.unlink()
                return self._open()
            db.executescript(_WITHOUT_TRIGRAMS)
        db.executescript(_SCHEMA)
        return db

    def _catch_up(self, db: sqlite3.Connection) -> None:
        present, stored = (
            present_cursor(self._view),
            db.execute("SELECT * FROM reached").fetchone(),
        )
        reached = stored and msgspec.json.decode(stored[0], type=Cursor)
        if reached == present:
            return
        cases: Iterator[tuple[str, Case | None]]
        if reached and leads_to(reached, self._view):
            changed = {history.doc_id for _, history in histories_after(self._view, reached)}
            cases = ((doc_id, self._view.get(CASES, doc_id)) for doc_id in sorted(changed))
        else:
            for table in ("reached", "documents", "facts", "kinds", "names"):
                db.execute(f"DELETE FROM {table}")
            db.execute("INSERT INTO trigrams (trigrams) VALUES ('delete-all')")
            cases = self._view.scan(CASES)
        batch = _Batch(db)
        for doc_id, case in cases:
            if self._closing:
                raise VerirouteError("the index is closing")
            batch.replace(doc_id, dict(rows_of(case)) if case else {})
            db.execute("DELETE FROM documents WHERE doc_id = ?", [doc_id])
            if case:
                words = searchable(f"{doc_id} {case.scored.tally.title}")
                row = doc_id, words, case.readiness.ready
                db.execute("INSERT INTO documents VALUES (?, ?, ?)", row)
            if batch.size >= _FACTS_PER_COMMIT:
                batch.write()
                db.commit()
                batch = _Batch(db)
        batch.write()
        db.execute(
            "REPLACE INTO reached (rowid, cursor) VALUES (1, ?)", [msgspec.json.encode(present)]
        )


class _Batch:
    """Documents' new rows. A fact whose outcome alone has changed keeps its words' entries."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.size = 0
        self._db = db
        if not db.in_transaction:  # what is read here must hold until it is written
            db.execute("BEGIN IMMEDIATE")
        (self._last,) = db.execute("SELECT coalesce(max(number), 0) FROM facts").fetchone()
        self._added: dict[int, tuple[FactWords, FactOutcome]] = {}
        self._removed: dict[int, FactWords] = {}
        self._changed: dict[int, FactOutcome] = {}
        self._counts: Counter[int] = Counter()
        self._kinds: set[FactKind] = set()

    def replace(self, doc_id: str, rows: dict[FactWords, FactOutcome]) -> None:
        self.size += len(rows) + 1
        self._kinds.update(outcome.kind for outcome in rows.values())
        self._counts.update(kind_id(outcome.kind) for outcome in rows.values())
        for number, *same, kind, _, _, fact in self._db.execute(
            "SELECT * FROM facts WHERE doc_id = ?", [doc_id]
        ):
            self._counts[kind] -= 1
            if (outcome := rows.pop(FactWords(*same), None)) is None:
                self._removed[number] = FactWords(*same)
            elif outcome.fact != fact:
                self._changed[number] = outcome
        self._added.update(enumerate(rows.items(), self._last + 1))
        self._last += len(rows)

    def write(self) -> None:
        each, removed = self._db.executemany, sorted(self._removed.items())
        added = [(number, spelled) for number, (spelled, _) in self._added.items()]
        each("DELETE FROM facts WHERE number = ?", [[number] for number in self._removed])
        each("DELETE FROM names WHERE name = ? AND number = ?", _names(removed))
        each(
            "INSERT INTO trigrams (trigrams, rowid, words) VALUES ('delete', ?, ?)", _words(removed)
        )
        each(
            "UPDATE facts SET kind = ?, accepted = ?, confidence = ?, fact = ? WHERE number = ?",
            ((*outcome.columns(), number) for number, outcome in self._changed.items()),
        )
        each(
            "INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            ((n, *spelled, *outcome.columns()) for n, (spelled, outcome) in self._added.items()),
        )
        each("INSERT INTO names VALUES (?, ?)", _names(added))
        each("INSERT INTO trigrams (rowid, words) VALUES (?, ?)", _words(added))
        each(
            "INSERT OR IGNORE INTO kinds VALUES (?, 0, ?, ?, ?, ?)",
            ((kind_id(kind), *kind) for kind in self._kinds),
        )
        moved = [(count, kind) for kind, count in self._counts.items() if count]
        each("UPDATE kinds SET facts = facts + ? WHERE kind = ?", moved)
        each("DELETE FROM kinds WHERE kind = ? AND facts = 0", ([kind] for _, kind in moved))


def _names(rows: list[tuple[int, FactWords]]) -> list[tuple[str, int]]:
    return [(name, number) for number, spelled in rows for name in spelled.names.split()]


def _words(rows: list[tuple[int, FactWords]]) -> list[tuple[int, str]]:
    return [(number, spelled.words) for number, spelled in rows]
