"""Log-odds, and ridge regression on top of them."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from veriroute.core.arrays import Floats, Ints, group_max, group_sum

if TYPE_CHECKING:
    from scipy.sparse import sparray

# Only gold and trusted verdicts reach 0 or 1.
LEAST_PROBABILITY = 1e-6

# From each row's score to the negative log-likelihood, and its slope in each score.
Loss = Callable[[Floats], tuple[float, Floats]]


def uncertain(probabilities: Floats) -> Floats:
    # On a document's few values, `np.clip` takes three times as long.
    return np.minimum(np.maximum(probabilities, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY)


def log_odds(probabilities: Floats) -> Floats:
    chance = uncertain(probabilities)
    finite: Floats = np.log(chance / (1 - chance))
    return finite


def chance_of(scores: Floats) -> Floats:
    """Never quite 0 or 1, so that its logarithm is finite."""
    chance: Floats = 1 / (1 + np.exp(-np.clip(scores, -30, 30)))
    return chance


def softmax(scores: Floats, decision: Ints) -> Floats:
    """Each option's probability among those of its decision and "none", whose score is 0."""
    top = np.maximum(group_max(decision, scores), 0)
    odds = np.exp(scores - top)
    chances: Floats = odds / (np.exp(-top) + group_sum(decision, odds))
    return chances


def log_loss(scores: Floats, truth: Floats) -> Floats:
    """Each candidate's loss, given its log-odds."""
    losses: Floats = np.logaddexp(0, scores) - truth * scores
    return losses


def fit_logistic(
    inputs: "Floats | sparray", truth: Floats, spread: Floats, offset: Floats | float = 0.0
) -> Floats:
    """Logistic regression, where each weight is normal around 0 with its own `spread`."""

    def loss(scores: Floats) -> tuple[float, Floats]:
        return float(log_loss(scores, truth).sum()), chance_of(scores) - truth

    return most_probable(inputs, loss, spread, offset)


def most_probable(
    inputs: "Floats | sparray",
    loss: Loss,
    spread: Floats,
    offset: Floats | float = 0.0,
    tolerance: float = 1e-7,
) -> Floats:
    """The posterior mode of a linear model's weights, each normal around 0 with its `spread`."""
    from scipy.optimize import minimize  # serving starts faster without it

    if not len(spread):
        return np.zeros(0)
    # Solving in units of each weight's rough standard error takes far fewer steps.
    unit = (spread**-2 + 0.01 * np.asarray((inputs * inputs).sum(axis=0))) ** -0.5
    transposed = inputs.T

    def objective(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * unit
        value, slopes = loss(offset + inputs @ weights)
        penalty = 0.5 * np.sum((weights / spread) ** 2)
        return value + penalty, unit * (transposed @ slopes + weights / spread**2)

    options = {"ftol": tolerance, "maxiter": 100, "maxcor": 5}
    found = minimize(objective, 0 * unit, jac=True, method="L-BFGS-B", options=options)
    weights: Floats = found.x * unit
    return weights
