"""What verification would buy: the router, replayed on the gold with held-out priors.

A trusted agent answers from gold. An untrusted one gives its recorded verdict or, with none, one
drawn from its rates. A trusted agent that is asked a choice also corrects it. Retraining
is left out, so the figures lean to the cautious side.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from veriroute.assigner.backlog import least_weights
from veriroute.core.answers.display import Display
from veriroute.core.answers.lines import lines_of
from veriroute.core.arrays import Floats
from veriroute.core.candidates.overlaps import overlaps
from veriroute.core.examples import Example
from veriroute.core.gain.doubts import agent_weights, askable_agents, questions_of
from veriroute.core.resolution import resolve
from veriroute.core.training.bundle import Bundle
from veriroute.core.training.fit import Training
from veriroute.errors import VerirouteError
from veriroute.evaluation.fusion import require_reviewed
from veriroute.messages.answers import SAYS_OF_A_VALUE, Answer, Remark
from veriroute.messages.candidates import Candidate, Scored
from veriroute.messages.identity import unit_interval
from veriroute.scorer.features import FeatureCache
from veriroute.settings import Settings
from veriroute.settings.verification import AgentSettings
from veriroute.telemetry.progress import progress

_FIRST_ROUND = 0.005  # of the candidates, at the cheapest agent's cost
_GROWTH = 0.12
_FEW_AGENTS = 3


class Point(Struct, kw_only=True):
    """`tasks` and `cost` are per candidate, audits and probes included."""

    tasks: dict[str, float]
    cost: float
    precision: float
    recall: float
    f1: float


class Curve(Struct):
    """What a set of agents reaches as its spending grows, until nothing is worth asking."""

    agents: list[str]
    points: list[Point]

    def at(self, cost: float) -> Point:
        """Interpolated. Past the last point, the last point."""
        costs = [point.cost for point in self.points]

        def between(values: list[float]) -> float:
            return float(np.interp(cost, costs, values))

        return Point(
            tasks={a: between([point.tasks[a] for point in self.points]) for a in self.agents},
            cost=min(cost, costs[-1]),
            precision=between([point.precision for point in self.points]),
            recall=between([point.recall for point in self.points]),
            f1=between([point.f1 for point in self.points]),
        )


def cheapest(curves: Sequence[Curve], targets: dict[str, float]) -> Point | None:
    """The least costly point whose precision, recall or f1 meet all the targets."""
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


def plan_curves(
    examples: Sequence[Example], features: FeatureCache, settings: Settings
) -> list[Curve]:
    """A curve per mix of the agents in the settings, whatever their capacities.

    If none is trusted, a trusted "expert" at cost 1 is assumed beside them.
    """
    require_reviewed(examples)
    examples = [example.gold_only() for example in examples if example.complete]
    if len(examples) < 2 or not any(example.truth.any() for example in examples):
        raise VerirouteError("a plan needs two labelled documents, and gold that a system found")
    agents = with_an_expert(settings)
    assigner = settings.assigner.model_copy(update={"objective": "gain"})
    settings = settings.model_copy(update={"agents": agents, "assigner": assigner})
    bundle = Training(examples, features, settings).fit()
    priors = bundle.honest_priors(examples, features, settings)
    curves = []
    for mix in progress(list(_mixes(list(agents))), "Simulating"):
        only = settings.model_copy(update={"agents": {name: agents[name] for name in mix}})
        documents = [_Document(*pair, bundle, only) for pair in zip(examples, priors, strict=True)]
        curves.append(Curve(list(mix), list(_spend(documents, only))))
    return curves


def _mixes(agents: list[str]) -> Iterator[tuple[str, ...]]:
    sizes = range(1, len(agents) + 1) if len(agents) <= _FEW_AGENTS else (1, len(agents))
    return (mix for size in sizes for mix in combinations(agents, size))


class _Document:
    """A labelled document, treated as if it were not."""

    def __init__(
        self, example: Example, priors: Floats, bundle: Bundle, settings: Settings
    ) -> None:
        tally = replace(example.tally, gold=None, unfound=[])
        self.example, self._bundle, self._settings = example, bundle, settings
        self._recorded = {(item.candidate, item.agent): item for item in example.evidence}
        self._answers: list[Answer] = []
        self._scored = Scored(
            doc_id=tally.doc_id,
            tally=tally,
            priors=priors.tolist(),
            threshold=bundle.card.threshold,
            calibrated=True,
            model=0,
            rates=bundle.scorer.rates.on(tally, priors, settings)[0],
        )
        self._display = Display("", lines_of(tally, self._scored.priors))
        self.resolve()

    def resolve(self) -> None:
        """A choice's gain stands at its first candidate."""
        models = self._bundle.links, self._bundle.scorer.rates
        belief = resolve(self._scored, self._answers, "", *models, self._settings).belief
        self.belief, given = belief, len(self._scored.priors)
        # The values that were typed are gold that no system found.
        self.truth = np.append(self.example.truth, np.ones(len(belief.candidates) - given))
        askable = askable_agents(belief)
        self._question = questions_of(belief, askable)
        weights, agents = agent_weights(belief, self._question), self._settings.agents
        first = np.zeros(len(askable), dtype=bool)
        first[np.unique(self._question, return_index=True)[1]] = True
        columns = [
            weights[name] * [name in own for own in askable] * (first | (agent.asks != "choice"))
            for name, agent in agents.items()
        ]
        self.gains = (np.column_stack(columns) * ~belief.settled[:, None])[:given]

    def ask(self, index: int, column: int) -> None:
        name, agent = list(self._settings.agents.items())[column]
        members = [index]
        if agent.asks == "choice":
            members = np.flatnonzero(
                self._question[: len(self.gains)] == self._question[index]
            ).tolist()
        remarks = [self._remark(member, name) for member in members]
        if agent.asks == "choice" and agent.trusted:
            missed = {one.id: one for member in members for one in self._missed[member]}
            remarks += [Remark(about=self._display.value(c), says="typed") for c in missed.values()]
        tally, number = self._scored.tally, str(len(self._answers))
        answer = Answer(
            doc_id=tally.doc_id,
            id=number,
            source="task",
            agent=name,
            person=number if agent.trusted else None,  # as many people as second opinions take
            revision=tally.revision,
            remarks=remarks,
        )
        self._answers.append(answer)

    @cached_property
    def _missed(self) -> list[list[Candidate]]:
        """For each candidate, the unfound gold that is in its field or overlaps it."""
        found, unfound = self.example.tally.candidates, self.example.tally.unfound
        fields = {one.field: one for one in unfound if one.field is not None}
        missed = [[fields[one.field]] if one.field in fields else [] for one in found]
        for own, other in np.transpose(overlaps([*found, *unfound])).tolist():
            if own < len(found) <= other:
                missed[own].append(unfound[other - len(found)])
        return missed

    def _remark(self, index: int, agent: str) -> Remark:
        candidate = self._scored.tally.candidates[index]
        verdict: bool | None = bool(self.truth[index])
        score = None
        if agent not in self._settings.trusted:
            rates = self._scored.rates[agent]
            chance = (rates.true_yes if verdict else rates.false_yes)[index]
            verdict = unit_interval(self._settings.seed, agent, candidate.id) < chance
            if recorded := self._recorded.get((candidate.id, agent)):
                verdict, score = recorded.verdict, recorded.score
        return Remark(
            about=self._display.value(candidate), says=SAYS_OF_A_VALUE[verdict], score=score
        )


