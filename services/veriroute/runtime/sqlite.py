"""The embedded runtime's backend: topics and state in one SQLite file."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zstandard

from veriroute.errors import VerirouteError
from veriroute.messages import encode
from veriroute.messages.base import Message
from veriroute.runtime.backend import Checkpoint, FencedError, Incoming
from veriroute.service.state import STATE_FORMAT, Changes

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS messages (
    offset INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, payload BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS messages_by_topic ON messages (topic, offset);
CREATE TABLE IF NOT EXISTS checkpoints (
    owner TEXT PRIMARY KEY, version INTEGER NOT NULL, positions TEXT NOT NULL, seen TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS rows (name TEXT, key TEXT, value BLOB NOT NULL, PRIMARY KEY (name, key));
CREATE TABLE IF NOT EXISTS ranks (
    name TEXT, member TEXT, score REAL NOT NULL, PRIMARY KEY (name, member)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS ranks_by_score ON ranks (name, score, member);
PRAGMA user_version = {STATE_FORMAT};
COMMIT;
"""
_BATCH_BYTES = 8 << 20


class SqliteBackend:
    """Every service has one shard, and a message is deleted when its consumer commits it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Condition()
        self.writes = 0
        if not path.exists():
            path.touch(0o600)  # SQLite gives its log the same mode
        with self._guard():
            self._db = sqlite3.connect(
                path, timeout=60, isolation_level=None, check_same_thread=False
            )
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("PRAGMA secure_delete = ON")
            (found,) = self._db.execute("PRAGMA user_version").fetchone()
            if not found:
                self._db.executescript(_SCHEMA)
        if found > STATE_FORMAT:
            self.close()
            raise VerirouteError(f"{path} has state format {found}; upgrade veriroute to open it")

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                raise VerirouteError(
                    f"{self._path}: {error}. What was committed is kept; fix this and run again."
                ) from error

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._guard(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db
            self.writes += 1
            self._lock.notify_all()

    def wait(self, writes: int, timeout: float) -> None:
        """Until this process has made more than so many `writes`, or the time is up."""
        with self._lock:
            self._lock.wait_for(lambda: self.writes > writes, timeout)

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self._guard():
            return self._db.execute(sql, parameters).fetchall()

    def oldest_format(self) -> int:
        formats = self.query(
            "SELECT user_version FROM pragma_user_version "
            "UNION SELECT CAST(key AS INTEGER) FROM rows WHERE name = 'migrating-from'"
        )
        return int(min(formats)[0])

    @contextmanager
    def migration(self) -> Iterator[None]:
        with self._transaction() as db:
            db.execute("REPLACE INTO rows VALUES ('migrating-from', ?, '')", [self.oldest_format()])
            db.execute(f"PRAGMA user_version = {STATE_FORMAT}")
        yield
        self.query("DELETE FROM rows WHERE name = 'migrating-from'")

    def shards(self, owner: str) -> int:
        return 1

    def store(self, owner: str, shard: int) -> "_SqliteStore":
        return _SqliteStore(self, owner)

    def checkpoint(self, owner: str, shard: int) -> Checkpoint:
        rows = self.query("SELECT version, positions, seen FROM checkpoints WHERE owner = ?", owner)
        version, positions, seen = rows[0] if rows else (0, "{}", "{}")
        return Checkpoint(version, json.loads(positions), json.loads(seen))

    def commit(
        self,
        owner: str,
        shard: int,
        checkpoint: Checkpoint,
        changes: Changes,
        outgoing: Sequence[Message],
    ) -> None:
        packed = _pack(outgoing)
        with self._transaction() as db:
            if self.checkpoint(owner, shard).version != checkpoint.version - 1:
                raise FencedError(owner)
            positions, seen = json.dumps(checkpoint.positions), json.dumps(checkpoint.seen)
            db.execute(
                "REPLACE INTO checkpoints VALUES (?, ?, ?, ?)",
                (owner, checkpoint.version, positions, seen),
            )
            db.executemany(
                "DELETE FROM messages WHERE topic = ? AND offset < ?", checkpoint.positions.items()
            )
            for table, key, written in (
                ("rows", "key", changes.rows),
                ("ranks", "member", changes.ranks),
            ):
                entries = [
                    (f"{owner}/{name}", *entry)
                    for name, part in written.items()
                    for entry in part.items()
                ]
                db.executemany(
                    f"DELETE FROM {table} WHERE name = ? AND {key} = ?",
                    [entry[:2] for entry in entries if entry[2] is None],
                )
                db.executemany(
                    f"REPLACE INTO {table} VALUES (?, ?, ?)",
                    [entry for entry in entries if entry[2] is not None],
                )
            db.executemany("INSERT INTO messages (topic, payload) VALUES (?, ?)", packed)

    def publish(self, messages: Sequence[Message]) -> None:
        packed = _pack(messages)
        with self._transaction() as db:
            db.executemany("INSERT INTO messages (topic, payload) VALUES (?, ?)", packed)

    def fetch(self, topics: Sequence[str], limit: int, after: int = 0) -> list[Incoming]:
        """The oldest messages on these topics: at most `limit`, and few if they are large."""
        batch, size = [], 0
        with self._guard():
            # One short index scan per topic; `IN` would sort everything that waits.
            found = sorted(
                (offset, topic)
                for topic in topics
                for (offset,) in self._db.execute(
                    "SELECT offset FROM messages WHERE topic = ? AND offset > ? "
                    "ORDER BY offset LIMIT ?",
                    (topic, after, limit),
                )
            )
            for offset, topic in found[:limit]:
                for (stored,) in self.query(
                    "SELECT payload FROM messages WHERE offset = ?", offset
                ):
                    batch.append(Incoming(topic, offset, zstandard.decompress(stored)))
                    size += len(batch[-1].payload)
                if size > _BATCH_BYTES:
                    break
        return batch

    def history(self, topic: str) -> Iterator[Incoming]:
        return self.waiting(topic, 0, 1)

    def waiting(self, topic: str, shard: int, start: int) -> Iterator[Incoming]:
        ((end,),) = self.query("SELECT coalesce(max(offset), 0) FROM messages")
        after = start - 1
        while after < end and (page := self.fetch([topic], 500, after)):
            yield from (incoming for incoming in page if incoming.offset <= end)
            after = page[-1].offset

    def lag(self, owner: str, topics: Sequence[str]) -> int:
        count = "SELECT count(*) FROM messages WHERE topic = ?"
        return sum(self.query(count, topic)[0][0] for topic in topics)

    def topics(self) -> list[str]:
        """Those on which any message waits."""
        return [topic for (topic,) in self.query("SELECT DISTINCT topic FROM messages")]

    def scrub(self) -> bool:
        """`secure_delete` misses the copies that a row leaves when it moves between pages."""
        self.query("VACUUM")
        ((is_blocked, _, _),) = self.query("PRAGMA wal_checkpoint(TRUNCATE)")
        return not is_blocked

    def close(self) -> None:
        with self._lock:
            self._db.close()


def _pack(messages: Sequence[Message]) -> list[tuple[str, bytes]]:
    compress = zstandard.ZstdCompressor(level=1).compress
    return [(message.topic, compress(encode(message))) for message in messages]


@dataclass(frozen=True)
class _SqliteStore:
    backend: SqliteBackend
    owner: str

    def read(self, table: str, keys: Sequence[str]) -> list[bytes | None]:
        select, name = "SELECT value FROM rows WHERE name = ? AND key = ?", f"{self.owner}/{table}"
        found = (self.backend.query(select, name, key) for key in keys)
        return [rows[0][0] if rows else None for rows in found]

    def scan(self, table: str, after: str, limit: int) -> list[tuple[str, bytes]]:
        return self.backend.query(
            "SELECT key, value FROM rows WHERE name = ? AND key > ? ORDER BY key LIMIT ?",
            f"{self.owner}/{table}",
            after,
            limit,
        )

    def lowest(self, ranking: str, skip: int, limit: int) -> list[tuple[str, float]]:
        return self.backend.query(
            "SELECT member, score FROM ranks WHERE name = ? "
            "ORDER BY score, member LIMIT ? OFFSET ?",
            f"{self.owner}/{ranking}",
            limit,
            skip,
        )
