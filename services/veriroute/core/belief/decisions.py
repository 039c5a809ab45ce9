"""A document's decisions: which value each field has, and whether each item exists.

A field's values and "none" share one probability. An item's cells are fields, given that it exists.
A candidate that is in neither is a decision by itself.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np

from veriroute.core.arrays import Flags, Floats, Ints, best_other, group_max, group_sum, numbered
from veriroute.core.logistic import uncertain
from veriroute.messages.candidates import Scored, Tally

# Even a real item's best cell may be wrong.
_BEST_CELL = 0.9


def existence(scored: Scored) -> dict[str, float]:
    """Each item's probability before any answer. Unless the model gave it, its best cell's."""
    if scored.exists or not scored.tally.items:
        return scored.exists
    values = defaultdict[tuple[str, object, str], float](float)
    for one, prior in zip(scored.tally.candidates, scored.priors, strict=True):
        if one.item:
            value = one.item, one.id if one.field is None else one.field, one.match_key
            values[value] = max(values[value], prior)
    exists = dict.fromkeys(scored.tally.items, 1e-6)
    sums = defaultdict[tuple[str, object], float](float)
    for (item, field, _), prior in values.items():
        sums[item, field] += prior
        exists[item] = max(exists.get(item, 0), min(sums[item, field] / _BEST_CELL, 1))
    return exists


class Joint(NamedTuple):
    """For each candidate: its probability, that of its item, and that its field has a value."""

    confidence: Floats
    exists: Floats
    filled: Floats


class Decisions:
    """`field`, `value` and `item` number the groups. One that is not `bound` is a group alone."""

    def __init__(self, scored: Scored) -> None:
        self._scored, tally = scored, scored.tally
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

    def joint(self, alone: Floats, backed: Flags, lines: Mapping[str, bool | None]) -> Joint:
        """`alone` is each candidate's probability after its evidence, were it the only one.

        The evidence has spoken for those that are `backed`. `lines` has what was said of items.
        """
        scored, exists_by_item = self._scored, existence(self._scored)
        items = [one.item or "" for one in scored.tally.candidates]
        prior = np.array(scored.priors)
        before, after = (uncertain(group_max(self.value, own)) for own in (prior, alone))
        likelihood = after / (1 - after) * (1 - before) / before
        existed = np.array([exists_by_item.get(item, 1.0) for item in items])
        share = before / np.maximum(self.in_field(before) * (1 + 1e-6), existed)
        fit = self.in_field(share * likelihood) + np.maximum(1 - self.in_field(share), 1e-9)
        exists = self._exists(existed, fit, backed)
        if lines:
            said = np.array([lines.get(item) for item in items], dtype=float)
            exists = np.where(np.isnan(said), exists, uncertain(said))
        chance = share * likelihood / fit
        return Joint(exists * chance * uncertain(alone) / after, exists, self.in_field(chance))

    def _exists(self, existed: Floats, fit: Floats, backed: Flags) -> Floats:
        """Evidence on cells never removes a line, and it takes two of them to bring one in."""
        log_fit = group_sum(self.item, np.log(fit) * self._first_of_field)
        evidence = np.exp(np.clip(log_fit, -50, 50))
        exists = existed * evidence / (existed * evidence + 1 - existed)
        doubtful = existed < self._scored.threshold
        cells = group_sum(
            self.item, group_max(self.field, backed.astype(float)) * self._first_of_field
        )
        borne_out = doubtful & (cells > 1)
        for item in np.unique(self.item[borne_out]):
            if self._repeats_a_line(backed & (self.item == item), ~doubtful):
                borne_out[self.item == item] = False
        held = np.where(doubtful, np.minimum(exists, existed), np.maximum(exists, existed))
        return np.where(borne_out, exists, held)

    def _repeats_a_line(self, cells: Flags, listed: Flags) -> bool:
        """Cells that another line has too may be right, and yet be no line of their own."""
        candidates, holders = self._scored.tally.candidates, defaultdict(set)
        for one in compress(candidates, listed):
            holders[one.attribute, one.match_key].add(one.item)
        own = (holders[one.attribute, one.match_key] for one in compress(candidates, cells))
        return bool(set.intersection(*own))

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
