"""What labels add to an option's prior score: a sum over its features, and trees that correct it.

`learning` fits both. Serving needs only numpy and onnxruntime.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from veriroute.core.arrays import Floats
from veriroute.core.fusion.features import features_of
from veriroute.core.fusion.hashing import hashed
from veriroute.core.fusion.linear import SparseWeights
from veriroute.core.fusion.options import Options
from veriroute.core.fusion.positions import Positions
from veriroute.core.fusion.relations import relations_of
from veriroute.core.fusion.terms import Terms, Voices, prior_scores
from veriroute.core.logistic import log_odds, softmax, uncertain

DenseFeatures = NDArray[np.float32]


class Inputs:
    """What is seen of a table, in training and in serving alike."""

    def __init__(self, options: Options) -> None:
        self.options, self._positions = options, Positions(options)
        terms = Terms(options).of(Voices.of(options))
        self.prior = prior_scores(terms, len(options))
        self.sparse = features_of(self._positions, terms)

    def dense(self, sums: Floats, margins: Floats, systems: list[str]) -> DenseFeatures:
        """For the trees: from the `sums` by part, the GA vote's `margins`, and some `systems`.

        The last part only corrects the prior, so it counts in the total alone.
        """
        options, said = self.options, self.options.opinions
        chance = uncertain(softmax(self.prior + sums.sum(axis=1), options.decision))
        # A system with no say has the others' share, and one that is not listed is left out.
        votes = np.tile(options.share[:, None], len(systems) + 1)
        columns = {system: column for column, system in enumerate(systems)}
        column = np.array([columns.get(system, -1) for system in options.systems])
        votes[said.row, column[said.system]] = said.backs
        return np.column_stack(
            [
                *(log_odds(chance), sums[:, :-1], margins, options.share),
                *relations_of(self._positions, chance),
                log_odds(softmax(self.prior, options.decision)),
                *(options.total(said.score), options.kind),
                *(attribute_codes(options.attributes)[options.attribute], votes[:, :-1]),
            ]
        ).astype(np.float32)


def attribute_codes(attributes: Iterable[str]) -> Floats:
    """Numbers by which trees can tell attributes apart, and which a float32 holds exactly."""
    return (hashed(attributes)[:, 0] % 2**24).astype(float)


@dataclass(frozen=True)
class Learned:
    """The score is the mean of the sum and of the `trees`, which start from `head_start` times it.

    The trees are an ONNX model, and see the votes of `systems` one by one.
    """

    weights: SparseWeights
    trees: bytes | None
    systems: list[str]
    head_start: float = 1.0

    def scores(self, options: Options, margins: Floats) -> Floats:
        inputs = Inputs(options)
        sums = self.weights.sums(inputs.sparse)
        scores: Floats = inputs.prior + sums.sum(axis=1)
        if self.trees:
            features = inputs.dense(sums, margins, self.systems)
            by_trees = self._session.run(None, {"features": features})[0][:, 0]
            scores = (scores + self.head_start * scores + by_trees) / 2
        return scores

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # more would add the trees in an order that varies
        return onnxruntime.InferenceSession(self.trees, options, ["CPUExecutionProvider"])
