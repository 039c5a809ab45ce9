"""Rules as observations on a document's decisions.

A rule moves probability among a field's values, and to or from a line on which the systems differ.
It never fills or empties a field, and leaves alone whatever a person or the gold has decided.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from veriroute.core.arrays import Flags, Floats
from veriroute.core.belief.decisions import Decisions, Joint
from veriroute.core.logistic import uncertain
from veriroute.core.rules.case import RuleCase
from veriroute.core.rules.cases import cases_of, checksums_of
from veriroute.core.rules.figures import RuleOutcome
from veriroute.core.rules.grid import Choice, Grid, GridRow, value_of
from veriroute.core.rules.propagation import propagate
from veriroute.core.rules.rates import likelihood_ratios
from veriroute.core.rules.ties import break_ties
from veriroute.messages.candidates import Scored
from veriroute.settings import Settings

# The doubt that a broken rule casts must not overturn what every system said.
_MOST_UNPROPOSED = 0.45


class Weighing:
    """A document's decisions as choices on a grid.

    People have spoken of the candidates that are `answered`, and of the items in `lines`.
    """

    def __init__(
        self,
        scored: Scored,
        settings: Settings,
        decisions: Decisions,
        joint: Joint,
        answered: Flags | None = None,
        lines: Mapping[str, bool | None] = {},
    ) -> None:
        self._tally, self._settings = scored.tally, settings
        self._decisions, self._joint = decisions, joint
        self._candidates = candidates = scored.tally.candidates
        self._answered = np.zeros(len(candidates), dtype=bool) if answered is None else answered
        self._given = joint.confidence / joint.exists
        self._grid = Grid(candidates)
        # What each choice stands for, by the candidates' indexes.
        self._cells: dict[Choice, list[list[int]]] = {}
        self._elements: dict[Choice, int] = {}
        self._items: dict[Choice, list[int]] = {}
        fields, items = defaultdict(list), defaultdict(list)
        named = {*settings.documents.attributes, *checksums_of(settings, self._tally.attributes)}
        if settings.documents.functions:
            named.update(one.attribute for one in candidates)
        for index, one in enumerate(candidates):
            items[one.item].append(index)
            if one.attribute in named and one.attribute in self._grid.listed:
                self._add_element(index)
            elif one.attribute in named:
                fields[one.field].append(index)
        for own in fields.values():
            self._add_cell(own)
        for item, own in items.items():
            if item is not None:
                self._add_item(own, self._tally.items[item].systems, item in lines)

    def cases(self) -> Iterator[RuleCase]:
        """A row that probably does not exist has no say on any cells but its own."""
        for case in cases_of(self._grid, self._settings, self._tally.attributes):
            if _is_likely(case.row) or set(case.row.cells.values()).issuperset(case.choices):
                yield case

    def joint(self) -> Joint:
        """The decisions, given the rules."""
        choices = (*self._cells, *self._elements, *self._items)
        before = {choice: choice.scores for choice in choices}
        learned, cases = self._tally.rules, list(self.cases())
        ratios = cache(lambda rule: likelihood_ratios(rule, learned.get(rule)))
        propagate(cases, ratios)
        break_ties([case for case in cases if ratios(case.rule)[RuleOutcome.KEPT] > 1])
        given, exists, none = self._given.copy(), self._joint.exists.copy(), self._joint.none.copy()
        for choice in choices:
            if choice.scores == before[choice]:
                continue
            chances = _posterior(choice, before[choice])
            if choice in self._cells:
                self._move_cell(self._cells[choice], chances, given, none)
            elif (index := self._elements.get(choice)) is not None:
                given[index], none[index] = chances[0], 1 - chances[0]
            else:
                exists[self._items[choice]] = uncertain(chances[0])
        moved = (given != self._given) | (exists != self._joint.exists)
        return Joint(np.where(moved, given * exists, self._joint.confidence), exists, none)

    def _add_cell(self, indexes: Sequence[int]) -> None:
        values = defaultdict(list)
        for index in indexes:
            answered, one = self._answered[index], self._candidates[index]
            if self._given[index] > 0.5 if answered else not one.barred:
                values[one.match_key].append(index)
        options = list(values.values())
        if confirmed := [own for own in options if self._answered[own].any()][:1]:
            choice = Choice([value_of(self._candidates[confirmed[0][0]])])
        elif options and self._joint.none[indexes[0]] <= 0.5:
            chances = [self._given[own].max() / self._filled(own[0]) for own in options]
            choice = Choice([value_of(self._candidates[own[0]]) for own in options], chances)
            self._cells[choice] = options
        else:
            return
        one = self._candidates[indexes[0]]
        self._grid.row_for(one).cells[one.attribute] = choice

    def _filled(self, index: int) -> float:
        """The probability that rules may share out. "None" keeps its own if a system said so."""
        return 1.0 if self._decisions.answered[index] else 1 - float(self._joint.none[index])

    def _move_cell(
        self, options: list[list[int]], chances: Floats, given: Floats, none: Floats
    ) -> None:
        first = options[0][0]
        for own, chance in zip(options, chances, strict=False):
            given[own] *= chance * self._filled(first) / given[own].max()
        if self._decisions.answered[first]:
            left = chances[-1] * (1 - self._decisions.unknown[first])
            none[[index for own in options for index in own]] = min(none[first], left)

    def _add_element(self, index: int) -> None:
        one, chance = self._candidates[index], float(self._given[index])
        row = self._grid.row_for(one)
        row.cells[one.attribute] = Choice([value_of(one)])
        if self._answered[index] or one.barred or one.field is not None:
            row.exists = Choice([chance >= 0.5])
        else:
            voters = self._tally.items[one.item].systems if one.item else self._tally.voters
            row.exists = _existence(chance, disputed=len(one.systems) < len(voters))
            self._elements[row.exists] = index

    def _add_item(self, indexes: list[int], systems: Sequence[str], answered: bool) -> None:
        row = self._grid.item_of(self._candidates[indexes[0]])
        chance = float(self._joint.exists[indexes[0]])
        has_confirmed_cell = (self._answered[indexes] & (self._given[indexes] > 0.5)).any()
        if answered or (has_confirmed_cell and chance >= 0.5):
            row.exists = Choice([chance >= 0.5])
        else:
            row.exists = _existence(chance, disputed=len(systems) < len(self._tally.voters))
            self._items[row.exists] = indexes


def _existence(chance: float, *, disputed: bool) -> Choice:
    """Makes the choice of whether a row exists. Absence is an option only if it is in doubt."""
    if disputed or chance < 0.5:
        return Choice([True, False], [chance, 1 - chance])
    return Choice([True], [chance])


def _is_likely(row: GridRow) -> bool:
    return all(one.exists.options[one.exists.leader()] for one in row.ancestry())


def _posterior(choice: Choice, prior_scores: Sequence[float]) -> Floats:
    scores = np.array(choice.scores)
    proposed = np.exp(scores[:-1] - scores[:-1].max())
    unproposed = min(choice.chances()[-1], max(_MOST_UNPROPOSED, np.exp(prior_scores[-1])))
    return np.append(proposed * (1 - unproposed) / proposed.sum(), unproposed)
