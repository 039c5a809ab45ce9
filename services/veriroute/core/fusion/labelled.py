"""A table of options with what is known of their truth, and the likelihood of that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from veriroute.core.arrays import Flags, Floats, Ints, group_max, group_sum
from veriroute.core.examples import DRAWN, FOLDS, Example
from veriroute.core.fusion.options import Kind, Options
from veriroute.core.logistic import softmax
from veriroute.core.values.text import word_set
from veriroute.messages.candidates import Candidate


@dataclass(frozen=True)
class Labelled:
    """A table with its truth: 1, 0 or NaN a row.

    Gold speaks of the `covered` rows. By document, `gold` counts its values, found or not.
    """

    options: Options
    truth: Floats
    origin: Ints
    covered: Flags
    gold: Floats

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Labelled":
        options = Options([example.tally for example in examples])

        def column(per_example: Sequence[Floats]) -> Floats:
            return options.padded(options.rows_of(per_example))

        # Only gold says whether an item exists, or a field has a value that nobody gave.
        in_gold = column([example.in_gold.astype(float) for example in examples])
        covered = group_max(options.decision, in_gold) > 0
        covered[options.owner[covered & (options.owner >= 0)]] = True
        truth = column(list(map(_with_rewordings, examples)))
        truth[len(options.candidates) :] = _in_gold(options, truth)
        truth[len(options.candidates) :][~covered[len(options.candidates) :]] = np.nan
        origin = column([example.origin.astype(float) for example in examples]).astype(np.int64)
        gold = np.array([_gold_count(example) for example in examples], dtype=float)
        return cls(options, truth, np.where(covered, DRAWN, origin), covered, gold)

    @property
    def known(self) -> Flags:
        return ~np.isnan(self.truth)

    @property
    def in_gold(self) -> Flags:
        return self.known & self.covered

    @cached_property
    def observed(self) -> Flags:
        """The rows of the decisions of which anything is known. A false item has no cells."""
        options = self.options
        exists = np.r_[self.truth, 1][options.owner] != 0
        observed: Flags = (group_sum(options.decision, self.known.astype(float)) > 0) & exists
        return observed

    def choices(self) -> "Choices":
        rows = self.observed
        decision = np.unique(self.options.decision[rows], return_inverse=True)[1]
        truth = self.truth[rows]
        filled = group_sum(decision, 1.0 * (truth == 1)) > 0
        return Choices(decision, np.where(filled, truth == 1, truth != 0), ~filled)

    def splits(self, folds: Sequence[int]) -> list["Split"]:
        """For each fold of documents, the labels of the others and its own rows.

        If one document has all the labels, its stretches are the folds.
        """
        fold, document = np.array(folds), self.options.document
        if len(np.unique(document[self.known])) != 1:
            return [(self.only(fold != k), fold[document] == k) for k in np.unique(fold)]
        labelled = np.bincount(self.options.decision, self.known) > 0
        stretch = np.maximum(np.cumsum(labelled) - 1, 0) * FOLDS // labelled.sum()
        splits = []
        for rows in (stretch[self.options.decision] == k for k in np.unique(stretch)):
            truth = np.where(rows, np.nan, self.truth)
            kept = np.nansum(truth) / max(np.nansum(self.truth), 1)
            splits.append((replace(self, truth=truth, gold=self.gold * kept), rows))
        return splits

    def only(self, documents: Flags) -> "Labelled":
        """The same rows, with nothing known of the other documents."""
        return replace(self.without(~documents[self.options.document]), gold=self.gold * documents)

    def without(self, rows: Flags) -> "Labelled":
        return replace(self, truth=np.where(rows, np.nan, self.truth))


Split = tuple[Labelled, Flags]


@dataclass(frozen=True)
class Choices:
    """Observed decisions. By row: whether the labels leave it `possible`, and "none" too.

    The likelihood of a decision is the probability of all that is left possible. So a "no" on one
    value of a field counts for what it is.
    """

    decision: Ints
    possible: Flags
    may_be_none: Flags

    def slopes(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """By row: its part of the negative log-likelihood, the slope of that, and its chance."""
        chances = softmax(np.clip(scores, -30, 30), self.decision)
        none = np.maximum(1 - group_sum(self.decision, chances), 1e-14)
        likelihood = group_sum(self.decision, chances * self.possible) + none * self.may_be_none
        losses = -np.log(likelihood) / np.bincount(self.decision)[self.decision]
        return losses, chances - chances * self.possible / likelihood, chances

    def loss(self, scores: Floats) -> tuple[float, Floats]:
        losses, slopes, _ = self.slopes(scores)
        return float(losses.sum()), slopes


def _with_rewordings(example: Example) -> Floats:
    """A list that is run together has no one right order, so the same words in any are true."""
    tally = example.tally
    if not (names := {name for name, own in tally.attributes.items() if own.run_together}):
        return example.truth

    def wording(one: Candidate) -> object:
        return one.attribute in names and (one.field, word_set(one.value))

    true = set(map(wording, [*compress(tally.candidates, example.truth == 1), *tally.unfound]))
    reworded = [wording(one) in true - {False} for one in tally.candidates]
    return np.where(reworded, 1.0, example.truth)


def _in_gold(options: Options, truth: Floats) -> list[bool]:
    """For each field's unknown value and then each item, whether the gold has it."""
    unfound = [(at, c) for at, tally in enumerate(options.tallies) for c in tally.unfound]
    true = compress(zip(options.document.tolist(), options.candidates, strict=False), truth == 1)
    items = {(at, candidate.item) for at, candidate in (*true, *unfound)}
    missed = {(at, candidate.field) for at, candidate in unfound}
    filled = group_sum(options.decision, 1.0 * ((truth == 1) & (options.kind == Kind.VALUE))) > 0
    return [
        *(
            not filled[row] and (options.document[row], options.candidates[row].field) in missed
            for row in options.fields.tolist()
        ),
        *(item in items for item in options.items),
    ]


def _gold_count(example: Example) -> int:
    return (
        int(example.truth[example.in_gold].sum()) + len(example.tally.unfound)
        if example.complete
        else 0
    )
