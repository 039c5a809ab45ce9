"""What an agent can expect next, and so why a claim came back empty."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from veriroute.assigner.backlog import Backlog
from veriroute.assigner.capacity import Capacity, max_open
from veriroute.assigner.tables import LEDGER, OWNER, TASKS, Assignment, Ledger, leases_of, offers_to
from veriroute.ingest.tables import PROGRESS
from veriroute.resolver.tables import current_totals
from veriroute.runtime.home import Home
from veriroute.service.state import Ranking, State, View
from veriroute.settings.verification import Period

Prospect = Literal["ready", "soon", "paced", "held", "capacity_used", "budget_used", "done"]
_MOST_OPEN = 100_000


class Outlook(Struct, kw_only=True):
    """`left` is the capacity left in the period `per`, and `lease` the usual lease in seconds."""

    state: Prospect
    offered: int
    answered: int
    left: int | None
    per: Period
    lease: float


def held_by(view: View, agent: str, person: str | None) -> list[Assignment]:
    """Live leases, the oldest first."""
    tasks = _tasks_in(view, leases_of(agent))
    return [task for task in tasks if task.state == "claimed" and task.person == person]


def _tasks_in(view: View, ranking: Ranking) -> Iterator[Assignment]:
    ids = (task_id for task_id, _ in view.lowest(ranking, _MOST_OPEN))
    return filter(None, (view.get(TASKS, task_id) for task_id in ids))


def outlook_of(home: Home, agent: str, person: str | None, now: float) -> Outlook:
    settings = home.settings.agents[agent]
    capacity = Capacity(home.view.get(LEDGER, "all") or Ledger(), home.settings, now)
    account, state = capacity.account(agent), _prospect(home, capacity, agent, person)
    return Outlook(
        state=state,
        offered=account.offered,
        answered=account.answered,
        left=None if settings.capacity is None else int(capacity.left(agent)),
        per=home.settings.assigner.budget_per if state == "budget_used" else settings.per,
        lease=settings.lease,
    )


def _prospect(home: Home, capacity: Capacity, agent: str, person: str | None) -> Prospect:
    view, ledger, settings = home.view, capacity.ledger, home.settings.agents[agent]
    account = capacity.account(agent)
    if account.offered:
        offers = _tasks_in(view, offers_to(agent))
        return "ready" if any(task.is_open_to(person) for task in offers) else "held"
    backlog = Backlog(State(home.backend.store(OWNER, 0)), ledger, home.settings)
    documents = sum(shard.documents for shard in view.each(PROGRESS, "all"))
    waiting = backlog.best_worth(agent) > 0 or current_totals(view).documents < documents
    open_tasks = sum(other.offered + other.claimed for other in ledger.accounts.values())
    if not waiting and open_tasks <= len(held_by(view, agent, person)):
        return "done"
    if capacity.left(agent) < 1 and settings.per != "window":
        return "capacity_used"
    if capacity.money_left() < settings.cost and home.settings.assigner.budget_per != "window":
        return "budget_used"
    if not waiting or account.claimed - account.reading >= max_open(settings):
        return "held"
    by_the_clock = {settings.per, home.settings.assigner.budget_per} & {"hour", "day"}
    return "paced" if by_the_clock and capacity.room(agent) == 0 else "soon"
