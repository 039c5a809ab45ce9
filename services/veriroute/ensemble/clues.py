"""Sparse clues to a candidate's truth: who voted, how it is spelled, and what stands around it.

Most come twice, for the candidate's attribute and for any, so a new attribute starts from what the
others have taught.
"""

import numpy as np

from veriroute.ensemble.ballots import Ballots
from veriroute.ensemble.context import CONTEXT
from veriroute.ensemble.hashing import (
    Hashes,
    code_points,
    hashed,
    joined,
    outline,
    prefixes,
    shapes,
)
from veriroute.ensemble.layout import Layout
from veriroute.ensemble.linear import Block, Clues
from veriroute.ensemble.table import Flags, Ints, Table
from veriroute.ensemble.vote import UNTRAINED_THRESHOLD
from veriroute.examples import Floats

ALWAYS = np.zeros((1, 1), dtype=np.uint64)
_SPELLING = 12


def clues_of(table: Table, layout: Layout, ballots: Ballots) -> Clues:
    attribute = hashed(candidate.attribute for candidate in table.candidates)
    category = hashed(tally.category for tally in table.tallies)[table.document]
    return Clues.of(
        len(table),
        [
            _votes(ballots, attribute, category),
            _other_votes(layout, ballots, attribute),
            [(attribute, 0.7), (joined(category, attribute), 0.35)],
            _spelling(table, layout, attribute),
            _context(table, attribute),
        ],
    )


def _votes(ballots: Ballots, attribute: Hashes, category: Hashes) -> list[Block]:
    systems, share = hashed(ballots.systems).T, ballots.share[:, None]
    margin, dissent = share - UNTRAINED_THRESHOLD, (ballots.votes - share) * _one_of_many(ballots)
    return [
        (ALWAYS, 1.5),
        (ALWAYS, 3 * margin),
        (ALWAYS, 3 * np.minimum(margin, 0)),
        (attribute, margin),
        (systems, 0.35 * dissent),
        (joined(category, systems), 0.35 * dissent),
        (joined(attribute, systems), 0.6 * dissent),
    ]


def _other_votes(layout: Layout, ballots: Ballots, attribute: Hashes) -> list[Block]:
    """What else each system said. One that chose a rival tells more than one that was silent."""
    cast, reported = ballots.cast, ballots.reported

    def for_rivals(kind: Flags) -> Flags:
        marks = np.zeros_like(cast)
        pair, system = np.nonzero(cast[layout.rival[kind]])
        marks[layout.row[kind][pair], system] = True
        return marks

    def in_group(group: Ints) -> Ints:
        row, system = np.nonzero(cast)
        counts = np.bincount(group[row] * cast.shape[1] + system, minlength=cast.size)
        return counts.reshape(cast.shape)[group]

    alike, of_attribute = layout.same_attribute, in_group(layout.attribute)
    systems, blocks = hashed(ballots.systems).T, list[Block]()
    for said in (
        for_rivals(alike & layout.around),
        for_rivals(alike & ~layout.around),
        for_rivals(layout.same_span),
        for_rivals(~alike & ~layout.same_span),
        in_group(layout.value) > cast,
        reported & (of_attribute == 0),
        cast * np.log(np.maximum(of_attribute, 1)) / 2,
    ):
        usual = said.sum(axis=1, keepdims=True) / np.maximum(reported.sum(axis=1, keepdims=True), 1)
        own = 0.3 * _one_of_many(ballots) * reported * (said - usual)
        blocks += [(ALWAYS, 2 * usual), (attribute, 0.7 * usual)]
        blocks += [(systems, own), (joined(attribute, systems), own)]
    return [*blocks, _confusion(layout, ballots, attribute)]


def _confusion(layout: Layout, ballots: Ballots, attribute: Hashes) -> Block:
    """The attribute of the best-supported overlapping candidate that has another."""
    row, rival = layout.row[~layout.same_attribute], layout.rival[~layout.same_attribute]
    order = np.lexsort((rival, -ballots.share[rival], row))
    contested, first = np.unique(row[order], return_index=True)
    strongest = rival[order][first]
    other, support = np.zeros_like(attribute), np.zeros(attribute.shape)
    other[contested], support[contested, 0] = attribute[strongest], ballots.share[strongest]
    return joined(attribute, other), 0.6 * np.sqrt(support)


def _one_of_many(ballots: Ballots) -> float:
    """The more systems there are, the less any one is expected to matter."""
    return min(1.0, 6 / len(ballots.systems))


def _spelling(table: Table, layout: Layout, attribute: Hashes) -> list[Block]:
    head = code_points([c.value for c in table.candidates], _SPELLING)
    tail = code_points([c.value[: -_SPELLING - 1 : -1] for c in table.candidates], _SPELLING)
    size = (2 * np.log2(layout.length[:, None]) + 1).astype(np.uint64)
    return [
        *_twice(attribute, hashed(layout.forms), 0.8),
        *_twice(attribute, size, 0.3),
        *_twice(attribute, outline(head), 0.3),
        *_twice(attribute, prefixes(shapes(tail), [1, 2]), 0.3),
        *_twice(attribute, prefixes(head, [1, 2, 3]), 0.2),
        *_twice(attribute, prefixes(tail, [1, 2, 3]), 0.2),
        (joined(attribute, head), 0.12 * (head != 0)),
        (joined(joined(attribute, head[:, :-1]), head[:, 1:]), 0.12 * (head[:, 1:] != 0)),
    ]


def _context(table: Table, attribute: Hashes) -> list[Block]:
    before = code_points([c.before[::-1] for c in table.candidates], CONTEXT)
    after = code_points([c.after for c in table.candidates], CONTEXT)
    blocks = _twice(attribute, outline(before), 0.17)
    for side in (before, after):
        blocks += _twice(attribute, prefixes(side, [1, 2, 3, 4, 6]), 0.17)
        blocks += _twice(attribute, prefixes(shapes(side), [1, 2, 3]), 0.17)
    return blocks


def _twice(attribute: Hashes, hashes: Hashes, strength: Floats | float) -> list[Block]:
    return [(joined(attribute, hashes), strength), (hashes, 0.7 * strength)]
