"""What verification would buy: the router, replayed on the gold with held-out priors.

Retraining is left out, so the figures err on the cautious side.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from veriroute.assigner.backlog import least_weights
from veriroute.core.documents.certificate import certify, promise_of
from veriroute.core.examples import Example
from veriroute.core.training.fit import Training
from veriroute.errors import VerirouteError
from veriroute.evaluation.fusion import require_reviewed
from veriroute.evaluation.replay import ReplayedDocument
from veriroute.evaluation.scores import Score
from veriroute.messages.documents import Certificate, Trial
from veriroute.scorer.features import FeatureCache
from veriroute.settings import Settings
from veriroute.settings.verification import AgentSettings
from veriroute.telemetry.progress import progress

_FIRST_ROUND = 0.005  # of the candidates, at the cheapest agent's cost
_GROWTH = 0.12
_FEW_AGENTS = 3
_MEASURES = ("precision", "recall", "f1", "ready", "ready_error")


class Point(Struct, kw_only=True):
    """`tasks` and `cost` are per candidate, audits and probes included.

    `ready` is a share of the documents, and `ready_error` the share of those with a wrong cell.
    """

    tasks: dict[str, float]
    cost: float
    precision: float
    recall: float
    f1: float
    ready: float
    ready_error: float


class Curve(Struct):
    """What a set of agents reaches as its spending grows, until nothing is worth asking."""

    agents: list[str]
    points: list[Point]

    def at(self, cost: float) -> Point:
        """Interpolates the point for a cost. Past the last point, it is the last point."""
        costs = [point.cost for point in self.points]

        def between(values: list[float]) -> float:
            return float(np.interp(cost, costs, values))

        return Point(
            tasks={a: between([point.tasks[a] for point in self.points]) for a in self.agents},
            cost=min(cost, costs[-1]),
            **{name: between([getattr(p, name) for p in self.points]) for name in _MEASURES},
        )


class Plan(NamedTuple):
    """A curve for each mix of agents, and the `promise` that comes with being ready.

    `trials` are the labelled documents that no fault holds back, before any verification.
    """

    curves: list[Curve]
    trials: list[Trial]
    promise: str


def cheapest(curves: Sequence[Curve], targets: dict[str, float]) -> Point | None:
    """The least costly point that meets all the targets, which are named as its fields."""
    points = (point for curve in curves for point in curve.points)
    enough = (p for p in points if all(getattr(p, key) >= low for key, low in targets.items()))
    return min(enough, key=lambda point: point.cost, default=None)


def dearest_task(settings: Settings) -> float:
    """The scale of budgets worth showing, an assumed expert's cost included."""
    costs = [agent.cost for agent in with_an_expert(settings).values()]
    return max(costs) or 1.0


def with_an_expert(settings: Settings) -> dict[str, AgentSettings]:
    agents = dict(settings.agents)
    if not any(agent.trusted for agent in agents.values()):
        agents["assumed-expert" if "expert" in agents else "expert"] = AgentSettings(trusted=True)
    return agents


def make_plan(examples: Sequence[Example], features: FeatureCache, settings: Settings) -> Plan:
    """Plans for the agents in the settings, whatever their capacities.

    If none is trusted, a trusted "expert" at cost 1 is assumed beside them.
    """
    require_reviewed(examples)
    examples = [example.gold_only() for example in examples if example.complete]
    if len(examples) < 2 or not any(example.truth.any() for example in examples):
        raise VerirouteError("a plan needs two labelled documents, and gold that a system found")
    agents = with_an_expert(settings)
    assigner = settings.assigner.model_copy(update={"objective": "gain"})
    settings = settings.model_copy(update={"agents": agents, "assigner": assigner})
    bundle, unseen = Training(examples, features, settings).cross_fit()
    trials, max_error = bundle.documents.gold, settings.documents.max_error
    certificate = certify(trials, [], max_error) if max_error else Certificate()
    promise = promise_of(certificate, settings)
    if max_error and certificate.threshold() is None:
        # If the confidences mean what they say, audits will show at least this much.
        certificate = Certificate(by_audits=1 - max_error)
        promise += " These figures are for the time after those audits, and leave out their cost."
    curves = []
    for mix in progress(list(_mixes(list(agents))), "Simulating"):
        only = settings.model_copy(update={"agents": {name: agents[name] for name in mix}})
        pairs = zip(examples, unseen, strict=True)
        documents = [ReplayedDocument(*pair, bundle, certificate, only) for pair in pairs]
        curves.append(Curve(list(mix), list(_spend(documents, only))))
    return Plan(curves, trials, promise)


def _mixes(agents: list[str]) -> Iterator[tuple[str, ...]]:
    sizes = range(1, len(agents) + 1) if len(agents) <= _FEW_AGENTS else (1, len(agents))
    return (mix for size in sizes for mix in combinations(agents, size))


def _spend(documents: Sequence[ReplayedDocument], settings: Settings) -> Iterator[Point]:
    """Round by round, ask the questions with the most gain per cost."""
    names, options = list(settings.agents), settings.assigner
    # Checks use capacity, and next to nothing is gained from them.
    overhead = np.array(
        [
            1 / max(1 - (options.audit_share if agent.trusted else options.probe_share), 0.01)
            for agent in settings.agents.values()
        ]
    )
    costs = np.array([agent.cost for agent in settings.agents.values()]) * overhead
    prices, least = np.maximum(costs, 1e-9), np.array(list(least_weights(settings).values()))
    size, asked = sum(len(one.example.truth) for one in documents), np.zeros(len(names))
    while True:
        tasks = dict(zip(names, (asked * overhead / size).tolist(), strict=True))
        yield _measure(documents, tasks, float(asked @ costs) / size)
        owners = [(document, i) for document in documents for i in range(len(document.gains))]
        gains = np.vstack([document.gains for document in documents])
        merit = np.where(gains > np.maximum(least, 1e-4), gains / prices, 0)
        best, column = merit.max(axis=1), merit.argmax(axis=1)
        order = np.argsort(-best, kind="stable")[: np.count_nonzero(best)]
        if not order.size:
            return
        allowance = max(_FIRST_ROUND * size * prices.min(), _GROWTH * asked @ prices)
        count = max(int(np.searchsorted(np.cumsum(prices[column[order]]), allowance)), 1)
        for row in order[:count]:
            owners[row][0].ask(owners[row][1], names[column[row]])
            asked[column[row]] += 1
        for document in {owners[row][0] for row in order[:count]}:
            document.resolve()


def _measure(documents: Sequence[ReplayedDocument], tasks: dict[str, float], cost: float) -> Point:
    score = Score.of(
        hits=sum(one.truth[one.belief.accepted].sum() for one in documents),
        accepted=sum(one.belief.accepted.sum() for one in documents),
        gold=sum(one.example.truth.sum() + len(one.example.tally.unfound) for one in documents),
    )
    wrong = [not one.is_right for one in documents if one.is_ready]
    return Point(
        tasks=tasks,
        cost=cost,
        **asdict(score),
        ready=len(wrong) / len(documents),
        ready_error=sum(wrong) / max(len(wrong), 1),
    )
