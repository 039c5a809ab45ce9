"""Sparse features of a candidate's truth: who voted, how it is spelled, and what stands around it.

Most come twice, for the candidate's attribute and for any, so a new attribute starts from what the
others have taught.
"""

import numpy as np

from veriroute.core.arrays import Flags, Floats, Ints
from veriroute.core.candidates.mentions import CONTEXT
from veriroute.core.fusion.hashing import (
    Hashes,
    code_points,
    hashed,
    joined,
    outline,
    prefixes,
    shapes,
)
from veriroute.core.fusion.linear import Block, SparseFeatures
from veriroute.core.fusion.positions import Positions
from veriroute.core.fusion.system_votes import SystemVotes
from veriroute.core.fusion.table import CandidateTable
from veriroute.core.fusion.vote import UNTRAINED_THRESHOLD

ALWAYS = np.zeros((1, 1), dtype=np.uint64)
_SPELLING = 12


def features_of(table: CandidateTable, positions: Positions, votes: SystemVotes) -> SparseFeatures:
    attribute = hashed(candidate.attribute for candidate in table.candidates)
    category = hashed(tally.category for tally in table.tallies)[table.document]
    return SparseFeatures.of(
        len(table),
        [
            _votes(votes, attribute, category),
            _other_votes(positions, votes, attribute),
            [(attribute, 0.7), (joined(category, attribute), 0.35)],
            _spelling(positions, attribute),
            _context(table, attribute) + _beyond_votes(table, positions, attribute),
        ],
    )


def _votes(votes: SystemVotes, attribute: Hashes, category: Hashes) -> list[Block]:
    systems, share = hashed(votes.systems).T, votes.share[:, None]
    margin, dissent = share - UNTRAINED_THRESHOLD, (votes.votes - share) * _one_of_many(votes)
    return [
        (ALWAYS, 1.5),
        (ALWAYS, 3 * margin),
        (ALWAYS, 3 * np.minimum(margin, 0)),
        (attribute, margin),
        (systems, 0.35 * dissent),
        (joined(category, systems), 0.35 * dissent),
        (joined(attribute, systems), 0.6 * dissent),
    ]


def _other_votes(positions: Positions, votes: SystemVotes, attribute: Hashes) -> list[Block]:
    """What else each system said. One that chose a rival tells more than one that was silent."""
    cast, reported = votes.cast, votes.reported

    def for_rivals(kind: Flags) -> Flags:
        marks = np.zeros_like(cast)
        pair, system = np.nonzero(cast[positions.rival[kind]])
        marks[positions.row[kind][pair], system] = True
        return marks

    def in_group(group: Ints) -> Ints:
        row, system = np.nonzero(cast)
        counts = np.bincount(group[row] * cast.shape[1] + system, minlength=cast.size)
        return counts.reshape(cast.shape)[group]

    alike, of_attribute = positions.same_attribute, in_group(positions.attribute)
    systems, blocks = hashed(votes.systems).T, list[Block]()
    for said in (
        for_rivals(alike & positions.around),
        for_rivals(alike & ~positions.around),
        for_rivals(positions.same_span),
        for_rivals(~alike & ~positions.same_span),
        in_group(positions.value) > cast,
        reported & (of_attribute == 0),
        cast * np.log(np.maximum(of_attribute, 1)) / 2,
    ):
        usual = said.sum(axis=1, keepdims=True) / np.maximum(reported.sum(axis=1, keepdims=True), 1)
        own = 0.3 * _one_of_many(votes) * reported * (said - usual)
        blocks += [(ALWAYS, 2 * usual), (attribute, 0.7 * usual)]
        blocks += [(systems, own), (joined(attribute, systems), own)]
    return [*blocks, _confusion(positions, votes, attribute)]


def _confusion(positions: Positions, votes: SystemVotes, attribute: Hashes) -> Block:
    """The attribute of the best-supported overlapping candidate that has another."""
    row, rival = (
        positions.row[~positions.same_attribute],
        positions.rival[~positions.same_attribute],
    )
    order = np.lexsort((rival, -votes.share[rival], row))
    contested, first = np.unique(row[order], return_index=True)
    strongest = rival[order][first]
    other, support = np.zeros_like(attribute), np.zeros(attribute.shape)
    other[contested], support[contested, 0] = attribute[strongest], votes.share[strongest]
    return joined(attribute, other), 0.6 * np.sqrt(support)


def _one_of_many(votes: SystemVotes) -> float:
    """The more systems there are, the less any one is expected to matter."""
    return min(1.0, 6 / len(votes.systems))


def _spelling(positions: Positions, attribute: Hashes) -> list[Block]:
    head = code_points(positions.spelled, _SPELLING)
    tail = code_points([value[: -_SPELLING - 1 : -1] for value in positions.spelled], _SPELLING)
    size = (2 * np.log2(positions.length[:, None]) + 1).astype(np.uint64)
    return [
        *_twice(attribute, hashed(positions.forms), 0.8),
        *_twice(attribute, size, 0.3),
        *_twice(attribute, outline(head), 0.3),
        *_twice(attribute, prefixes(shapes(tail), [1, 2]), 0.3),
        *_twice(attribute, prefixes(head, [1, 2, 3]), 0.2),
        *_twice(attribute, prefixes(tail, [1, 2, 3]), 0.2),
        (joined(attribute, head), 0.12 * (head != 0)),
        (joined(joined(attribute, head[:, :-1]), head[:, 1:]), 0.12 * (head[:, 1:] != 0)),
    ]


def _context(table: CandidateTable, attribute: Hashes) -> list[Block]:
    before = code_points([c.before[::-1] for c in table.candidates], CONTEXT)
    after = code_points([c.after for c in table.candidates], CONTEXT)
    blocks = _twice(attribute, outline(before), 0.17)
    for side in (before, after):
        blocks += _twice(attribute, prefixes(side, [1, 2, 3, 4, 6]), 0.17)
        blocks += _twice(attribute, prefixes(shapes(side), [1, 2, 3]), 0.17)
    return blocks


def _beyond_votes(table: CandidateTable, positions: Positions, attribute: Hashes) -> list[Block]:
    """The text's support, nulls, the subject, and the systems' own scores.

    They come last, and most tables have none, so other blocks keep their places and their speed.
    """
    scored = (table.scores != 0.5).any()
    if not scored and (positions.start >= 0).all():
        return []
    systems, heard = hashed(table.systems).T, np.maximum(table.reported.sum(axis=1), 1)[:, None]
    absent = np.array([[not c.in_text] for c in table.candidates], dtype=float)
    subject, owned = (
        hashed(positions.subjects),
        np.array(list(map(bool, positions.subjects)))[:, None],
    )
    return [
        *_twice(attribute, ALWAYS, absent),
        *_twice(attribute, ALWAYS, table.nulls.sum(axis=1)[:, None] / heard),
        *_twice(attribute, subject, 0.5 * owned),
        *_twice(attribute, joined(subject, hashed(positions.forms)), 0.8 * owned),
        (ALWAYS, (table.scores - 0.5).sum(axis=1)[:, None]),
        (systems, table.scores - 0.5),
    ]


def _twice(attribute: Hashes, hashes: Hashes, strength: Floats | float) -> list[Block]:
    return [(joined(attribute, hashes), strength), (hashes, 0.7 * strength)]
