"""The paper's three ways to weigh systems: equally, by precision, and by a genetic algorithm."""

from dataclasses import dataclass

import numpy as np

from veriroute.core.arrays import Flags, Floats
from veriroute.core.fusion.genetic import evolve
from veriroute.core.fusion.labelled import Labelled
from veriroute.core.fusion.vote import UNTRAINED_THRESHOLD, Rule, Vote, shares
from veriroute.core.threshold import best_cut, merit
from veriroute.settings import Settings
from veriroute.settings.ensemble import EnsembleSettings

VOTES = ("simple", "weighted", "ga")

# A category with fewer gold values than this follows the pooled rule.
CATEGORY_GOLD = 100
# No system weighs nothing: it may be the only one to report on some document.
MIN_WEIGHT = 1e-3
_GUESS_VERDICTS = 4


@dataclass(frozen=True)
class Patterns:
    """The distinct ways in which systems voted, with how many candidates had each and were true."""

    votes: Flags
    reported: Flags
    counts: Floats
    hits: Floats
    gold: float

    @classmethod
    def of(cls, votes: Flags, reported: Flags, truth: Floats, gold: float) -> "Patterns":
        packed = np.packbits(np.hstack([votes, reported]), axis=1)
        keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
        _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
        counts, hits = np.bincount(pattern).astype(float), np.bincount(pattern, truth).astype(float)
        return cls(votes[first], reported[first], counts, hits, gold)

    def threshold(self, weights: Floats, target: EnsembleSettings) -> float:
        scores = shares(self.votes, self.reported, weights)
        return best_cut(scores, self.hits, self.counts, self.gold, target)

    def evolved(self, precisions: Floats, settings: Settings) -> Floats:
        """The weights whose accepted candidates score best against all gold, found or not.

        An individual is a weight for each system, and last the threshold.
        """
        votes, reported = self.votes.astype(np.float32), self.reported.astype(np.float32)
        signed = np.hstack([votes, -reported]).T
        outcomes = np.column_stack([self.hits, self.counts]).astype(np.float32)

        def fitness(individuals: Floats) -> Floats:
            weights = np.maximum(individuals[:, :-1], MIN_WEIGHT)
            sides = np.hstack([weights, weights * individuals[:, -1:]]).astype(np.float32)
            hits, accepted = ((sides @ signed > 0).astype(np.float32) @ outcomes).astype(float).T
            return merit(hits, accepted, self.gold, settings.ensemble)

        founders = [
            [*weights, min(self.threshold(weights, settings.ensemble), 1.0)]
            for weights in (precisions, np.full(len(precisions), 0.5))
        ]
        fittest = evolve(fitness, np.array(founders), np.random.default_rng(settings.seed))
        weights: Floats = np.maximum(fittest[:-1], MIN_WEIGHT)
        return weights


def fit_vote(labelled: Labelled, method: str, settings: Settings) -> Vote:
    """Without gold there is no F to maximise: the threshold stays, and `ga` is `weighted`."""
    names = np.array([tally.category for tally in labelled.options.tallies])
    categories = {
        str(category): _fit_rule(labelled.only(names == category), method, settings)
        for category in np.unique(names)
        if CATEGORY_GOLD <= labelled.gold[names == category].sum() < labelled.gold.sum()
    }
    return Vote(_fit_rule(labelled, method, settings), categories)


def _fit_rule(labelled: Labelled, method: str, settings: Settings) -> Rule:
    options, said = labelled.options, labelled.options.opinions
    in_gold = labelled.in_gold & (np.arange(len(options)) < len(options.candidates))
    weights = np.ones(len(options.systems)) if method == "simple" else _precisions(labelled)
    threshold = UNTRAINED_THRESHOLD
    if labelled.truth[in_gold].any():
        # Gold judges only the systems that it saw. The others keep their rank by precision.
        heard = in_gold[said.row]
        seen, column = np.unique(said.system[heard], return_inverse=True)
        row = (np.cumsum(in_gold) - 1)[said.row[heard]]
        votes, reported = np.zeros((2, in_gold.sum(), len(seen)), dtype=bool)
        votes[row, column], reported[row, column] = said.backs[heard], True
        patterns = Patterns.of(votes, reported, labelled.truth[in_gold], float(labelled.gold.sum()))
        if method == "ga":
            evolved, voted = patterns.evolved(weights[seen], settings), votes.any(axis=0)
            weights = weights * evolved[voted].sum() / weights[seen[voted]].sum()
            weights[seen[voted]] = evolved[voted]
        threshold = patterns.threshold(weights[seen], settings.ensemble)
    newcomer = 1.0 if method == "simple" or not len(weights) else float(weights.mean()) / 2
    return Rule(dict(zip(options.systems, weights.tolist(), strict=True)), threshold, newcomer)


def _precisions(labelled: Labelled) -> Floats:
    """On gold; for a system that gold never saw, on verdicts, drawn towards a modest guess."""
    options, said = labelled.options, labelled.options.opinions
    cast = said.backs & (said.row < len(options.candidates))

    def by_system(rows: Flags) -> Floats:
        return np.bincount(said.system, cast & rows[said.row], len(options.systems)).astype(float)

    true = labelled.truth == 1
    voted, hits = by_system(labelled.in_gold), by_system(labelled.in_gold & true)
    guess = hits.sum() / voted.sum() / 2 if voted.any() else 0.5
    judged = by_system(labelled.known) + _GUESS_VERDICTS
    by_verdicts = (by_system(true) + _GUESS_VERDICTS * guess) / judged
    precisions: Floats = np.where(voted, hits / np.maximum(voted, 1), by_verdicts)
    return np.maximum(precisions, MIN_WEIGHT)
