"""A service's state: typed tables and rankings over whichever store the runtime provides."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import msgspec
import zstandard

Row = TypeVar("Row")

STATE_FORMAT = 3
_PAGE = 256


@dataclass(frozen=True)
class Table(Generic[Row]):
    """Rows of one type by non-empty key. Only the service that `owner` names writes to it."""

    owner: str
    name: str
    row: type[Row]

    def pack(self, row: Row) -> bytes:
        return zstandard.compress(msgspec.msgpack.encode(row), 1)

    def unpack(self, stored: bytes) -> Row:
        return msgspec.msgpack.decode(zstandard.decompress(stored), type=self.row)


@dataclass(frozen=True)
class Ranking:
    """String members in rising order of a score, then of the member."""

    owner: str
    name: str


class Store(Protocol):
    """The committed state of one shard of one service. A failure raises `VerirouteError`."""

    def read(self, table: str, keys: Sequence[str]) -> list[bytes | None]: ...

    def scan(self, table: str, after: str, limit: int) -> list[tuple[str, bytes]]:
        """The first rows whose keys sort after `after`, in code point order."""

    def lowest(self, ranking: str, skip: int, limit: int) -> list[tuple[str, float]]: ...


@dataclass(frozen=True)
class Changes:
    """What a turn wrote, by table or ranking name and then by key. `None` removes."""

    rows: dict[str, dict[str, bytes | None]]
    ranks: dict[str, dict[str, float | None]]


def scan_store(store: Store, table: str, after: str = "") -> Iterator[tuple[str, bytes]]:
    while page := store.scan(table, after, _PAGE):
        yield from page
        after = page[-1][0]


class State:
    """One turn's window on a store. Writes stay here until the runtime commits them.

    Within a turn a row is one object, so changes to it are seen at once; `put` makes them last.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows: dict[Table[Any], dict[str, Any]] = defaultdict(dict)
        self._written: dict[Table[Any], set[str]] = defaultdict(set)
        self._ranks: dict[str, dict[str, float | None]] = defaultdict(dict)

    def prefetch(self, table: Table[Row], keys: Iterable[str]) -> None:
        """Load many rows in one round trip."""
        rows = self._rows[table]
        if missing := list(set(keys).difference(rows)):
            for key, stored in zip(missing, self._store.read(table.name, missing), strict=True):
                rows[key] = None if stored is None else table.unpack(stored)

    def get(self, table: Table[Row], key: str) -> Row | None:
        if key not in self._rows[table]:
            self.prefetch(table, [key])
        row: Row | None = self._rows[table][key]
        return row

    def put(self, table: Table[Row], key: str, row: Row | None) -> None:
        """Store a row, or delete it with `None`."""
        self._rows[table][key] = row
        self._written[table].add(key)

    def scan(self, table: Table[Row], after: str = "") -> Iterator[tuple[str, Row]]:
        """Rows in key order. Rows first created in this turn are not among them."""
        rows = self._rows[table]
        for key, stored in scan_store(self._store, table.name, after):
            row = rows[key] if key in rows else table.unpack(stored)
            if row is not None:
                yield key, row

    def rank(self, ranking: Ranking, member: str, score: float | None) -> None:
        """Set a member's score, or remove it with `None`."""
        self._ranks[ranking.name][member] = score

    def ranked(self, ranking: Ranking) -> Iterator[tuple[str, float]]:
        """Members from the lowest score up, as of this call, read only as far as they are taken."""
        pending = dict(self._ranks.get(ranking.name, {}))
        fresh = sorted((score, member) for member, score in pending.items() if score is not None)
        kept = (
            (score, member) for member, score in self._committed(ranking) if member not in pending
        )
        return ((member, score) for score, member in heapq.merge(kept, fresh))

    def _committed(self, ranking: Ranking) -> Iterator[tuple[str, float]]:
        skip = 0
        # Pages double, since a store may have to step over all that it skips.
        while page := self._store.lowest(ranking.name, skip, max(skip, 16)):
            yield from page
            skip += len(page)

    @property
    def written(self) -> bool:
        return bool(self._written or self._ranks)

    def changes(self) -> Changes:
        rows = {
            table.name: {
                key: None if (row := self._rows[table][key]) is None else table.pack(row)
                for key in keys
            }
            for table, keys in self._written.items()
        }
        return Changes(rows, dict(self._ranks))


class Stores(Protocol):
    def shards(self, owner: str) -> int: ...

    def store(self, owner: str, shard: int) -> Store: ...


class View:
    """Read-only access to committed state across all of a service's shards."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    def _all(self, owner: str) -> list[Store]:
        return [self._stores.store(owner, shard) for shard in range(self._stores.shards(owner))]

    def split(self, owner: str) -> list[State]:
        """Each shard by itself."""
        return list(map(State, self._all(owner)))

    def each(self, table: Table[Row], key: str) -> list[Row]:
        """The row with this key from every shard that has one, such as a shard's counters."""
        found = (store.read(table.name, [key])[0] for store in self._all(table.owner))
        return [table.unpack(stored) for stored in found if stored is not None]

    def get(self, table: Table[Row], key: str) -> Row | None:
        return next(iter(self.each(table, key)), None)

    def scan(self, table: Table[Row], after: str = "") -> Iterator[tuple[str, Row]]:
        """Rows in key order. The scan is not a snapshot: each row is current when it is read."""
        shards = (scan_store(store, table.name, after) for store in self._all(table.owner))
        return ((key, table.unpack(stored)) for key, stored in heapq.merge(*shards))

    def lowest(self, ranking: Ranking, limit: int) -> list[tuple[str, float]]:
        shards = (store.lowest(ranking.name, 0, limit) for store in self._all(ranking.owner))
        return list(heapq.merge(*shards, key=lambda entry: entry[1]))[:limit]
