"""A batch of tallies as columns, with a row for each candidate that some system voted for."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from veriroute.core.arrays import Flags, Floats, Ints, crossed, group_sum, numbered
from veriroute.messages.candidates import Candidate, Tally
from veriroute.messages.profile import SystemProfile


class CandidateTable:
    """`votes` and `reported` have a column for each of `systems`, which are sorted."""

    def __init__(self, tallies: Sequence[Tally]) -> None:
        self.tallies = tallies
        everyone = [candidate for tally in tallies for candidate in tally.candidates]
        self._voted = np.array([bool(candidate.systems) for candidate in everyone], dtype=bool)
        self._sizes = np.array([len(tally.candidates) for tally in tallies], dtype=np.int64)
        self.candidates = [candidate for candidate in everyone if candidate.systems]
        self.document: Ints = np.repeat(np.arange(len(tallies)), self._sizes)[self._voted]
        self.systems = sorted({system for tally in tallies for system in tally.voters})
        self._columns = {system: index for index, system in enumerate(self.systems)}
        self.votes = self._marks([candidate.systems for candidate in self.candidates])
        self.voters = self._marks([tally.voters for tally in tallies])
        self.reported: Flags = self.voters[self.document]

    def __len__(self) -> int:
        return len(self.candidates)

    @cached_property
    def categories(self) -> dict[str, Flags]:
        """The documents of each category."""
        numbers = numbered(tally.category for tally in self.tallies)
        names = dict.fromkeys(tally.category for tally in self.tallies)
        return {name: numbers == number for number, name in enumerate(names)}

    @cached_property
    def field(self) -> Ints:
        """Each row's field, numbered across the documents, or -1."""
        own = np.array([-1 if c.field is None else c.field for c in self.candidates], np.int64)
        return np.where(own < 0, -1, crossed(self.document, own + 1))

    @cached_property
    def rivalry(self) -> Ints:
        """The same, but a row outside any field is a group by itself."""
        return np.where(self.field < 0, len(self) + np.arange(len(self)), self.field)

    @cached_property
    def value(self) -> Ints:
        """The mentions of one value of a field have one number."""
        keys = numbered(c.field is not None and c.match_key for c in self.candidates)
        return crossed(self.rivalry, keys)

    @cached_property
    def in_place(self) -> Flags:
        """The cells of items, and the document's own fields: what every system has answered."""
        asked = [c.start is None and c.field is not None and not c.subject for c in self.candidates]
        spanned = group_sum(self.rivalry, 1.0 - np.array(asked)) > 0
        in_item = np.array([c.item is not None for c in self.candidates], dtype=bool)
        in_place: Flags = in_item | ~spanned
        return in_place

    @cached_property
    def nulls(self) -> Flags:
        return self._marks([candidate.nulls for candidate in self.candidates])

    @cached_property
    def holders(self) -> Flags:
        """The systems that list each row's item."""
        return self._marks([t.items[c.item].systems if c.item else () for t, c in self._pairs()])

    @cached_property
    def ignoring(self) -> Flags:
        """The systems that never extract each row's attribute."""
        return self._marks([t.ignored_by.get(c.attribute, ()) for t, c in self._pairs()])

    @cached_property
    def scores(self) -> Floats:
        """The rank of each voter's own score, or one half."""
        scores = np.full(self.votes.shape, 0.5)
        for row, candidate in enumerate(self.candidates):
            for system, rank in candidate.scores.items():
                scores[row, self._columns[system]] = rank
        return scores

    def of_systems(self, trait: str) -> Floats:
        """A trait of the systems' profiles, for each row and system."""
        usual = SystemProfile()
        own = [
            [getattr(t.systems.get(s, usual), trait) for s in self.systems] for t in self.tallies
        ]
        traits: Floats = np.array(own, dtype=float)[self.document]
        return traits

    def any_in_field(self, marks: Flags) -> Flags:
        return self.any_in(self.rivalry, marks)

    @staticmethod
    def any_in(group: Ints, marks: Flags) -> Flags:
        """For each row, the systems that are marked on any row of its group."""
        joint = np.zeros((2 * len(group), marks.shape[1]), dtype=bool)
        row, system = np.nonzero(marks)
        joint[group[row], system] = True
        return joint[group]

    def rows_of(self, per_tally: Sequence[Floats]) -> Floats:
        """One column from an array for each tally."""
        column: Floats = np.concatenate([np.zeros(0), *per_tally])[self._voted]
        return column

    def per_tally(self, column: Floats, without_systems: float) -> list[Floats]:
        """An array for each tally, over all of its candidates."""
        values = np.full(len(self._voted), without_systems, dtype=float)
        values[self._voted] = column
        return np.split(values, np.cumsum(self._sizes))[:-1]

    def _pairs(self) -> Iterator[tuple[Tally, Candidate]]:
        return ((tally, c) for tally in self.tallies for c in tally.candidates if c.systems)

    def _marks(self, rows: Sequence[Sequence[str]]) -> Flags:
        """A system that is no voter in any of the tallies has no column, and is passed over."""
        column = self._columns
        marks = np.zeros((len(rows), len(column) + 1), dtype=bool)
        row_numbers = np.repeat(np.arange(len(rows)), [len(row) for row in rows] or 0)
        marks[row_numbers, [column.get(system, -1) for row in rows for system in row]] = True
        return marks[:, :-1]
