"""The Redis that holds a deployment's state, and the checks that it can be trusted with it."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Literal

import msgspec
import redis
import structlog
from msgspec.structs import replace
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from veriroute.errors import VerirouteError
from veriroute.service.state import STATE_FORMAT
from veriroute.settings import Settings
from veriroute.settings.kafka import RedisSettings
from veriroute.settings.kafka_clients import password_of
from veriroute.storage.blobs import Blobs

RESTORE = "Restore Kafka, Redis and the blob store from one backup; see docs/reliability.md"

_MARKER = "deployment.json"
_RETRY_SECONDS = 0.25

log = structlog.get_logger()


class Marker(msgspec.Struct):
    """Kept in Redis and in the blob store, so that the loss of either shows."""

    format: Literal[1]
    id: str
    partitions: int
    state_format: int


class Database:
    def __init__(self, settings: Settings, blobs: Blobs) -> None:
        self.url = settings.redis.url
        self.prefix = settings.kafka.prefix
        self.marker_key = f"{self.prefix}deployment"
        self._migration_key = f"{self.prefix}migrating-from"
        self._client = _connect(settings.redis)
        try:
            self._require_durability()
            self._join(blobs, settings.kafka.partitions)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def session(self) -> Iterator[Any]:
        try:
            yield self._client
        except redis.RedisError as error:
            raise VerirouteError(f"Redis at {self.url}: {error}") from error

    def _require_durability(self) -> None:
        found: dict[str, str] = {}
        # Hosted services often hide their configuration.
        with self.session() as client:
            with suppress(redis.ResponseError):
                found.update(client.info("memory"))
            with suppress(redis.ResponseError):
                found.update(client.config_get("append*"))
        if found.get("maxmemory_policy", "").startswith("allkeys"):
            raise VerirouteError(
                f"Redis at {self.url} may evict state; set `maxmemory-policy noeviction`"
            )
        if found.get("appendonly") == "no" or found.get("appendfsync", "always") != "always":
            raise VerirouteError(
                f"Redis at {self.url} would forget commits in a crash; "
                "set `appendonly yes` and `appendfsync always`"
            )

    def _join(self, blobs: Blobs, partitions: int) -> None:
        """Start the deployment or join it. Several processes may do so at once, or die midway."""
        copied_key = f"{self.marker_key}:copied"
        with self.session() as client:
            copied, copy = client.get(copied_key), blobs.read(_MARKER)
            if copy is None and copied:
                raise VerirouteError(
                    f"the state in Redis at {self.url} goes with another blob store. Every service "
                    "and command needs the same --home, or the same `blobs` setting"
                )
            if copy is None:
                fresh = Marker(1, uuid.uuid4().hex, partitions, STATE_FORMAT)
                client.set(self.marker_key, msgspec.json.encode(fresh), nx=True)
                copy = bytes(client.get(self.marker_key))
                blobs.write(_MARKER, copy)
            marker = msgspec.json.decode(copy, type=Marker)
            if marker.state_format > STATE_FORMAT:
                raise VerirouteError(
                    f"Redis at {self.url} has state format {marker.state_format}; upgrade veriroute"
                )
            self._marker = msgspec.json.encode(replace(marker, state_format=STATE_FORMAT))
            if client.get(self.marker_key) == copy != self._marker:
                # Workers of the earlier release stop at their next turn, and none starts again.
                client.set(self._migration_key, marker.state_format, nx=True)
                client.set(self.marker_key, self._marker)
            self.require_marker(client.get(self.marker_key))
            if copy != self._marker:
                blobs.write(_MARKER, self._marker)
            if not copied:
                client.set(copied_key, 1)
        if marker.partitions != partitions:
            raise VerirouteError(
                f"kafka.partitions is {partitions}, but the state is split {marker.partitions} "
                "ways. Restore the setting, or start afresh with a new kafka.prefix and home"
            )

    def oldest_format(self) -> int:
        with self.session() as client:
            return int(client.get(self._migration_key) or STATE_FORMAT)

    def end_migration(self) -> None:
        with self.session() as client:
            client.delete(self._migration_key)

    def require_marker(self, stored: bytes | None) -> None:
        if stored != self._marker:
            found = "is empty" if stored is None else "holds another deployment"
            raise VerirouteError(
                f"Redis at {self.url} {found} under the prefix {self.prefix!r}, but this home has "
                f"run before. Going on would spend the budget again. {RESTORE}"
            )

    def require_topics(self, ids: Mapping[str, str]) -> None:
        """Positions in a topic that was made anew would skip its first messages."""
        key = f"{self.prefix}topics"
        with self.session() as client, client.pipeline() as transaction:
            for topic, identity in ids.items():
                transaction.hsetnx(key, topic, identity)
            known = transaction.hmget(key, list(ids)).execute()[-1]
        for (topic, identity), stored in zip(ids.items(), known, strict=True):
            if stored.decode() != identity:
                raise VerirouteError(
                    f"the topic {self.prefix}{topic} is not the one that the state in Redis was "
                    f"built from: Kafka has lost it. {RESTORE}"
                )

    def topics(self) -> set[str]:
        """All that the deployment has ever had."""
        with self.session() as client:
            return {topic.decode() for topic in client.hkeys(f"{self.prefix}topics")}

    def rewrite_log(self) -> bool:
        """The append-only file has every value that was ever written, until it is rewritten."""
        with self.session() as client:
            try:
                client.bgrewriteaof()
            except redis.ResponseError as error:
                if "in progress" in str(error):  # from a state that may be too early
                    return False
                # Hosted services often forbid it.
                log.warning("Redis did not rewrite its append-only file", cause=str(error))
        return True

    def close(self) -> None:
        self._client.close()


def _connect(settings: RedisSettings) -> redis.Redis:
    files = {
        "ssl_ca_certs": settings.ca_file,
        "ssl_certfile": settings.cert_file,
        "ssl_keyfile": settings.key_file,
    }
    tls = {option: str(file) for option, file in files.items() if file}
    if tls and not settings.url.startswith("rediss://"):
        raise VerirouteError("redis certificates need a redis.url that starts with rediss://")
    tries = int(settings.timeout / _RETRY_SECONDS)
    # The gateway has more threads than connections. The default pool would fail the rest at once.
    pool = redis.BlockingConnectionPool.from_url(
        settings.url,
        timeout=settings.timeout,
        username=settings.username,
        password=password_of(settings),
        socket_timeout=settings.timeout,
        socket_connect_timeout=settings.timeout,
        retry=Retry(ConstantBackoff(_RETRY_SECONDS), tries, is_retryable=_may_be_restarting),
        **tls,
    )
    return redis.Redis.from_pool(pool)


def _may_be_restarting(error: Exception) -> bool:
    """A timeout has used up the patience already, and a wrong password stays wrong."""
    return not isinstance(error, TimeoutError | redis.TimeoutError | redis.AuthenticationError)
