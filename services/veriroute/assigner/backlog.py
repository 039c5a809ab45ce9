"""The candidates that wait for a task.

Documents are ranked by their best candidate in each queue, so a window reads about as many
documents as it has places, however long the backlog is.
"""

import bisect
import math
from collections.abc import Callable
from itertools import islice
from operator import attrgetter
from typing import Literal, NamedTuple

from veriroute.assigner.tables import BACKLOG, OWNER, WAITING_SINCE, Asked, BacklogEntry, Ledger
from veriroute.messages.doubts import Doubt
from veriroute.messages.identity import unit_interval
from veriroute.service.state import Ranking, State
from veriroute.settings import Settings

# `wordings` are the doubts on free text, and audits draw from the last two.
Queue = Literal["doubts", "wordings", "probes", "accepted", "rejected"]

_MAX_ABANDONED = 3
_DEEPEST = 5000  # documents that a window may pass over, as when they all repeat an open question
_DEFAULT_MIN_GAIN = 0.005
_NEVER_ASKED = Asked()
_order = attrgetter("order")
_LEAST_AIM = 0.35  # the surest facts are audited too, since the model may be wrong about them


class Waiting(NamedTuple):
    """A doubt in a queue. Lower `order` goes first: it is a negated weight or a random draw."""

    order: float
    entry: BacklogEntry
    doubt: Doubt

    def rivals(self) -> list[Doubt]:
        """All that a choice would ask about."""
        question = self.doubt.question
        return (
            [d for d in self.entry.latest.doubts if d.question == question]
            if question
            else [self.doubt]
        )


def least_weights(settings: Settings) -> dict[str, float]:
    """The weight above which each agent is worth asking."""
    if settings.assigner.objective == "affinity":
        return dict.fromkeys(settings.agents, 0.0)
    per_cost = settings.assigner.min_gain
    if per_cost is None:
        dearest = max((agent.cost for agent in settings.agents.values()), default=0.0)
        per_cost = _DEFAULT_MIN_GAIN / (dearest or 1.0)
    return {name: per_cost * agent.cost for name, agent in settings.agents.items()}


def audit_aim(doubt: Doubt) -> float:
    """Returns a doubt's relative chance of an audit: Neyman's allocation, with a floor."""
    return max(2 * math.sqrt(doubt.confidence * (1 - doubt.confidence)), _LEAST_AIM)


