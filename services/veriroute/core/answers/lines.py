"""Finds a line that someone was shown among the items of a list as it is today.

A line is known by its words, such as its description, and failing those by most of its cells.
Lines that looked alike are matched together, so that none takes another's place.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress, repeat

import numpy as np
from rapidfuzz.distance import Indel

from veriroute.core.values.text import text_key
from veriroute.messages.answers import Line
from veriroute.messages.candidates import Tally

Cells = Mapping[str, Sequence[str]]  # each attribute's spellings, the likeliest first
Forms = Callable[[str, str], Iterable[str]]  # under which an attribute's spelling is compared

_MOST_CELLS, _CELL_WIDTH = 20, 200
_MOST_ALIKE = 12
_A_SLIP = 0.8  # words this similar may be one, misread
_RUNNER_UP = 0.75  # what a cell counts for if it agrees with a value that is not the likeliest


def cells_by_item(tally: Tally, priors: Sequence[float]) -> dict[str, dict[str, list[str]]]:
    """Ranks each cell's spellings by prior, so that a shown line reveals no verdict or gold."""
    cells: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    in_items = [(c, prior) for c, prior in zip(tally.candidates, priors, strict=True) if c.item]
    for one, _ in sorted(in_items, key=lambda pair: -pair[1]):
        spellings = [spelling[:_CELL_WIDTH] for spelling in (one.value, *one.spellings)]
        cells[one.item or ""][one.attribute] += spellings
    return cells


def lines_of(
    tally: Tally, priors: Sequence[float], accepted: Iterable[bool] = repeat(True)
) -> dict[str, Line]:
    """Each item that a system lists or a person added, with its likeliest cells."""
    if not tally.items:
        return {}
    cells = cells_by_item(tally, priors)
    exported = {one.item for one in compress(tally.candidates, accepted)}
    return {
        key: Line(
            path=item.path,
            cells=_shown(cells[key], tally),
            systems=item.systems,
            doubtful=key not in exported,
        )
        for key, item in tally.items.items()
        if key in cells
    }


def _shown(cells: Cells, tally: Tally) -> dict[str, str]:
    """In a wide table the words go first, since they tell a reader which line is meant."""
    kept = sorted(cells, key=lambda name: not _is_words(cells[name][0]))[:_MOST_CELLS]
    return {tally.as_written(name): cells[name][0] for name in sorted(kept)}


def position_of(line: Line) -> int:
    return int(line.path[-1])


def cells_of(line: Line) -> dict[str, list[str]]:
    return {name: [value] for name, value in line.cells.items()}


