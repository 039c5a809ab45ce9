"""Speaks to the assigner for an agent's files, whether or not the assigner is running."""

import math
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from veriroute.assigner.answers import VerdictReader
from veriroute.assigner.tables import (
    BACKLOG,
    LEDGER,
    OR_FORGOTTEN,
    OWNER,
    TASKS,
    Account,
    Assignment,
    Ledger,
    leases_of,
    offers_to,
)
from veriroute.errors import BadAnswerError, VerirouteError
from veriroute.ingest.tables import known_attributes
from veriroute.messages.base import Message
from veriroute.messages.tasks import MAX_CLAIM, Claim, Extension, Task, Verdict
from veriroute.resolver.tables import CASES
from veriroute.runtime.backend import FencedError
from veriroute.runtime.home import Home
from veriroute.runtime.wiring import build_service
from veriroute.runtime.worker import Worker
from veriroute.service.state import Ranking

_POLL_SECONDS = 0.05
_KAFKA_PATIENCE_SECONDS = 3.0
_GIVE_UP_SECONDS = 120.0


class Submitted(NamedTuple):
    """Counts of verdicts. One is `outdated` if its task has a different, later one."""

    new: int
    unchanged: int
    outdated: int
    refusals: list[str]


def check_verdict(home: Home, task: Assignment, verdict: Verdict) -> None:
    """Raises `BadAnswerError` where the assigner would refuse it."""
    if task.shown and (entry := home.view.get(BACKLOG, task.doc_id)):
        corrects = verdict.has_words
        text = home.texts.read(entry.latest.revision) if corrects else None
        attributes = known_attributes(home.view) if corrects else {}
        VerdictReader(entry.latest, text or "", attributes, home.settings).remarks(task, verdict)


