"""One shard of one service in Redis: its tables, rankings, checkpoint and outbox."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import redis
import zstandard

from veriroute.errors import VerirouteError
from veriroute.runtime.backend import Checkpoint, FencedError
from veriroute.runtime.kafka.database import RESTORE, Database
from veriroute.runtime.kafka.wire import EncodedMessage
from veriroute.service.state import Changes

# One script, so that no commit falls between the keys and their rows.
_SCAN = """
local page = {}
for _, key in ipairs(redis.call('ZRANGEBYLEX', KEYS[1], ARGV[1], '+', 'LIMIT', 0, ARGV[2])) do
    page[#page + 1] = {key, redis.call('HGET', KEYS[2], key)}
end
return page
"""


class Head(msgspec.Struct):
    """A checkpoint, and how many messages the shard has put in its outbox so far."""

    version: int = 0
    positions: Mapping[str, int] = {}
    seen: Mapping[str, int] = {}
    sent: int = 0


class Unsent(NamedTuple):
    """One commit's messages, numbered from `first`."""

    first: int
    encoded: Sequence[EncodedMessage]


class RedisStore:
    """A table is a hash of rows and a sorted set of their keys. A ranking is a sorted set."""

    def __init__(self, database: Database, owner: str, shard: int) -> None:
        self.name = f"{owner}/{shard}"
        self._database = database
        self._root = f"{database.prefix}{self.name}"
        self._head = f"{self._root}:head"
        self._outbox = f"{self._root}:outbox"
        self._highest_version = 0

    def read(self, table: str, keys: Sequence[str]) -> list[bytes | None]:
        with self._database.session() as client:
            return list(client.hmget(f"{self._root}:rows:{table}", keys)) if keys else []

    def scan(self, table: str, after: str, limit: int) -> list[tuple[str, bytes]]:
        keys = (f"{self._root}:keys:{table}", f"{self._root}:rows:{table}")
        with self._database.session() as client:
            page = client.eval(_SCAN, 2, *keys, f"({after}", limit)
        return [(key.decode(), row) for key, row in page]

    def lowest(self, ranking: str, skip: int, limit: int) -> list[tuple[str, float]]:
        if limit == 0:
            return []
        key = f"{self._root}:ranks:{ranking}"
        with self._database.session() as client:
            page = client.zrange(key, skip, skip + limit - 1, withscores=True)
        return [(member.decode(), score) for member, score in page]

    def head(self) -> Head:
        with self._database.session() as client:
            return self._read_head(client)

    def _read_head(self, client: Any) -> Head:
        known = self._highest_version
        marker, stored = client.mget(self._database.marker_key, self._head)
        self._database.require_marker(marker)
        head = msgspec.json.decode(stored, type=Head) if stored else Head()
        if head.version < known:
            raise VerirouteError(
                f"Redis at {self._database.url} is behind: it has {head.version} of {self.name}'s "
                f"{known} commits. Going on would spend the budget again. {RESTORE}"
            )
        self._highest_version = head.version
        return head

    def commit(
        self, checkpoint: Checkpoint, changes: Changes, encoded: Sequence[EncodedMessage]
    ) -> list[Unsent]:
        """Returns all that the outbox now holds, oldest first."""
        with self._database.session() as client, client.pipeline() as transaction:
            try:
                transaction.watch(self._head, self._database.marker_key)
                before = self._read_head(transaction)
                if before.version != checkpoint.version - 1:
                    raise FencedError(self.name)
                sent = before.sent + len(encoded)
                after = Head(checkpoint.version, checkpoint.positions, checkpoint.seen, sent)
                transaction.multi()
                transaction.hgetall(self._outbox)
                transaction.set(self._head, msgspec.json.encode(after))
                self._write(transaction, changes)
                if encoded:
                    packed = zstandard.compress(msgspec.msgpack.encode(encoded), 1)
                    transaction.hset(self._outbox, before.sent, packed)
                earlier = transaction.execute()[0]
            except redis.WatchError as error:
                # Also raised for a lost connection, when the commit may have gone through. The
                # repeated turn reads the checkpoint, and so finds out.
                raise FencedError(self.name) from error
        self._highest_version = checkpoint.version
        return _unpack(earlier) + ([Unsent(before.sent, encoded)] if encoded else [])

    def _write(self, transaction: Any, changes: Changes) -> None:
        for table, rows in changes.rows.items():
            values, keys = f"{self._root}:rows:{table}", f"{self._root}:keys:{table}"
            if kept := {key: row for key, row in rows.items() if row is not None}:
                transaction.hset(values, mapping=kept).zadd(keys, dict.fromkeys(kept, 0))
            if gone := rows.keys() - kept.keys():
                transaction.hdel(values, *gone).zrem(keys, *gone)
        for ranking, scores in changes.ranks.items():
            members = f"{self._root}:ranks:{ranking}"
            placed = {member: float(score) for member, score in scores.items() if score is not None}
            # Redis would refuse this one command, and carry out the rest of the transaction.
            if any(map(math.isnan, placed.values())):
                raise VerirouteError(f"{self.name} gave a member of {ranking} the score NaN")
            if placed:
                transaction.zadd(members, placed)
            if gone := scores.keys() - placed.keys():
                transaction.zrem(members, *gone)

    def unsent(self) -> list[Unsent]:
        with self._database.session() as client:
            return _unpack(client.hgetall(self._outbox))

    def mark_sent(self, entries: Sequence[Unsent]) -> None:
        with self._database.session() as client:
            client.hdel(self._outbox, *(entry.first for entry in entries))


def _unpack(outbox: Mapping[bytes, bytes]) -> list[Unsent]:
    return sorted(
        Unsent(
            int(first),
            msgspec.msgpack.decode(zstandard.decompress(packed), type=list[EncodedMessage]),
        )
        for first, packed in outbox.items()
    )
