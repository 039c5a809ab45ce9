"""A table of candidates with what is known of their truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from veriroute.core.arrays import Flags, Floats, Ints
from veriroute.core.examples import FOLDS, Example
from veriroute.core.fusion.table import CandidateTable


@dataclass(frozen=True)
class Labelled:
    """A table with its truth: 1, 0 or NaN a row.

    Gold speaks of the `covered` rows. By document, `gold` counts its values, found or not.
    """

    table: CandidateTable
    truth: Floats
    origin: Ints
    covered: Flags
    gold: Floats

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Labelled":
        table = CandidateTable([example.tally for example in examples])
        return cls(
            table,
            table.rows_of([example.truth for example in examples]),
            table.rows_of([example.origin.astype(float) for example in examples]).astype(np.int64),
            table.rows_of([example.in_gold.astype(float) for example in examples]) > 0,
            np.array([_gold_count(example) for example in examples], dtype=float),
        )

    @property
    def known(self) -> Flags:
        return ~np.isnan(self.truth)

    @property
    def in_gold(self) -> Flags:
        return self.known & self.covered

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
        return replace(self, truth=truth, gold=self.gold * documents)


Split = tuple[Labelled, Flags]


def _gold_count(example: Example) -> int:
    return (
        int(example.truth[example.in_gold].sum()) + len(example.tally.unfound)
        if example.complete
        else 0
    )
