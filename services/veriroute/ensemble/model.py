"""A fitted ensemble: from tallies to probabilities, and to and from a model bundle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec
import numpy as np

from veriroute.ensemble.table import Table
from veriroute.ensemble.vote import Vote
from veriroute.examples import Floats
from veriroute.messages.candidates import Tally
from veriroute.models import DamagedModelError

ENSEMBLE_FILE = "ensemble.json"

# A value that only an agent proposed starts at this share of the threshold, so a "yes" decides it.
PROPOSED = 0.8
# Log-odds per share of the vote, until labels say otherwise.
VOTE_SLOPE = 5.0


class Calibration(msgspec.Struct, frozen=True):
    """Platt scaling. The slope is positive, so the order of the scores is kept."""

    slope: float = VOTE_SLOPE
    intercept: float = 0.0

    def __call__(self, scores: Floats) -> Floats:
        return 1 / (1 + np.exp(-np.clip(self.slope * scores + self.intercept, -30, 30)))


class _Stored(msgspec.Struct):
    format: Literal[1]
    method: str
    vote: Vote
    calibration: Calibration
    threshold: float
    calibrated: bool


@dataclass(frozen=True)
class Ensemble:
    """With no arguments, the untrained vote. A candidate is accepted from `threshold` up."""

    method: str = "simple"
    vote: Vote = field(default_factory=Vote)
    calibration: Calibration = field(default_factory=Calibration)
    threshold: float = 0.5
    calibrated: bool = False

    def predict(self, tallies: Sequence[Tally]) -> list[Floats]:
        """Each candidate's probability of being true. It depends on its own tally alone."""
        table = Table(tallies)
        return table.per_tally(
            self.calibration(self.vote.margins(table)), PROPOSED * self.threshold
        )

    def weights(self, category: str) -> dict[str, float]:
        """The weight of each known system's vote. The untrained vote knows none: all weigh 1."""
        return dict(self.vote.rule(category).weights)

    def to_files(self) -> dict[str, bytes]:
        stored = _Stored(
            1, self.method, self.vote, self.calibration, self.threshold, self.calibrated
        )
        return {ENSEMBLE_FILE: msgspec.json.encode(stored)}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> "Ensemble":
        if ENSEMBLE_FILE not in files:
            return cls()
        try:
            stored = msgspec.json.decode(files[ENSEMBLE_FILE], type=_Stored)
        except msgspec.DecodeError as error:
            raise DamagedModelError(f"{ENSEMBLE_FILE}: {error}; fit the model again") from error
        return cls(
            stored.method, stored.vote, stored.calibration, stored.threshold, stored.calibrated
        )
