"""Capacity and money. An offer reserves them, a claim charges them, and a period renews them."""

import math
from dataclasses import dataclass

from veriroute.assigner.tables import Account, Assignment, Ledger
from veriroute.settings import Settings
from veriroute.settings.verification import AgentSettings, Period

_SECONDS = {"hour": 3600, "day": 86400}
_HEAD_START = 0.25
_ROUNDS = 16  # a total is spent in about this many steps, each informed by those before it
_ROUNDING = 1e-9


def max_open(agent: AgentSettings) -> int:
    if agent.max_open is not None:
        return agent.max_open
    if agent.capacity is not None and agent.per == "window":
        return agent.capacity
    if agent.kind == "external":
        return 100
    if agent.capacity is not None and agent.per == "total":
        return min(max(math.ceil(agent.capacity / _ROUNDS), 10), 5000)
    return 200


@dataclass
class Capacity:
    """The ledger at one moment.

    `progress` is the share of the known documents that have got as far as the backlog. A total is
    released in step with it, so that the first documents do not take it all. Nothing is held back
    when `draining`.
    """

    ledger: Ledger
    settings: Settings
    now: float
    draining: bool = False
    progress: float = 1.0

    def account(self, agent: str) -> Account:
        account = self.ledger.accounts.setdefault(agent, Account())
        known = self.settings.agents.get(agent)
        if known and account.period != (period := self._period(known.per)):
            account.period = period
            account.charged = account.paid if known.per == "total" else 0
        return account

    def left(self, agent: str) -> float:
        """The tasks that the agent can still be charged for in this period."""
        capacity = self.settings.agents[agent].capacity
        return math.inf if capacity is None else max(capacity - self.account(agent).charged, 0)

    def money_left(self) -> float:
        budget, per = self.settings.assigner.budget, self.settings.assigner.budget_per
        if self.ledger.period != (period := self._period(per)):
            self.ledger.period = period
            ever = sum(account.spend for account in self.ledger.accounts.values())
            self.ledger.spent = ever if per == "total" else 0.0
        return math.inf if budget is None else budget - self.ledger.spent + _ROUNDING

    def can_charge(self, task: Assignment) -> bool:
        """Tells whether a task can be paid for. It cannot if a limit fell after its offer."""
        return self.left(task.agent) >= 1 and self.money_left() >= task.cost

    def room(self, agent: str, most: int | None = None) -> int:
        """The offers that the agent can be made now. `most` takes the place of its `max_open`."""
        settings, account = self.settings.agents[agent], self.account(agent)
        if account.away or (self.draining and self.now < account.rests_until):
            return 0
        # Neither offers that wait for a second person nor a reader's document keep others idle.
        taken = account.offered - account.restricted + account.claimed - account.reading
        room = max_open(settings) - taken if most is None else most
        if settings.capacity is not None:
            released = math.ceil(settings.capacity * self._released(settings.per, settings.paced))
            room = min(room, released - account.charged - account.offered)
        if settings.cost > 0 and (money := self.money()) is not None:
            room = min(room, int(money / settings.cost))
        return max(room, 0)

    def money(self) -> float | None:
        """What new offers may cost in all, or `None` without a budget."""
        budget, per = self.settings.assigner.budget, self.settings.assigner.budget_per
        if budget is None:
            return None
        free = self.money_left() - budget * (1 - self._released(per, True))
        if per != "window":
            # A budget that binds in every window goes to the best gain per cost throughout.
            dearest = max(agent.cost for agent in self.settings.agents.values())
            free = min(free, max(budget / _ROUNDS, dearest) + _ROUNDING)
        return max(free - self.ledger.reserved, 0.0)

    def reserve(self, task: Assignment, count: int = 1) -> None:
        """Hold a place for an offer, or give it back with a `count` of -1."""
        self.account(task.agent).offered += count
        self.account(task.agent).restricted += count * bool(task.not_for)
        self.ledger.reserved += count * task.cost

    def charge(self, task: Assignment) -> None:
        self.reserve(task, -1)
        self.money_left()
        account = self.account(task.agent)
        account.charged += 1
        account.paid += 1
        account.spend += task.cost
        self.ledger.spent += task.cost
        task.charged_in, task.budgeted_in = account.period, self.ledger.period

    def refund(self, task: Assignment) -> None:
        self.money_left()
        account = self.account(task.agent)
        account.paid -= 1
        account.spend -= task.cost
        if task.charged_in == account.period:
            account.charged -= 1
        if task.budgeted_in == self.ledger.period:
            self.ledger.spent -= task.cost
        task.charged_in = task.budgeted_in = None

    def _period(self, per: Period) -> str:
        if per == "total":
            return per
        return f"{per} {self.ledger.window if per == 'window' else int(self.now // _SECONDS[per])}"

    def _released(self, per: Period, paced: bool) -> float:
        if self.draining or not paced or per == "window":
            return 1.0
        if per == "total":
            return self.progress
        return min(_HEAD_START + self.now % _SECONDS[per] / _SECONDS[per], 1.0)
