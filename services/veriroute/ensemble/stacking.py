"""Fitting the stacker. Its second stage learns from out-of-fold output of the first."""

from collections.abc import Sequence

import numpy as np

from veriroute.ensemble.linear import log_odds
from veriroute.ensemble.logistic import ClueRegression
from veriroute.ensemble.stacker import Stacker, Stages, View, Weights
from veriroute.ensemble.table import Labelled, Split
from veriroute.ensemble.trees import correction, fit_trees, to_onnx
from veriroute.examples import Floats

# A feature that hardly varies in training must not become loud when it does in serving.
_MIN_SPREAD = 0.05
# Trees that find their own way err differently from the linear models, which helps the mean. They
# can only do so on about this many gold labels or more; with fewer they start from the first stage.
_PLENTY = 500


def fit_stacker(
    labelled: Labelled, splits: Sequence[Split], margins: Floats, seed: int
) -> tuple[Stacker, Floats]:
    """The stacker and its out-of-fold log-odds, given the GA vote's out-of-fold `margins`."""
    table, truth, known = labelled.table, labelled.truth, labelled.known
    view = View(table, table.systems)

    first = ClueRegression(view.clues, known)
    by_group = np.zeros((len(table), len(view.clues.starts)))
    for training, rows in splits:
        by_group[rows] = log_odds(first.fit(training.truth, view.untrained), view.clues[rows])

    so_far, features = view.features(by_group, margins)
    centre = features.mean(axis=0, dtype=float)
    spread = np.maximum(features.std(axis=0, dtype=float), _MIN_SPREAD)
    clues = view.as_clues(features, centre, spread)
    second = ClueRegression(clues, known)
    head_start = _PLENTY / (_PLENTY + int(labelled.in_gold.sum()))
    start, held_out = head_start * so_far, so_far.copy()
    for training, rows in splits:
        if (seen := training.known).any() and rows.any():
            by_clues = log_odds(second.fit(training.truth, so_far), clues[rows])[:, 0]
            trees = fit_trees(features[seen], truth[seen], start[seen], seed)
            by_trees = correction(trees, features[rows])
            held_out[rows] = (so_far[rows] + by_clues + start[rows] + by_trees) / 2

    stages = Stages(
        systems=table.systems,
        first=Weights.of(first.fit(truth, view.untrained)),
        second=Weights.of(second.fit(truth, so_far)),
        centre=centre.tolist(),
        spread=spread.tolist(),
        head_start=head_start,
    )
    trees = fit_trees(features[known], truth[known], start[known], seed)
    return Stacker(stages, to_onnx(trees)), held_out
