"""A service on a real SQLite backend, with a clock that moves only when told to."""

from collections.abc import Callable

from veriroute.messages import decode
from veriroute.runtime.worker import Worker
from veriroute.service.state import View


class Clock:
    def __init__(self, now=1_700_006_400.0):  # a midnight in UTC
        self.now = now

    def __call__(self):
        return self.now


class Bench:
    def __init__(self, service, backend, clock: Callable[[], float] | None = None):
        self.clock = clock or Clock()
        self.backend = backend
        self.view = View(backend)
        self.worker = Worker(service, backend, clock=self.clock)

    def send(self, *messages):
        """Publish, and let the service consume all that waits for it."""
        self.backend.publish(messages)
        while batch := self.backend.fetch(self.worker.service.topics, 200):
            self.worker.consume(batch)

    def tick(self, after=0.0, draining=False):
        """Move the clock, and tick until the service has nothing more to do."""
        self.clock.now += after
        for _ in range(10_000):
            if not self.worker.tick(draining=draining):
                return
        raise AssertionError("the service never comes to rest")

    def sent(self, topic):
        return [decode(incoming.payload) for incoming in self.backend.history(topic)]