class Exchange:
    """Tasks are claimed in the name of a `holder`, apart from those of the agent's other people."""

    def __init__(self, home: Home, agent: str, holder: str | None = None) -> None:
        external = [name for name, one in home.settings.agents.items() if one.kind == "external"]
        if agent not in external:
            raise VerirouteError(
                f"{agent} is not an external agent (there are: {', '.join(external) or 'none'}); "
                f"add [agents.{agent}] to the settings, with no `kind`, and run again"
            )
        self._home = home
        self._agent = agent
        self._holder = holder
        self._topic = Verdict.topic_of(agent)

    @property
    def _account(self) -> Account:
        return (self._home.view.get(LEDGER, "all") or Ledger()).accounts.get(self._agent, Account())

    def held(self) -> list[Task]:
        leases = self._ranked(leases_of(self._agent), self._account.claimed)
        return [lease.task for lease in leases if lease.task and lease.person == self._holder]

    def out_of_reach(self) -> int:
        """Counts the tasks that take up the agent's `max_open` but that the holder cannot claim."""
        account = self._account
        return account.claimed - account.reading + account.offered - len(self._offers())

    def renew(self, lease: float) -> list[Task]:
        held = self.held()
        self._deliver([Extension(agent=self._agent, task=task.id, lease=lease) for task in held])
        return held

    def claim(self, count: int | None, lease: float) -> list[Task]:
        """Lease the `count` most valuable tasks on offer, or all of them."""
        before = {task.id for task in self.held()}
        offers = _best_first(self._offers())
        wanted = len(offers) if count is None else count
        claim = Claim(agent=self._agent, request="", lease=lease, person=self._holder)
        new: list[Task] = []
        # Someone else may claim some of them first.
        while batch := offers[: min(wanted - len(new), MAX_CLAIM)]:
            del offers[: len(batch)]
            self._deliver([replace(claim, request=uuid.uuid4().hex, tasks=batch)])
            new = [task for task in self.held() if task.id not in before]
        return new

    def ever_held(self) -> list[Assignment]:
        tasks = (task for _, task in self._home.view.scan(TASKS))
        return [task for task in tasks if (task.agent, task.person) == (self._agent, self._holder)]

    def submit(self, verdicts: Mapping[str, Verdict]) -> Submitted:
        """Sends verdicts, whose keys say where each stands in its file.

        Those that the assigner would refuse are not sent, so they leave no dead letters.
        """
        fresh, refusals, unchanged, outdated = [], [], 0, 0
        for place, verdict in verdicts.items():
            if self._is_forgotten(verdict):
                unchanged += 1
                continue
            try:
                task = self._task_of(verdict)
                if not task.shown:  # nothing of a deleted document is kept
                    verdict = verdict.without_words()
                last = task.verdict
                if last and replace(verdict, given_at=last.given_at) == last:
                    unchanged += 1
                elif last and verdict.given_at < last.given_at:
                    outdated += 1
                else:
                    check_verdict(self._home, task, verdict)
                    fresh.append(verdict)
            except BadAnswerError as error:
                refusals.append(f"{place}: {error}")
        self._deliver(fresh)
        return Submitted(len(fresh), unchanged, outdated, refusals)

    def _is_forgotten(self, verdict: Verdict) -> bool:
        """A project's export still has the answers of tasks that ended long ago."""
        if self._home.view.get(TASKS, verdict.task):
            return False
        return verdict.given_at <= self._answered_at.get(verdict.task, -math.inf)

    @cached_property
    def _answered_at(self) -> dict[str, float]:
        answers = (one for _, case in self._home.view.scan(CASES) for one in case.answers)
        return {one.id: one.at for one in answers if one.agent == self._agent}

    def _task_of(self, verdict: Verdict) -> Assignment:
        task = self._home.view.get(TASKS, verdict.task)
        if task is None or task.agent != self._agent:
            raise BadAnswerError(f"it is not a task of {self._agent} here, {OR_FORGOTTEN}")
        if not (task.answerable or task.open):
            raise BadAnswerError(f"it was {task.state} and takes no verdict")
        return task

    def _offers(self) -> list[Assignment]:
        offers = self._ranked(offers_to(self._agent), self._account.offered)
        return [offer for offer in offers if offer.is_open_to(self._holder)]

    def _ranked(self, ranking: Ranking, about: int) -> list[Assignment]:
        view = self._home.view
        tasks = (view.get(TASKS, task) for task, _ in view.lowest(ranking, about + MAX_CLAIM))
        return [task for task in tasks if task]

    def _deliver(self, messages: Sequence[Message]) -> None:
        """Returns when the assigner has committed them."""
        backend, started = self._home.backend, time.monotonic()
        backend.publish(messages)
        while backend.lag(OWNER, [self._topic]):
            waited = time.monotonic() - started
            if waited > _GIVE_UP_SECONDS:
                raise VerirouteError(
                    "the assigner does not answer; nothing is lost, so repeat this command later"
                )
            with ExitStack() as lock:
                if self._may_stand_in(lock, waited):
                    self._stand_in()
                    continue
            time.sleep(_POLL_SECONDS)

    def _may_stand_in(self, lock: ExitStack, waited: float) -> bool:
        if self._home.settings.runtime == "kafka":
            # Commits are fenced, so an assigner that was only slow just repeats its turn.
            return waited > _KAFKA_PATIENCE_SECONDS
        try:
            lock.enter_context(self._home.exclusive())
        except VerirouteError:
            return False
        return True

    def _stand_in(self) -> None:
        """Runs the assigner on this agent's messages, but opens no window and expires nothing."""
        home = self._home
        assigner = build_service(OWNER, home)
        worker = Worker(assigner, home.backend, max_poison=home.settings.max_poison)
        waiting = home.backend.history(self._topic)
        with suppress(FencedError):
            while batch := list(islice(waiting, assigner.batch_size)):
                worker.consume(batch)


def _best_first(offers: Iterable[Assignment]) -> list[str]:
    """Audits and probes keep their share of any number taken, and are not picked by their worth."""
    doubts: list[Assignment] = []
    checks: list[Assignment] = []
    for offer in offers:
        (doubts if offer.purpose == "doubt" else checks).append(offer)
    doubts.sort(key=lambda offer: -offer.worth)
    places = {
        offer.id: (number + 0.5) / len(group)
        for group in (doubts, checks)
        for number, offer in enumerate(group)
    }
    return sorted(places, key=places.__getitem__)