class Backlog:
    def __init__(self, state: State, ledger: Ledger, settings: Settings) -> None:
        self._state = state
        self._ledger = ledger
        self._settings = settings
        self._least = least_weights(settings)
        self._changed: dict[str, BacklogEntry | None] = {}

    def entry(self, doc_id: str) -> BacklogEntry | None:
        return self._state.get(BACKLOG, doc_id)

    def put(self, doc_id: str, entry: BacklogEntry | None) -> None:
        """The queues follow at the next `reindex`."""
        if entry is None and (old := self.entry(doc_id)):
            self._ledger.waiting -= old.waiting
        self._state.put(BACKLOG, doc_id, entry)
        self._changed[doc_id] = entry

    def worth(self, doubt: Doubt, agent: str, asked: Asked = _NEVER_ASKED) -> float:
        """The weight of asking this agent, or 0 if it may not be asked or is not worth its cost."""
        weight = doubt.weights.get(agent, 0.0)
        enough = agent in self._least and weight > self._least[agent]
        return weight if enough and not doubt.known and _may_ask(agent, asked) else 0.0

    def first(
        self,
        agent: str,
        queue: Queue,
        count: int,
        wanted: Callable[[Waiting], object] = lambda _: True,
    ) -> list[Waiting]:
        """The head of a queue, in order."""
        found: list[Waiting] = []
        if count <= 0:
            return found
        for doc_id, order in islice(self._state.ranked(_ranking(agent, queue)), count + _DEEPEST):
            if len(found) == count and found[-1].order <= order:
                break
            bar = found[-1].order if len(found) == count else math.inf
            for waiting in filter(wanted, self.queued(self.entry(doc_id), agent, queue, bar)):
                bisect.insort(found, waiting, key=_order)
            del found[count:]
        return found

    def best_worth(self, agent: str, outside: str | None = None) -> float:
        """Returns the highest weight that waits for an agent, perhaps `outside` one document."""
        ranked = self._state.ranked(_ranking(agent, "doubts"))
        return next((-order for doc_id, order in ranked if doc_id != outside), 0.0)

    def reindex(self) -> None:
        for doc_id, entry in self._changed.items():
            in_doubt: set[str] = set()
            for name, agent in self._settings.agents.items():
                free = self._free(entry, name) if entry else []
                checks: tuple[Queue, ...] = (
                    ("accepted", "rejected") if agent.trusted else ("probes",)
                )
                for queue in ("doubts", "wordings", *checks):
                    doubts, orders = self._members(free, name, queue)
                    self._state.rank(_ranking(name, queue), doc_id, min(orders, default=None))
                    if queue == "doubts":
                        in_doubt.update([doubt.candidate.id for doubt in doubts])
            since = entry.latest.received_at if entry and in_doubt else None
            self._state.rank(WAITING_SINCE, doc_id, since)
            if entry:
                self._ledger.waiting += len(in_doubt) - entry.waiting
                entry.waiting = len(in_doubt)
        self._changed.clear()

    def queued(
        self, entry: BacklogEntry | None, agent: str, queue: Queue, bar: float = math.inf
    ) -> list[Waiting]:
        """A document's part of a queue, in order.

        From the order `bar` on it has only doubts with a topic, which add to its worth elsewhere.
        """
        if entry is None:
            return []
        members = zip(*self._members(self._free(entry, agent), agent, queue), strict=True)
        own = [Waiting(order, entry, one) for one, order in members if order < bar or one.topic]
        return sorted(own, key=_order)

    def _free(self, entry: BacklogEntry, agent: str) -> list[Doubt]:
        """The doubts that the agent could be asked now."""
        taken = {
            key for key, one in entry.asked.items() if not (_is_free(one) and _may_ask(agent, one))
        }
        doubts = entry.latest.doubts
        if self._settings.agents[agent].asks != "choice":
            return [d for d in doubts if agent in d.weights and d.candidate.id not in taken]
        # One without a question was weighed before the agent took choices.
        closed = {None, *(doubt.question for doubt in doubts if doubt.candidate.id in taken)}
        return [d for d in doubts if agent in d.weights and d.question not in closed]

    def _members(
        self, free: list[Doubt], agent: str, queue: Queue
    ) -> tuple[list[Doubt], list[float]]:
        """With their orders. A choice is queued as its first candidate, but an audit draws all."""
        if queue in ("accepted", "rejected"):
            accepted = queue == "accepted"
            own = [d for d in free if d.accepted == accepted and d.candidate.value and not d.known]
            return own, [self._draw(doubt) / self.aim(doubt) for doubt in own]
        if self._settings.agents[agent].asks == "choice":
            free = [doubt for doubt in free if doubt.question == doubt.candidate.id]
        if queue == "probes":
            own = [doubt for doubt in free if doubt.known]
            return own, [self._draw(doubt) / doubt.weights[agent] for doubt in own]
        if queue == "wordings":
            free = [d for d in free if d.share is not None and d.is_rationed(agent)]
        else:
            free = [d for d in free if d.share is None or not d.is_rationed(agent)]
        least = self._least[agent]
        own = [doubt for doubt in free if doubt.weights[agent] > least and not doubt.known]
        return own, [-doubt.weights[agent] for doubt in own]

    def aim(self, doubt: Doubt) -> float:
        return audit_aim(doubt) if self._settings.assigner.aimed_audits else 1.0

    def _draw(self, doubt: Doubt) -> float:
        """Returns a draw that never changes, so those under any bound are a random sample."""
        return unit_interval(self._settings.seed, doubt.candidate.id)


def _ranking(agent: str, queue: Queue) -> Ranking:
    return Ranking(OWNER, f"{queue}.{agent}")


def _is_free(asked: Asked) -> bool:
    """Tells whether a candidate has no open task, and no answer that is yet to be weighed."""
    return asked.task is None and not asked.answered


def _may_ask(agent: str, asked: Asked) -> bool:
    return asked.abandoned.count(agent) < _MAX_ABANDONED
