"""Sparse features of an option's truth: who voted, how it is spelled, and what stands around it.

Most come twice, for the option's attribute and for any, so a new attribute starts from what the
others have taught.
"""

import numpy as np

from veriroute.core.arrays import Flags, Floats, crossed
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
from veriroute.core.fusion.options import Kind, Options
from veriroute.core.fusion.positions import Positions
from veriroute.core.fusion.vote import UNTRAINED_THRESHOLD

ALWAYS = np.zeros((1, 1), dtype=np.uint64)
TERM_SPREAD = 0.3
_SPELLING = 12


def features_of(positions: Positions, terms: dict[str, Floats]) -> SparseFeatures:
    options = positions.options
    attribute = hashed(options.attributes)[options.attribute]
    category = hashed(tally.category for tally in options.tallies)[options.document]
    # An unknown value has nothing but its place, where it counts as an attribute of its own.
    attribute[options.kind == Kind.UNKNOWN] += np.uint64(1)
    spelled = attribute[: len(options.candidates)]
    return SparseFeatures.of(
        len(options),
        [
            _votes(options, attribute, category),
            _other_votes(positions, attribute),
            [Block(attribute, 0.7), Block(joined(category, attribute), 0.35)],
            _spelling(positions, spelled),
            _context(options, spelled) + _beyond_votes(positions, spelled),
            _terms(options, terms, attribute),
        ],
    )


def _votes(options: Options, attribute: Hashes, category: Hashes) -> list[Block]:
    said, margin = options.opinions, options.share[:, None] - UNTRAINED_THRESHOLD
    system = hashed(options.systems)[said.system]
    dissent = _own_part(options, said.backs)
    return [
        Block(ALWAYS, 1.5),
        Block(ALWAYS, 3 * margin),
        Block(ALWAYS, 3 * np.minimum(margin, 0)),
        Block(attribute, margin),
        Block(system, 0.35 * dissent, said.row),
        Block(joined(category[said.row], system), 0.35 * dissent, said.row),
        Block(joined(attribute[said.row], system), 0.6 * dissent, said.row),
    ]


def _other_votes(positions: Positions, attribute: Hashes) -> list[Block]:
    """What else each system said. One that chose a rival tells more than one that was silent."""
    options, said, alike = positions.options, positions.options.opinions, positions.same_attribute
    system = hashed(options.systems)[said.system]
    report = crossed(positions.attribute[said.row], said.system)
    of_attribute = np.bincount(report, said.backs)[report]

    def for_rivals(kind: Flags) -> Flags:
        return options.backs_for(positions.row[kind], positions.rival[kind])

    blocks = list[Block]()
    for marks in (
        for_rivals(alike & positions.around),
        for_rivals(alike & ~positions.around),
        for_rivals(positions.same_span),
        for_rivals(~alike & ~positions.same_span),
        options.backs_in(options.value) & ~said.backs,
        of_attribute == 0,
        said.backs * np.log(np.maximum(of_attribute, 1)) / 2,
    ):
        usual, own = options.mean(marks)[:, None], 0.3 * _own_part(options, marks)
        blocks += [Block(ALWAYS, 2 * usual), Block(attribute, 0.7 * usual)]
        blocks += [Block(h, own, said.row) for h in (system, joined(attribute[said.row], system))]
    return [*blocks, _confusion(positions, attribute)]


def _own_part(options: Options, marks: Flags | Floats) -> Floats:
    """How each system differs from the rest. The more there are, the less any one matters."""
    row = options.opinions.row
    part: Floats = (marks - options.mean(marks)[row]) * np.minimum(6 / np.bincount(row), 1)[row]
    return part[:, None]


