"""Every service in one process, over SQLite."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from veriroute.errors import VerirouteError
from veriroute.messages.candidates import Retrain
from veriroute.messages.tasks import Grant, Offer
from veriroute.runtime.home import Home
from veriroute.runtime.sqlite import SqliteBackend
from veriroute.runtime.wiring import PIPELINE, UPKEEP, build_service, builtin_agents
from veriroute.runtime.worker import Clock, Worker
from veriroute.service import Service
from veriroute.settings import Settings
from veriroute.trainer.tables import JOURNAL

_TICK_SECONDS = 0.2
_FIRST_REST_SECONDS = 0.025
_SECONDS_TO_STOP = 3.0


class _Unread(Service):
    """External agents come through the gateway, so their topics would only pile up passages."""

    name = "unread"
    batch_size = 2000

    def __init__(self, settings: Settings, waiting: Iterable[str], services: list[Service]) -> None:
        def topics_of(agents: Iterable[str]) -> set[str]:
            return {kind.topic_of(agent) for agent in agents for kind in (Offer, Grant)}

        # An agent that has been removed may have left some.
        left = {topic for topic in waiting if topic.partition(".")[0] in (Offer.TOPIC, Grant.TOPIC)}
        builtin = [name for name, agent in settings.agents.items() if agent.kind != "external"]
        read = topics_of(builtin).union(*(service.topics for service in services))
        self.topics = sorted((topics_of(settings.agents) | left) - read)


class Embedded:
    """Runs the services and any `extra` ones. Without `data`, it has no reader and no agents."""

    def __init__(
        self,
        home: Home,
        data: Path | None,
        *,
        clock: Clock = time.time,
        extra: Sequence[Service] = (),
    ) -> None:
        if not isinstance(home.backend, SqliteBackend):
            raise VerirouteError(
                '`run` is the embedded runtime; with runtime = "kafka", use `veriroute serve`'
            )
        self._home, self._backend = home, home.backend
        names = (*PIPELINE, *builtin_agents(home.settings)) if data else PIPELINE[1:]
        names += UPKEEP
        services = [*(build_service(name, home, data) for name in names), *extra]
        services.append(_Unread(home.settings, home.backend.topics(), services))
        self._workers = {
            service.name: Worker(
                service, home.backend, max_poison=home.settings.max_poison, clock=clock
            )
            for service in services
        }
        self._agents = [w for name, w in self._workers.items() if name not in PIPELINE + UPKEEP]

    def run_until_idle(self, on_step: Callable[[], None] = lambda: None) -> None:
        """Finish all the work that needs neither a person nor the clock.

        Windows open only when everything else is at rest, so each round of tasks goes to the best
        of the whole input, as the verdicts and the retraining before it have left it.
        """
        everyone = list(self._workers.values())
        ticking = [*self._named("ingest", "resolver"), *self._agents]
        draining = self._named("reader", "ingest", "trainer", "assigner")
        while (
            self._consume(everyone)
            or any(worker.tick() for worker in ticking)
            or any(worker.tick(draining=True) for worker in draining)
            or self._request_last_fit()
            or any(worker.tick(draining=True) for worker in self._named(*UPKEEP))
        ):
            on_step()

    def pass_on_records(self) -> None:
        """Take the records that wait through the services, without training or assigning."""
        everyone, ticking = list(self._workers.values()), self._named("ingest", *UPKEEP)
        while self._consume(everyone) or any(worker.tick(draining=True) for worker in ticking):
            pass

    def _request_last_fit(self) -> bool:
        """No more labels will come to make up the trainer's quota, so use those that there are."""
        journal = self._home.view.get(JOURNAL, "all")
        wanted = self._home.settings.trainer
        if not (
            wanted.retrain and journal and journal.new.get("trusted", 0) >= wanted.min_labels / 4
        ):
            return False
        self._backend.publish([Retrain()])
        return True

    def run_until(self, stop: threading.Event, others: Sequence[Callable[[], None]] = ()) -> None:
        """Run by the clock until `stop` is set or something fails, with `others` in threads too.

        Encoding, training and agents each have their own thread, so that none delays a claim.
        """
        crews = [
            self._named("reader", "ingest", "ensemble", "scorer"),
            self._named("resolver", "assigner"),
            self._named("trainer"),
            self._named(*UPKEEP),
            *([agent] for agent in self._agents),
        ]
        failures: list[BaseException] = []

        def guarded(job: Callable[[], None]) -> None:
            try:
                job()
            except BaseException as error:
                if not stop.is_set():
                    failures.append(error)
            stop.set()

        jobs = [*(partial(self._work, crew, stop) for crew in crews), *others]
        threads = [threading.Thread(target=guarded, args=[job], daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        while not stop.wait(_TICK_SECONDS):
            pass  # on Windows, Ctrl-C does not interrupt a wait that has no timeout
        # A turn that is still running by then is abandoned, and done again by the next run.
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        if failures:
            raise failures[0]

    def _work(self, crew: Sequence[Worker], stop: threading.Event) -> None:
        next_tick, rest = 0.0, _TICK_SECONDS
        while not stop.is_set():
            writes = self._backend.writes
            busy = self._consume(crew)
            if time.monotonic() >= next_tick:
                # The reader waits for the others, or it would copy a whole folder into the queue.
                able = (worker for worker in reversed(crew) if worker.service.topics or not busy)
                if any(worker.tick() for worker in able):
                    rest = _FIRST_REST_SECONDS  # more may be due once the queues have room
                    continue
                next_tick, rest = time.monotonic() + rest, min(2 * rest, _TICK_SECONDS)
            if not busy:
                self._backend.wait(writes, next_tick - time.monotonic())

    def _consume(self, crew: Sequence[Worker]) -> bool:
        """One batch for the last worker that has any, which keeps the queues short."""
        for worker in reversed(crew):
            if batch := self._backend.fetch(worker.service.topics, worker.service.batch_size):
                worker.consume(batch)
                return True
        return False

    def _named(self, *names: str) -> list[Worker]:
        return [self._workers[name] for name in names]
