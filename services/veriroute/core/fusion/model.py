"""A fitted ensemble: from tallies to probabilities, and to and from a model bundle."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec
import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.fusion.calibration import Calibration
from veriroute.core.fusion.stacker import Stacker, Stages
from veriroute.core.fusion.system_changes import SystemChanges
from veriroute.core.fusion.table import CandidateTable
from veriroute.core.fusion.vote import Vote
from veriroute.core.model_files import DamagedModelError, Files, parse_file
from veriroute.messages.candidates import Fused, Tally

ENSEMBLE_FILE = "ensemble.json"
TREES_FILE = "ensemble-trees.onnx"

# A value that only an agent proposed starts at this share of the threshold, so a "yes" decides it.
PROPOSED = 0.8
# Candidates fused at once: enough to vectorise, and few enough to stay in the processor's cache.
_CHUNK = 2000


class _Stored(msgspec.Struct):
    format: Literal[1]
    method: str
    vote: Vote
    calibration: Calibration
    threshold: float
    calibrated: bool
    stages: Stages | None = None


@dataclass(frozen=True)
class Ensemble:
    """With no arguments, the untrained vote. A candidate is accepted from `threshold` up."""

    method: str = "simple"
    vote: Vote = field(default_factory=Vote)
    calibration: Calibration = field(default_factory=Calibration)
    threshold: float = 0.5
    calibrated: bool = False
    stacker: Stacker | None = None
    system_changes: SystemChanges = field(default_factory=SystemChanges)

    def fuse(self, tallies: Sequence[Tally], version: int = 0) -> list[Fused]:
        """The tallies with their priors, stamped with this model's `version`."""
        return [
            Fused(
                doc_id=tally.doc_id,
                tally=tally,
                priors=priors.tolist(),
                threshold=self.threshold,
                calibrated=self.calibrated,
                model=version,
            )
            for tally, priors in zip(tallies, self.predict(tallies), strict=True)
        ]

    def predict(self, tallies: Sequence[Tally]) -> list[Floats]:
        """Each candidate's probability of being true. It depends on its own tally alone."""
        priors = []
        for table in map(CandidateTable, _chunks(list(map(self.system_changes.apply, tallies)))):
            scores = self.vote.margins(table)
            if self.stacker and len(table):
                scores = self.stacker.log_odds(table, scores)
            priors += table.per_tally(self.calibration(scores), PROPOSED * self.threshold)
        return priors

    def weights(self, category: str) -> dict[str, float]:
        """Each known system's weight in the vote, which under `stack` is one input of many.

        The untrained vote knows no system, and weighs each as 1.
        """
        return dict(self.vote.rule(category).weights)

    def to_files(self) -> dict[str, bytes]:
        stages = self.stacker.stages if self.stacker else None
        stored = _Stored(
            1, self.method, self.vote, self.calibration, self.threshold, self.calibrated, stages
        )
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
        stacker = Stacker(stored.stages, files[TREES_FILE]) if stored.stages else None
        return cls(
            stored.method,
            stored.vote,
            stored.calibration,
            stored.threshold,
            stored.calibrated,
            stacker,
            SystemChanges.from_files(files),
        )


def _chunks(tallies: Sequence[Tally]) -> Iterator[Sequence[Tally]]:
    chunk = np.cumsum([len(tally.candidates) for tally in tallies]) // _CHUNK
    ends = [*(np.flatnonzero(np.diff(chunk)) + 1).tolist(), len(tallies)]
    return (tallies[start:end] for start, end in zip([0, *ends], ends, strict=False))
