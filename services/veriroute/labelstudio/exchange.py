"""Speaks to the assigner for Label Studio, whether or not the assigner is running."""

import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from typing import NamedTuple

from veriroute.assigner.tables import LEDGER, OWNER, RECEIPTS, TASKS, leases_of, receipt_key
from veriroute.errors import VerirouteError
from veriroute.messages.base import Message
from veriroute.messages.tasks import MAX_CLAIM, Claim, Extension, Task, Verdict
from veriroute.runtime.backend import FencedError
from veriroute.runtime.home import Home
from veriroute.runtime.wiring import build_service
from veriroute.runtime.worker import Worker

HOLDER = "Label Studio"

_POLL_SECONDS = 0.05
_KAFKA_PATIENCE_SECONDS = 3.0
_GIVE_UP_SECONDS = 120.0


class Claimed(NamedTuple):
    new: list[Task]
    earlier: list[Task]


class Submitted(NamedTuple):
    new: int
    unchanged: int
    refusals: list[str]


class Exchange:
    def __init__(self, home: Home, agent: str) -> None:
        external = [name for name, one in home.settings.agents.items() if one.kind == "external"]
        if agent not in external:
            raise VerirouteError(
                f"{agent} is not an external agent (there are: {', '.join(external) or 'none'}); "
                f"add [agents.{agent}] to the settings, with no `kind`, and run again"
            )
        self._home = home
        self._agent = agent
        self._topic = Verdict.topic_of(agent)

    def claim(self, count: int | None, lease: float) -> Claimed:
        """Lease up to `count` more tasks, or all on offer, and renew those of earlier exports."""
        agent, view = self._agent, self._home.view
        ledger = view.get(LEDGER, "all")
        account = ledger.accounts.get(agent) if ledger else None
        if account is None:
            return Claimed([], [])
        count = account.offered if count is None else min(count, account.offered)
        sizes = [min(count - done, MAX_CLAIM) for done in range(0, count, MAX_CLAIM)]
        claims = [
            Claim(agent=agent, request=uuid.uuid4().hex, count=size, lease=lease, person=HOLDER)
            for size in sizes
        ]
        renewals = [Extension(agent=agent, task=task.id, lease=lease) for task in self._held()]
        self._deliver([*renewals, *claims])
        receipts = (view.get(RECEIPTS, receipt_key(agent, claim.request)) for claim in claims)
        granted = {task for receipt in receipts if receipt for task in receipt.tasks}
        held = self._held()
        return Claimed(
            [task for task in held if task.id in granted],
            [task for task in held if task.id not in granted],
        )

    def submit(self, verdicts: Sequence[Verdict]) -> Submitted:
        """Those that the assigner would refuse are not sent, so they leave no dead letters."""
        fresh, refusals = [], []
        for verdict in verdicts:
            task = self._home.view.get(TASKS, verdict.task)
            if task is None or task.agent != self._agent:
                refusals.append(f"task {verdict.task}: it is not a task of {self._agent} here")
            elif task.charged_in is None and not task.open:
                refusals.append(f"task {verdict.task}: it was {task.state} and takes no verdict")
            elif not task.verdict or (
                verdict != task.verdict and verdict.given_at >= task.verdict.given_at
            ):
                fresh.append(verdict)
        self._deliver(fresh)
        return Submitted(len(fresh), len(verdicts) - len(fresh) - len(refusals), refusals)

    def _held(self) -> list[Task]:
        """Not the tasks that the same agent's people hold on the review page."""
        view = self._home.view
        ledger = view.get(LEDGER, "all")
        count = ledger.accounts[self._agent].claimed + MAX_CLAIM if ledger else 0
        leases = (view.get(TASKS, task) for task, _ in view.lowest(leases_of(self._agent), count))
        return [lease.task for lease in leases if lease and lease.task and lease.person == HOLDER]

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
        """Only this agent's messages. Windows and expiry are left to the real assigner."""
        home = self._home
        assigner = build_service(OWNER, home)
        worker = Worker(assigner, home.backend, max_poison=home.settings.max_poison)
        waiting = home.backend.history(self._topic)
        with suppress(FencedError):
            while batch := list(islice(waiting, assigner.batch_size)):
                worker.consume(batch)
