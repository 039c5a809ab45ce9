"""Weighted voting (Nakayama, Kobayashi and Sekine, section 4).

A candidate is accepted when its voters' weights sum past a threshold. The sum is divided by the
weight of the systems that reported, so a missing system is not a "no". With every system present
that is a constant, and the decision is the paper's.
"""

import msgspec
import numpy as np

from veriroute.core.arrays import Flags, Floats
from veriroute.core.fusion.table import CandidateTable

# An untrained vote accepts what a third of the systems found: extractors miss more than they agree
# on by accident, so a majority asks too much.
UNTRAINED_THRESHOLD = 0.33


class Rule(msgspec.Struct, frozen=True):
    """Weights, and the share of them to reach. `newcomer` weighs a system that is not listed."""

    weights: dict[str, float] = {}
    threshold: float = UNTRAINED_THRESHOLD
    newcomer: float = 1.0

    def weights_of(self, systems: list[str]) -> Floats:
        return np.array([self.weights.get(system, self.newcomer) for system in systems])


class Vote(msgspec.Struct, frozen=True):
    """A rule for each category with enough gold, and a pooled one for the others."""

    pooled: Rule = Rule()
    categories: dict[str, Rule] = {}

    def rule(self, category: str) -> Rule:
        return self.categories.get(category, self.pooled)

    def margins(self, table: CandidateTable) -> Floats:
        """Each row's share of the weight, less its threshold. From 0 up it is accepted."""
        margins = np.zeros(len(table))
        for category, documents in table.categories.items():
            rule, rows = self.rule(category), documents[table.document]
            weights = rule.weights_of(table.systems)
            margins[rows] = (
                shares(table.votes[rows], table.reported[rows], weights) - rule.threshold
            )
        return margins


def shares(votes: Flags, reported: Flags, weights: Floats) -> Floats:
    whole = np.round(weights * 2**30)  # so that sums are exact, in whatever order they are added
    return (votes @ whole) / np.maximum(reported @ whole, 1)
