"""Log-odds, and ridge logistic regression on top of them, which scikit-learn cannot take."""

from typing import TYPE_CHECKING

import numpy as np

from veriroute.core.arrays import Floats, Ints, group_sum

if TYPE_CHECKING:
    from scipy.sparse import sparray

# Only gold and trusted verdicts reach 0 or 1.
LEAST_PROBABILITY = 1e-6


def uncertain(probabilities: Floats) -> Floats:
    return np.clip(probabilities, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)


def log_odds(probabilities: Floats) -> Floats:
    chance = uncertain(probabilities)
    finite: Floats = np.log(chance / (1 - chance))
    return finite


def chance_of(scores: Floats) -> Floats:
    """Never quite 0 or 1, so that its logarithm is finite."""
    chance: Floats = 1 / (1 + np.exp(-np.clip(scores, -30, 30)))
    return chance


def competing(scores: Floats, field: Ints) -> Floats:
    """Each row's log-odds against all else in its field, from those against "none" alone."""
    odds = np.exp(np.clip(scores, -30, 30))
    against: Floats = scores - np.log1p(np.maximum(group_sum(field, odds) - odds, 0))
    return against


def log_loss(scores: Floats, truth: Floats) -> Floats:
    """Each candidate's loss, given its log-odds."""
    losses: Floats = np.logaddexp(0, scores) - truth * scores
    return losses


def fit_logistic(
    inputs: "Floats | sparray",
    truth: Floats,
    spread: Floats,
    offset: Floats | float = 0.0,
    tolerance: float = 1e-7,
    field: Ints | None = None,
) -> Floats:
    """The most probable weights, if each is normal around 0 with its own `spread`.

    Rows of one `field` compete with each other and with "none": a conditional logit.
    """
    from scipy.optimize import minimize  # serving starts faster without it

    if not len(spread):
        return np.zeros(0)
    # Solving in units of each weight's rough standard error takes far fewer steps.
    unit = (spread**-2 + 0.01 * np.asarray((inputs * inputs).sum(axis=0))) ** -0.5
    transposed, ones = inputs.T, np.ones(len(truth))
    trials = ones if field is None else np.maximum(group_sum(field, truth), 1)
    share = trials if field is None else trials / group_sum(field, ones)

    def objective(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * unit
        scores = offset + inputs @ weights
        odds = np.exp(np.minimum(scores, 300))
        whole = 1 + (odds if field is None else group_sum(field, odds))
        loss = share @ np.log(whole) - truth @ scores + 0.5 * np.sum((weights / spread) ** 2)
        slope = transposed @ (trials * odds / whole - truth) + weights / spread**2
        return loss, unit * slope

    options = {"ftol": tolerance, "maxiter": 100, "maxcor": 5}
    found = minimize(objective, 0 * unit, jac=True, method="L-BFGS-B", options=options)
    weights: Floats = found.x * unit
    return weights
