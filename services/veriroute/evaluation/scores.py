"""Precision, recall and F1 against gold, with their intervals, and how well probabilities hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec import Struct

from veriroute.core.arrays import Flags, Floats, Ints
from veriroute.core.examples import Example

RESAMPLES = 1000
BINS = 10


class Score(Struct, frozen=True):
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, hits: float, accepted: float, gold: float) -> "Score":
        hits, accepted, gold = float(hits), float(accepted), float(gold)
        return cls(hits / max(accepted, 1), hits / max(gold, 1), 2 * hits / max(accepted + gold, 1))


class AnswerKey:
    """The answers of labelled documents: a row for each candidate, then for each unfound value.

    What a method `accepted` is a flag for each candidate.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        tallies = [example.tally for example in examples]
        self.candidates = [candidate for tally in tallies for candidate in tally.candidates]
        self.values = [*self.candidates, *(value for tally in tallies for value in tally.unfound)]
        self.truth: Flags = np.concatenate([example.truth for example in examples]) == 1
        numbers = np.arange(len(tallies))
        self.document: Ints = np.concatenate(
            [
                np.repeat(numbers, [len(tally.candidates) for tally in tallies]),
                np.repeat(numbers, [len(tally.unfound) for tally in tallies]),
            ]
        )
        self.gold = int(self.truth.sum()) + len(self.values) - len(self.candidates)

    @cached_property
    def votes(self) -> dict[str, Flags]:
        """What each system accepts."""
        systems = sorted({system for example in self.examples for system in example.tally.voters})
        votes = {system: np.zeros(len(self.candidates), dtype=bool) for system in systems}
        for row, candidate in enumerate(self.candidates):
            for system in candidate.systems:
                votes[system][row] = True
        return votes

    def score(self, accepted: Flags) -> Score:
        return Score.of(float((accepted & self.truth).sum()), float(accepted.sum()), self.gold)

    def counts(self, accepted: Flags, group: Ints, groups: int) -> Floats:
        """Hits, accepted and gold for each group, given the group of each row."""
        found, unfound = group[: len(self.candidates)], group[len(self.candidates) :]
        members = found[accepted & self.truth], found[accepted], np.r_[found[self.truth], unfound]
        return np.column_stack([np.bincount(m, minlength=groups) for m in members]).astype(float)

    def by_document(self, accepted: Flags) -> Floats:
        return self.counts(accepted, self.document, len(self.examples))


def resampled_f1(counts: Floats, seed: int) -> Floats:
    """F1 on documents drawn with replacement. One seed gives every method the same draws."""
    documents, random = len(counts), np.random.default_rng(seed)
    draws = (random.integers(documents, size=documents) for _ in range(RESAMPLES))
    return np.array([Score.of(*counts[draw].sum(axis=0)).f1 for draw in draws])


def interval(resampled: Floats) -> tuple[float, float]:
    """The central 95%."""
    low, high = np.percentile(resampled, [2.5, 97.5])
    return float(low), float(high)


@dataclass(frozen=True)
class CalibrationCurve:
    """For each bin of equal width that is not empty: its size, mean confidence and share true."""

    size: Floats
    confidence: Floats
    true: Floats

    @classmethod
    def of(cls, confidence: Floats, truth: Flags) -> "CalibrationCurve":
        _, bins = np.unique(
            np.minimum(confidence * BINS, BINS - 1).astype(int), return_inverse=True
        )
        size = np.bincount(bins).astype(float)
        return cls(size, np.bincount(bins, confidence) / size, np.bincount(bins, truth) / size)

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(self.size @ np.abs(self.confidence - self.true) / max(self.size.sum(), 1))
