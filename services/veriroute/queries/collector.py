"""The deployment's status as metrics. Register it in one process, so that each appears once."""

import math
import threading
import time
from collections.abc import Callable, Iterator

import structlog
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from veriroute.errors import VerirouteError
from veriroute.queries.status import AgentStatus, Status, read_status
from veriroute.runtime.home import Home
from veriroute.telemetry import metrics

_FRESH_SECONDS = 2.0

_Sample = tuple[metrics.StateMetric, list[str], float | None]

log = structlog.get_logger()


class StatusCollector(Collector):
    """However many scrape at once, state is read by one of them, and at most every two seconds."""

    def __init__(self, home: Home, clock: Callable[[], float] = time.monotonic) -> None:
        self._home = home
        self._clock = clock
        self._lock = threading.Lock()
        self._samples: list[_Sample] = []
        self._read_at = -math.inf

    def describe(self) -> list[Metric]:
        """Spares the registry a reading of state when the process starts."""
        return list(map(_family, metrics.READINGS))

    def collect(self) -> list[Metric]:
        with self._lock:
            if self._clock() >= self._read_at + _FRESH_SECONDS:
                self._samples, self._read_at = self._read(), self._clock()
            samples = self._samples
        families = {reading: _family(reading) for reading in metrics.READINGS}
        for reading, labels, value in samples:
            if value is not None:
                families[reading].add_metric(labels, value)
        return list(families.values())

    def _read(self) -> list[_Sample]:
        try:
            status = read_status(self._home)
        except (VerirouteError, OSError) as error:
            log.error("state cannot be read for the metrics", cause=str(error))
            return [(metrics.STATE_READABLE, [], 0)]
        return [(metrics.STATE_READABLE, [], 1), *_progress(status), *_quality(status)]


def _family(reading: metrics.StateMetric) -> CounterMetricFamily | GaugeMetricFamily:
    family = CounterMetricFamily if reading.type == "counter" else GaugeMetricFamily
    return family(reading.name, reading.documentation, labels=reading.labels)


def _progress(status: Status) -> Iterator[_Sample]:
    yield metrics.DOCUMENTS, ["ingested"], status.documents
    yield metrics.DOCUMENTS, ["resolved"], status.resolved
    yield metrics.DOCUMENTS, ["labelled"], status.labelled
    yield metrics.DOCUMENTS, ["ready"], status.readiness.ready
    yield metrics.DOCUMENTS, ["checked"], status.readiness.checked
    yield metrics.CANDIDATES, [], status.candidates
    yield metrics.ACCEPTED, [], status.accepted
    yield metrics.DISPUTED, [], status.disputed
    yield metrics.BACKLOG, [], status.backlog
    yield metrics.BACKLOG_AGE, [], status.backlog_age
    yield metrics.DEAD_LETTERS_KEPT, [], status.dead_letters
    yield metrics.BUDGET, [], status.budget
    yield metrics.BUDGET_SPENT, [], status.spent
    for service, lag in status.lag.items():
        yield metrics.LAG, [service], lag
    for name, agent in status.agents.items():
        yield from _agent(name, agent)


def _agent(name: str, agent: AgentStatus) -> Iterator[_Sample]:
    yield metrics.AGENT_CAPACITY, [name, agent.per], agent.capacity
    yield metrics.AGENT_CHARGED, [name, agent.per], agent.charged
    yield metrics.AGENT_OPEN, [name, "offered"], agent.offered
    yield metrics.AGENT_OPEN, [name, "claimed"], agent.claimed
    yield metrics.AGENT_ANSWERED, [name], agent.answered
    yield metrics.AGENT_EXPIRED, [name], agent.expired
    yield metrics.AGENT_SPEND, [name], agent.spend
    if not agent.trusted:
        yield metrics.AGENT_ACCURACY, [name], agent.accuracy
        yield metrics.AGENT_TESTED, [name], agent.tested
        yield metrics.AGENT_WEIGHT, [name], agent.weight
        yield metrics.AGENT_CHANGED, [name], agent.changed_at or 0


def _quality(status: Status) -> Iterator[_Sample]:
    estimate, model = status.estimate, status.model
    intervals = {metrics.PRECISION: estimate.precision, metrics.RECALL: estimate.recall}
    for reading, interval in intervals.items():
        if interval is not None:
            yield reading, ["value"], interval.value
            yield reading, ["low"], interval.low
            yield reading, ["high"], interval.high
    yield metrics.AUDITS, ["accepted"], estimate.accepted_audits
    yield metrics.AUDITS, ["rejected"], estimate.rejected_audits
    if shown := status.readiness.certificate:
        yield metrics.READY_THRESHOLD, [], shown.threshold()
        yield metrics.DOCUMENT_AUDITS, ["done"], shown.audits
        yield metrics.DOCUMENT_AUDITS, ["missing"], shown.missing
        yield metrics.READY_DRIFTED, [], shown.drifted_at or 0
    yield metrics.MODEL_VERSION, [], model.version
    yield metrics.MODEL_CALIBRATED, [], model.calibrated
    yield metrics.MODEL_DAMAGED, [], model.damaged
    yield metrics.TRAINING_FAILED, [], model.failure is not None
    yield metrics.CHALLENGERS, ["promoted"], model.promoted
    yield metrics.CHALLENGERS, ["refused"], model.refused
    for name, system in status.systems.items():
        yield metrics.SYSTEM_WEIGHT, [name], system.weight
        yield metrics.SYSTEM_CHANGED, [name], system.changed_at or 0
