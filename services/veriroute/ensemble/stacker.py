"""The stacker, as it is served. `stacking` fits it.

A linear model first judges each candidate alone, from its clues. A second stage then sees that
judgement of it and of the document's other candidates, and corrects it by the mean of another
linear model and of boosted trees. Each stage adds to the log-odds of the one before, beginning with
the untrained vote, so with few labels the stacker stays close to that vote.
"""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from veriroute.ensemble.ballots import Ballots
from veriroute.ensemble.calibration import Calibration, chance_of
from veriroute.ensemble.clues import ALWAYS, clues_of
from veriroute.ensemble.hashing import hashed, joined
from veriroute.ensemble.layout import Layout
from veriroute.ensemble.linear import Clues, Lookup, log_odds
from veriroute.ensemble.relations import relations_of
from veriroute.ensemble.table import Table
from veriroute.ensemble.vote import UNTRAINED_THRESHOLD
from veriroute.examples import Floats

Features = NDArray[np.float32]


class View:
    """What each stage sees of a table, in training and in serving alike."""

    def __init__(self, table: Table, systems: list[str]) -> None:
        self._table, self._layout, self._ballots = table, Layout(table), Ballots.of(table, systems)
        self.clues = clues_of(table, self._layout, self._ballots)
        self.untrained = Calibration().log_odds(self._ballots.share - UNTRAINED_THRESHOLD) - 0.5

    def features(self, first: Floats, margins: Floats) -> tuple[Floats, Features]:
        """The log-odds after the first stage, given by group of clues, and the second's input."""
        so_far, ballots = self.untrained + first.sum(axis=1), self._ballots
        relations = relations_of(self._table, self._layout, chance_of(so_far), ballots.share)
        columns = np.column_stack([so_far, first, margins, ballots.share, relations, ballots.votes])
        return so_far, columns.astype(np.float32)

    def as_clues(self, features: Features, centre: Floats, spread: Floats) -> Clues:
        """The features but the votes, which the first stage has weighed, in standard units."""
        width = features.shape[1] - len(self._ballots.systems)
        standard = np.clip((features - centre) / spread, -4, 4)[:, :width]
        column = np.arange(width, dtype=np.uint64)[None]
        attribute = hashed(candidate.attribute for candidate in self._table.candidates)
        blocks = (
            (ALWAYS, 0.5),
            (column, 0.14 * standard),
            (joined(attribute, column), 0.07 * standard),
        )
        return Clues.of(len(features), [blocks])


class Weights(msgspec.Struct, frozen=True):
    """A linear model's keys and weights, as little-endian uint32 and float32."""

    keys: bytes
    weights: bytes

    @classmethod
    def of(cls, lookup: Lookup) -> "Weights":
        return cls(lookup.keys.astype("<u4").tobytes(), lookup.numbers.astype("<f4").tobytes())

    def lookup(self) -> Lookup:
        return Lookup(np.frombuffer(self.keys, "<u4"), np.frombuffer(self.weights, "<f4"))


class Stages(msgspec.Struct, frozen=True):
    """All of a stacker but its trees, which start from `head_start` times the first stage."""

    systems: list[str]
    first: Weights
    second: Weights
    centre: list[float]
    spread: list[float]
    head_start: float


@dataclass(frozen=True)
class Stacker:
    """`trees` is an ONNX model."""

    stages: Stages
    trees: bytes

    def log_odds(self, table: Table, margins: Floats) -> Floats:
        """`margins` are those of the GA-weighted vote."""
        first, second, session = self._loaded
        view = View(table, self.stages.systems)
        so_far, features = view.features(log_odds(first, view.clues), margins)
        clues = view.as_clues(features, np.array(self.stages.centre), np.array(self.stages.spread))
        by_trees: Floats = session.run(None, {"features": features})[0][:, 0]
        by_clues = log_odds(second, clues)[:, 0]
        return (so_far + by_clues + self.stages.head_start * so_far + by_trees) / 2

    @cached_property
    def _loaded(self) -> tuple[Lookup, Lookup, onnxruntime.InferenceSession]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # more would add the trees in an order that varies
        session = onnxruntime.InferenceSession(self.trees, options, ["CPUExecutionProvider"])
        return self.stages.first.lookup(), self.stages.second.lookup(), session