class Listing:
    """The items of one list, by id."""

    def __init__(self, forms: Forms = lambda _, spelling: [text_key(spelling)]) -> None:
        self._forms = forms
        self._items: dict[str, tuple[int, Cells]] = {}
        self._doubtful: set[str] = set()
        self._columns: set[str] = set()
        self._holders: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)

    def add(self, item: str, position: int, cells: Cells, *, doubtful: bool = False) -> None:
        self._doubtful |= {item} if doubtful else set()
        self._items[item] = position, cells
        self._columns.update(cells)
        for name, spellings in cells.items():
            for rank, spelling in reversed(list(enumerate(spellings))):
                for key in self._keys(name, [spelling]):
                    self._holders[key][item] = _RUNNER_UP if rank else 1.0

    def alike(self, line: Line, among: Callable[[str], bool]) -> list[str]:
        """The items for which the line could be taken, the likeliest and nearest first."""
        fits, at = self.fits(cells_of(line)), position_of(line)
        ranked = sorted((-fit, abs(self._items[i][0] - at), i) for i, fit in fits.items())
        return [item for *_, item in ranked if among(item)][:_MOST_ALIKE]

    def find(self, line: Line, known: Callable[[Line], Cells], certain: bool) -> str | None:
        """The item that a line has become. `known` gives a line's cells, with any corrections.

        If a look-alike has lost its own item and fits this one as well, there is no telling. To be
        `certain`, it must not fit at all.
        """
        from scipy.optimize import linear_sum_assignment  # serving starts faster without it

        # Lines that no system listed side by side may be one line, and may become one item.
        others = [one for one in line.alike if certain or _were_both_listed(line, one)]
        lines = sorted([line, *others], key=position_of)
        fits, own = [self.fits(known(one)) for one in lines], lines.index(line)
        items = sorted(set[str]().union(*fits))
        if not fits[own]:
            return None
        scores = np.array([[fit.get(item, 0.0) for item in items] for fit in fits])
        # Squared distances keep identical lines in their order.
        now = [self._items[item][0] for item in items]
        moves = np.subtract.outer(list(map(position_of, lines)), now) ** 2
        # A line that stood in the document goes to one that stands, and not to a stray copy.
        stood = np.outer(
            [not one.doubtful for one in lines], [i not in self._doubtful for i in items]
        )
        stood[own] &= not certain
        scores += stood * (scores > 0)
        ranks = scores - 1e-4 * moves / (moves.max() + 1)
        pairs = zip(*linear_sum_assignment(np.maximum(ranks, 0), maximize=True), strict=True)
        taken = {int(row): int(column) for row, column in pairs if scores[row, column]}
        if (column := taken.get(own)) is None:
            return None
        fit = scores[:, column]
        rival = max((fit[row] for row in range(len(lines)) if row not in taken), default=0)
        return None if rival and (certain or rival >= fit[own]) else items[column]

    def fits(self, cells: Cells) -> dict[str, float]:
        """How well the cells agree with each item that they could be, from 0 to 1."""
        agreeing = {name: self._agreeing(name, spellings) for name, spellings in cells.items()}
        counts = Counter[str]()
        for holders in agreeing.values():
            counts.update(holders.keys())
        words = [name for name, spellings in cells.items() if any(map(_is_words, spellings))]
        named = set(counts).intersection(*(agreeing[name] for name in words)) if words else set()
        # A column that the list has lost says nothing, but it takes two cells to name a line.
        compared = min(len(cells), max(len(self._columns.intersection(cells)), 2))
        return {
            item: sum(holders.get(item, 0.0) for holders in agreeing.values()) / len(cells)
            for item, count in counts.items()
            if item in named
            or (
                2 * count > compared
                and not any(
                    item not in agreeing[name] and self._contradicts(item, name, cells[name])
                    for name in words
                )
            )
        }

    def _agreeing(self, name: str, spellings: Sequence[str]) -> dict[str, float]:
        holders: dict[str, float] = {}
        for key in self._keys(name, spellings):
            for item, weight in self._holders.get(key, {}).items():
                holders[item] = max(weight, holders.get(item, 0.0))
        # Words that are one item's likeliest do not also name an item that has them as a rival.
        leaders = {item: 1.0 for item, weight in holders.items() if weight == 1}
        return leaders if leaders and any(map(_is_words, spellings)) else holders

    def _contradicts(self, item: str, name: str, spellings: Sequence[str]) -> bool:
        own = self._items[item][1].get(name, ())
        return bool(own) and not any(_is_a_slip(own[0], other) for other in spellings)

    def _keys(self, name: str, spellings: Iterable[str]) -> list[tuple[str, str]]:
        return [(name, form) for one in spellings for form in self._forms(name, one[:_CELL_WIDTH])]


def _were_both_listed(one: Line, other: Line) -> bool:
    return not (one.systems and other.systems) or not set(one.systems).isdisjoint(other.systems)


def _is_words(value: str) -> bool:
    return sum(map(str.isalpha, value)) > sum(map(str.isdigit, value))


def _is_a_slip(one: str, other: str) -> bool:
    """Tells whether two texts differ by a misreading. Digits must agree: M6 is not M8."""
    digits = [[c for c in spelling if c.isdigit()] for spelling in (one, other)]
    similarity = Indel.normalized_similarity(one.casefold(), other.casefold())
    return digits[0] == digits[1] and similarity >= _A_SLIP
