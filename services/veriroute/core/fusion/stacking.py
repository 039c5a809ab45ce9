"""Fitting the stacker. Its second stage learns from out-of-fold output of the first."""

from collections.abc import Sequence

import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.fusion.labelled import Labelled, Split
from veriroute.core.fusion.linear import contributions
from veriroute.core.fusion.regression import SparseRegression
from veriroute.core.fusion.selection import selection_shift
from veriroute.core.fusion.stacker import Stacker, StackerInputs, Stages, StoredWeights
from veriroute.core.fusion.trees import correction, fit_trees, to_onnx
from veriroute.core.logistic import competing

# A feature that hardly varies in training must not become loud when it does in serving.
_MIN_SPREAD = 0.05
# Trees that find their own way err differently from the linear models, which helps the mean. They
# can only do so on about this many gold labels or more; with fewer they start from the first stage.
_PLENTY = 500


def fit_stacker(
    labelled: Labelled, splits: Sequence[Split], margins: Floats, agreed: Floats, seed: int
) -> tuple[Stacker, Floats]:
    """The stacker and its out-of-fold log-odds, given the GA vote's out-of-fold `margins`."""
    table, truth, known = labelled.table, labelled.truth, labelled.known
    inputs = StackerInputs(table, table.systems, agreed)
    shift = selection_shift(competing(inputs.untrained, inputs.field), truth, labelled.origin)
    # Without gold a field is seldom labelled whole, so each row then stands alone.
    field = np.where(labelled.in_gold, inputs.field, 3 * len(table) + np.arange(len(table)))
    base = (
        np.where(labelled.in_gold, inputs.untrained, competing(inputs.untrained, inputs.field))
        + shift
    )

    first = SparseRegression(inputs.sparse, known)
    by_group = np.zeros((len(table), len(inputs.sparse.starts)))
    for training, rows in splits:
        by_group[rows] = contributions(first.fit(training.truth, base, field), inputs.sparse[rows])

    so_far, features = inputs.dense(by_group, margins)
    centre = features.mean(axis=0, dtype=float)
    spread = np.maximum(features.std(axis=0, dtype=float), _MIN_SPREAD)
    standard = inputs.as_sparse(features, centre, spread)
    second = SparseRegression(standard, known)
    head_start = _PLENTY / (_PLENTY + int(labelled.in_gold.sum()))
    start, held_out = head_start * so_far, so_far.copy()
    for training, rows in splits:
        if (seen := training.known).any() and rows.any():
            by_linear = contributions(second.fit(training.truth, so_far + shift), standard[rows])[
                :, 0
            ]
            trees = fit_trees(features[seen], truth[seen], (start + shift)[seen], seed)
            by_trees = correction(trees, features[rows])
            held_out[rows] = (so_far[rows] + by_linear + start[rows] + by_trees) / 2

    stages = Stages(
        systems=table.systems,
        first=StoredWeights.of(first.fit(truth, base, field)),
        second=StoredWeights.of(second.fit(truth, so_far + shift)),
        centre=centre.tolist(),
        spread=spread.tolist(),
        head_start=head_start,
        format=2,
    )
    trees = fit_trees(features[known], truth[known], (start + shift)[known], seed)
    return Stacker(stages, to_onnx(trees)), held_out
