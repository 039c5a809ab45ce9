"""What audits show of how often decisions are wrong, at each level of confidence.

The confidences give a first guess, and the audits bend it. The true log-odds of an error are the
claimed ones times an unknown slope, plus a smooth curve of any shape: a Gaussian process. So a few
audits correct a model that is too sure or too timid throughout, and many override it altogether.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from veriroute.core.arrays import Flags, Floats

# Each spread is a standard deviation beforehand, in log-odds or, for a slope, in its logarithm.
_USUAL_SLOPE, _SLOPE_SPREAD = 0.8, 0.6  # models are more often too sure than too timid
_BIAS = 0.5  # toward true or toward false, which moves the two strata in opposite ways
_STRATUM_SHIFT, _STRATUM_SLOPE = 0.25, 0.2
_BUMP, _BUMP_WIDTH = 0.35, 1.5
_AGE_SHIFT, _AGE_SLOPE = 0.5, 0.3

_SLOPE_STEPS = np.linspace(-2.5, 2.5, 11)
_DRAWS_PER_SLOPE = 600
_NEWTON_STEPS = 50


@dataclass(frozen=True)
class Levels:
    """Groups of decisions, each with the log-odds of being right that its confidence `claims`.

    Groups of some `age` were audited under an earlier model. The curve may have wandered since.
    """

    claims: Floats
    accepted: Flags
    age: Floats
    audits: Floats
    errors: Floats

    def error_rates(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        """Draws from the posterior, a row of rates each, and the draws' weights."""
        slopes = _USUAL_SLOPE * np.exp(_SLOPE_SPREAD * _SLOPE_STEPS)
        scores, fits = zip(*(self._draws(slope, random) for slope in slopes), strict=True)
        weights = softmax(np.array(fits) - 0.5 * _SLOPE_STEPS[:, None] ** 2)
        return expit(np.concatenate(scores)), weights.ravel()

    def _draws(self, slope: float, random: np.random.Generator) -> tuple[Floats, Floats]:
        """Log-odds of an error from Laplace's approximation, and their log importance weights."""
        expected, shapes = -slope * self.claims, np.linalg.cholesky(self._covariance(slope))
        mode = np.zeros(len(expected))
        for _ in range(_NEWTON_STEPS):
            rates = expit(expected + shapes @ mode)
            information = self.audits * rates * (1 - rates)
            curvature = np.eye(len(mode)) + shapes.T * information @ shapes
            step = np.linalg.solve(curvature, shapes.T @ (self.errors - self.audits * rates) - mode)
            longest = np.abs(shapes @ step).max()
            mode += step / max(longest, 1)
            if longest < 1e-3:
                break
        root = np.linalg.cholesky(curvature)
        noise = random.standard_normal((_DRAWS_PER_SLOPE, len(mode)))
        drawn = mode + noise @ np.linalg.inv(root)
        scores = expected + drawn @ shapes.T
        fit = scores @ self.errors - np.logaddexp(0, scores) @ self.audits
        return scores, fit + 0.5 * (noise**2 - drawn**2).sum(axis=1) - np.log(root.diagonal()).sum()

    def _covariance(self, slope: float) -> Floats:
        side = np.where(self.accepted, 1.0, -1.0)
        tilts = np.outer(self.claims, self.claims) * slope**2
        near = np.exp(-0.5 * (np.subtract.outer(self.claims, self.claims) / _BUMP_WIDTH) ** 2)
        own = _STRATUM_SHIFT**2 + _STRATUM_SLOPE**2 * tilts + _BUMP**2 * near
        past = _AGE_SHIFT**2 + _AGE_SLOPE**2 * tilts
        within = own + np.minimum.outer(self.age, self.age) * past
        covariance: Floats = (
            _BIAS**2 * np.outer(side, side)
            + np.equal.outer(side, side) * within
            + 1e-3 * np.eye(len(side))
        )
        return covariance
