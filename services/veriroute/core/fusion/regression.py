"""Fitting a linear model over hashed features."""

import numpy as np
from scipy import sparse

from veriroute.core.arrays import Flags, Floats, Ints
from veriroute.core.fusion.linear import SparseFeatures, SparseWeights, slots_of
from veriroute.core.logistic import fit_logistic


class SparseRegression:
    """The `known` rows of some features, indexed once to be fitted on several subsets."""

    def __init__(self, features: SparseFeatures, known: Flags) -> None:
        self._known, features = known, features[known]
        present = features.strengths != 0
        keys, counts = np.unique(features.keys[present], return_counts=True)
        # A feature seen once cannot be told from noise. Of two in a slot, the commoner stays.
        keys = keys[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)]]
        self._keys = keys[np.unique(slots_of(keys), return_index=True)[1]]
        column = SparseWeights(self._keys, np.arange(1, len(self._keys) + 1, dtype=np.float32))[
            features.keys
        ]
        present &= column > 0
        ends = np.concatenate([[0], np.cumsum(present.sum(axis=1))]).astype(np.int32)
        self._design = sparse.csr_array(
            (features.strengths[present].astype(float), column[present].astype(np.int32) - 1, ends),
            shape=(len(present), len(self._keys)),
        )

    def fit(self, truth: Floats, offset: Floats, field: Ints | None = None) -> SparseWeights:
        """Rows whose `truth` is NaN are left out."""
        rows = ~np.isnan(truth)
        design, spread = self._design[rows[self._known]], np.ones(len(self._keys))
        rivals = None if field is None else field[rows]
        weights = fit_logistic(design, truth[rows], spread, offset[rows], 1e-5, rivals)
        return SparseWeights(self._keys, weights.astype(np.float32))
