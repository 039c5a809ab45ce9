"""The span typer: which attribute, if any, a span's features suggest, whatever the votes say.

Two ridge regressions on the features' principal components. One learns from every span of known
truth, and says whether a span is a value of each attribute. The other learns from true values
alone, found by a system or not, and says which attribute a value belongs to.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from veriroute.core.arrays import Floats
from veriroute.core.text.pooling import Singles, SpanFeatures, standardising

_COMPONENTS = 768
_OVERSAMPLING = 10
_SAMPLE = 2000  # spans that the components are found from
_RIDGE, _RIDGE_AMONG_TRUE = 1.0, 0.5


class Typer:
    """`values[span, attribute]` is 1 where the span is a true value of the attribute."""

    def __init__(self, rows: SpanFeatures, values: Floats, weights: Floats, seed: int) -> None:
        sample = rows[np.random.default_rng(seed).permutation(len(rows))[:_SAMPLE]]
        self._centre, scale = standardising(sample)
        axes = _principal_axes((sample - self._centre) * scale)
        self._axes = (axes * scale).T
        self._inputs = ((rows - self._centre) @ self._axes).astype(float)
        self._values, self._weights = values, weights

    def fit(self, chosen: NDArray[np.bool_]) -> Singles:
        """From these spans, an affine map of a row to both regressions' scores, side by side.

        The map's last row is its constant.
        """
        true = chosen & self._values.any(axis=1)
        both = np.hstack([self._ridge(chosen, _RIDGE), self._ridge(true, _RIDGE_AMONG_TRUE)])
        slopes = self._axes @ both[:-1].astype(np.float32)
        return np.vstack([slopes, both[-1] - self._centre @ slopes], dtype=np.float32)

    def _ridge(self, chosen: NDArray[np.bool_], penalty: float) -> Floats:
        roots = np.sqrt(self._weights[chosen])[:, None]
        inputs = np.column_stack([self._inputs[chosen], np.ones(len(roots))]) * roots
        curvature = inputs.T @ inputs + penalty * np.eye(inputs.shape[1])
        pull = inputs.T @ (self._values[chosen] * roots)
        solved: Floats = linalg.cho_solve(linalg.cho_factor(curvature), pull)
        return solved


def _principal_axes(rows: Singles) -> Singles:
    """By the randomised SVD of Halko, Martinsson and Tropp (2011), with one power iteration."""
    shape = len(rows), min(_COMPONENTS + _OVERSAMPLING, *rows.shape)
    sketch = rows.T @ np.random.default_rng(0).standard_normal(shape, np.float32)
    basis = linalg.qr(rows.T @ (rows @ sketch), mode="economic")[0]
    axes: Singles = linalg.svd(rows @ basis, full_matrices=False)[2][:_COMPONENTS] @ basis.T
    return axes
