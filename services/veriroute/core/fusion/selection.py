"""Keeps labels that someone collected from distorting what is learned.

A list of known-good values says nothing of how many candidates are good. Such labels get an
intercept of their own, which takes up their base rate and is left out when the model is used.
"""

import numpy as np

from veriroute.core.arrays import Floats, Ints
from veriroute.core.examples import COLLECTED
from veriroute.core.logistic import fit_logistic

OWN_INTERCEPT = 10.0  # its spread: any base rate is believable


def selection_shift(scores: Floats, truth: Floats, origin: Ints) -> Floats:
    """What to add to each row's log-odds in training, so that only its rank is left to learn."""
    collected, known = origin == COLLECTED, ~np.isnan(truth)
    if not collected[known].any():
        return np.zeros(len(scores))
    # A common intercept too, since the other labels may move the base rate for all.
    design = np.column_stack([collected, np.ones(len(scores))])[known]
    shift: float = fit_logistic(design, truth[known], np.array([OWN_INTERCEPT, 1]), scores[known])[
        0
    ]
    return np.where(collected, shift, 0.0)
