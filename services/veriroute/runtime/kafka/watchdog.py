"""Watches, from outside Faust, that the brokers answer and that every shard has a worker."""

import time
from collections.abc import Sequence

import structlog

from veriroute.errors import VerirouteError
from veriroute.runtime.kafka.cluster import Cluster
from veriroute.service import Service
from veriroute.settings.kafka import KafkaSettings
from veriroute.telemetry import metrics

log = structlog.get_logger()


class Watchdog:
    """It asks the brokers, since a worker with no shards cannot tell a stall from standing by."""

    def __init__(
        self, services: Sequence[Service], cluster: Cluster, settings: KafkaSettings
    ) -> None:
        self._services = [service for service in services if service.topics]
        self._cluster = cluster
        # Nobody holds anything during a rebalance, which may take two sessions.
        self._patience = settings.timeout + 2 * settings.session_timeout
        self._unheld_since: dict[str, float] = {}

    def is_healthy(self) -> bool:
        """Raises once a shard has gone unheld for too long, so that a new process joins afresh."""
        try:
            self._cluster.brokers()
            unheld = {service.name: self._unheld(service) for service in self._services}
        except VerirouteError as error:
            log.warning("the brokers do not answer", cause=str(error))
            self._unheld_since.clear()
            return False
        now = time.monotonic()
        for name, shards in unheld.items():
            metrics.UNHELD_SHARDS.labels(name).set(len(shards))
            if not shards:
                self._unheld_since.pop(name, None)
            elif now - self._unheld_since.setdefault(name, now) > self._patience:
                raise VerirouteError(
                    f"no worker of {name} has held the shards {sorted(shards)} for "
                    f"{self._patience:.0f} seconds. Their input is kept; start the service again"
                )
        return not self._unheld_since

    def _unheld(self, service: Service) -> set[int]:
        needed = {part for topic in service.topics for part in self._cluster.partitions(topic)}
        return {shard for _, shard in needed - self._cluster.assigned(service.name)}
