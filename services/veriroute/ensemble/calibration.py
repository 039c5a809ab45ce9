"""From scores to probabilities."""

import msgspec
import numpy as np

from veriroute.examples import Floats


def chance_of(log_odds: Floats) -> Floats:
    chance: Floats = 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))
    return chance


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
