"""Notices when an agent or a system stops behaving as it did."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy.special import entr

from veriroute.core.arrays import Floats
from veriroute.messages.base import Part
from veriroute.messages.candidates import Tally

_KEPT = 1000
_SHORTEST_SIDE = 8
_LEAST_EVIDENCE = 8.5  # high, since every split is tried, and again with every new reading


class Readings(Part):
    """Recent readings in [0, 1], by what was read, each with its time."""

    readings: dict[str, tuple[float, float]] = {}

    def note(self, key: str, at: float, reading: float) -> None:
        self.readings[key] = (at, reading)
        if len(self.readings) > _KEPT:
            del self.readings[min(self.readings, key=self.readings.__getitem__)]

    def change(self, since: float, least_step: float) -> float | None:
        """When the mean stepped by at least `least_step`, if it clearly did after `since`."""
        recent = sorted((p for p in self.readings.values() if p[0] >= since), key=lambda p: p[0])
        if len(recent) < 2 * _SHORTEST_SIDE:
            return None
        times, values = np.array(recent).T
        before = np.arange(_SHORTEST_SIDE, len(values) - _SHORTEST_SIDE + 1)
        after, sums = len(values) - before, np.cumsum(values)[before - 1]
        earlier, later = sums / before, (values.sum() - sums) / after
        # The log-likelihood ratio of two rates against one. For shares, it errs on the low side.
        evidence = len(values) * _entropy(values.mean())
        evidence = evidence - before * _entropy(earlier) - after * _entropy(later)
        evidence[(abs(earlier - later) < least_step) | (times[before] == times[before - 1])] = 0
        split = before[evidence.argmax()]
        if evidence.max() < _LEAST_EVIDENCE:
            return None
        return float(times[split - 1] + times[split]) / 2


def _entropy(rate: Floats) -> Floats:
    rate = np.clip(rate, 0, 1)
    entropy: Floats = entr(rate) + entr(1 - rate)
    return entropy


def agreements(tally: Tally) -> Iterator[tuple[str, float]]:
    """Per system with a few votes here, the share of them that another system also cast."""
    if len(tally.voters) < 3:
        return
    votes = Counter(system for c in tally.candidates for system in c.systems)
    shared = Counter(system for c in tally.candidates if len(c.systems) > 1 for system in c.systems)
    for system, count in votes.items():
        yield system, shared[system] / count
