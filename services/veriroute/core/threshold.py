"""Where to cut a ranking of candidates: at the best F-beta, or the most recall at a precision."""

from collections.abc import Sequence

import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.examples import Example
from veriroute.settings import Settings
from veriroute.settings.ensemble import EnsembleSettings

# With fewer gold values than this, the documents that have only verdicts help to place the cut.
_ENOUGH_GOLD = 50


def merit(hits: Floats, accepted: Floats, gold: float, target: EnsembleSettings) -> Floats:
    """How well accepting `accepted` candidates, `hits` of them true, meets the target.

    F-beta is (1 + β²)·hits / (β²·gold + accepted). Under `min_precision` the merit is the recall,
    or, where precision falls short, the shortfall as a negative number.
    """
    if target.min_precision is None:
        weight = target.beta**2
        return (1 + weight) * hits / np.maximum(weight * gold + accepted, 1e-12)
    shortfall = hits / np.maximum(accepted, 1e-12) - target.min_precision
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
    probabilities: Sequence[Floats], examples: Sequence[Example], settings: Settings
) -> float:
    """The threshold for held-out, calibrated probabilities: an array for each example.

    It maximises the F-beta that the probabilities lead one to expect, allowing for the gold that no
    system finds: the curve is flat near its peak, so the peak of the counted F-beta moves with a
    few labels. Precision is counted wherever there is gold. Trusted verdicts are never counted, as
    they cluster on doubtful candidates.
    """
    target = settings.ensemble
    pairs = list(zip(probabilities, examples, strict=True))
    complete = [example for example in examples if example.complete]
    found = sum(example.truth.sum() for example in complete)
    unfound = sum(len(example.tally.unfound) for example in complete)
    if found >= _ENOUGH_GOLD:
        pairs = [(chances, example) for chances, example in pairs if example.complete]
    if not any(len(chances) for chances, _ in pairs):
        return 0.5
    counted = target.min_precision is not None
    scores = np.concatenate([chances for chances, _ in pairs])
    hits = np.concatenate(
        [example.truth if counted and example.complete else chances for chances, example in pairs]
    )
    gold = float(hits.sum()) * (1 + unfound / max(found, 1))
    return min(best_cut(scores, hits, np.ones(len(scores)), gold, target), 1.0)
