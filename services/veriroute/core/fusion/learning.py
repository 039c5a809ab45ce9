"""Fits what labels add. The trees learn from sums that were fitted on other documents."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from veriroute.core.arrays import Floats, group_max
from veriroute.core.examples import COLLECTED, ROUTED
from veriroute.core.fusion.labelled import Labelled, Split
from veriroute.core.fusion.learned import Inputs, Learned
from veriroute.core.fusion.linear import SparseWeights, slots_of
from veriroute.core.fusion.selection import OWN_INTERCEPT
from veriroute.core.logistic import most_probable

_FEWEST_FOR_TREES = 300  # labels
_PLENTY = 500  # labels
_FEW_VERDICTS = 30  # which count for half of what they show
_MOST_SYSTEMS = 32  # whose votes the trees see one by one
_OF_A_DOCUMENT, _OF_THE_ROUTER = 0.5, 1.0  # the spreads of their own intercepts


def learn(
    labelled: Labelled, splits: Sequence[Split], margins: Floats, seed: int, with_trees: bool
) -> tuple[Learned, Floats]:
    """The model and its out-of-fold scores, given the GA vote's `margins`."""
    options, said = labelled.options, labelled.options.opinions
    inputs = Inputs(options)
    regression, sums = _Regression(inputs, labelled), np.zeros(inputs.sparse.shape)
    for training, rows in splits:
        sums[rows] = regression.fit(training).sums(inputs.sparse)[rows]
    weights, scores = regression.fit(labelled), inputs.prior + sums.sum(axis=1)
    fair = labelled.without(labelled.origin == COLLECTED)
    if not with_trees or fair.known.sum() < _FEWEST_FOR_TREES:
        return Learned(weights, None, []), scores

    from veriroute.core.fusion.trees import correction, fit_trees, to_onnx  # slow to load

    busiest = np.argsort(-np.bincount(said.system), kind="stable")[:_MOST_SYSTEMS]
    systems = [options.systems[at] for at in sorted(busiest)]
    features = inputs.dense(sums, margins, systems)
    # Trees that find their own way err differently from the sum, so the mean of the two is better
    # than either. With few labels they cannot, and start from the sum.
    head_start = _PLENTY / (_PLENTY + int(fair.known.sum()))
    start, kept = head_start * scores, (1 + head_start) / 2
    for training, rows in splits:
        if (training := training.without(~fair.known)).observed.any() and rows.any():
            trees = fit_trees(features, start, training, seed)
            scores[rows] = kept * scores[rows] + correction(trees, features[rows]) / 2
    trees = fit_trees(features, start, fair, seed)
    return Learned(weights, to_onnx(trees), systems, head_start), scores


class _Regression:
    """The features of the observed rows, indexed once to be fitted on several subsets.

    What holds in one document says little of the next. Labels that someone collected may have been
    picked by their outcome, and the router favours facts that many documents repeat, which the
    model does not see. So all three get intercepts of their own, which are then left out.
    """

    def __init__(self, inputs: Inputs, labelled: Labelled) -> None:
        options, features, self._prior = inputs.options, inputs.sparse, inputs.prior
        seen = labelled.observed[features.row]
        row, key, strength = features.row[seen], features.key[seen], features.strength[seen]
        keys, counts = np.unique(key, return_counts=True)
        # A feature seen once cannot be told from noise. Of two in a slot, the commoner stays.
        keys = keys[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)]]
        self._keys = keys[np.unique(slots_of(keys), return_index=True)[1]]
        numbers = np.arange(1, len(self._keys) + 1, dtype=np.float32)
        column = SparseWeights(self._keys, numbers)[key].astype(np.int32)
        design = sparse.csr_array((strength, (row, column)), (len(options), len(self._keys) + 1))
        # A whole decision gets the intercept, since which of its rows are known tells the outcome.
        origin = group_max(options.decision, np.where(labelled.known, labelled.origin, 0.0))
        origins = origin[:, None] == [COLLECTED, ROUTED]
        documents = sparse.eye_array(len(options.tallies), format="csr")[options.document]
        by_origin = sparse.csr_array(origins * [OWN_INTERCEPT, _OF_THE_ROUTER])
        self._design = sparse.hstack([design[:, 1:], by_origin, _OF_A_DOCUMENT * documents], "csr")

    def fit(self, labelled: Labelled) -> SparseWeights:
        rows, spread = labelled.observed, np.ones(self._design.shape[1])
        design, loss = self._design[rows], labelled.choices().loss
        weights = most_probable(design, loss, spread, self._prior[rows], tolerance=1e-5)
        # A document's habits pass for everyone's, until other documents show otherwise.
        documents = len(np.unique(labelled.options.document[rows]))
        weights = weights[: len(self._keys)] * documents / (documents + 1)
        if not labelled.in_gold.any():
            # A few verdicts may be a fluke, on which thousands of candidates would turn together.
            weights /= 1 + (_FEW_VERDICTS / max(labelled.known.sum(), 1)) ** 2
        return SparseWeights(self._keys, weights.astype(np.float32))
