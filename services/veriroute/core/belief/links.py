"""What a verdict on one candidate says about the others in its document.

A confirmed value counts against the rivals that overlap it, and for other mentions of itself. How
much is learned, so that a data set in which values nest loses nothing.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from veriroute.core.arrays import Floats
from veriroute.core.belief.misses import USUAL_FIELD_MISSES, USUAL_SPAN_MISSES
from veriroute.core.candidates.overlaps import overlaps
from veriroute.core.model_files import Files, parse_file
from veriroute.messages.candidates import Candidate

_FILE = "links.json"
_NEIGHBOURS = 8  # on each side, per kind of relation, which keeps the work linear
SIGNALS = 4


class Relation(IntEnum):
    SAME_SPAN = 0  # under another attribute
    OVERLAP = 1  # of one attribute
    OVERLAP_ACROSS = 2  # of two attributes
    SAME_VALUE = 3  # of one attribute, elsewhere
    SAME_VALUE_ACROSS = 4  # of two attributes, elsewhere
    SAME_VOTERS = 5  # of one attribute: a system tends to get a whole list right or wrong


@dataclass(frozen=True)
class Pairs:
    """Related candidates by index, each pair in both directions."""

    source: NDArray[np.intp]
    target: NDArray[np.intp]
    relation: NDArray[np.intp]
    count: int

    @classmethod
    def of(cls, candidates: Sequence[Candidate]) -> Self:
        related = dict.fromkeys(
            _near([(c.attribute, *c.systems) for c in candidates]), Relation.SAME_VOTERS
        )
        for i, j in _near([(c.subject, c.match_key) for c in candidates]):
            same = candidates[i].attribute == candidates[j].attribute
            related[i, j] = Relation.SAME_VALUE if same else Relation.SAME_VALUE_ACROSS
        related.update(_overlaps(candidates))
        first, second = np.array(list(related), dtype=np.intp).reshape(-1, 2).T
        relation = np.tile(np.array(list(related.values()), dtype=np.intp), 2)
        return cls(np.append(first, second), np.append(second, first), relation, len(candidates))

    def dilution(self, decided: Floats, more: int = 0) -> Floats:
        """Weighs each pair. Look-alikes that agree are not independent, so their effects average.

        Overlapping rivals add up instead: one confirmed rival is enough, however many are refuted.
        `more` counts verdicts that are yet to come.
        """
        slot = self.target * len(Relation) + self.relation
        answered = np.bincount(slot, decided[self.source], self.count * len(Relation))[slot]
        averaged = 2 / (1 + np.maximum(answered + more, 1))
        return np.where(self.relation >= Relation.SAME_VALUE, averaged, 1.0)


def signals(prior: Floats, posterior: Floats) -> Floats:
    """How each belief moved: up and down, each as a distance and as a share of the way possible."""
    up, down = np.maximum(posterior - prior, 0), np.maximum(prior - posterior, 0)
    shares = [up / np.maximum(1 - prior, 1e-9), down / np.maximum(prior, 1e-9)]
    return np.stack([up, down, *shares], axis=-1)


def decidedness(moves: Floats) -> Floats:
    """Measures how far each candidate is decided, from 0 with no verdict to 1 when settled."""
    return moves[..., 2] + moves[..., 3]


class Links(msgspec.Struct, frozen=True):
    """The log-odds that each signal of a candidate adds to another, by their relation.

    Links that were learned from verdicts do not `steer` the router. They would pick their own
    training data, and pile the budget into a few documents. The `*_misses` are the chances that a
    field or a stretch of text with no true candidate has a true value all the same.
    """

    format: Literal[1] = 1
    weights: list[list[float]] = []
    steer: bool = True
    field_misses: float = USUAL_FIELD_MISSES
    span_misses: float = USUAL_SPAN_MISSES

    def effects(self, pairs: Pairs, moves: Floats, dilution: Floats) -> Floats:
        """Per pair, what the source's `signals` add to the target's log-odds."""
        weights = np.array(self.weights)[pairs.relation]
        effects: Floats = np.einsum("ij,ij->i", weights, moves[pairs.source]) * dilution
        return effects

    def to_files(self) -> dict[str, bytes]:
        return {_FILE: msgspec.json.encode(self)}

    @classmethod
    def from_files(cls, files: Files) -> Self:
        return parse_file(files, _FILE, cls) or cls()


def _near(keys: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for index, key in enumerate(keys):
        group = groups[key]
        for earlier in group[-_NEIGHBOURS:]:
            yield earlier, index
        group.append(index)


def _overlaps(candidates: Sequence[Candidate]) -> Iterator[tuple[tuple[int, int], Relation]]:
    for i, j in zip(*(side.tolist() for side in overlaps(candidates)), strict=True):
        one, other = candidates[i], candidates[j]
        if i > j:
            continue
        if one.attribute == other.attribute:
            yield (i, j), Relation.OVERLAP
        elif (one.start, one.end) == (other.start, other.end):
            yield (i, j), Relation.SAME_SPAN
        else:
            yield (i, j), Relation.OVERLAP_ACROSS
