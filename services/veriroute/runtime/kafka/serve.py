"""Runs services on Kafka until the process is told to stop, or one of them fails."""

import asyncio
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

import structlog

from veriroute.errors import VerirouteError
from veriroute.runtime.home import Home
from veriroute.runtime.kafka.backend import KafkaBackend
from veriroute.runtime.kafka.client_logs import relay_client_logs
from veriroute.runtime.kafka.cluster import Cluster
from veriroute.runtime.kafka.member import Member
from veriroute.runtime.kafka.turns import Turns
from veriroute.service import Service

_WATCH_SECONDS = 0.25
_GRACE_SECONDS = 4.0  # twice over, this fits in the ten seconds that Docker allows

log = structlog.get_logger()


def serve(services: Service | Sequence[Service], home: Home, on_beat: Callable[[], None]) -> None:
    """Blocks. Returns on SIGTERM or SIGINT, and raises whatever stopped a service.

    `on_beat` is called about once a second while the brokers answer, even during a long turn.
    """
    backend = home.backend
    if not isinstance(backend, KafkaBackend):
        raise VerirouteError('services run apart only with runtime = "kafka"; or use `run`')
    services = [services] if isinstance(services, Service) else services
    relay_client_logs()
    backend.declare(topic for service in services for topic in service.topics)
    threads = [Turns(service, backend, home.settings) for service in services]
    asyncio.run(_run(threads, backend, home, on_beat))


async def _run(
    threads: Sequence[Turns], backend: KafkaBackend, home: Home, on_beat: Callable[[], None]
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    members = [Member(turns, home.settings.kafka) for turns in threads if turns.service.topics]
    for turns in threads:
        turns.start()
    log.info("serving", services=[turns.name for turns in threads])
    tasks = [
        asyncio.create_task(work)
        for work in (
            stop.wait(),
            _watch(threads, members),
            _beat(backend.cluster, on_beat),
            *map(_take_part, members),
        )
    ]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        for task in tasks:
            task.cancel()
        await _leave(threads, members)


async def _take_part(member: Member) -> NoReturn:
    await member.app.start()
    while True:
        await asyncio.sleep(2 * _WATCH_SECONDS)
        await member.commit()


async def _watch(threads: Sequence[Turns], members: Sequence[Member]) -> NoReturn:
    while True:
        for turns in threads:
            if turns.failure is not None:
                raise turns.failure
        for member in members:
            if member.app.crashed:
                cause = member.app.crash_reason
                raise VerirouteError(f"the consumer {member.app.conf.id} stopped: {cause!r}")
        await asyncio.sleep(_WATCH_SECONDS)


async def _beat(cluster: Cluster, on_beat: Callable[[], None]) -> NoReturn:
    answered = threading.Event()
    # A daemon, since a question to brokers that are down would hold up the exit.
    threading.Thread(target=_keep_asking, args=(cluster, answered), daemon=True).start()
    while True:
        if answered.is_set():
            answered.clear()
            on_beat()
        await asyncio.sleep(_WATCH_SECONDS)


def _keep_asking(cluster: Cluster, answered: threading.Event) -> NoReturn:
    while True:
        try:
            cluster.brokers()
            answered.set()
        except VerirouteError as error:
            log.warning("the brokers do not answer", cause=str(error))
        time.sleep(1)


async def _leave(threads: Sequence[Turns], members: Sequence[Member]) -> None:
    """A turn that outlasts the grace is dropped, and the shard's next worker takes it again."""
    for turns in threads:
        turns.stopping = True
    await asyncio.gather(*(asyncio.to_thread(turns.join, _GRACE_SECONDS) for turns in threads))
    with suppress(TimeoutError):
        async with asyncio.timeout(_GRACE_SECONDS):
            for member in members:
                await member.commit()
            await asyncio.gather(*(member.app.stop() for member in members))
