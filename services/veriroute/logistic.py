"""Log-odds, and ridge logistic regression on top of them, which scikit-learn cannot take."""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import sparray
from scipy.special import expit, logit

from veriroute.examples import Floats

# Only gold and trusted verdicts reach 0 or 1.
LEAST_PROBABILITY = 1e-6


def log_odds(probabilities: Floats) -> Floats:
    finite: Floats = logit(np.clip(probabilities, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
    return finite


def log_loss(scores: Floats, truth: Floats) -> Floats:
    """Each candidate's loss, given its log-odds."""
    losses: Floats = np.logaddexp(0, scores) - truth * scores
    return losses


def fit_logistic(
    inputs: Floats | sparray, truth: Floats, spread: Floats, offset: Floats | float = 0.0
) -> Floats:
    """The most probable weights, if each is normal around 0 with its own `spread`."""
    # Solving in units of each weight's rough standard error takes far fewer steps.
    unit = (spread**-2 + 0.1 * np.asarray((inputs * inputs).sum(axis=0))) ** -0.5

    def objective(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * unit
        scores = offset + inputs @ weights
        loss = log_loss(scores, truth).sum() + 0.5 * np.sum((weights / spread) ** 2)
        return loss, unit * (inputs.T @ (expit(scores) - truth) + weights / spread**2)

    found = minimize(
        objective, np.zeros(len(spread)), jac=True, method="L-BFGS-B", options={"ftol": 1e-7}
    )
    weights: Floats = found.x * unit
    return weights
