"""A document's decisions: which value each field has, and whether each item exists.

A field's values, "none" and a value that nobody gave share one probability. An item's cells are
fields, given that it exists. A candidate that is in neither is a decision by itself.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np

from veriroute.core.arrays import Flags, Floats, Ints, best_other, group_max, group_sum, numbered
from veriroute.core.logistic import uncertain
from veriroute.messages.candidates import Scored, Tally

_HOPELESS = 1e-3  # as for a value that is barred


class Joint(NamedTuple):
    """For each candidate: its probability, that of its item, and that of "none" given the item."""

    confidence: Floats
    exists: Floats
    none: Floats


class Decisions:
    """`field`, `value` and `item` number the groups. One that is not `bound` is a group alone.

    `unknown` is the chance that a field has a value if none of its candidates is true. Only the
    fields that every system `answered` have one.
    """

    def __init__(self, scored: Scored) -> None:
        self._scored, tally = scored, scored.tally
        rows = list(enumerate(tally.candidates))
        self.field = numbered(("row", i) if c.field is None else c.field for i, c in rows)
        self.value = numbered(i if c.field is None else (c.field, c.match_key) for i, c in rows)
        self.item = numbered(c.item or ("of", int(self.field[i])) for i, c in rows)
        self.in_item = np.array([c.item is not None for _, c in rows])
        self.bound = self.in_item | np.array([c.field is not None for _, c in rows])
        self._first_of_value, self._first_of_field = _firsts(self.value), _firsts(self.field)
        self.answered = np.array([c.field in tally.unknown for _, c in rows])
        self.unknown = (
            np.array([tally.unknown.get(c.field or 0, 0) for _, c in rows]) * self.answered
        )

    @staticmethod
    def any_in(tally: Tally) -> bool:
        return any(c.field is not None or c.item for c in tally.candidates)

    def joint(self, alone: Floats, backed: Flags, lines: Mapping[str, bool | None]) -> Joint:
        """`alone` is each candidate's probability after its evidence, were it the only one.

        The evidence has spoken for those that are `backed`. `lines` has what was said of items.
        """
        scored = self._scored
        items = [one.item or "" for one in scored.tally.candidates]
        prior = np.array(scored.priors)
        before, after = (uncertain(group_max(self.value, own)) for own in (prior, alone))
        likelihood = after / (1 - after) * (1 - before) / before
        existed = np.array([scored.exists.get(item, 1.0) for item in items])
        share = before / np.maximum(self.in_field(before) * (1 + 1e-6), existed)
        fit = self.in_field(share * likelihood) + np.maximum(1 - self.in_field(share), 1e-9)
        exists = self._exists(existed, fit, backed) if scored.exists else existed
        if lines:
            said = np.array([lines.get(item) for item in items], dtype=float)
            exists = np.where(np.isnan(said), exists, uncertain(said))
        chance = share * likelihood / fit
        none = np.maximum(1 - self.in_field(chance), 0) * (1 - self.unknown)
        # Whoever gave a barred value still saw one, so ruling it out does not speak for "none".
        none *= 1 - self.in_field(share * [one.barred for one in scored.tally.candidates])
        return Joint(exists * chance * uncertain(alone) / after, exists, none)

    def _exists(self, existed: Floats, fit: Floats, backed: Flags) -> Floats:
        """Evidence on cells never removes a line, and it takes two of them to bring one in."""
        log_fit = group_sum(self.item, np.log(fit) * self._first_of_field)
        evidence = np.exp(np.clip(log_fit, -50, 50))
        exists = existed * evidence / (existed * evidence + 1 - existed)
        doubtful = existed < 0.5
        cells = group_sum(
            self.item, group_max(self.field, backed.astype(float)) * self._first_of_field
        )
        borne_out = doubtful & (cells > 1)
        for item in sorted(set(self.item[borne_out].tolist())):
            if self._repeats_a_line(backed & (self.item == item), existed):
                borne_out[self.item == item] = False
        held = np.where(doubtful, np.minimum(exists, existed), np.maximum(exists, existed))
        return np.where(borne_out, exists, held)

    def _repeats_a_line(self, cells: Flags, existed: Floats) -> bool:
        """Cells that a likelier line has too may be right, and yet be no line of their own.

        Values that people typed show nothing about which line it is, so they are left out.
        """
        candidates, holders = self._scored.tally.candidates, defaultdict(set)
        for one in compress(candidates, existed > existed[cells].max()):
            holders[one.attribute, one.match_key].add(one.item)
        given = [one for one in compress(candidates, cells) if one.systems]
        own = [holders[one.attribute, one.match_key] for one in given]
        return bool(own and set.intersection(*own))

    def accepted(self, joint: Joint, threshold: float, strict: bool) -> Flags:
        """A field's best value, if it is more likely right than an empty cell would be.

        Spans and elements need only reach the `threshold`. If `strict`, every value must.
        """
        ranks = group_max(self.value, joint.confidence) - 1e-12 * self.value
        leads = ranks >= group_max(self.field, ranks)
        if strict:
            return leads & (joint.confidence >= threshold)
        chance = joint.confidence / joint.exists
        bar = np.where(self.answered, joint.none, np.minimum(joint.none, threshold))
        accepted: Flags = leads & (joint.exists >= 0.5) & (chance >= np.maximum(bar, _HOPELESS))
        return accepted

    def strongest_rival(self, confidence: Floats) -> Floats:
        """The probability of the best other value of each candidate's field."""
        values = group_max(self.value, confidence) * self._first_of_value
        return group_max(self.value, best_other(self.field, values) * self._first_of_value)

    def product(self, by_field: Floats, by_item: Floats) -> float:
        """Of one factor for each field and one for each item."""
        fields, items = by_field[self._first_of_field > 0], by_item[_firsts(self.item) > 0]
        return float(fields.prod() * items.prod())

    def in_field(self, amounts: Floats) -> Floats:
        """The sum over each candidate's field, in which a value counts once."""
        return group_sum(self.field, amounts * self._first_of_value)


def _firsts(group: Ints) -> Floats:
    """1 in the first row of each group. They are numbered in the order of their first rows."""
    firsts, seen = np.ones(len(group)), np.maximum.accumulate(group)
    firsts[1:] = seen[1:] > seen[:-1]
    return firsts
