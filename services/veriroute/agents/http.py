"""A client for agents that work through the gateway. It needs nothing but a URL and a token."""

import math
import time
import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Self

import httpx
import msgspec

from veriroute.errors import VerirouteError
from veriroute.messages.tasks import LineEdit, Proposal, Same, Task

_POLL_SECONDS = 1.0
_REQUEST_SECONDS = 30.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0


class _Leases(msgspec.Struct):
    tasks: list[Task]


class AgentClient:
    """Any number of clients may work for one agent; each task is leased to one of them.

    Use it from one thread, in a `with` block. What it sends is durable on return. While the
    gateway is away it tries again for `patience` seconds, and a failure raises `VerirouteError`.
    """

    def __init__(
        self, url: str, token: str, *, person: str | None = None, patience: float = 60.0
    ) -> None:
        self._url = url
        self._person = person
        self._patience = patience
        self._unstarted: deque[Task] = deque()
        self._request = uuid.uuid4().hex
        self._http = httpx.Client(
            base_url=f"{url.rstrip('/')}/v1",
            headers={"Authorization": f"Bearer {token.strip()}"},
            timeout=_REQUEST_SECONDS,
        )

    def tasks(
        self, *, batch: int = 1, lease: float | None = None, idle: float = math.inf
    ) -> Iterator[Task]:
        """Tasks leased to this client, until none has come for `idle` seconds.

        It claims `batch` at a time, for `lease` seconds each. A claim charges the agent's
        capacity, so keep the batch to what will be answered within the lease.
        """
        while self._unstarted or self._refill(batch, lease, time.monotonic() + idle):
            yield self._unstarted.popleft()

    def answer(self, task: Task, verdict: bool | None, *, score: float | None = None) -> None:
        """Yes, no, or `None` to abstain. Answering again revises the verdict."""
        self._post(f"tasks/{task.id}/verdict", verdict=verdict, score=score, person=self._person)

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
        """Answer a choice with the ids of its true options, and any true `values` that it lacks."""
        picked = list(picked)
        self._post(
            f"tasks/{task.id}/verdict",
            verdict=bool(picked),
            picked=picked,
            unticked=list(unticked),
            values=msgspec.to_builtins(list(values)),
            lines=msgspec.to_builtins(list(lines)),
            same=msgspec.to_builtins(same),
            person=self._person,
        )

    def extend(self, task: Task, lease: float | None = None) -> None:
        """Keep the task for `lease` more seconds, or else for the agent's usual lease."""
        self._post(f"tasks/{task.id}/extension", lease=lease)

    def release(self, task: Task) -> None:
        """Give the task back unanswered. One that is no longer held needs no giving back."""
        self._post(f"tasks/{task.id}/release", harmless=httpx.codes.CONFLICT)

    def _refill(self, count: int, lease: float | None, deadline: float) -> bool:
        while True:
            # The id changes only once its claim is answered, so no grant is left uncollected.
            granted = self._post(
                "claims", request=self._request, count=count, lease=lease, person=self._person
            )
            self._request = uuid.uuid4().hex
            self._unstarted.extend(msgspec.json.decode(granted, type=_Leases).tasks)
            left = deadline - time.monotonic()
            if self._unstarted or left <= 0:
                return bool(self._unstarted)
            time.sleep(min(_POLL_SECONDS, left))

    def _post(self, path: str, harmless: int | None = None, **body: object) -> bytes:
        """Every request is safe to repeat."""
        deadline, pause = time.monotonic() + self._patience, _FIRST_PAUSE
        while True:
            try:
                response = self._http.post(path, json=body)
            except httpx.TransportError as error:
                cause = type(error).__name__
            else:
                if response.is_success or response.status_code == harmless:
                    return response.content
                cause = f"{response.status_code} {response.text[:400]}"
                if not response.is_server_error:
                    break
            if time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
        raise VerirouteError(f"the gateway at {self._url}, {path}: {cause}")

    def close(self) -> None:
        """Gives back the tasks that were claimed but never handed out."""
        try:
            while self._unstarted:
                self.release(self._unstarted.popleft())
        finally:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
