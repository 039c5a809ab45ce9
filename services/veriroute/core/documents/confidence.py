"""The chance that a document is wholly right.

It starts as the product of its decisions' chances. Errors come together, which makes that too low,
and it knows nothing of what every system missed, which makes it too high. Gold corrects both.
"""

from collections.abc import Sequence
from typing import Literal, Self

import msgspec
import numpy as np

from veriroute.core.belief.belief import Belief
from veriroute.core.documents.decisions import chances_right
from veriroute.core.logistic import chance_of, fit_logistic, log_odds
from veriroute.core.model_files import Files, parse_file
from veriroute.messages.documents import Trial

_FILE = "documents.json"
_USUALLY_MISSED, _WORTH_OF_THAT = 0.01, 20  # a share of documents, which counts for so many
_SPREAD_OF_SHIFT, _SPREAD_OF_SLOPE = 1.0, 0.3


class DocumentModel(msgspec.Struct, frozen=True):
    """`missed` is the share of documents that lack a value at a place where no system gave any.

    `gold` has each labelled document, as a model that had not seen it would have fused it.
    """

    format: Literal[1] = 1
    shift: float = 0.0
    slope: float = 1.0
    missed: float = _USUALLY_MISSED
    gold: list[Trial] = []

    def confidence(self, belief: Belief) -> float:
        return round(self.calibrated(chances_right(belief)[1]), 6)

    def calibrated(self, product: float) -> float:
        score = self.shift + self.slope * log_odds(np.array(product))
        return float((1 - self.missed) * chance_of(score))

    @classmethod
    def fit(cls, products: Sequence[float], right: Sequence[bool], missed: Sequence[bool]) -> Self:
        """Fits the model on labelled documents. One that has `missed` a value is never `right`."""
        whole = ~np.array(missed, dtype=bool)
        claimed, truth = log_odds(np.array(products))[whole], np.array(right, dtype=float)[whole]
        inputs = np.column_stack([np.ones(len(claimed)), claimed])
        spread = np.array([_SPREAD_OF_SHIFT, _SPREAD_OF_SLOPE])
        shift, steeper = fit_logistic(inputs, truth, spread, claimed).tolist()
        share = (sum(missed) + _USUALLY_MISSED * _WORTH_OF_THAT) / (len(missed) + _WORTH_OF_THAT)
        return cls(shift=shift, slope=max(1 + steeper, 0.05), missed=share)

    def to_files(self) -> dict[str, bytes]:
        return {_FILE: msgspec.json.encode(self)}

    @classmethod
    def from_files(cls, files: Files) -> Self:
        return parse_file(files, _FILE, cls) or cls()
