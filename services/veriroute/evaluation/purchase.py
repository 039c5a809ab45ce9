"""Which systems to pay for: the best set for each budget.

A set is chosen by a regression on its votes, which is quick enough to try hundreds. It is then
measured by `auto`, on documents that took no part in choosing it.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from msgspec import Struct

from veriroute.core.arrays import Floats, group_max, numbered
from veriroute.core.examples import Example
from veriroute.core.logistic import chance_of
from veriroute.evaluation.ablation import Refitter
from veriroute.evaluation.fusion import Fusion
from veriroute.evaluation.scores import AnswerKey, Score, interval, resampled_f1
from veriroute.settings import Settings
from veriroute.telemetry.progress import progress

_SHARES_OF_THE_WHOLE_COST = (0.01, 0.03, 0.1, 0.3)
_WORTH_ADDING = 1.0  # squared error that a system must save, since any input saves a little
_NEWTON_STEPS = 6

Systems = frozenset[str]


class Purchase(Struct, kw_only=True):
    """`systems` are chosen on all the gold. `budget` and `cost` are for one document.

    `f1` is that of choosing so on the other folds, and `gain` is against all the priced systems.
    """

    budget: float
    systems: list[str]
    cost: float
    f1: float
    gain: float
    gain_interval: tuple[float, float]


def prices_of(fusion: Fusion, settings: Settings) -> dict[str, float]:
    costs = {name: own.cost for name, own in settings.systems.items() if name in fusion.key.votes}
    return {name: cost for name, cost in sorted(costs.items()) if cost is not None}


def purchases(fusion: Fusion, refitter: Refitter, settings: Settings) -> list[Purchase]:
    """The last row has all the priced systems. A budget that buys nothing new has none."""
    if len(prices := prices_of(fusion, settings)) < 2:
        return []
    examples, whole = fusion.key.examples, sum(prices.values())
    fold = np.arange(len(examples)) % fusion.folds
    on_all = Shop(examples, prices)
    shops = [
        Shop([one for one, own in zip(examples, fold, strict=True) if own != tested], prices)
        for tested in range(fusion.folds)
    ]
    everything = refitter.counts(frozenset(prices))

    def row(budget: float, systems: Systems, counts: Floats) -> Purchase:
        f1, reference = (Score.of(*own.sum(axis=0)).f1 for own in (counts, everything))
        gains = resampled_f1(counts, settings.seed) - resampled_f1(everything, settings.seed)
        return Purchase(
            budget=budget,
            systems=sorted(systems),
            cost=on_all.cost(systems),
            f1=f1,
            gain=f1 - reference,
            gain_interval=interval(gains),
        )

    rows: dict[Systems, Purchase] = {}
    for budget in progress([s * whole for s in _SHARES_OF_THE_WHOLE_COST], "Choosing systems"):
        if (systems := on_all.best(budget)) and systems not in rows:
            by_fold = np.array([refitter.counts(shop.best(budget)) for shop in shops])
            rows[systems] = row(budget, systems, by_fold[fold, np.arange(len(fold))])
    rows.pop(frozenset(prices), None)
    return [*rows.values(), row(whole, frozenset(prices), everything)]


class Shop:
    """Priced systems, with their votes on some labelled documents."""

    def __init__(self, examples: Sequence[Example], prices: dict[str, float]) -> None:
        key, self._prices = AnswerKey(examples), prices
        self._truth = 1.0 * key.truth
        field = numbered(
            row if one.field is None else (key.document[row], one.field)
            for row, one in enumerate(key.candidates)
        )
        self._votes = {s: key.votes.get(s, 0 * key.truth).astype(float) for s in prices}
        self._against = {s: group_max(field, own) - own for s, own in self._votes.items()}
        self._loss = cache(self._squared_error)

    def cost(self, systems: Systems) -> float:
        return sum(self._prices[name] for name in sorted(systems))

    def best(self, budget: float) -> Systems:
        """Hill climbing. One start spends where a unit of cost buys most, and one does not."""
        starts = self._thrifty(budget), frozenset[str]()
        return min((self._climb(start, budget) for start in starts), key=self._loss)

    def _thrifty(self, budget: float) -> Systems:
        own = frozenset[str]()
        while True:
            savings = {
                more: (self._loss(own) - self._loss(more)) / (self.cost(more - own) + 1e-12)
                for more in self._neighbours(own, budget)
                if more > own
            }
            if max(savings.values(), default=0) <= 0:
                return own
            own = max(savings, key=savings.__getitem__)

    def _climb(self, own: Systems, budget: float) -> Systems:
        while (best := min([own, *self._neighbours(own, budget)], key=self._loss)) != own:
            own = best
        return own

    def _neighbours(self, own: Systems, budget: float) -> Iterator[Systems]:
        """Yields the affordable sets that have one system added, dropped or exchanged."""
        for kept in (own, *(own - {name} for name in sorted(own))):
            sets = (kept, *(kept | {name} for name in self._prices if name not in own))
            yield from (one for one in sets if self.cost(one) <= budget)

    def _squared_error(self, systems: Systems) -> float:
        """Fits a ridge regression on who backs a value and who a rival. A missed value costs 1."""
        names = sorted(systems)
        columns = [own[name] for own in (self._votes, self._against) for name in names]
        inputs = np.column_stack([*columns, np.ones(len(self._truth))])
        found = inputs[:, : len(names)].any(axis=1)
        inputs, truth, weights = inputs[found], self._truth[found], np.zeros(inputs.shape[1])
        for _ in range(_NEWTON_STEPS):
            chance = chance_of(inputs @ weights)
            curvature = (inputs.T * chance * (1 - chance)) @ inputs + np.eye(len(weights))
            weights -= np.linalg.solve(curvature, inputs.T @ (chance - truth) + weights)
        errors = np.sum((chance_of(inputs @ weights) - truth) ** 2) + self._truth[~found].sum()
        return float(errors) + _WORTH_ADDING * len(names)
