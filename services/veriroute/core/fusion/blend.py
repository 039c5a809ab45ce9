"""`auto`: from the model that needs no labels, as far towards the trained ones as labels carry."""

import msgspec
import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.fusion.calibration import Calibration
from veriroute.core.fusion.labelled import Labelled
from veriroute.core.fusion.selection import OWN_INTERCEPTS, sought
from veriroute.core.logistic import fit_logistic, log_odds

# How far the slope, the two steps and the intercept are expected to move.
_SPREADS = np.array([0.4, 0.6, 0.25, 1.0])


class Blend(msgspec.Struct, frozen=True):
    """The steps from the untrained log-odds towards the stacker's and the GA vote's, from 0 to 1.

    Less its `centre`, a blend moves as many doubtful candidates up as down. So it changes only the
    ranking, and a score of 0 still stands for the untrained threshold.
    """

    stack: float = 0.0
    vote: float = 0.0
    centre: float = 0.0

    def __call__(self, agreed: Floats, stacked: Floats, margins: Floats) -> Floats:
        steps = _steps(agreed, stacked, margins)
        return log_odds(agreed) + steps @ [self.stack, self.vote] - self.centre


def fit_blend(
    labelled: Labelled, agreed: Floats, stacked: Floats, margins: Floats, whole_way: bool
) -> Blend:
    """`stacked` and `margins` are out of fold, so a step is taken only as far as it predicts."""
    steps, start, known = _steps(agreed, stacked, margins), log_odds(agreed), labelled.known
    taken = np.array([1.0, 0.0])
    if not whole_way:
        design = np.column_stack([start, steps, np.ones(len(start)), sought(labelled.origin)])
        spread = np.r_[_SPREADS, OWN_INTERCEPTS]
        weights = fit_logistic(design[known], labelled.truth[known], spread, start[known])
        taken = np.maximum(weights[1:3], 0)
        taken /= max(1 + weights[0], taken.sum(), 0.5)
    centre = np.average(steps @ taken, weights=(agreed * (1 - agreed)) ** 2 + 1e-12)
    return Blend(float(taken[0]), float(taken[1]), float(centre))


def _steps(agreed: Floats, stacked: Floats, margins: Floats) -> Floats:
    start = log_odds(agreed)
    return np.column_stack([stacked - start, Calibration().log_odds(margins) - start])
