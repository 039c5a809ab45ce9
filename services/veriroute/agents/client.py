"""What the clients for HTTP and for Kafka share: the calls that an agent's author makes."""

import math
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, Self

from veriroute.messages.tasks import LineEdit, Proposal, Same, Task


class BaseClient(ABC):
    """Any number of clients may work for one agent; each task is leased to one of them.

    Use a client from one thread, in a `with` block. What it sends is durable on return, and a
    failure raises `VerirouteError`.
    """

    def __init__(self, person: str | None) -> None:
        self._person = person
        self._unstarted: deque[Task] = deque()
        self._connections = ExitStack()

    def tasks(
        self, *, batch: int = 1, lease: float | None = None, idle: float = math.inf
    ) -> Iterator[Task]:
        """Yields tasks leased to this client, until none has come for `idle` seconds.

        It claims `batch` at a time, for `lease` seconds each. A claim charges the agent's
        capacity, so keep the batch to what will be answered within the lease.
        """
        while self._unstarted or self._refill(batch, lease, time.monotonic() + idle):
            yield self._unstarted.popleft()

    def answer(self, task: Task, verdict: bool | None, *, score: float | None = None) -> None:
        """Says yes, no, or `None` to abstain. Answering again revises the verdict."""
        self._send_verdict(task, verdict=verdict, score=score, person=self._person)

    def choose(
        self,
        task: Task,
        picked: Iterable[str] = (),
        *,
        unticked: Iterable[str] = (),
        values: Iterable[Proposal] = (),
        lines: Iterable[LineEdit] = (),
        same: Same | None = None,
    ) -> None:
        """Answers a choice with the ids of its true options, and any true `values` it lacks."""
        picked = list(picked)
        self._send_verdict(
            task,
            verdict=bool(picked),
            picked=picked,
            unticked=list(unticked),
            values=list(values),
            lines=list(lines),
            same=same,
            person=self._person,
        )

    @abstractmethod
    def release(self, task: Task) -> None:
        """Gives the task back unanswered."""

    @abstractmethod
    def _refill(self, count: int, lease: float | None, deadline: float) -> bool:
        """Claims tasks into `_unstarted`, and tells whether any came before the deadline."""

    @abstractmethod
    def _send_verdict(self, task: Task, **fields: Any) -> None: ...

    def close(self) -> None:
        """Gives back the tasks that were claimed but never handed out."""
        with self._connections:
            while self._unstarted:
                self.release(self._unstarted.popleft())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
