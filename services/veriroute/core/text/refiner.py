"""Refines priors with what the span typer reads in the text."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax

from veriroute.core.arrays import Flags, Floats
from veriroute.core.candidates.overlaps import overlaps
from veriroute.core.logistic import log_odds
from veriroute.core.text.pooling import Singles, SpanFeatures
from veriroute.messages.candidates import Candidate, Tally

FEATURES = 5
_SHARPNESS = 3  # turns ridge scores in about [0, 1] into log-odds
_RARE_PUSH = 0.01  # the share of candidates, each way


class Refiner(msgspec.Struct, kw_only=True, dict=True):
    """`typer` is the typer's affine map in float32, and `weights` weigh `features_of`.

    A prior outside `reach` is too far from the threshold for the text to change the decision. It
    stays as the votes gave it.
    """

    format: Literal[1] = 1
    encoder: str
    attributes: list[str]
    typer: bytes
    weights: list[float]
    intercepts: list[float]
    threshold: float
    reach: tuple[float, float] = (0.0, 1.0)

    @cached_property
    def _map(self) -> Singles:
        return np.frombuffer(self.typer, dtype="<f4").reshape(-1, 2 * len(self.attributes))

    def needs(self, tally: Tally, priors: Floats) -> Flags:
        """The candidates whose rows `refine` reads: those that it refines, and their rivals."""
        refined = (kinds_of(tally.candidates, self.attributes) >= 0) & self.reaches(priors)
        return overlap_sums(tally.candidates, refined.astype(float)) > 0

    def refine(self, tally: Tally, rows: SpanFeatures, priors: Floats) -> Floats:
        kinds = kinds_of(tally.candidates, self.attributes)
        if not (refined := (kinds >= 0) & self.reaches(priors)).any():
            return priors
        features = features_of(tally, rows, priors, kinds, self._map)
        scores = log_odds(priors) + features @ self.weights + np.array(self.intercepts)[kinds]
        return np.where(refined, expit(scores), priors)

    def reaches(self, priors: Floats) -> Flags:
        return (priors >= self.reach[0]) & (priors <= self.reach[1])


def reach_of(priors: Floats, refined: Floats, threshold: float) -> tuple[float, float]:
    """The priors that all but the rarest pushes of the text could carry over the threshold.

    A threshold above 0.5 counts as 0.5 from below, since such confidences still choose the tasks.
    """
    pushes = (log_odds(refined) - log_odds(priors))[refined != priors]
    down, up = np.quantile(np.r_[pushes, 0], [_RARE_PUSH, 1 - _RARE_PUSH])
    marks = log_odds(np.array([min(threshold, 0.5), threshold]))
    low, high = expit(marks - [max(up, 0), min(down, 0)]).tolist()
    return low, high


def kinds_of(candidates: Sequence[Candidate], attributes: Sequence[str]) -> NDArray[np.intp]:
    """Each candidate's attribute as an index, or -1 for a candidate that is left as it is."""
    index = {attribute: position for position, attribute in enumerate(attributes)}
    kinds = [index.get(c.attribute, -1) if c.systems else -1 for c in candidates]
    return np.array(kinds, dtype=np.intp)


def features_of(
    tally: Tally, rows: SpanFeatures, priors: Floats, kinds: NDArray[np.intp], typer: Singles
) -> Floats:
    """The prior, then the typer's view of the candidate, of its span, and of its rivals."""
    scores = (rows[: len(kinds)].astype(np.float32) @ typer[:-1] + typer[-1]).astype(float)
    is_value, which = np.hsplit(scores, 2)
    own = np.arange(len(kinds)), kinds
    weights = priors * (kinds >= 0)
    nearby = overlap_sums(tally.candidates, np.column_stack([weights * is_value[own], weights]))
    return np.column_stack(
        [
            log_odds(priors),
            is_value[own],
            is_value.sum(axis=1),
            log_softmax(_SHARPNESS * which, axis=1)[own],
            nearby[:, 0] / (nearby[:, 1] + 0.1),
        ]
    )


def overlap_sums(candidates: Sequence[Candidate], amounts: Floats) -> Floats:
    """Each candidate's row of `amounts`, plus the rows of those whose spans overlap its own."""
    row, rival = overlaps(candidates)
    sums = amounts.copy()
    np.add.at(sums, row, amounts[rival])
    return sums
