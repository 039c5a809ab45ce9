"""Runs services on Kafka until the process is told to stop, or one of them fails."""

import asyncio
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, NoReturn

import structlog

from veriroute.errors import VerirouteError
from veriroute.runtime.home import Home
from veriroute.runtime.kafka.backend import KafkaBackend
from veriroute.runtime.kafka.client_logs import relay_client_logs
from veriroute.runtime.kafka.member import Member
from veriroute.runtime.kafka.turns import Turns
from veriroute.runtime.kafka.watchdog import Watchdog
from veriroute.service import Service

_GRACE_SECONDS = 4.0  # twice over, this fits in the ten seconds that Docker allows

log = structlog.get_logger()


def serve(services: Service | Sequence[Service], home: Home, on_beat: Callable[[], None]) -> None:
    """Blocks. Returns on SIGTERM or SIGINT, and raises whatever stopped a service.

    If a turn or the consumer group cannot be left in time, it ends the process, with 0 or 1.
    `on_beat` is called about once a second while the brokers answer and every shard of these
    services has a worker, even during a long turn.
    """
    backend = home.backend
    if not isinstance(backend, KafkaBackend):
        raise VerirouteError('services run apart only with runtime = "kafka"; or use `run`')
    services = [services] if isinstance(services, Service) else services
    relay_client_logs(home.settings.kafka)
    backend.declare(topic for service in services for topic in service.topics)
    turns = [Turns(service, backend, home.settings) for service in services]
    asyncio.run(_run(turns, backend, home, on_beat))


async def _run(
    services: Sequence[Turns], backend: KafkaBackend, home: Home, on_beat: Callable[[], None]
) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    settings, scratch = home.settings.kafka, home.folder / "faust"
    watchdog = Watchdog([turns.service for turns in services], backend.cluster, settings)
    stalled: Future[None] = Future()
    # Through the loop, so that a stuck one is unhealthy. A daemon, since silent brokers block it.
    beat = partial(loop.call_soon_threadsafe, on_beat)
    threading.Thread(target=_watch, args=(watchdog, beat, stop, stalled), daemon=True).start()
    members = [Member(turns, settings, scratch) for turns in services if turns.service.topics]
    log.info("serving", services=[turns.service.name for turns in services])
    taking = [asyncio.create_task(turns.take(stop)) for turns in services]
    beside = (stop.wait(), *map(Member.take_part, members))
    tasks: list[asyncio.Future[Any]] = [*taking, *map(asyncio.create_task, beside)]
    tasks.append(asyncio.wrap_future(stalled))
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    failure = next(filter(None, [task.exception() for task in done]), None)
    stop.set()
    # A turn that outlasts the grace is dropped, and the shard's next worker takes it again.
    if taking:  # `serve agents` may have none
        await asyncio.wait(taking, timeout=_GRACE_SECONDS)
    unfinished = not all(task.done() for task in taking)
    # Neither that turn nor Faust without its brokers can be stopped, short of ending the process.
    deadline = threading.Timer(_GRACE_SECONDS, _exit_at_once, [failure])
    deadline.start()
    await asyncio.gather(*map(Member.leave, members))
    if unfinished:
        _exit_at_once(failure)
    deadline.cancel()
    if failure is not None:
        raise failure


def _watch(
    watchdog: Watchdog, beat: Callable[[], object], stop: asyncio.Event, stalled: Future[None]
) -> None:
    try:
        while not stop.is_set():
            if watchdog.is_healthy():
                beat()
            time.sleep(1)
    except Exception as error:
        if not stop.is_set():  # after that, the loop and the client are closed under it
            stalled.set_exception(error)


def _exit_at_once(failure: BaseException | None) -> NoReturn:
    if failure is None:
        log.warning("stopped without waiting for a turn or for the brokers")
    else:
        log.error("stopped", cause=f"{type(failure).__name__}: {failure}")
    os._exit(int(failure is not None))