def _confusion(positions: Positions, attribute: Hashes) -> Block:
    """The attribute of the best-supported overlapping candidate that has another."""
    across, share = ~positions.same_attribute, positions.options.share
    row, rival = positions.row[across], positions.rival[across]
    order = np.lexsort((rival, -share[rival], row))
    contested, first = np.unique(row[order], return_index=True)
    strongest = rival[order][first]
    pair = joined(attribute[contested], attribute[strongest])
    return Block(pair, 0.6 * np.sqrt(share[strongest, None]), contested)


def _spelling(positions: Positions, attribute: Hashes) -> list[Block]:
    head = code_points(positions.spelled, _SPELLING)
    tail = code_points([value[: -_SPELLING - 1 : -1] for value in positions.spelled], _SPELLING)
    size = (2 * np.log2(positions.length[: len(head), None]) + 1).astype(np.uint64)
    pairs, rows = joined(joined(attribute, head[:, :-1]), head[:, 1:]), np.arange(len(head))
    return [
        *_twice(attribute, hashed(positions.forms), 0.8),
        *_twice(attribute, size, 0.3),
        *_twice(attribute, outline(head), 0.3),
        *_twice(attribute, prefixes(shapes(tail), [1, 2]), 0.3),
        *_twice(attribute, prefixes(head, [1, 2, 3]), 0.2),
        *_twice(attribute, prefixes(tail, [1, 2, 3]), 0.2),
        Block(joined(attribute, head), 0.12 * (head != 0), rows),
        Block(pairs, 0.12 * (head[:, 1:] != 0), rows),
    ]


def _context(options: Options, attribute: Hashes) -> list[Block]:
    before = code_points([c.before[::-1] for c in options.candidates], CONTEXT)
    after = code_points([c.after for c in options.candidates], CONTEXT)
    blocks = _twice(attribute, outline(before), 0.17)
    for side in (before, after):
        blocks += _twice(attribute, prefixes(side, [1, 2, 3, 4, 6]), 0.17)
        blocks += _twice(attribute, prefixes(shapes(side), [1, 2, 3]), 0.17)
    return blocks


def _beyond_votes(positions: Positions, attribute: Hashes) -> list[Block]:
    """The text's support, nulls, the subject, and the systems' own scores."""
    options, said = positions.options, positions.options.opinions
    absent = np.array([not c.in_text for c in options.candidates], dtype=float)[:, None]
    subject, owned = hashed(positions.subjects), positions.owned[: len(attribute), None]
    return [
        *_twice(attribute, ALWAYS, absent),
        *_twice(attribute, ALWAYS, options.mean(said.denies)[: len(attribute), None]),
        *_twice(attribute, subject, 0.5 * owned),
        *_twice(attribute, joined(subject, hashed(positions.forms)), 0.8 * owned),
        Block(ALWAYS, options.total(said.score)[:, None]),
        Block(hashed(options.systems)[said.system], said.score[:, None], said.row),
    ]


def _terms(options: Options, terms: dict[str, Floats], attribute: Hashes) -> list[Block]:
    """The terms that have priors, so that labels correct those weights too."""
    names, columns = hashed(terms).T, np.column_stack(list(terms.values()))
    kind, said = options.kind.astype(np.uint64)[:, None], options.opinions
    # Systems that must spell out a whole triple or element differ far more than taggers do, and
    # their agreement does not show which is right. So a few labels may move their weights a lot.
    writes = _own_part(options, said.backs) * (kind[said.row] == Kind.ELEMENT)
    return [
        Block(joined(kind, names), TERM_SPREAD * columns),
        Block(joined(attribute, names), 0.1 * columns),
        Block(kind, 0.5),
        Block(kind, options.share[:, None] - UNTRAINED_THRESHOLD),
        Block(hashed(options.systems)[said.system], 2 * writes, said.row),
    ]


def _twice(attribute: Hashes, hashes: Hashes, strength: Floats | float) -> list[Block]:
    """For the candidates, which are the first rows."""
    rows = np.arange(len(attribute))
    return [Block(joined(attribute, hashes), strength, rows), Block(hashes, 0.7 * strength, rows)]
