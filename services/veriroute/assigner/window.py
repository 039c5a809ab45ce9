"""One window: the waiting candidates compete for the agents' free places."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

import numpy as np
import structlog

from veriroute.assigner.backlog import Queue, Waiting
from veriroute.assigner.capacity import max_open
from veriroute.assigner.cbc import Cbc, SolverError
from veriroute.assigner.dispatcher import Dispatcher
from veriroute.assigner.expiry import others_could_take
from veriroute.assigner.solver import NOBODY, assign, assign_greedily
from veriroute.assigner.tables import TASKS, TOPICS, Asked, Assignment, leases_of, offers_to
from veriroute.assigner.topics import Topics
from veriroute.core.belief.estimate import FEWEST_REJECTED
from veriroute.messages.rates import Audit
from veriroute.telemetry import metrics

# An agent on probation is tested before it is given work, until a model has seen its answers.
_PROBES_PER_MODEL = 40
_MOST_SPENT_ON_PROBATION = 0.3
_WIDER = 3
_MOST_SAMPLED = 50  # in one window: enough for a first model's base rate

log = structlog.get_logger()


class Window:
    def __init__(self, dispatcher: Dispatcher, cbc: Callable[[float], Cbc] = Cbc) -> None:
        self._dispatcher = dispatcher
        self._settings = dispatcher.settings
        self._cbc = cbc

    def close(self, missing_audits: int = 0) -> None:
        """Make the window's offers. `missing_audits` go before other work."""
        dispatcher, agents = self._dispatcher, self._settings.agents
        audits, testing = {}, set()
        # Half at a time, because the answers change how many are missing.
        wanted = math.ceil((missing_audits - self._open_audits()) / 2) if missing_audits else 0
        for name, agent in agents.items():
            if agent.trusted:
                audits[name] = self._audits_due(name, wanted)
                wanted -= audits[name]
            elif self._probe(name):
                testing.add(name)
        places = {
            name: dispatcher.capacity.room(name) - audits.get(name, 0)
            for name in agents
            if name not in testing
        }
        money = dispatcher.capacity.money()
        if money is not None:
            money = max(money - sum(agents[name].cost * due for name, due in audits.items()), 0)
        self._route({name: count for name, count in places.items() if count > 0}, money)
        # Audits come last, so that they sample what the router has left unchecked.
        for name, due in audits.items():
            self._audit(name, min(due, dispatcher.capacity.room(name)))

    def _audits_due(self, agent: str, wanted: int) -> int:
        account = self._dispatcher.capacity.account(agent)
        room = self._dispatcher.capacity.room(agent)
        tasks = account.paid + account.offered + room - account.probation_probes
        done = account.checks - account.probation_probes
        due = int(self._settings.assigner.audit_share * tasks) - done
        if wanted > max(due, 0):
            due = max(
                due, len(self._dispatcher.backlog.first(agent, "accepted", min(wanted, room)))
            )
        return min(max(due, 0), room)

    def _open_audits(self) -> int:
        state, trusted = self._dispatcher.state, self._settings.trusted
        rankings = (ranking(agent) for agent in trusted for ranking in (offers_to, leases_of))
        ids = [task_id for ranking in rankings for task_id, _ in state.ranked(ranking)]
        state.prefetch(TASKS, ids)
        tasks = (state.get(TASKS, task_id) for task_id in ids)
        return sum(task.purpose == "audit" for task in tasks if task)

    def _probe(self, agent: str) -> bool:
        """Tests an untrusted agent, and tells whether its other work should await the results."""
        if not self._settings.trainer.retrain:
            return False
        account = self._dispatcher.capacity.account(agent)
        room = self._dispatcher.capacity.room(agent)
        if (due := min(self._probation_probes_due(agent), room)) > 0:
            offered = self._offer_probes(agent, due)
            account.probes_for_model += offered
            account.probation_probes += offered
            return offered == due
        # Those of probation are apart, or the agent would long go unwatched after it.
        tasks = account.paid + account.offered - account.probation_probes
        done = account.checks - account.probation_probes
        self._offer_probes(
            agent, min(int(self._settings.assigner.probe_share * tasks) - done, room)
        )
        return False

    def _probation_probes_due(self, agent: str) -> int:
        if agent not in self._dispatcher.ledger.on_probation:
            return 0
        account, settings = self._dispatcher.capacity.account(agent), self._settings.agents[agent]
        due = _PROBES_PER_MODEL - account.probes_for_model
        if settings.capacity is not None and settings.per == "total":
            spent = account.checks - account.checks_before_probation
            return min(due, int(_MOST_SPENT_ON_PROBATION * settings.capacity) - spent)
        return due

    def _offer_probes(self, agent: str, count: int) -> int:
        probes = self._dispatcher.backlog.first(agent, "probes", count)
        for waiting in probes:
            self._dispatcher.offer(waiting, agent, "probe")
        return len(probes)

    def _route(self, places: dict[str, int], money: float | None) -> None:
        dispatcher, names = self._dispatcher, list(places)
        contenders: dict[str, Waiting] = {}
        wanted: set[tuple[str, str]] = set()
        topics = Topics(dispatcher.state)
        for name, heads in self._heads(places, topics).items():
            is_wanted = partial(self._is_wanted, name, topics)
            due = self._wordings_due(name, places[name])
            for waiting in (*heads, *dispatcher.backlog.first(name, "wordings", due, is_wanted)):
                contenders[waiting.doubt.candidate.id] = waiting
                wanted.add((waiting.doubt.candidate.id, name))
        if not contenders:
            return
        weights = np.array(
            [
                [
                    self._worth(one, name) + topics.worth(one, name)
                    if (key, name) in wanted
                    else 0.0
                    for name in names
                ]
                for key, one in contenders.items()
            ]
        )
        problem = (weights, list(places.values()), [self._settings.agents[n].cost for n in names])
        try:
            with metrics.SOLVE_SECONDS.time():
                choices = assign(*problem, money, self._cbc(self._settings.assigner.solver_timeout))
        except SolverError as error:
            log.error("assigning this window greedily", cause=str(error))
            metrics.SOLVER_FAILURES.inc()
            choices = assign_greedily(*problem, money)
        chosen = [
            pair for pair in zip(contenders.values(), choices, strict=True) if pair[1] != NOBODY
        ]
        # A choice goes first, and takes the place of a yes or no on any of its candidates.
        singly = [self._settings.agents[name].asks != "choice" for name in names]
        samples = Counter[str]()
        for waiting, choice in sorted(
            chosen, key=lambda p: (p[0].entry.latest.doc_id, singly[p[1]])
        ):
            is_sampled = waiting.doubt.unmodelled and names[choice] in self._settings.trusted
            if is_sampled and samples[names[choice]] < _MOST_SAMPLED:
                samples[names[choice]] += 1
            else:
                dispatcher.offer(waiting, names[choice], "doubt")
        for name, count in samples.items():
            self._sample(name, count)

    def _heads(self, places: dict[str, int], topics: Topics) -> dict[str, list[Waiting]]:
        """Enough of each agent's queue to hold an optimum.

        That is as many candidates as there are places in all, or fewer if the agent can fill its
        own places with those that are in no other agent's part.
        """
        backlog, total = self._dispatcher.backlog, sum(places.values())

        def first(name: str, count: int) -> list[Waiting]:
            return backlog.first(name, "doubts", count, partial(self._is_wanted, name, topics))

        counts = {name: min(own + own // 4, total) for name, own in places.items()}
        heads = {name: first(name, count) for name, count in counts.items()}
        while not topics.any_repeated:
            uses = Counter(one.doubt.candidate.id for own in heads.values() for one in own)
            short = [
                name
                for name, own in heads.items()
                if len(own) == counts[name] < total
                and sum(uses[one.doubt.candidate.id] == 1 for one in own) < places[name]
            ]
            if not short:
                return heads
            for name in short:
                counts[name] = min(_WIDER * counts[name], total)
                heads[name] = first(name, counts[name])
        # A question that many documents repeat may be worth more than those before it.
        return {name: first(name, _WIDER * total) for name in places}

    def _is_wanted(self, agent: str, topics: Topics, waiting: Waiting) -> bool:
        """A topic has one task at a time."""
        topic = waiting.doubt.topic
        if topic and self._dispatcher.state.get(TOPICS, topic):
            return False
        return bool(self._worth(waiting, agent)) and topics.is_first(waiting)

    def _wordings_due(self, agent: str, places: int) -> int:
        account = self._dispatcher.capacity.account(agent)
        share = max(
            (w.doubt.share or 0 for w in self._dispatcher.backlog.first(agent, "wordings", 1)),
            default=0,
        )
        tasks = account.paid + account.offered + places
        return min(math.ceil(share * tasks) - account.wordings, places)

    def _sample(self, agent: str, count: int) -> None:
        """The first model needs a base rate, which only labels drawn at random can give it."""
        for task in self._draw(
            agent, ("accepted", "rejected"), count, lambda w: w.doubt.unmodelled
        ):
            task.probationary = True
            self._dispatcher.capacity.account(agent).probation_probes += 1

    def _worth(self, waiting: Waiting, agent: str) -> float:
        dispatcher, doubt = self._dispatcher, waiting.doubt
        asked = waiting.entry.asked.get(doubt.candidate.id) or Asked()
        if asked.lapsed == agent and others_could_take(dispatcher, doubt, asked, agent):
            return 0.0
        restricted = dispatcher.capacity.account(agent).restricted
        if doubt.not_for and restricted >= max_open(self._settings.agents[agent]):
            return 0.0
        return dispatcher.backlog.worth(doubt, agent, asked)

    def _audit(self, agent: str, count: int) -> None:
        done = self._dispatcher.capacity.account(agent).checks
        due = count - (_of_accepted(done + count) - _of_accepted(done))
        # Each stratum is drawn from once, and makes up for the other if that runs short.
        rejected = len(self._dispatcher.backlog.first(agent, "rejected", due))
        accepted = len(self._draw(agent, ["accepted"], count - rejected))
        self._draw(agent, ["rejected"], count - accepted)

    def _draw(
        self,
        agent: str,
        queues: Sequence[Queue],
        count: int,
        wanted: Callable[[Waiting], object] = lambda _: True,
    ) -> list[Assignment]:
        """Candidates that are drawn from one choice share its task."""
        if count <= 0:
            return []
        heads = (self._dispatcher.backlog.first(agent, one, count + 1, wanted) for one in queues)
        lowest = sorted(chain(*heads), key=lambda waiting: waiting.order)[: count + 1]
        # Every candidate whose draw is under the next one's has now been taken.
        bound = lowest.pop().order if len(lowest) > count else math.inf
        audits = {
            waiting.doubt.candidate.id: Audit(
                probability=min(bound * self._dispatcher.backlog.aim(waiting.doubt), 1.0),
                confidence=waiting.doubt.confidence,
                accepted=waiting.doubt.accepted,
                calibrated=waiting.entry.latest.calibrated,
                model=waiting.entry.latest.model,
            )
            for waiting in lowest
        }
        offers = (self._dispatcher.offer(waiting, agent, "audit", audits) for waiting in lowest)
        return list(filter(None, offers))


def _of_accepted(audits: int) -> int:
    """Accepted facts decide the precision: two in three, or four in five once recall has some."""
    return audits - max(min(audits // 3, FEWEST_REJECTED), audits // 5)
