"""From scores to probabilities."""

import msgspec
import numpy as np

from veriroute.core.arrays import Floats, Ints
from veriroute.core.logistic import chance_of, fit_logistic

_MIN_SLOPE = 0.05
_SPREADS = np.array([0.45, 0.45, 1.3])  # of the slopes, as shares, and of the intercept
_MOST_ERROR = 0.05
_FEWEST_DOCUMENTS = 10
USUALLY_ENOUGH = 500


class Calibration(msgspec.Struct, frozen=True):
    """Platt scaling, with one slope below a score of 0 and another above. The order is kept.

    The defaults are for a vote's margin, until labels say otherwise.
    """

    below: float = 5.0
    above: float = 5.0
    intercept: float = 0.0

    def log_odds(self, scores: Floats) -> Floats:
        return np.where(scores < 0, self.below, self.above) * scores + self.intercept

    def __call__(self, scores: Floats) -> Floats:
        return chance_of(self.log_odds(scores))


def fit_calibration(scores: Floats, truth: Floats, prior: Calibration) -> Calibration:
    """From labels that were drawn at random, however few."""
    low, high = prior.below * np.minimum(scores, 0), prior.above * np.maximum(scores, 0)
    design = np.column_stack([low, high, np.ones(len(scores))])
    below, above, moved = fit_logistic(design, truth, _SPREADS, prior.log_odds(scores)).tolist()
    return Calibration(
        below=prior.below * max(1 + below, _MIN_SLOPE),
        above=prior.above * max(1 + above, _MIN_SLOPE),
        intercept=prior.intercept + moved,
    )


def labels_missing(chances: Floats, truth: Floats, weights: Floats, document: Ints) -> int:
    """About how many more random labels it takes to show that held-out `chances` are calibrated.

    They are, once the error that the labels show, plus a margin for their noise, is at most .05.
    A document's candidates err together, so the noise is taken over documents.
    """
    used = weights > 0
    chances, truth, weights = chances[used], truth[used], weights[used] / max(weights.sum(), 1e-9)
    count, documents = len(truth), len(np.unique(document[used]))
    if documents < _FEWEST_DOCUMENTS:
        return max(
            USUALLY_ENOUGH - count, count * (_FEWEST_DOCUMENTS - documents) // max(documents, 1)
        )
    residuals = weights * (truth - chances)
    error = np.abs(np.bincount((np.minimum(chances, 0.999) * 10).astype(int), residuals)).sum()
    by_document = (np.bincount(document[used], residuals) ** 2).sum()
    noise = np.sqrt(max(by_document, weights**2 @ np.maximum(chances * (1 - chances), 0.05)))
    excess = max((error + noise) / _MOST_ERROR, 3 * noise / _MOST_ERROR)
    return 0 if excess <= 1 else int(count * (excess**2 - 1)) + 1
