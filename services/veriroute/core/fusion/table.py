"""A batch of tallies as columns, with a row for each candidate that some system voted for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from veriroute.core.arrays import Flags, Floats, Ints, numbered
from veriroute.core.examples import FOLDS, Example
from veriroute.messages.candidates import Tally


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

    def rows_of(self, per_tally: Sequence[Floats]) -> Floats:
        """One column from an array for each tally."""
        column: Floats = np.concatenate([np.zeros(0), *per_tally])[self._voted]
        return column

    def per_tally(self, column: Floats, without_systems: float) -> list[Floats]:
        """An array for each tally, over all of its candidates."""
        values = np.full(len(self._voted), without_systems, dtype=float)
        values[self._voted] = column
        return np.split(values, np.cumsum(self._sizes))[:-1]

    def _marks(self, rows: Sequence[Sequence[str]]) -> Flags:
        column = {system: index for index, system in enumerate(self.systems)}
        marks = np.zeros((len(rows), len(column)), dtype=bool)
        row_numbers = np.repeat(np.arange(len(rows)), [len(row) for row in rows] or 0)
        marks[row_numbers, [column[system] for row in rows for system in row]] = True
        return marks


@dataclass(frozen=True)
class Labelled:
    """A table with its truth: 1, 0 or NaN a row.

    By document, `complete` marks those with gold, and `gold` counts their values, found or not.
    """

    table: CandidateTable
    truth: Floats
    audited: Flags
    complete: Flags
    gold: Floats

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Labelled":
        table = CandidateTable([example.tally for example in examples])
        return cls(
            table,
            table.rows_of([example.truth for example in examples]),
            table.rows_of([_audited(example) for example in examples]) > 0,
            np.array([example.complete for example in examples], dtype=bool),
            np.array([_gold_count(example) for example in examples], dtype=float),
        )

    @property
    def known(self) -> Flags:
        return ~np.isnan(self.truth)

    @property
    def in_gold(self) -> Flags:
        return self.known & self.complete[self.table.document]

    def splits(self, folds: Sequence[int]) -> list["Split"]:
        """For each fold of documents, the labels of the others and its own rows.

        If one document has all the labels, its stretches are the folds.
        """
        fold, document = np.array(folds), self.table.document
        if len(np.unique(document[self.known])) != 1:
            return [(self.only(fold != k), fold[document] == k) for k in np.unique(fold)]
        stretch = np.maximum(np.cumsum(self.known) - 1, 0) * FOLDS // self.known.sum()
        splits = []
        for rows in (stretch == k for k in np.unique(stretch)):
            truth = np.where(rows, np.nan, self.truth)
            kept = np.nansum(truth) / max(np.nansum(self.truth), 1)
            splits.append((replace(self, truth=truth, gold=self.gold * kept), rows))
        return splits

    def only(self, documents: Flags) -> "Labelled":
        """The same rows, with nothing known of the other documents."""
        truth = np.where(documents[self.table.document], self.truth, np.nan)
        return replace(
            self, truth=truth, complete=self.complete & documents, gold=self.gold * documents
        )


Split = tuple[Labelled, Flags]


def _audited(example: Example) -> Floats:
    audits = {item.candidate for item in example.evidence if item.audit}
    return np.array([candidate.id in audits for candidate in example.tally.candidates], dtype=float)


def _gold_count(example: Example) -> int:
    return int(example.truth.sum()) + len(example.tally.unfound) if example.complete else 0
