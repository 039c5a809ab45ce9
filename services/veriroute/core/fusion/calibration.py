"""From scores to probabilities."""

import msgspec
import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.logistic import chance_of, fit_logistic

_MIN_SLOPE = 0.05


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


def fit_calibration(
    scores: Floats, truth: Floats, prior: Calibration, give: float, shift: float
) -> Calibration:
    """The labels are expected to move `prior`'s slopes by a share `give`, and it all by `shift`."""
    low, high = prior.below * np.minimum(scores, 0), prior.above * np.maximum(scores, 0)
    spread = np.array([give, give, shift])
    design = np.column_stack([low, high, np.ones(len(scores))])
    below, above, moved = fit_logistic(design, truth, spread, prior.log_odds(scores)).tolist()
    return Calibration(
        below=prior.below * max(1 + below, _MIN_SLOPE),
        above=prior.above * max(1 + above, _MIN_SLOPE),
        intercept=prior.intercept + moved,
    )
