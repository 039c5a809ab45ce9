"""Whether held-out probabilities are shown to be calibrated."""

import numpy as np

from veriroute.core.arrays import Floats, Ints

_MOST_ERROR = 0.05
_FEWEST_DOCUMENTS = 10
USUALLY_ENOUGH = 1000  # labels that were drawn at random


def is_calibrated(chances: Floats, truth: Floats, weights: Floats, document: Ints) -> bool:
    """Whether the error that random labels show, plus a margin for their noise, is at most .05.

    A document's candidates err together, so the noise is taken over documents.
    """
    used = weights > 0
    if len(np.unique(document[used])) < _FEWEST_DOCUMENTS:
        return False
    chances, truth, weights = chances[used], truth[used], weights[used] / weights.sum()
    residuals = weights * (truth - chances)
    error = np.abs(np.bincount((np.minimum(chances, 0.999) * 10).astype(int), residuals)).sum()
    by_document = (np.bincount(document[used], residuals) ** 2).sum()
    noise = np.sqrt(max(by_document, weights**2 @ np.maximum(chances * (1 - chances), 0.05)))
    return bool(max(error + noise, 3 * noise) <= _MOST_ERROR)


def labels_missing(drawn: int) -> int:
    """About how many more it takes. Noise in the labels so far must not make the count climb."""
    return max(USUALLY_ENOUGH - drawn, USUALLY_ENOUGH // 20)
