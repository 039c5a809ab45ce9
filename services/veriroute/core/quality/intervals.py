"""A 95% interval for any statistic of how many values are true in each of a few groups.

On gold, documents are weighted at random: the Bayesian bootstrap. On audits, the facts that are not
settled are counted by group and stratum, and each such cell's rate is drawn from the beta
distribution of its own audits. The model's confidences form the strata, and narrow no interval.

Each end is found with one more observation that goes against it, shared among the cells by their
leverage. With one cell that is Clopper and Pearson's interval, so no error seen is not no error.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from veriroute.core.arrays import Flags, Floats, Ints
from veriroute.core.belief.estimate import Interval
from veriroute.core.quality.checked import STRATA, Checked

# From the true values and all the values in each group, along the first axis.
Statistic = Callable[[Floats, Floats], Floats]

_DRAWS = 1000
_TINY = 1e-3


class Resampler:
    """One set of random weights on the documents, which all of a table's intervals share."""

    def __init__(self, checked: Checked) -> None:
        self.checked, self.random = checked, np.random.default_rng(0)

    def counts(self, rows: Flags, cell: Ints, cells: int, resampled: bool) -> tuple[Floats, Floats]:
        """Of these rows in each cell: the count, and a column for each draw."""
        total = np.bincount(cell[rows], minlength=cells).astype(float)
        if not resampled:
            return total, np.repeat(total[:, None], _DRAWS, axis=1)
        present, document = np.unique(self.checked.document[rows], return_inverse=True)
        counts = np.bincount(cell[rows] * len(present) + document, minlength=cells * len(present))
        return total, counts.reshape(cells, len(present)) @ self._weights[present]

    @cached_property
    def _weights(self) -> Floats:
        return self.random.exponential(size=(len(self.checked.documents), _DRAWS))


class GoldSample:
    """The `rows` that gold has settled, each in one of so many `groups`."""

    def __init__(self, resampler: Resampler, rows: Flags, group: Ints, groups: int) -> None:
        true = rows & resampler.checked.accepted
        self._random = resampler.random
        self.sizes, self._size_draws = resampler.counts(rows, group, groups, True)
        self._true, self._true_draws = resampler.counts(true, group, groups, True)

    def interval(self, statistic: Statistic) -> Interval:
        slopes = _slopes(statistic, self._true, self.sizes)
        more = _shares(np.abs(slopes))[:, None] * self._random.exponential(size=_DRAWS)
        low, high = (
            statistic(self._true_draws + more * rises[:, None], self._size_draws + more)
            for rises in (slopes < 0, slopes > 0)
        )
        return _interval(statistic(self._true, self.sizes), low, high)


class AuditSample:
    """The `rows` as audits show them. `then` has each audit's group at the time it was drawn."""

    def __init__(
        self, resampler: Resampler, rows: Flags, group: Ints, groups: int, then: Ints
    ) -> None:
        checked, cells, self._random = resampler.checked, groups * STRATA, resampler.random
        audits, sampled = checked.audits, checked.is_sample
        own, rows = checked.audited(rows), rows & checked.drawn[checked.document]
        unsure, cell = rows & ~checked.settled, group * STRATA + checked.stratum
        known = rows & checked.settled & checked.accepted
        self.sizes, self._size_draws = resampler.counts(rows, group, groups, sampled)
        self._known, self._known_draws = resampler.counts(known, group, groups, sampled)
        counts, draws = resampler.counts(unsure, cell, cells, sampled)
        audited = (then * STRATA + audits.stratum)[own]
        used = np.flatnonzero(counts)
        self._unsure, self._unsure_draws = counts[used], np.rint(draws[used]).astype(np.int64)
        self._tried = np.bincount(audited, minlength=cells)[used]
        self._true = np.bincount(audited, audits.true[own], cells)[used]
        self._claimed = np.bincount(cell[unsure], checked.confidence[unsure], cells)[used]
        self._members = 1.0 * (np.arange(groups)[:, None] == used // STRATA)

    def interval(self, statistic: Statistic) -> Interval:
        """In the estimate itself, the mean confidence of a cell counts as one audit."""
        rates = (self._true + self._claimed / self._unsure) / (self._tried + 1)
        true = self._known + self._members @ (rates * self._unsure)
        slopes = _slopes(statistic, true, self.sizes) @ self._members
        more = _shares(np.abs(slopes) * self._unsure / (self._tried + 1))
        low, high = (
            statistic(self._draws(more * rises, more * ~rises), self._size_draws)
            for rises in (slopes < 0, slopes > 0)
        )
        return _interval(statistic(true, self.sizes), low, high)

    def _draws(self, more_true: Floats, more_false: Floats) -> Floats:
        yes, no = self._true + more_true + _TINY, self._tried - self._true + more_false + _TINY
        rates = self._random.beta(yes[:, None], no[:, None], self._unsure_draws.shape)
        true: Floats = self._members @ self._random.binomial(self._unsure_draws, rates)
        return self._known_draws + true


def _slopes(statistic: Statistic, true: Floats, sizes: Floats) -> Floats:
    """How the statistic moves as each group's values turn true."""
    moved = statistic(true[:, None] + _TINY * np.eye(len(true)), sizes[:, None])
    return (moved - statistic(true, sizes)) / _TINY


def _shares(amounts: Floats) -> Floats:
    return amounts / (float(amounts.sum()) or 1.0)


def _interval(value: Floats, lower_draws: Floats, upper_draws: Floats) -> Interval:
    middle = float(value)
    low, high = float(np.quantile(lower_draws, 0.025)), float(np.quantile(upper_draws, 0.975))
    return Interval(*(round(x, 6) for x in (middle, min(low, middle), max(high, middle))))
