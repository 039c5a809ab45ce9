"""Fitting: cross-validate the methods, keep one, calibrate it and place its threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from veriroute.ensemble.logistic import fit_logistic
from veriroute.ensemble.model import PROPOSED, VOTE_SLOPE, Calibration, Ensemble
from veriroute.ensemble.table import Labelled
from veriroute.ensemble.weighting import fit_vote
from veriroute.examples import Example, Floats, folds_of
from veriroute.settings import Settings
from veriroute.threshold import choose_threshold


@dataclass(frozen=True)
class EnsembleFit:
    """`held_out` has each example's priors from a fit that did not see its fold."""

    ensemble: Ensemble
    held_out: list[Floats]


def fit_ensemble(
    examples: Sequence[Example], settings: Settings, method: str | None = None
) -> EnsembleFit:
    """`method` overrides the setting. With no label at all, the result is the untrained vote."""
    labelled = Labelled.of(examples)
    table, known = labelled.table, labelled.known
    if not known.any():
        return EnsembleFit(Ensemble(), Ensemble().predict(table.tallies))
    method = method or settings.ensemble.method
    method = "ga" if method in ("auto", "stack") else method
    folds = np.array(folds_of(examples))
    margins = np.zeros(len(table))
    for fold in np.unique(folds):
        rows = folds[table.document] == fold
        margins[rows] = fit_vote(labelled.only(folds != fold), method, settings).margins(table)[
            rows
        ]
    design = np.column_stack([VOTE_SLOPE * margins, np.ones(len(table))])[known]
    slope, intercept = fit_logistic(design, labelled.truth[known], VOTE_SLOPE * margins[known])
    calibration = Calibration(VOTE_SLOPE * max(float(slope) + 1, 0.1), float(intercept))
    threshold = float(calibration(np.zeros(1))[0])
    if not labelled.gold.any():
        threshold = choose_threshold(table.per_tally(calibration(margins), 0.0), examples, settings)
    ensemble = Ensemble(method, fit_vote(labelled, method, settings), calibration, threshold, True)
    return EnsembleFit(ensemble, table.per_tally(calibration(margins), PROPOSED * threshold))
