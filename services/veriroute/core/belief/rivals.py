"""Candidates that depend on each other: the values of a field, and the cells of an item.

A field's values and "none" share one probability, and a cell can only be true if its item exists.
"""

from typing import NamedTuple

import numpy as np

from veriroute.core.arrays import Flags, Floats, Ints, best_other, group_max, group_sum, numbered
from veriroute.core.logistic import uncertain
from veriroute.messages.candidates import Tally

# Even a real item's best cell may be wrong, so one "no" does not do away with the item.
_BEST_CELL = 0.9


class Joint(NamedTuple):
    """For each candidate: its probability, that of its item, and that its field has a value."""

    confidence: Floats
    exists: Floats
    filled: Floats


class Rivals:
    """`field`, `value` and `item` number the groups. One that is not `bound` is a group alone."""

    def __init__(self, tally: Tally) -> None:
        rows = list(enumerate(tally.candidates))
        self.field = numbered(("row", i) if c.field is None else c.field for i, c in rows)
        self.value = numbered(i if c.field is None else (c.field, c.match_key) for i, c in rows)
        self.item = numbered(c.item or ("of", int(self.field[i])) for i, c in rows)
        self._in_item = np.array([c.item is not None for _, c in rows])
        self.bound = self._in_item | np.array([c.field is not None for _, c in rows])
        self._first_of_value, self._first_of_field = _firsts(self.value), _firsts(self.field)
        givers: dict[int, set[str]] = {}
        for index, candidate in rows:
            if not candidate.barred:
                givers.setdefault(self.field[index], set()).update(candidate.systems)
        voters = [len(tally.items[c.item].systems if c.item else tally.voters) for _, c in rows]
        given = np.array([len(givers.get(field, ())) for field in self.field])
        values = group_sum(self.field, self._first_of_value)
        self.answered = given / np.maximum(voters, 1)  # the share of voters that gave a value
        self._split = (self.answered > 0.5) & (values > 1)

    @staticmethod
    def any_in(tally: Tally) -> bool:
        return any(c.field is not None or c.item for c in tally.candidates)

    def joint(self, prior: Floats, alone: Floats) -> Joint:
        """`alone` is each candidate's probability after its evidence, were it the only one."""
        before, after = (uncertain(group_max(self.value, own)) for own in (prior, alone))
        likelihood = after / (1 - after) * (1 - before) / before
        before = before / np.maximum(self.in_field(before) * (1 + 1e-6), 1)
        existed = np.minimum(group_max(self.item, self.in_field(before)) / _BEST_CELL, 1)
        existed = np.where(self._in_item, existed, 1.0)
        share = before / existed
        fit = self.in_field(share * likelihood) + np.maximum(1 - self.in_field(share), 1e-9)
        evidence = np.exp(
            np.clip(group_sum(self.item, np.log(fit) * self._first_of_field), -50, 50)
        )
        exists = existed * evidence / (existed * evidence + 1 - existed)
        chance = share * likelihood / fit
        return Joint(exists * chance * uncertain(alone) / after, exists, self.in_field(chance))

    def accepted(self, joint: Joint, doubted: Flags, threshold: float, lenient: bool) -> Flags:
        """A field's best value, if it is likely enough.

        If `lenient`, it is enough that some value is, or that most systems gave one and no verdict
        has `doubted` it: a split vote then gives the best value, and not an empty cell.
        """
        best = group_max(self.value, joint.confidence)
        ranks = best - 1e-12 * self.value
        leads = ranks >= group_max(self.field, ranks)
        if not lenient:
            return leads & (joint.confidence >= threshold)
        filled = np.where(self._split & ~doubted & (best > 1e-3), 1.0, joint.filled)
        mention = joint.confidence / best
        accepted: Flags = leads & (joint.exists >= threshold) & (filled * mention >= threshold)
        return accepted

    def strongest_rival(self, confidence: Floats) -> Floats:
        """The probability of the best other value of each candidate's field."""
        values = group_max(self.value, confidence) * self._first_of_value
        return group_max(self.value, best_other(self.field, values) * self._first_of_value)

    def in_field(self, amounts: Floats) -> Floats:
        """The sum over each candidate's field, in which a value counts once."""
        return group_sum(self.field, amounts * self._first_of_value)


def _firsts(group: Ints) -> Floats:
    firsts = np.zeros(len(group))
    firsts[np.unique(group, return_index=True)[1]] = 1
    return firsts
