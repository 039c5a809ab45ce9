"""The Kafka runtime's backend: a turn commits to Redis, and its outbox then goes to Kafka."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from veriroute.errors import VerirouteError
from veriroute.messages.base import Message
from veriroute.runtime.backend import SHARDED_SERVICES, Checkpoint, Incoming
from veriroute.runtime.kafka.cluster import Cluster, Partition
from veriroute.runtime.kafka.database import RESTORE, Database
from veriroute.runtime.kafka.store import RedisStore, Unsent
from veriroute.runtime.kafka.topics import is_notice, topics_of
from veriroute.runtime.kafka.wire import encode_message, headers_of
from veriroute.service.state import Changes
from veriroute.settings import Settings
from veriroute.storage.blobs import Blobs


class KafkaBackend:
    """It connects to Kafka on first need, so state can be read while the brokers are down."""

    def __init__(self, settings: Settings, blobs: Blobs) -> None:
        self.cluster = Cluster(settings.kafka)
        self._settings = settings
        self._database = Database(settings, blobs)
        self._stores: dict[tuple[str, int], RedisStore] = {}
        self._declared: set[str] = set()
        self._configured = False

    def declare(self, topics: Iterable[str] = ()) -> None:
        """See that these topics exist, and all that the settings call for."""
        if missing := {*topics_of(self._settings), *topics} - self._declared:
            self._database.require_topics(self.cluster.declare(sorted(missing)))
            self._declared |= missing

    def oldest_format(self) -> int:
        return self._database.oldest_format()

    @contextmanager
    def migration(self) -> Iterator[None]:
        """Joining the deployment has already shut earlier releases out."""
        yield
        self._database.end_migration()

    def shards(self, owner: str) -> int:
        return self._settings.kafka.partitions if owner in SHARDED_SERVICES else 1

    def store(self, owner: str, shard: int) -> RedisStore:
        if (owner, shard) not in self._stores:
            self._stores[owner, shard] = RedisStore(self._database, owner, shard)
        return self._stores[owner, shard]

    def checkpoint(self, owner: str, shard: int) -> Checkpoint:
        """Every turn starts here, so this also sends what a crash left in the outbox."""
        store = self.store(owner, shard)
        head = store.head()
        self._flush(store, store.unsent())
        return Checkpoint(head.version, head.positions, head.seen)

    def commit(
        self,
        owner: str,
        shard: int,
        checkpoint: Checkpoint,
        changes: Changes,
        outgoing: Sequence[Message],
    ) -> None:
        store = self.store(owner, shard)
        self._flush(store, store.commit(checkpoint, changes, list(map(encode_message, outgoing))))

    def _flush(self, store: RedisStore, entries: Sequence[Unsent]) -> None:
        if not entries:
            return
        self.declare({one.topic for entry in entries for one in entry.encoded})
        self.cluster.send(
            (one, headers_of(store.name, sequence))
            for entry in entries
            for sequence, one in enumerate(entry.encoded, entry.first)
        )
        store.mark_sent(entries)

    def publish(self, messages: Sequence[Message]) -> None:
        encoded = list(map(encode_message, messages))
        self.declare({one.topic for one in encoded})
        self.cluster.send((one, headers_of()) for one in encoded)

    def history(self, topic: str) -> Iterator[Incoming]:
        """One partition after another, without the repeats of an outbox."""
        for _, shard in self.cluster.partitions(topic):
            seen: dict[str, int] = {}
            for incoming in self.waiting(topic, shard, 0):
                if incoming.sender is not None:
                    if incoming.sequence <= seen.get(incoming.sender, -1):
                        continue
                    seen[incoming.sender] = incoming.sequence
                yield incoming

    def waiting(self, topic: str, shard: int, start: int) -> Iterator[Incoming]:
        self.declare([topic])
        part = topic, shard
        start, end = max(start, self.cluster.starts([part])[part]), self.cluster.ends([part])[part]
        return (delivery.incoming for delivery in self.cluster.read(part, start, end))

    def lag(self, owner: str, topics: Sequence[str]) -> int:
        self.declare(topics)
        partitions = [part for topic in topics for part in self.cluster.partitions(topic)]
        positions = self.positions(owner, partitions)
        ends = self.cluster.ends(partitions)
        return sum(max(0, ends[part] - positions[part]) for part in partitions)

    def positions(self, owner: str, partitions: Sequence[Partition]) -> dict[Partition, int]:
        heads = {shard: self.store(owner, shard).head() for shard in {n for _, n in partitions}}
        return {(topic, n): heads[n].positions.get(topic, 0) for topic, n in partitions}

    def require_in_step(self, owner: str, partitions: Sequence[Partition]) -> None:
        """Refuse a Redis or a Kafka that has gone back in time.

        A healthy shard has group offset <= position <= end, and each only rises. So they are read
        in that order, and another worker's progress cannot look like a loss.
        """
        committed = self.cluster.committed(owner, partitions)
        positions = self.positions(owner, partitions)
        ends = self.cluster.ends(partitions)
        for part, position in positions.items():
            place = f"{owner} is at {position} in {part[0]}/{part[1]}"
            if position < committed.get(part, 0):
                raise VerirouteError(
                    f"Redis at {self._database.url} is behind: {place}, but had reached "
                    f"{committed[part]}. Going on would spend the budget again. {RESTORE}"
                )
            if position > ends[part]:
                raise VerirouteError(
                    f"Kafka is behind: {place}, which ends at {ends[part]}. "
                    f"Going on would skip new messages. {RESTORE}"
                )

    def expire(self) -> None:
        """Apply the retention where no service's reading does: to `facts`, offers and grants."""
        # Those of an agent that has been removed, too.
        topics = sorted(self._database.topics().intersection(self.cluster.topics()))
        notices = [(topic, 0) for topic in topics if is_notice(topic)]
        if notices:
            self.cluster.trim(self.cluster.ends(notices))
        if not self._configured:
            self.cluster.configure(topics)
            self._configured = True

    def scrub(self) -> bool:
        return self._database.rewrite_log()

    def close(self) -> None:
        self.cluster.close()
        self._database.close()
