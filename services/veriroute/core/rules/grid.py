"""A document as rules see it: rows of cells, each a choice among typed values."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from veriroute.core.rules.figures import Figure
from veriroute.core.values.amounts import parse_amount
from veriroute.core.values.numbers import plain
from veriroute.core.values.reading import AMOUNTS
from veriroute.messages.candidates import Candidate
from veriroute.messages.paths import names_of
from veriroute.messages.values import JsonPath

Value = Any  # a Figure, a date, a bool or text, and None for an empty cell

_NEVER = 1e-12


class Choice:
    """A cell's proposed values, or whether a row exists, with the chance of each.

    What those chances leave is the chance of something that nobody proposed. `scores` are the
    logarithms of them all, with that one last.
    """

    __slots__ = ("options", "scores")

    def __init__(self, options: Sequence[Value], chances: Sequence[float] = (1.0,)) -> None:
        self.options = options
        self.scores = [math.log(max(one, _NEVER)) for one in (*chances, 1 - sum(chances))]

    def chances(self) -> list[float]:
        best = max(self.scores)
        odds = [math.exp(max(score - best, -100)) for score in self.scores]
        total = sum(odds)
        return [one / total for one in odds]

    def leader(self) -> int:
        return max(range(len(self.options)), key=self.scores.__getitem__)

    def observe(self, evidence: Sequence[float], sign: int = 1) -> None:
        self.scores = [own + sign * more for own, more in zip(self.scores, evidence, strict=True)]


@dataclass(eq=False)
class GridRow:
    """The document itself, an item, or an element of a plain list. `name` is its list's."""

    name: str = ""
    path: JsonPath = ()
    parent: "GridRow | None" = None
    exists: Choice = field(default_factory=lambda: Choice([True]))
    cells: dict[str, Choice] = field(default_factory=dict)

    def ancestry(self) -> Iterator["GridRow"]:
        row: GridRow | None = self
        while row:
            yield row
            row = row.parent

    def cell(self, attribute: str) -> Choice | None:
        """Finds an attribute's cell in this row, or else in a row that holds it."""
        return next(
            (row.cells[attribute] for row in self.ancestry() if attribute in row.cells), None
        )


class Grid:
    """A document's rows. A new grid has a row for each item of the candidates, and no cells.

    An attribute is `listed` if it has several values in one place. Each of those is a row.
    """

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self.document = GridRow()
        self.listed = {one.attribute for one in candidates if one.field is None or one.subject}
        self._items: dict[JsonPath, GridRow] = {}
        self._lists: dict[tuple[str, GridRow], list[GridRow]] = defaultdict(list)
        for one in candidates:
            self.item_of(one)

    @classmethod
    def of(cls, values: Sequence[Candidate]) -> "Grid":
        """A document whose values are certain."""
        grid = cls(values)
        for one in values:
            grid.row_for(one).cells[one.attribute] = Choice([value_of(one)])
        return grid

    def item_of(self, candidate: Candidate) -> GridRow:
        """Finds the innermost item on a candidate's path, or else the document's own row."""
        row, path = self.document, candidate.path
        steps = [path[:end] for end, step in enumerate(path[:-1], 1) if isinstance(step, int)]
        for own in steps:
            row = self._items.get(own) or self._items.setdefault(own, self._add(own, row))
        return row

    def row_for(self, candidate: Candidate) -> GridRow:
        """Finds the row of a candidate's cell. A value of a listed attribute gets a new row."""
        item = self.item_of(candidate)
        if candidate.attribute not in self.listed:
            return item
        return self._add(candidate.path, item, candidate.attribute)

    def list_of(self, attributes: Iterable[str]) -> str:
        """Names the innermost list that has one of the attributes, or "" if no list does."""
        prefixes = (
            name[:end]
            for name in attributes
            for end in range(len(name) + 1)
            if name[end : end + 1] in (".", "")
        )
        return max(
            (one for one in prefixes if (one, self.document) in self._lists), key=len, default=""
        )

    def rows(self, name: str, within: GridRow | None = None) -> Sequence[GridRow]:
        """The rows of a list that lie in the given row, or in the nearest that holds it."""
        if not name:
            return [self.document]
        holders = (within or self.document).ancestry()
        holder = next(row for row in holders if not row.name or name.startswith(f"{row.name}."))
        return self._lists.get((name, holder), ())

    def all_rows(self) -> Iterator[GridRow]:
        """Yields every row, each after the row that holds it."""
        yield self.document
        for (_, holder), rows in self._lists.items():
            yield from rows if holder is self.document else ()

    def _add(self, path: JsonPath, parent: GridRow, name: str | None = None) -> GridRow:
        row = GridRow(name or names_of(path), path, parent)
        for holder in parent.ancestry():
            self._lists[row.name, holder].append(row)
        return row


def value_of(candidate: Candidate) -> Value:
    """Converts a candidate for use in rules. One that misfits its type or is ambiguous is text."""
    standard = candidate.normalized or candidate.value
    if candidate.type in AMOUNTS or (candidate.kind == "number" and candidate.type != "code"):
        amount = parse_amount(standard, candidate.type == "money")
        if amount and not amount.side and (len(amount.numbers) == 1 or not candidate.verbatim):
            return Figure.printed(plain(next(iter(amount.numbers.values()))))
    if candidate.type == "boolean":
        return {"true": True, "false": False}.get(standard, standard)
    return day_of(standard) or standard if candidate.type == "date" else standard


def day_of(text: str) -> date | None:
    """A date, or a date and time, that is written as ISO 8601 has it."""
    with suppress(ValueError):
        if text[4:5] == text[7:8] == "-":
            return (date if len(text) == 10 else datetime).fromisoformat(text)
    return None
