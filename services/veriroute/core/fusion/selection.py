"""`auto`: which method to keep, judged by out-of-fold probabilities on gold."""

from collections.abc import Mapping

import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.fusion.table import Labelled

# With this many trusted verdicts the stacker has learned what no vote can.
MANY_VERDICTS = 40


def choose_method(held_out: Mapping[str, Floats], labelled: Labelled) -> str:
    """`held_out` lists the methods from the simplest. Each must clearly beat the one kept so far.

    Clearly means a lower log loss by more than a standard error, taken over documents. Log loss
    tells methods apart on far less gold than F does, and the assigner lives on the probabilities.
    Verdicts cannot compare methods, but where there are many the burden of proof is the votes'.
    """
    table = labelled.table
    rows = labelled.in_gold
    documents = np.unique(table.document[rows])
    methods = list(held_out)
    if np.count_nonzero(labelled.known & ~rows) >= MANY_VERDICTS:
        methods.reverse()

    def losses(method: str) -> Floats:
        chance = np.where(labelled.truth == 1, held_out[method], 1 - held_out[method])[rows]
        return np.bincount(table.document[rows], -np.log(chance))[documents].astype(float)

    kept = methods[0]
    if len(documents) < 2:
        return kept
    for challenger in methods[1:]:
        gains = losses(kept) - losses(challenger)
        if gains.mean() > gains.std(ddof=1) / np.sqrt(len(gains)) + 1e-9:
            kept = challenger
    return kept
