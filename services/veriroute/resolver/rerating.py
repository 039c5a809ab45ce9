"""Brings refreshed rates to the documents that they can affect, with no pass over the rest.

Facts follow the rates only where the agent has answered. Elsewhere the rates decide whether asking
is worth it, and that is worked out again only once the agent's weight has moved by a quarter.
"""

from collections.abc import Iterator
from itertools import islice

from veriroute.core.reliability.rates import AgentRates
from veriroute.core.training.card import Card
from veriroute.messages.base import Part
from veriroute.messages.candidates import Scored
from veriroute.messages.identity import digest
from veriroute.resolver.case import Case
from veriroute.resolver.tables import CASES, OWNER
from veriroute.service.state import State, Table
from veriroute.settings import Settings
from veriroute.storage.models import Loaded, Models

_PAGE = 16
_MATERIAL = 0.25


class Rerating(Part):
    """Model `version`'s rates are reaching the cases `after` this one, unless that is `None`.

    They concern the cases that the agents in `changed` have answered on, and those that the
    agents in `reweighed` could be asked about. `records` has a digest of each agent's rates, and
    `weights` its weight when it was last among `reweighed`.
    """

    version: int = 0
    fusion: int = 0
    records: dict[str, str] = {}
    weights: dict[str, float | None] = {}
    changed: set[str] = set()
    reweighed: set[str] = set()
    after: str | None = None


RERATING = Table(OWNER, "rerating", Rerating)  # one row per shard, "all"
ANSWERED_BY = Table(OWNER, "heard", list[str])  # each document's untrusted agents with answers


class LiveRates:
    def __init__(self, settings: Settings, models: Models) -> None:
        self._settings, self._models = settings, models
        self._cards = Loaded(models, Card.from_files)
        self._rates = Loaded(models, AgentRates.from_files)

    def follow(self, state: State) -> int:
        """Returns the live version and, if it is new, queues the cases that it concerns."""
        live, job = self._models.live(), state.get(RERATING, "all") or Rerating()
        if job.version != live:
            self._plan(job, live)
            state.put(RERATING, "all", job)
        return live

    def apply(self, scored: Scored, live: int) -> AgentRates:
        """The rates that a document goes by from now on."""
        if self._is_stale(scored, live):
            self._rates[live].apply(scored, [], self._settings)
            scored.rated = live
        return self._rates[scored.rated_by]

    def next_cases(self, live: int, state: State) -> Iterator[Case]:
        """A page of the cases that still need the live rates."""
        job = state.get(RERATING, "all")
        if job is None or job.after is None:
            return
        page = list(islice(self._concerned(job, state), _PAGE))
        yield from (case for _, case in page if case and self._is_stale(case.scored, live))
        job.after = page[-1][0] if len(page) == _PAGE else None
        if job.after is None:
            job.changed, job.reweighed = set(), set()
        state.put(RERATING, "all", job)

    def _plan(self, job: Rerating, live: int) -> None:
        card, rates = self._cards[live], self._rates[live]
        records = {
            agent: digest(rates.records.get(agent), rates.earlier.get(agent))
            for agent in {*rates.records, *rates.earlier}
        }
        weights: dict[str, float | None] = {n: one.weight for n, one in card.agents.items()}
        if job.fusion != card.fusion_of(live):  # ingest is sending every document again
            job.fusion, job.weights = card.fusion_of(live), weights
        job.changed |= {agent for agent, _ in records.items() ^ job.records.items()}
        for name, agent in self._settings.agents.items():
            if agent.capacity != 0 and _has_moved(job.weights.get(name), weights.get(name)):
                job.reweighed.add(name)
                job.weights[name] = weights.get(name)
        job.version, job.records = live, records
        job.after = "" if job.changed or job.reweighed else None

    def _concerned(self, job: Rerating, state: State) -> Iterator[tuple[str, Case | None]]:
        if not job.reweighed:
            for doc_id, names in state.scan(ANSWERED_BY, job.after or ""):
                yield doc_id, state.get(CASES, doc_id) if job.changed.intersection(names) else None
            return
        agents = [one for name, one in self._settings.agents.items() if name in job.reweighed]
        for doc_id, case in state.scan(CASES, job.after or ""):
            tally = case.scored.tally
            attributes = {candidate.attribute for candidate in tally.candidates}
            askable = any(one.handles(tally.category, a) for one in agents for a in attributes)
            answered = job.changed.intersection(state.get(ANSWERED_BY, doc_id) or ())
            yield doc_id, case if askable or answered else None

    def _is_stale(self, scored: Scored, live: int) -> bool:
        """A case of another fusion is about to be replaced."""
        return scored.rated_by != live and scored.model == self._cards[live].fusion_of(live)


def _has_moved(before: float | None, now: float | None) -> bool:
    if before is None or now is None:
        return before != now
    return abs(now - before) > _MATERIAL * abs(before)
