"""Where to cut a ranking of candidates: at the best F-beta, or the most recall at a precision."""

from collections.abc import Sequence

import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.examples import COLLECTED, Example, sample_weights
from veriroute.core.logistic import chance_of, log_odds
from veriroute.settings import Settings
from veriroute.settings.ensemble import EnsembleSettings

# Above every probability that votes alone give.
OUT_OF_REACH = 1 - 1e-7

# With this much evidence, the threshold moves halfway to where the labels would put it.
_HALFWAY = 15
_PER_DOCUMENT = 6  # true values, beyond which a document's labels tell little more of the others
_STANDARD_ERRORS = 2.0


def merit(hits: Floats, accepted: Floats, gold: float, target: EnsembleSettings) -> Floats:
    """How well accepting `accepted` candidates, `hits` of them true, meets the target.

    F-beta is (1 + β²)·hits / (β²·gold + accepted). Under `min_precision` the merit is the recall,
    or, where precision may fall short, the shortfall of its Wilson bound as a negative number.
    """
    if target.min_precision is None:
        weight = target.beta**2
        return (1 + weight) * hits / np.maximum(weight * gold + accepted, 1e-12)
    count, z = np.maximum(accepted, 1e-12), _STANDARD_ERRORS
    margin = z * np.sqrt(np.maximum(hits * (1 - hits / count), 0) + z**2 / 4)
    shortfall = (hits + z**2 / 2 - margin) / (count + z**2) - target.min_precision
    return np.where(shortfall >= -1e-12, hits / max(gold, 1e-12), shortfall)


def best_cut(
    scores: Floats, hits: Floats, counts: Floats, gold: float, target: EnsembleSettings
) -> float:
    """The best threshold for scores in [0, 1], midway between two of them.

    Each score stands for `counts` candidates, of which `hits` are true. If no cut meets the target
    or finds anything true, the threshold lies above every score.
    """
    levels, level = np.unique(scores, return_inverse=True)
    hits_above = np.cumsum(np.bincount(level, hits, len(levels))[::-1])
    accepted = np.cumsum(np.bincount(level, counts, len(levels))[::-1]).astype(float)
    merits = np.concatenate([[0.0], merit(hits_above.astype(float), accepted, gold, target)])
    edges = np.concatenate([[1 + 1e-9], levels[::-1], [0.0]])
    best = int(np.argmax(merits))
    return float(edges[best] + edges[best + 1]) / 2


def choose_threshold(
    probabilities: Sequence[Floats], examples: Sequence[Example], settings: Settings, start: float
) -> float:
    """The threshold for held-out, calibrated probabilities: an array for each example.

    It moves from `start` as far as gold and audits carry, towards the best F-beta that the
    probabilities lead one to expect, allowing for the gold that no system finds. The curve is flat
    near its peak, so the peak of the counted F-beta would move with a few labels.
    """
    target, weights = settings.ensemble, sample_weights(examples)
    if target.min_precision is not None:
        return _sure_threshold(probabilities, examples, weights, target)
    evidence = sum(min(e.truth[e.in_gold].sum(), _PER_DOCUMENT) for e in examples)
    unbiased = [e.known & (e.origin != COLLECTED) for e in examples]
    evidence += sum(np.sum(own & ~e.in_gold) for own, e in zip(unbiased, examples, strict=True))
    if not evidence or sum(own.any() for own in unbiased) < 2:  # one document may be any outlier
        return start
    found = sum(e.truth[e.in_gold].sum() for e in examples)
    unfound = sum(len(e.tally.unfound) for e in examples if e.complete)
    scores = np.concatenate(probabilities)
    gold = float(scores.sum()) * (1 + unfound / max(found, 1))
    best = best_cut(scores, scores, np.ones(len(scores)), gold, target)
    share = evidence / (evidence + _HALFWAY)
    return float(chance_of(log_odds(np.array([best, start])) @ [share, 1 - share]))


def _sure_threshold(
    probabilities: Sequence[Floats],
    examples: Sequence[Example],
    weights: Sequence[Floats],
    target: EnsembleSettings,
) -> float:
    """Labels count for less where their weights differ, and where a document's err together."""
    scores, weight = np.concatenate(probabilities), np.concatenate(weights)
    truth = np.nan_to_num(np.concatenate([example.truth for example in examples]))
    document = np.repeat(np.arange(len(examples)), list(map(len, weights)))
    likely = weight * (scores >= 0.5)
    residuals = likely * (truth - scores)
    alone = likely @ (truth - scores) ** 2
    together = (np.bincount(document, residuals) ** 2).sum()
    weight = weight / max(together / max(alone, 1e-9), 1)
    cut = best_cut(scores, weight * truth, weight, float(weight @ truth), target)
    return OUT_OF_REACH if cut > scores.max(initial=0) else cut
