"""An agent that asks a language model. Nothing that goes wrong is ever a "no"."""

import time
from collections.abc import Sequence
from typing import get_args

import structlog

from veriroute.agents.chat import Completion, Outcome, answer_in, request_for
from veriroute.agents.endpoint import Endpoint, Failure, Result
from veriroute.agents.rounds import RoundsAgent
from veriroute.errors import VerirouteError
from veriroute.messages.tasks import MAX_LEASE_SECONDS, Release, Task, Verdict
from veriroute.settings.verification import AgentSettings
from veriroute.telemetry import metrics

_TASKS_PER_SLOT = 4
_FIRST_REST_SECONDS = 5.0
_LONGEST_REST_SECONDS = 600.0

# If this is answered when a task is not, the task is at fault and not the endpoint.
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

log = structlog.get_logger()


class LlmAgent(RoundsAgent):
    """Requests start only in the first half of a lease, which leaves two timeouts to finish in."""

    def __init__(self, agent: str, settings: AgentSettings) -> None:
        super().__init__(agent, min(max(settings.lease, 6 * settings.timeout), MAX_LEASE_SECONDS))
        self._settings = settings
        self._endpoint = Endpoint(agent, settings)
        # What is known of the endpoint's health. A new process finds out afresh.
        self._rest = 0.0
        self._rests_until = 0.0
        for outcome in (*get_args(Outcome), "failed", "released"):
            metrics.LLM_TASKS.labels(agent, outcome)

    def round_size(self) -> int:
        return 1 if self._rest else _TASKS_PER_SLOT * self._settings.concurrency

    def answer(self, tasks: Sequence[Task], now: float) -> list[Verdict | Release]:
        if now < self._rests_until:
            return [self._release(task) for task in tasks]
        started = time.monotonic()
        results = self._ask(tasks, started + self.lease / 2)
        now += time.monotonic() - started
        answers = [self._conclude(*pair, now) for pair in zip(tasks, results, strict=True)]
        if any(isinstance(answer, Verdict) for answer in answers):
            self._rest = 0.0
        else:
            self._rest = min(2 * self._rest or _FIRST_REST_SECONDS, _LONGEST_REST_SECONDS)
            rest = max(self._rest, self._endpoint.closed_for)
            self._rests_until = now + rest
            causes = sorted({result.cause for result in results if isinstance(result, Failure)})
            log.error("the endpoint is down", agent=self.agent, causes=causes, rest=round(rest))
        return answers

    def _ask(self, tasks: Sequence[Task], deadline: float) -> list[Result]:
        """A failure that is not `busy` in the end is the task's own."""
        requests = [request_for(task, self._settings) for task in tasks]
        results = self._endpoint.ask(requests, deadline - time.monotonic(), self._settings.retries)
        suspects = [n for n, r in enumerate(results) if isinstance(r, Failure) and r.kind != "busy"]
        if not suspects:
            return results
        request = request_for(_CONTROL, self._settings)
        (control,) = self._endpoint.ask([request], self._settings.timeout / 2, retries=0)
        if isinstance(control, Failure):
            # Answers that were paid for are committed first; the next round will raise.
            if control.kind == "rejected" and not any(isinstance(r, Completion) for r in results):
                raise self._misconfigured(control)
            return [r._replace(kind="busy") if isinstance(r, Failure) else r for r in results]
        # The endpoint may have only just come back, so each gets a last try if there is time.
        if (seconds := deadline - time.monotonic()) > 0:
            again = self._endpoint.ask([requests[n] for n in suspects], seconds, retries=0)
            for n, result in zip(suspects, again, strict=True):
                results[n] = result
        return results

    def _conclude(self, task: Task, result: Result, now: float) -> Verdict | Release:
        if isinstance(result, Failure):
            if result.kind == "busy":
                return self._release(task)
            log.warning("abstaining", agent=self.agent, task=task.id, cause=result.cause)
            metrics.LLM_TASKS.labels(self.agent, "failed").inc()
            return Verdict(agent=self.agent, task=task.id, verdict=None, given_at=now)
        answer = answer_in(result)
        if answer.verdict is None and answer.outcome != "unsure":
            log.warning("abstaining", agent=self.agent, task=task.id, cause=answer.outcome)
        metrics.LLM_TASKS.labels(self.agent, answer.outcome).inc()
        return Verdict(
            agent=self.agent,
            task=task.id,
            verdict=answer.verdict,
            score=answer.score,
            given_at=now,
            tokens=result.tokens,
        )

    def _release(self, task: Task) -> Release:
        metrics.LLM_TASKS.labels(self.agent, "released").inc()
        return Release(agent=self.agent, task=task.id)

    def _misconfigured(self, failure: Failure) -> VerirouteError:
        variable = self._settings.api_key_env
        key = f"the key in {variable}" if variable else "`api_key_env` (no key was sent)"
        words = f" {failure.detail!r}" if failure.detail else ""
        return VerirouteError(
            f"agents.{self.agent}: {self._endpoint.address} refuses even a trivial request with "
            f"{failure.cause}{words}. Check {key}, `base_url`, `model` and `parameters`. "
            "The agent's tasks are kept."
        )
