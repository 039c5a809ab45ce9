"""The stacker, as it is served. `stacking` fits it.

A linear model first judges each candidate alone, from sparse features. A second stage sees that
judgement of it and of the document's other candidates, and corrects it by the mean of another
linear model and of boosted trees. Each stage adds to the log-odds of the one before, beginning with
the model that needs no labels, so with few labels the stacker stays close to that model.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import msgspec
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from veriroute.core.arrays import Floats, group_sum
from veriroute.core.fusion.calibration import Calibration
from veriroute.core.fusion.features import ALWAYS, features_of
from veriroute.core.fusion.hashing import hashed, joined
from veriroute.core.fusion.linear import SparseFeatures, SparseWeights, contributions
from veriroute.core.fusion.positions import Positions
from veriroute.core.fusion.relations import places_of, relations_of
from veriroute.core.fusion.system_votes import SystemVotes
from veriroute.core.fusion.table import CandidateTable
from veriroute.core.fusion.vote import UNTRAINED_THRESHOLD
from veriroute.core.logistic import chance_of, competing, uncertain

DenseFeatures = NDArray[np.float32]


class StackerInputs:
    """What each stage sees of a table, in training and in serving alike.

    `untrained` is where the first stage starts: each row's log-odds against "none", which the rows
    of one `field` compete on. Without `agreed`, the probabilities of the model that needs no
    labels, the inputs are those of format 1, in which every row was taken as a span is.
    """

    def __init__(self, table: CandidateTable, systems: list[str], agreed: Floats | None) -> None:
        self._table, self._agreed = table, agreed
        self._positions = Positions(table, by_meaning=agreed is not None)
        self._votes = SystemVotes.of(table, systems)
        self.sparse = features_of(table, self._positions, self._votes)
        self.field = np.arange(len(table))
        # Spans start from the plain vote, in which a missing system is filled in.
        self.untrained = Calibration().log_odds(self._votes.share - UNTRAINED_THRESHOLD) - 0.5
        if agreed is None:
            return
        spanned = group_sum(table.rivalry, (self._positions.start >= 0).astype(float)) > 0
        self.field = np.where(spanned, 2 * len(table) + self.field, table.rivalry)
        none = 1 - group_sum(self.field, agreed)
        by_agreement = np.log(uncertain(agreed) / uncertain(none)) - 0.5 * ~table.in_place
        self.untrained = np.where(spanned, self.untrained, by_agreement)

    def dense(self, first: Floats, margins: Floats) -> tuple[Floats, DenseFeatures]:
        """The log-odds after the first stage, given by group, and the second's input."""
        table, votes = self._table, self._votes
        so_far = competing(self.untrained + first.sum(axis=1), self.field)
        chance = chance_of(so_far)
        columns = [so_far, first, margins, votes.share]
        columns.append(relations_of(table, self._positions, chance, votes.share))
        if self._agreed is not None:
            columns.append(places_of(table, self._positions, chance, self._agreed))
        return so_far, np.column_stack([*columns, votes.votes]).astype(np.float32)

    def as_sparse(self, features: DenseFeatures, centre: Floats, spread: Floats) -> SparseFeatures:
        """The features but the votes, which the first stage has weighed, in standard units."""
        width = features.shape[1] - len(self._votes.systems)
        standard = np.clip((features - centre) / spread, -4, 4)[:, :width]
        column = np.arange(width, dtype=np.uint64)[None]
        attribute = hashed(candidate.attribute for candidate in self._table.candidates)
        blocks = (
            (ALWAYS, 0.5),
            (column, 0.14 * standard),
            (joined(attribute, column), 0.07 * standard),
        )
        return SparseFeatures.of(len(features), [blocks])


class StoredWeights(msgspec.Struct, frozen=True):
    """A linear model's keys and weights, as little-endian uint32 and float32."""

    keys: bytes
    weights: bytes

    @classmethod
    def of(cls, lookup: SparseWeights) -> "StoredWeights":
        return cls(lookup.keys.astype("<u4").tobytes(), lookup.numbers.astype("<f4").tobytes())

    def lookup(self) -> SparseWeights:
        return SparseWeights(np.frombuffer(self.keys, "<u4"), np.frombuffer(self.weights, "<f4"))


class Stages(msgspec.Struct, frozen=True):
    """All of a stacker but its trees, which start from `head_start` times the first stage."""

    systems: list[str]
    first: StoredWeights
    second: StoredWeights
    centre: list[float]
    spread: list[float]
    head_start: float
    format: Literal[1, 2] = 1


@dataclass(frozen=True)
class Stacker:
    """`trees` is an ONNX model."""

    stages: Stages
    trees: bytes

    def log_odds(self, table: CandidateTable, margins: Floats, agreed: Floats) -> Floats:
        """`margins` are those of the GA-weighted vote, and `agreed` from `agreement`."""
        first, second, session = self._loaded
        inputs = StackerInputs(
            table, self.stages.systems, agreed if self.stages.format > 1 else None
        )
        so_far, features = inputs.dense(contributions(first, inputs.sparse), margins)
        standard = inputs.as_sparse(
            features, np.array(self.stages.centre), np.array(self.stages.spread)
        )
        by_trees: Floats = session.run(None, {"features": features})[0][:, 0]
        by_linear = contributions(second, standard)[:, 0]
        return (so_far + by_linear + self.stages.head_start * so_far + by_trees) / 2

    @cached_property
    def _loaded(self) -> tuple[SparseWeights, SparseWeights, onnxruntime.InferenceSession]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # more would add the trees in an order that varies
        session = onnxruntime.InferenceSession(self.trees, options, ["CPUExecutionProvider"])
        return self.stages.first.lookup(), self.stages.second.lookup(), session
