"""Logistic regression that starts from a prior belief, so that a few labels only adjust it."""

import numpy as np
from scipy import optimize, sparse, special

from veriroute.examples import Floats


def fit_logistic(
    design: Floats | sparse.csr_array, truth: Floats, offset: Floats, steps: int = 100
) -> Floats:
    """The likeliest w for log-odds `offset + design @ w`, under a standard normal prior.

    Scale a column to say how far its weight is expected to move.
    """
    squares = design.power(2) if sparse.issparse(design) else design**2
    # Columns differ by orders of magnitude in curvature; evening that out saves most of the steps.
    scale = 1 / np.sqrt(1 + 0.1 * np.asarray(squares.sum(axis=0)).ravel())
    transposed = design.T

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * scale
        logits = offset + design @ weights
        value = np.logaddexp(0, logits).sum() - truth @ logits + weights @ weights / 2
        return value, (transposed @ (special.expit(logits) - truth) + weights) * scale

    options = {"maxiter": steps, "ftol": 1e-6, "maxcor": 5}
    result = optimize.minimize(
        loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B", options=options
    )
    weights: Floats = result.x * scale
    return weights
