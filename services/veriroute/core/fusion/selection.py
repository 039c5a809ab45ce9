"""Keeps labels that were not drawn at random from setting a base rate.

A list of known-good values says nothing of how many candidates are good. Such labels get an
intercept of their own, which takes up their base rate and is left out when the model is used.
"""

import numpy as np

from veriroute.core.arrays import Floats, Ints
from veriroute.core.examples import COLLECTED, ROUTED
from veriroute.core.logistic import fit_logistic

OWN_INTERCEPTS = np.array([10.0, 10.0])  # their spreads: any base rate is believable


def sought(origin: Ints) -> Floats:
    """A column for each such intercept."""
    return np.column_stack([origin == ROUTED, origin == COLLECTED]).astype(float)


def selection_shift(scores: Floats, truth: Floats, origin: Ints) -> Floats:
    """What to add to each row's log-odds in training, so that only its rank is left to learn."""
    columns, known = sought(origin), ~np.isnan(truth)
    if not columns[known].any():
        return np.zeros(len(scores))
    # A common intercept too, since the labels that were drawn may move the base rate for all.
    design = np.column_stack([columns, np.ones(len(scores))])[known]
    weights = fit_logistic(design, truth[known], np.r_[OWN_INTERCEPTS, 1], scores[known])
    return columns @ weights[:-1]
