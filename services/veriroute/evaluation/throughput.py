"""What share of the documents could go through unchecked, against the share of those in error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.documents.certificate import certify
from veriroute.messages.documents import Trial


@dataclass(frozen=True)
class Throughput:
    """The share let through and its error rate, for each distinct confidence as the threshold."""

    trials: Sequence[Trial]
    threshold: Floats
    share: Floats
    error: Floats

    @classmethod
    def of(cls, trials: Sequence[Trial], documents: int) -> "Throughput":
        """The `documents` include those that a fault holds back, which have no trial."""
        negated, level = np.unique([-one.confidence for one in trials], return_inverse=True)
        passed = np.bincount(level).cumsum()
        wrong = np.bincount(level, [not one.right for one in trials]).cumsum()
        return cls(trials, -negated, passed / documents, wrong / passed)

    def in_hindsight(self, max_error: float) -> float:
        return float(self.share[self.error <= max_error].max(initial=0))

    def shown(self, max_error: float) -> float:
        """The share that `max_error` would let through, on the evidence of these trials alone."""
        threshold = certify(self.trials, [], max_error).threshold()
        return 0.0 if threshold is None else float(self.share[self.threshold >= threshold].max())
