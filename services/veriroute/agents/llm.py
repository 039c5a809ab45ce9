"""An agent that asks a language model. Nothing that goes wrong is ever a "no"."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from io import BytesIO
from typing import get_args

import structlog
from msgspec import convert
from msgspec.structs import asdict, replace
from PIL import Image

from veriroute.agents.builtin import Trouble
from veriroute.agents.chat import request_for
from veriroute.agents.endpoint import Endpoint, Failure, Result
from veriroute.agents.replies import Completion, Judgement, Outcome, answer_in
from veriroute.agents.rounds import RoundsAgent
from veriroute.messages.identity import digest
from veriroute.messages.tasks import MAX_LEASE_SECONDS, Option, Release, Task, Verdict
from veriroute.originals.limits import BadOriginalError
from veriroute.originals.process import render_page
from veriroute.settings.verification import AgentSettings
from veriroute.telemetry import metrics

_TASKS_PER_SLOT = 4
_FIRST_REST_SECONDS = 5.0
_LONGEST_REST_SECONDS = 600.0
_MOST_PAGES = 3
_RECENT_REPLIES = 20
_UNUSABLE_BY_CHANCE = 2

_MORE_ROOM = "Raise the token limit in `parameters` or on the server, or lower `reasoning_effort`."
_UNUSABLE = {
    "empty": f"are empty. {_MORE_ROOM}",
    "cut_off": f"are cut off. {_MORE_ROOM}",
    "refusal": "are refusals. Check `model` and `instructions`.",
    "malformed": "hold no verdict. Check `model` and `instructions`.",
}

log = structlog.get_logger()


class LlmAgent(RoundsAgent):
    """Requests start only in the first half of a lease, which leaves two timeouts to finish in.

    A failure is charged, as an abstention, only if it is the task's own. If it is the endpoint's,
    the agent hands its tasks back and rests, and the other agents go on.

    `original` gives a document's file and its number of pages.
    """

    def __init__(
        self,
        agent: str,
        settings: AgentSettings,
        original: Callable[[str], tuple[bytes, int]] = lambda doc_id: (b"", 0),
    ) -> None:
        lease = min(max(settings.lease, 6 * settings.timeout), MAX_LEASE_SECONDS)
        judge = settings.model, settings.instructions, sorted(settings.parameters.items())
        super().__init__(
            agent, lease, digest(settings.base_url, *judge, *["pages"] * settings.send_pages)
        )
        self._settings, self._original = settings, original
        self._endpoint = Endpoint(agent, settings)
        self._rest = 0.0
        self._recent: deque[Judgement] = deque(maxlen=_RECENT_REPLIES)
        for outcome in (*get_args(Outcome), "failed", "released"):
            metrics.LLM_TASKS.labels(agent, outcome)

    def round_size(self) -> int:
        return 1 if self.trouble else _TASKS_PER_SLOT * self._settings.concurrency

    def answer(self, tasks: Sequence[Task], now: float) -> list[Verdict | Release]:
        if self._endpoint.lacks_key:
            variable = self._settings.api_key_env
            cause = f"set the variable {variable} to the endpoint's key, as one line of ASCII."
            self._take_rest(Trouble(cause=cause, needs_repair=True), now)
        if now < self.rests_until:
            return [self._release(task) for task in tasks]
        started = time.monotonic()
        results, trouble = self._ask(tasks, started + self.lease / 2)
        now += time.monotonic() - started
        if trouble:
            self._take_rest(trouble, now)
        else:
            self.trouble, self._rest = None, 0.0
        return [self._conclude(*pair, now) for pair in zip(tasks, results, strict=True)]

    def _ask(self, tasks: Sequence[Task], deadline: float) -> tuple[list[Result], Trouble | None]:
        pages = cache(self._pages)
        requests = [request_for(t, self._settings, pages(t.doc_id, _pages_of(t))) for t in tasks]
        results = self._endpoint.ask(requests, deadline - time.monotonic(), self._settings.retries)
        pairs = zip(results, tasks, strict=True)
        answers = [answer_in(r, task) for r, task in pairs if isinstance(r, Completion)]
        self._recent.extend(answers)
        suspects = [n for n, r in enumerate(results) if isinstance(r, Failure) and r.kind != "busy"]
        unusable = not all(answer.usable for answer in answers)
        if unusable and (trouble := self._mostly_unusable()):
            return results, trouble
        if (unusable or suspects) and (trouble := self._examine(_control_for(tasks[0]))):
            return results, trouble
        # The endpoint may have only just come back, so each gets a last try if there is time.
        if suspects and (seconds := deadline - time.monotonic()) > 0:
            again = self._endpoint.ask([requests[n] for n in suspects], seconds, retries=0)
            for n, result in zip(suspects, again, strict=True):
                results[n] = result
        busy = [r for r in results if isinstance(r, Failure) and r.kind == "busy"]
        return results, self._trouble_in(busy[0]) if len(busy) == len(results) else None

    def _pages(self, doc_id: str, numbers: frozenset[int]) -> list[bytes]:
        """Where no value has a place, the first pages stand in."""
        content, count = self._original(doc_id) if self._settings.send_pages else (b"", 0)
        every = range(1, count + 1)
        chosen = [number for number in every if number in numbers] or every
        try:
            return [render_page(content, number) for number in chosen[:_MOST_PAGES]]
        except BadOriginalError:
            log.warning("a page cannot be rendered, so the question goes without it")
            return []

    def _mostly_unusable(self) -> Trouble | None:
        """A model may have room to think about the control, and not about real tasks."""
        unusable = [answer for answer in self._recent if not answer.usable]
        most = len(unusable) > max(len(self._recent) / 2, _UNUSABLE_BY_CHANCE)
        return self._trouble_in(unusable[-1]) if most else None

    def _examine(self, control: Task) -> Trouble | None:
        """A blank page shows whether the model takes images at all."""
        Image.new("L", (64, 64), "white").save(blank := BytesIO(), "JPEG")
        pages = [blank.getvalue()] * self._settings.send_pages
        request = request_for(control, self._settings, pages)
        (result,) = self._endpoint.ask([request], self._settings.timeout / 2, retries=0)
        if isinstance(result, Failure):
            return self._trouble_in(result)
        answer = answer_in(result, control)
        return None if answer.usable else self._trouble_in(answer)

    def _trouble_in(self, result: Failure | Judgement) -> Trouble:
        """Describes a failure. Pass only the control's rejection: a task's may quote its text."""
        address, variable = self._endpoint.address, self._settings.api_key_env
        if isinstance(result, Judgement):
            cause = f"the replies of {address} {_UNUSABLE[result.outcome]}"
        elif result.kind == "unpaid":
            cause = (
                f"the account's credit at {address} is exhausted ({result.cause}). "
                "Add credit, or raise its spending limit."
            )
        elif result.kind == "rejected":
            key = f"the key in {variable}" if variable else "`api_key_env` (no key was sent)"
            words = f" {result.detail!r}" if result.detail else ""
            pages = ", `send_pages`" * self._settings.send_pages
            cause = (
                f"{address} refuses even a trivial request with {result.cause}{words}. "
                f"Check {key}, `base_url`, `model`{pages} and `parameters`."
            )
        else:
            return Trouble(cause=f"{address} is down or busy ({result.cause}).")
        return Trouble(cause=cause, needs_repair=True)

    def _take_rest(self, trouble: Trouble, now: float) -> None:
        self._rest = min(2 * self._rest or _FIRST_REST_SECONDS, _LONGEST_REST_SECONDS)
        rest = max(self._rest, self._endpoint.closed_for)
        self.trouble, self.rests_until = trouble, now + rest
        log.error("the agent rests", agent=self.agent, cause=trouble.cause, seconds=round(rest))

    def _conclude(self, task: Task, result: Result, now: float) -> Verdict | Release:
        if isinstance(result, Failure):
            if self.trouble or result.kind == "busy":
                return self._release(task)
            log.warning("abstaining", agent=self.agent, task=task.id, cause=result.cause)
            metrics.LLM_TASKS.labels(self.agent, "failed").inc()
            return Verdict(agent=self.agent, task=task.id, verdict=None, given_at=now)
        answer = answer_in(result, task)
        if not answer.usable:
            if self.trouble:
                return self._release(task, result.tokens)
            log.warning("abstaining", agent=self.agent, task=task.id, cause=answer.outcome)
        metrics.LLM_TASKS.labels(self.agent, answer.outcome).inc()
        return Verdict(
            agent=self.agent,
            task=task.id,
            verdict=answer.verdict,
            score=answer.score,
            given_at=now,
            tokens=result.tokens,
            picked=None if answer.picked is None else list(answer.picked),
            unticked=list(answer.unticked),
            values=list(answer.values),
        )

    def _release(self, task: Task, tokens: int = 0) -> Release:
        metrics.LLM_TASKS.labels(self.agent, "released").inc()
        return Release(agent=self.agent, task=task.id, tokens=tokens, away=bool(self.trouble))


def _pages_of(task: Task) -> frozenset[int]:
    mentions = (one.page for option in task.options for one in option.mentions)
    return frozenset(filter(None, [task.page, *mentions]))


_CONTROL = Task(
    id="control",
    doc_id="control",
    title="Lake Biwa",
    category="",
    attribute="country",
    description="",
    value="Japan",
    start=16,
    end=21,
    before="Lake Biwa is in ",
    marked="Japan",
    after=".",
    context_start=0,
    expires_at=0.0,
)


def _control_for(task: Task) -> Task:
    """A trivial task of the same kind. If only this is answered, the endpoint is not at fault."""
    if task.asks != "choice":
        return _CONTROL
    fields = asdict(_CONTROL)
    option = convert(fields | {"id": "1", "mentions": [fields | {"id": "1.1"}]}, Option)
    return replace(_CONTROL, asks="choice", options=[option])
