"""Weighted voting (Nakayama, Kobayashi and Sekine, section 4).

A candidate is accepted when its voters' weights sum past a threshold. The sum is divided by the
weight of the systems that reported, so a missing system is not a "no". With every system present
that is a constant, and the decision is the paper's.
"""

import msgspec
import numpy as np

from veriroute.core.arrays import Flags, Floats, numbered
from veriroute.core.fusion.options import Kind, Options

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
    """A rule for each category with enough gold, and a pooled one for the others.

    `slope` and `intercept` turn a margin into log-odds. They change no decision.
    """

    pooled: Rule = Rule()
    categories: dict[str, Rule] = {}
    slope: float = 5.0
    intercept: float = 0.0

    def rule(self, category: str) -> Rule:
        return self.categories.get(category, self.pooled)

    def margins(self, options: Options) -> Floats:
        """Each row's share of the weight, less its threshold. From 0 up it is accepted."""
        said, names = options.opinions, [tally.category for tally in options.tallies]
        rules = [self.rule(name) for name in dict.fromkeys(names)]
        rule = numbered(names)[options.document]
        weights = np.array([own.weights_of(options.systems) for own in rules])
        weight = _whole(weights[rule[said.row], said.system])
        share = options.total(weight * said.backs) / np.maximum(options.total(weight), 1)
        margins: Floats = share - np.array([own.threshold for own in rules])[rule]
        return margins

    def scores(self, options: Options, margins: Floats) -> Floats:
        """A field has no threshold but "none", and a vote knows of no value that nobody gave."""
        scores = self.slope * margins + self.intercept * ~options.answered
        return np.where(options.kind == Kind.UNKNOWN, -np.inf, scores)


def shares(votes: Flags, reported: Flags, weights: Floats) -> Floats:
    return (votes @ _whole(weights)) / np.maximum(reported @ _whole(weights), 1)


def _whole(weights: Floats) -> Floats:
    """So that sums are exact, in whatever order they are added."""
    return np.round(weights * 2**30)
