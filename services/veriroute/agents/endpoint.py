"""Requests to an OpenAI-compatible endpoint, within bounds on concurrency, retries and time.

It speaks HTTP itself, since the `openai` client adds the keys and headers of any `OPENAI_`
variables to its requests, whichever endpoint they go to.
"""

import asyncio
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple

import httpx
import msgspec

from veriroute.agents.replies import Completion
from veriroute.settings.llm import LlmSettings
from veriroute.telemetry import metrics

_FIRST_BACKOFF_SECONDS = 0.5
_LONGEST_RETRY_AFTER = 86400.0
_QUOTED_CHARACTERS = 300
# OpenAI says so with a 429, and Anthropic with a 400 or a 429.
_NO_CREDIT = re.compile("insufficient_quota|credit.balance|spend_limit")


class Failure(NamedTuple):
    """A repeat may help if it `failed`, but not if it was `rejected` or is `unpaid`.

    If the endpoint is `busy`, the request is not to blame.
    `detail` is the endpoint's own words. They may quote the request, so never log a task's.
    """

    kind: Literal["rejected", "unpaid", "failed", "busy"]
    cause: str
    detail: str = ""


Result = Completion | Failure


class Endpoint:
    def __init__(self, agent: str, settings: LlmSettings) -> None:
        base = httpx.URL(settings.base_url or "")
        self._url = base.copy_with(path=f"{base.path.rstrip('/')}/chat/completions")
        self.address = str(self._url.copy_with(query=None))
        self._settings = settings
        self._key = os.environ.get(settings.api_key_env or "", "").strip()
        self._tls = httpx.create_ssl_context()
        self._seconds = metrics.LLM_REQUEST_SECONDS.labels(agent)
        self._tokens = metrics.LLM_TOKENS.labels(agent)
        self._closed_until = 0.0

    @property
    def closed_for(self) -> float:
        """The seconds for which the endpoint has asked to be left alone."""
        return max(self._closed_until - time.monotonic(), 0.0)

    @property
    def lacks_key(self) -> bool:
        usable = self._key and self._key.isascii() and self._key.isprintable()
        return self._settings.api_key_env is not None and not usable

    def ask(self, requests: Sequence[dict[str, Any]], seconds: float, retries: int) -> list[Result]:
        """A result for each request. No attempt starts more than `seconds` from now."""
        return asyncio.run(self._ask_all(requests, time.monotonic() + seconds, retries))

    async def _ask_all(
        self, requests: Sequence[dict[str, Any]], deadline: float, retries: int
    ) -> list[Result]:
        slots = asyncio.Semaphore(self._settings.concurrency)

        async def ask(request: dict[str, Any]) -> Result:
            result: Result = Failure("busy", "no time was left")
            for attempt in range(retries + 1):
                async with slots:
                    if not await self._opens_before(deadline):
                        break
                    result = await self._post(client, request)
                backoff = _FIRST_BACKOFF_SECONDS * 2**attempt
                last = attempt == retries or time.monotonic() + backoff > deadline
                if last or isinstance(result, Completion) or result.kind in ("rejected", "unpaid"):
                    break
                await asyncio.sleep(backoff)
            return result

        async with httpx.AsyncClient(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            verify=self._tls,
            timeout=None,
            limits=httpx.Limits(max_connections=None),
            follow_redirects=False,
        ) as client:
            return await asyncio.gather(*map(ask, requests))

    async def _opens_before(self, deadline: float) -> bool:
        while self.closed_for and self._closed_until <= deadline:
            await asyncio.sleep(self.closed_for)
        return time.monotonic() + self.closed_for <= deadline

    async def _post(self, client: httpx.AsyncClient, request: dict[str, Any]) -> Result:
        try:
            # httpx's own timeout is per read, so a trickle of bytes would never reach it.
            with self._seconds.time():
                async with asyncio.timeout(self._settings.timeout):
                    response = await client.post(self._url, json=request)
        except (TimeoutError, httpx.RequestError) as error:
            return Failure("failed", type(error).__name__)
        status = f"HTTP {response.status_code}"
        if response.is_success:
            try:
                completion = msgspec.json.decode(response.content, type=Completion)
            except (msgspec.DecodeError, UnicodeDecodeError):
                return Failure("failed", f"{status}, but not a chat completion")
            self._tokens.inc(completion.tokens)
            return completion
        if response.status_code == 402 or _NO_CREDIT.search(response.text):
            return Failure("unpaid", status)
        if response.status_code in (408, 409, 429) or response.is_server_error:
            wait = _retry_after(response.headers.get("Retry-After", ""))
            self._closed_until = max(self._closed_until, time.monotonic() + wait)
            return Failure("busy" if wait or response.status_code == 429 else "failed", status)
        # A 401 tends to quote a part of the key, which no replacement would find.
        words = "" if response.status_code == 401 else response.text
        words = words.replace(self._key, "***") if self._key else words
        return Failure("rejected", status, words[:_QUOTED_CHARACTERS])


def _retry_after(header: str) -> float:
    """The header holds seconds or a date."""
    seconds = 0.0
    with suppress(ValueError):
        seconds = float(header)
    with suppress(ValueError, OverflowError):
        seconds = parsedate_to_datetime(header).timestamp() - time.time()
    return min(seconds, _LONGEST_RETRY_AFTER) if seconds > 0 else 0.0
