"""A client for agents that work through the gateway. It needs nothing but a URL and a token."""

import time
import uuid
from typing import Any

import httpx
import msgspec

from veriroute.agents.client import BaseClient
from veriroute.errors import VerirouteError
from veriroute.messages.tasks import Task

_POLL_SECONDS = 1.0
_REQUEST_SECONDS = 30.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0


class _Leases(msgspec.Struct):
    tasks: list[Task]


class AgentClient(BaseClient):
    """While the gateway is away, a request is tried again for `patience` seconds."""

    def __init__(
        self, url: str, token: str, *, person: str | None = None, patience: float = 60.0
    ) -> None:
        super().__init__(person)
        self._url = url
        self._patience = patience
        self._request = uuid.uuid4().hex
        self._http = httpx.Client(
            base_url=f"{url.rstrip('/')}/v1",
            headers={"Authorization": f"Bearer {token.strip()}"},
            timeout=_REQUEST_SECONDS,
        )
        self._connections.callback(self._http.close)

    def extend(self, task: Task, lease: float | None = None) -> None:
        """Keep the task for `lease` more seconds, or else for the agent's usual lease."""
        self._post(f"tasks/{task.id}/extension", lease=lease)

    def release(self, task: Task) -> None:
        """Give the task back unanswered. One that is no longer held needs no giving back."""
        self._post(f"tasks/{task.id}/release", harmless=httpx.codes.CONFLICT)

    def _send_verdict(self, task: Task, **fields: Any) -> None:
        self._post(f"tasks/{task.id}/verdict", **msgspec.to_builtins(fields))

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
