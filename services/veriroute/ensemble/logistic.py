"""Logistic regression that starts from a prior belief, so that a few labels only adjust it."""

import numpy as np
from scipy import optimize, sparse

from veriroute.ensemble.calibration import Calibration, chance_of
from veriroute.ensemble.linear import Clues, Lookup, slots_of
from veriroute.ensemble.table import Flags
from veriroute.examples import Floats

_MIN_SLOPE = 0.05


def fit_logistic(design: sparse.csr_array, truth: Floats, offset: Floats) -> Floats:
    """The likeliest w for log-odds `offset + design @ w`, under a standard normal prior.

    Scale a column to say how far its weight is expected to move.
    """
    if not design.nnz:
        return np.zeros(design.shape[1])
    # Columns differ by orders of magnitude in curvature; evening that out saves steps.
    scale = 1 / np.sqrt(1 + 0.01 * np.bincount(design.indices, design.data**2, design.shape[1]))
    transposed = design.T

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * scale
        log_odds = offset + design @ weights
        value = np.logaddexp(0, log_odds).sum() - (truth * log_odds).sum() + (weights**2).sum() / 2
        return value, (transposed @ (chance_of(log_odds) - truth) + weights) * scale

    options = {"maxiter": 100, "ftol": 1e-5, "maxcor": 5}
    best = optimize.minimize(loss, 0 * scale, jac=True, method="L-BFGS-B", options=options)
    weights: Floats = best.x * scale
    return weights


def fit_calibration(
    scores: Floats, truth: Floats, prior: Calibration, give: float, shift: float
) -> Calibration:
    """The labels are expected to move `prior`'s slopes by a share `give`, and it all by `shift`."""
    low, high = prior.below * np.minimum(scores, 0), prior.above * np.maximum(scores, 0)
    spread = np.array([give, give, shift])
    design = sparse.csr_array(spread * np.column_stack([low, high, np.ones(len(scores))]))
    below, above, moved = (spread * fit_logistic(design, truth, prior.log_odds(scores))).tolist()
    return Calibration(
        below=prior.below * max(1 + below, _MIN_SLOPE),
        above=prior.above * max(1 + above, _MIN_SLOPE),
        intercept=prior.intercept + moved,
    )


class ClueRegression:
    """The `known` rows of some clues, indexed once to be fitted on several subsets."""

    def __init__(self, clues: Clues, known: Flags) -> None:
        self._known, clues = known, clues[known]
        present = clues.strengths != 0
        keys, counts = np.unique(clues.keys[present], return_counts=True)
        # A clue that is seen once cannot be told from noise. Of two in a slot, the commoner stays.
        keys = keys[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)]]
        self._keys = keys[np.unique(slots_of(keys), return_index=True)[1]]
        column = Lookup(self._keys, np.arange(1, len(self._keys) + 1, dtype=np.float32))[clues.keys]
        present &= column > 0
        ends = np.concatenate([[0], np.cumsum(present.sum(axis=1))]).astype(np.int32)
        self._design = sparse.csr_array(
            (clues.strengths[present].astype(float), column[present].astype(np.int32) - 1, ends),
            shape=(len(present), len(self._keys)),
        )

    def fit(self, truth: Floats, offset: Floats) -> Lookup:
        """Rows whose `truth` is NaN are left out."""
        rows = ~np.isnan(truth)
        weights = fit_logistic(self._design[rows[self._known]], truth[rows], offset[rows])
        return Lookup(self._keys, weights.astype(np.float32))
