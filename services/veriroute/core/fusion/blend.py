"""`auto`: from the model that needs no labels, as far towards the trained ones as labels carry."""

import msgspec
import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.examples import COLLECTED, ROUTED
from veriroute.core.fusion.calibration import Calibration
from veriroute.core.fusion.labelled import Labelled
from veriroute.core.fusion.selection import OWN_INTERCEPT
from veriroute.core.fusion.table import CandidateTable
from veriroute.core.logistic import fit_logistic, log_odds

# How far the slope, the two steps and the intercept are expected to move.
_SPREADS = np.array([0.4, 0.6, 0.25, 1.0])
_ROUTED_HALFWAY = 30
_PICKED_DISCOUNT = 0.25
_LONG_DOCUMENT = 500  # labels that count as one more document


class Blend(msgspec.Struct, frozen=True):
    """The steps from the untrained log-odds towards the stacker's and the GA vote's, from 0 to 1.

    Less its `centre`, a blend is above 0 on as many training candidates as the untrained model
    accepts. So by itself it changes only the ranking.
    """

    stack: float = 0.0
    vote: float = 0.0
    centre: float = 0.0

    def __call__(
        self, table: CandidateTable, agreed: Floats, stacked: Floats, margins: Floats
    ) -> Floats:
        steps = _steps(table, agreed, stacked, margins)
        return log_odds(agreed) + steps @ [self.stack, self.vote] - self.centre


def fit_blend(
    labelled: Labelled, agreed: Floats, stacked: Floats, margins: Floats, whole_way: bool
) -> Blend:
    """`stacked` and `margins` are out of fold, so a step is taken only as far as it predicts."""
    steps, start, known = (
        _steps(labelled.table, agreed, stacked, margins),
        log_odds(agreed),
        labelled.known,
    )
    taken = np.array([1.0, 0.0])
    if not whole_way:
        design = np.column_stack([start, steps, np.ones(len(start)), labelled.origin == COLLECTED])
        spread = np.r_[_SPREADS, OWN_INTERCEPT]
        weights = fit_logistic(design[known], labelled.truth[known], spread, start[known])
        # Out of fold, the models had fewer labels than those that will serve.
        taken = np.maximum(weights[1:3], 0) * (
            1 + 0.5 * known.sum() / (known.sum() + _LONG_DOCUMENT)
        )
        taken /= max(1 + weights[0], taken.sum(), 0.5)
        # Someone picked the collected labels, so what holds among them may not hold elsewhere.
        taken *= 1 - _PICKED_DISCOUNT * np.mean(labelled.origin[known] == COLLECTED)
        # The router asks where the last model was in doubt, which makes the next look useless.
        routed = np.count_nonzero(known & (labelled.origin == ROUTED))
        taken += (
            np.array([1 - taken[0], -taken[1]])
            * routed
            / (routed + _ROUTED_HALFWAY + labelled.in_gold.sum())
        )
        # What holds across one document says little of the next.
        documents = len(np.unique(labelled.table.document[known])) + known.sum() // _LONG_DOCUMENT
        taken *= 1 - documents**-1.5
    return Blend(float(taken[0]), float(taken[1]), _centre(agreed, steps @ taken))


def _centre(agreed: Floats, moves: Floats) -> float:
    """Of those that keep the number accepted, the nearest to the doubtful candidates' mean move."""
    ranked = np.r_[np.inf, -np.sort(-log_odds(agreed) - moves), -np.inf]
    accepted = np.count_nonzero(agreed >= 0.5)
    mean = np.average(moves, weights=(agreed * (1 - agreed)) ** 2 + 1e-12)
    return float(np.clip(mean, ranked[accepted + 1] + 1e-9, ranked[accepted] - 1e-9))


def _steps(table: CandidateTable, agreed: Floats, stacked: Floats, margins: Floats) -> Floats:
    start = log_odds(agreed)
    to_vote = (Calibration().log_odds(margins) - start) * ~table.in_place  # it knows no fields
    return np.column_stack([stacked - start, to_vote])
