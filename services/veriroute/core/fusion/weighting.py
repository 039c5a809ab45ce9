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
_RUNS = {"ga": 1, "stack": 3, "auto": 3}  # of the GA. The paper's method is one run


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

    def evolved(self, precisions: Floats, settings: Settings, runs: int = 1) -> Floats:
        """The weights whose accepted candidates score best against all gold, found or not.

        An individual is a weight for each system, and last the threshold. Many weights fit
        the gold equally well, so the mean of several `runs` does better on new documents.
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
        random = np.random.default_rng(settings.seed)
        fittest = np.mean(
            [evolve(fitness, np.array(founders), random) for _ in range(runs)], axis=0
        )
        weights: Floats = np.maximum(fittest[:-1], MIN_WEIGHT)
        return weights


def fit_vote(labelled: Labelled, method: str, settings: Settings) -> Vote:
    """Without gold there is no F to maximise: the threshold stays, and `ga` is `weighted`."""
    categories = {
        category: _fit_rule(labelled.only(documents), method, settings)
        for category, documents in labelled.table.categories.items()
        if CATEGORY_GOLD <= labelled.gold[documents].sum() < labelled.gold.sum()
    }
    return Vote(_fit_rule(labelled, method, settings), categories)


def _fit_rule(labelled: Labelled, method: str, settings: Settings) -> Rule:
    table = labelled.table
    in_gold = labelled.in_gold
    weights = np.ones(len(table.systems)) if method == "simple" else _precisions(labelled)
    threshold = UNTRAINED_THRESHOLD
    if labelled.truth[in_gold].any():
        patterns = Patterns.of(
            table.votes[in_gold],
            table.reported[in_gold],
            labelled.truth[in_gold],
            float(labelled.gold.sum()),
        )
        if method in _RUNS:
            # The GA cannot judge a system that gold never saw. It keeps its rank by precision.
            seen, evolved = (
                patterns.votes.any(axis=0),
                patterns.evolved(weights, settings, _RUNS[method]),
            )
            weights = np.where(seen, evolved, weights * evolved[seen].sum() / weights[seen].sum())
        threshold = patterns.threshold(weights, settings.ensemble)
    newcomer = 1.0 if method == "simple" or not len(weights) else float(weights.mean()) / 2
    return Rule(dict(zip(table.systems, weights.tolist(), strict=True)), threshold, newcomer)


def _precisions(labelled: Labelled) -> Floats:
    """On gold; for a system that gold never saw, on verdicts, drawn towards a modest guess."""
    table, truth = labelled.table, np.nan_to_num(labelled.truth)
    in_gold, known = labelled.in_gold, labelled.known
    voted, hits = table.votes[in_gold].sum(axis=0), truth[in_gold] @ table.votes[in_gold]
    guess = hits.sum() / voted.sum() / 2 if voted.any() else 0.5
    judged, upheld = table.votes[known].sum(axis=0), truth[known] @ table.votes[known]
    by_verdicts = (upheld + _GUESS_VERDICTS * guess) / (judged + _GUESS_VERDICTS)
    precisions: Floats = np.where(voted, hits / np.maximum(voted, 1), by_verdicts)
    return np.maximum(precisions, MIN_WEIGHT)
