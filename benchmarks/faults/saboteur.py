"""The faults. Each strikes only a process that is at work, and one that the run itself started."""

import random
import sys
import threading
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import suppress

from tests.support.processes import eventually, listens
from tests.support.stack import SERVICES
from veriroute.errors import VerirouteError
from veriroute.messages import decode
from veriroute.messages.tasks import Verdict

SHARDED = ("ingest", "ensemble", "scorer", "resolver")

_DECK = [
    *(f"kill {name}" for name in 3 * [*SERVICES, "assigner", "resolver", "redis"]),
    *(2 * ["kill kafka", "pause SHARDED", "scale SHARDED"]),
    *(5 * ["resend verdicts"]),
    *("pause assigner", "twins assigner", "blackout all"),
]


def schedule(seed, count, brokers=1):
    """Shuffled decks, so that each deck's worth of faults holds every kind."""
    rng, faults, deck = random.Random(seed), [], _DECK
    if brokers > 1:
        deck = [fault for fault in deck if fault != "kill kafka"] + 6 * ["depose kafka"]
    while len(faults) < count:
        shuffled = rng.sample(deck, len(deck))
        faults += [fault.replace("SHARDED", rng.choice(SHARDED)) for fault in shuffled]
    return faults[:count]


class Saboteur:
    """It also restarts a service that exits, as compose would, and notes why in `exits`."""

    def __init__(self, stack, servers, seed):
        self.exits = []
        self._stack = stack
        self._servers = servers
        self._rng = random.Random(seed)
        self._resent = set()
        self._starting = threading.Lock()

    def strike_all(self, faults, at_once):
        """Yields as faults end. Those that overlap have different targets, and none is `all`."""
        waiting, running, started = list(enumerate(faults, 1)), {}, time.monotonic()
        with ThreadPoolExecutor(at_once) as threads:
            while waiting or running:
                for number, fault in waiting[: 2 * at_once]:
                    target, busy = fault.split()[1], running.values()
                    if len(busy) == at_once or "all" in busy or (busy and target == "all"):
                        break
                    if target not in busy:
                        seconds = time.monotonic() - started
                        print(f"{seconds:5.0f} s {number:4}  {fault}", file=sys.stderr)
                        running[threads.submit(self.strike, fault)] = target
                        waiting.remove((number, fault))
                for ended in wait(running, return_when=FIRST_COMPLETED).done:
                    del running[ended]
                    yield ended.result()

    def strike(self, fault):
        kind, target = fault.split()
        getattr(self, f"_{kind}")(target)

    def supervise(self):
        with self._starting:
            for name, process in self._stack.processes.copy().items():
                if process.failed:
                    self.exits.append(f"{name}: {process.output.splitlines()[-1][:200]}")
                    process.start()

    def _start(self, name):
        """Unless it exited just before it was struck, and has been started for that."""
        with self._starting:
            if not (process := self._stack.process(name)).alive:
                process.start()

    def _kill(self, name):
        server = self._servers.get(name)
        process = server or self._at_work(name)
        # An assigner gets the time to have a claim answered, or few verdicts would meet a fault.
        self._wait(self._rng.uniform(0, 2) + 3 * (name == "assigner"))
        process.kill()
        self._wait(self._rng.uniform(0, 2))
        server.start() if server else self._start(name)

    def _depose(self, name):
        """Kills the leader of some partition, and starts it again once others lead in its place."""
        cluster = self._servers[name]
        leader = cluster.brokers[self._rng.choice(cluster.leaders(in_sync=3))]
        leader.kill()
        cluster.leaders(in_sync=2)
        self._wait(self._rng.uniform(0, 4))
        leader.start()

    def _pause(self, name):
        """The sleeper wakes to find that another worker has gone on with its shards."""
        sleeper = self._at_work(name)
        self._wait(self._rng.uniform(0, 2))
        sleeper.pause()
        self._start(f"{name}-2")
        self._at_work(f"{name}-2")
        self._wait(self._stack.home.settings.kafka.session_timeout + 1)
        sleeper.resume()
        self._wait(2)
        self._stack.process(f"{name}-2").stop()

    def _scale(self, name):
        self._at_work(name)
        self._start(f"{name}-2")
        second = self._at_work(f"{name}-2")
        self._wait(3)
        second.stop()

    def _twins(self, name):
        self._at_work(name).kill()
        twins = (name, f"{name}-2")
        for twin in twins:
            self._start(twin)
        for twin in twins:
            self._at_work(twin)
        self._wait(3)
        self._stack.process(twins[1]).kill()

    def _blackout(self, _):
        """Kafka goes first, so the services die with full outboxes."""
        self._at_work("reader")
        self._servers["kafka"].kill()
        self._wait(5)
        for process in [*self._servers.values(), *map(self._stack.process, SERVICES)]:
            process.kill()
        for server in self._servers.values():
            server.start()
        for name in SERVICES:
            self._start(name)

    def _resend(self, _):
        """Every claim, release and verdict that has not been sent twice yet."""
        home = self._stack.home

        def resent():
            with suppress(VerirouteError):
                for topic in map(Verdict.topic_of, home.settings.agents):
                    said = [incoming.payload for incoming in home.backend.history(topic)]
                    home.backend.publish([decode(one) for one in said if one not in self._resent])
                    self._resent.update(said)
                return True

        eventually(resent, "Kafka to take the verdicts", 300)

    def _at_work(self, name):
        process = self._stack.process(name)

        def ready():
            self.supervise()
            if name == "gateway":
                return listens(self._stack.gateway_port)
            return ('"serving"' if name == "reader" else '"assigned"') in process.recent_output

        eventually(ready, f"{name} to join its group", 300, every=0.2)
        return process

    def _wait(self, seconds):
        time.sleep(seconds)
        self.supervise()