def _spend(documents: Sequence[_Document], settings: Settings) -> Iterator[Point]:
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
    owners = [(document, i) for document in documents for i in range(len(document.gains))]
    asked = np.zeros(len(names))
    while True:
        tasks = dict(zip(names, (asked * overhead / len(owners)).tolist(), strict=True))
        yield _measure(documents, tasks, float(asked @ costs) / len(owners))
        gains = np.vstack([document.gains for document in documents])
        merit = np.where(gains > np.maximum(least, 1e-4), gains / prices, 0)
        best, column = merit.max(axis=1), merit.argmax(axis=1)
        order = np.argsort(-best, kind="stable")[: np.count_nonzero(best)]
        if not order.size:
            return
        allowance = max(_FIRST_ROUND * len(owners) * prices.min(), _GROWTH * asked @ prices)
        count = max(int(np.searchsorted(np.cumsum(prices[column[order]]), allowance)), 1)
        for row in order[:count]:
            owners[row][0].ask(owners[row][1], column[row])
            asked[column[row]] += 1
        for document in {owners[row][0] for row in order[:count]}:
            document.resolve()


def _measure(documents: Sequence[_Document], tasks: dict[str, float], cost: float) -> Point:
    hits = accepted = gold = 0.0
    for document in documents:
        hits += float(document.truth[document.belief.accepted].sum())
        accepted += float(document.belief.accepted.sum())
        gold += float(document.example.truth.sum()) + len(document.example.tally.unfound)
    return Point(
        tasks=tasks,
        cost=cost,
        precision=hits / max(accepted, 1),
        recall=hits / gold,
        f1=2 * hits / (accepted + gold),
    )
