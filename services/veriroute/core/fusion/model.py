"""A fitted ensemble: from tallies to probabilities, and to and from a model bundle."""

from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec
import numpy as np

from veriroute.core.arrays import Floats, group_max, group_sum
from veriroute.core.fusion.agreement import agreement
from veriroute.core.fusion.blend import Blend
from veriroute.core.fusion.calibration import Calibration
from veriroute.core.fusion.stacker import Stacker, Stages
from veriroute.core.fusion.system_changes import SystemChanges
from veriroute.core.fusion.table import CandidateTable
from veriroute.core.fusion.vote import Vote
from veriroute.core.logistic import log_odds
from veriroute.core.model_files import DamagedModelError, Files, parse_file
from veriroute.core.threshold import OUT_OF_REACH
from veriroute.messages.candidates import Fused, Tally
from veriroute.settings import Settings

UNTRAINED = "agreement"
ENSEMBLE_FILE = "ensemble.json"
TREES_FILE = "ensemble-trees.onnx"

# A value that only an agent proposed starts at this share of the threshold, so a "yes" decides it.
PROPOSED = 0.8
# Candidates fused at once: enough to vectorise, and few enough to stay in the processor's cache.
_CHUNK = 2000


class _Stored(msgspec.Struct, kw_only=True):
    format: Literal[1, 2]
    stages: Stages | None = None
    method: str
    vote: Vote
    calibration: Calibration
    threshold: float
    calibrated: bool
    trained: bool = True
    blend: Blend | None = None


_SHARED = _Stored.__struct_fields__[2:]


class Ensemble(msgspec.Struct, frozen=True, kw_only=True):
    """With no arguments, the model that needs no labels. It accepts from `threshold` up.

    Format 1 has no `blend`: its scores are the stacker's, or else the vote's.
    """

    method: str = UNTRAINED
    vote: Vote = msgspec.field(default_factory=Vote)
    calibration: Calibration = Calibration(below=1.0, above=1.0)
    threshold: float = 0.5
    calibrated: bool = False
    trained: bool = False
    blend: Blend | None = None
    stacker: Stacker | None = None
    system_changes: SystemChanges = msgspec.field(default_factory=SystemChanges)

    def fuse(self, tallies: Sequence[Tally], settings: Settings, version: int = 0) -> list[Fused]:
        """The tallies with their priors, stamped with this model's `version`."""
        unproven = self.method == UNTRAINED and settings.ensemble.min_precision is not None
        return [
            Fused(
                doc_id=tally.doc_id,
                tally=tally,
                priors=priors.tolist(),
                threshold=OUT_OF_REACH if unproven else self.threshold,
                calibrated=self.calibrated,
                trained=self.trained,
                model=version,
            )
            for tally, priors in zip(tallies, self.predict(tallies), strict=True)
        ]

    def predict(self, tallies: Sequence[Tally]) -> list[Floats]:
        """Each candidate's probability of being true. It depends on its own tally alone."""
        priors = []
        for table in map(CandidateTable, _chunks(list(map(self.system_changes.apply, tallies)))):
            chances = within_fields(table, self.calibration(self._scores(table)))
            priors += table.per_tally(chances, PROPOSED * self.threshold)
        return priors

    def _scores(self, table: CandidateTable) -> Floats:
        if self.method == UNTRAINED:
            return log_odds(agreement(table))
        margins = self.vote.margins(table)
        if not (self.stacker and len(table)):
            return margins
        agreed = agreement(table)
        stacked = self.stacker.log_odds(table, margins, agreed)
        return self.blend(table, agreed, stacked, margins) if self.blend else stacked

    def weights(self, category: str) -> dict[str, float]:
        """Each known system's weight in the vote, which under `stack` is one input of many.

        The untrained vote knows no system, and weighs each as 1.
        """
        return dict(self.vote.rule(category).weights)

    def to_files(self) -> dict[str, bytes]:
        own = {name: getattr(self, name) for name in _SHARED}
        stored = _Stored(format=2, stages=self.stacker.stages if self.stacker else None, **own)
        trees = {TREES_FILE: self.stacker.trees} if self.stacker else {}
        return {
            ENSEMBLE_FILE: msgspec.json.encode(stored),
            **trees,
            **self.system_changes.to_files(),
        }

    @classmethod
    def from_files(cls, files: Files) -> "Ensemble":
        stored = parse_file(files, ENSEMBLE_FILE, _Stored)
        if stored is None:
            return cls()
        if stored.stages and TREES_FILE not in files:
            raise DamagedModelError(f"{TREES_FILE} is missing; fit the model again")
        return cls(
            stacker=Stacker(stored.stages, files[TREES_FILE]) if stored.stages else None,
            system_changes=SystemChanges.from_files(files),
            **{name: getattr(stored, name) for name in _SHARED},
        )


def within_fields(table: CandidateTable, chances: Floats) -> Floats:
    """The values of a field never add up to more than certainty."""
    if (table.field < 0).all():
        return chances
    of_value = group_max(table.value, chances) / np.bincount(table.value)[table.value]
    return chances / np.maximum(group_sum(table.rivalry, of_value), 1)


def _chunks(tallies: Sequence[Tally]) -> Iterator[Sequence[Tally]]:
    chunk = np.cumsum([len(tally.candidates) for tally in tallies]) // _CHUNK
    ends = [*(np.flatnonzero(np.diff(chunk)) + 1).tolist(), len(tallies)]
    return (tallies[start:end] for start, end in zip([0, *ends], ends, strict=False))
