"""The faults. Each strikes only a process that is at work, and one that the run itself started."""

import random
import time

from tests.support.processes import eventually, listens
from tests.support.stack import SERVICES
from veriroute.messages import decode
from veriroute.messages.tasks import Verdict

SHARDED = ("ingest", "ensemble", "scorer", "resolver")

_DECK = [
    *(f"kill {name}" for name in 3 * [*SERVICES, "assigner", "resolver", "redis"]),
    *(2 * ["kill kafka", "pause SHARDED", "scale SHARDED"]),
    *(5 * ["resend verdicts"]),
    *("pause assigner", "twins assigner", "blackout all"),
]


def schedule(seed, count):
    """Shuffled decks, so that every 50 faults hold every kind."""
    rng, faults = random.Random(seed), []
    while len(faults) < count:
        deck = rng.sample(_DECK, len(_DECK))
        faults += [fault.replace("SHARDED", rng.choice(SHARDED)) for fault in deck]
    return faults[:count]


class Saboteur:
    """It also restarts a service that exits, as compose would, and notes why in `exits`."""

    def __init__(self, stack, servers, seed):
        self.exits = []
        self._stack = stack
        self._servers = servers
        self._rng = random.Random(seed)
        self._resent = {}

    def strike(self, fault):
        kind, target = fault.split()
        getattr(self, f"_{kind}")(target)

    def supervise(self):
        for name, process in self._stack.processes.items():
            if process.failed:
                self.exits.append(f"{name}: {process.output.splitlines()[-1][:200]}")
                process.start()

    def _kill(self, name):
        process = self._servers.get(name) or self._at_work(name)
        self._wait(self._rng.uniform(0, 2))
        process.kill()
        self._wait(self._rng.uniform(0, 2))
        process.start()

    def _pause(self, name):
        """The sleeper wakes to find that another worker has gone on with its shards."""
        sleeper = self._at_work(name)
        self._wait(self._rng.uniform(0, 2))
        sleeper.pause()
        self._stack.process(f"{name}-2").start()
        self._at_work(f"{name}-2")
        self._wait(self._stack.home.settings.kafka.session_timeout + 1)
        sleeper.resume()
        self._wait(2)
        self._stack.process(f"{name}-2").stop()

    def _scale(self, name):
        self._at_work(name)
        self._stack.process(f"{name}-2").start()
        second = self._at_work(f"{name}-2")
        self._wait(3)
        second.stop()

    def _twins(self, name):
        self._at_work(name).kill()
        twins = (name, f"{name}-2")
        for twin in twins:
            self._stack.process(twin).start()
        for twin in twins:
            self._at_work(twin)
        self._wait(3)
        self._stack.process(twins[1]).kill()

    def _blackout(self, _):
        """Kafka goes first, so the services die with full outboxes."""
        self._at_work("reader")
        self._servers["kafka"].kill()
        self._wait(5)
        everything = [*self._servers.values(), *map(self._stack.process, SERVICES)]
        for process in everything:
            process.kill()
        for process in everything:
            process.start()

    def _resend(self, _):
        """Every claim, release and verdict that has not been sent twice yet."""
        home = self._stack.home
        for topic in map(Verdict.topic_of, home.settings.agents):
            said = [incoming.payload for incoming in home.backend.history(topic)]
            again = self._resent.setdefault(topic, set())
            home.backend.publish([decode(payload) for payload in said if payload not in again])
            again.update(said)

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
