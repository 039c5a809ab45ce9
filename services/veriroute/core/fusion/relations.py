"""What the document's other candidates say about each one: rivals, repeats and neighbours."""

import numpy as np

from veriroute.core.arrays import Flags, Floats, Ints, best_other, crossed, group_sum, numbered
from veriroute.core.fusion.positions import Positions
from veriroute.messages.identity import normal_form

_FAR = 10_000


def relations_of(positions: Positions, chance: Floats) -> list[Floats]:
    """Columns for each row, from a first estimate of every row's `chance`."""
    options, share = positions.options, positions.options.share
    return [
        *_rivals(positions, chance, share),
        *_repeats(positions, chance, share),
        *_neighbours(positions, positions.attribute, chance),
        *_neighbours(positions, options.document, chance),
        *_place(positions, chance),
        *_owners(positions, chance),
    ]


def _owners(positions: Positions, chance: Floats) -> list[Floats]:
    """The likeliest other value of the row's field, item and subject, and of itself elsewhere."""
    options = positions.options
    subject = numbered([*positions.subjects, *range(len(positions.subjects), len(options))])
    chance = chance * (np.arange(len(options)) < len(options.candidates))
    return [
        best_other(options.decision, chance),
        best_other(options.owner + 1, chance) * (options.owner >= 0),
        best_other(crossed(options.document, subject), chance) * positions.owned,
        best_other(positions.form, chance) * positions.owned,
    ]


def _rivals(positions: Positions, chance: Floats, share: Floats) -> list[Floats]:
    """The strongest overlapping candidate of each kind, and their support together."""
    row, rival = positions.row, positions.rival
    alike, around, within = positions.same_attribute, positions.around, positions.within
    one_edge = (positions.start[rival] == positions.start[row]) | (
        positions.end[rival] == positions.end[row]
    )

    def best(kind: Flags, strength: Floats) -> Floats:
        strongest = np.zeros(len(chance))
        np.maximum.at(strongest, row[kind], strength[rival[kind]])
        return strongest

    def total(kind: Flags, strength: Floats) -> Floats:
        return np.bincount(row[kind], strength[rival[kind]], len(chance)).astype(float)

    contest = chance + total(alike, chance)
    return [
        *(best(kind, chance) for kind in (alike, alike & around, alike & within)),
        *(best(kind, chance) for kind in (positions.same_span, ~alike & ~within, ~alike & ~around)),
        *(best(kind, share) for kind in (alike, ~alike)),
        *(np.log1p(total(kind, share)) for kind in (alike & one_edge, positions.same_span, ~alike)),
        chance / contest,
        chance / (contest + total(~alike, chance)),
    ]


def _repeats(positions: Positions, chance: Floats, share: Floats) -> list[Floats]:
    """The same value elsewhere in the document, and the attribute's other values."""
    value, attribute, ones = positions.options.value, positions.attribute, np.ones(len(chance))
    mentions, of_value, of_attribute = (
        group_sum(value, ones),
        group_sum(value, chance),
        group_sum(attribute, chance),
    )
    return [
        best_other(value, chance),
        best_other(value, share),
        np.log1p(of_value - chance),
        np.log(mentions),
        np.log1p(_earlier(value, ones)),
        of_value / mentions,
        of_value / group_sum(positions.form, chance),
        of_value / of_attribute,
        best_other(attribute, chance),
        np.log1p(of_attribute - chance),
        np.log1p(_earlier(attribute, chance)),
        of_attribute / group_sum(attribute, ones),
    ]


def _neighbours(positions: Positions, group: Ints, chance: Floats) -> list[Floats]:
    """The gap to the group's nearest span on each side, overlaps apart, and that span's chance."""
    spanned, columns = positions.start >= 0, []
    for near, far in ((positions.start, positions.end), (-positions.end, -positions.start)):
        keys = (group << 33) + np.where(spanned, far, 2**32 - 1)
        order = np.lexsort((chance, keys))
        place = np.searchsorted(keys[order], (group << 33) + near, side="right") - 1
        other = order[place]
        found = spanned & (place >= 0) & (group[other] == group)
        gap = np.where(found, np.minimum(near - far[other], _FAR), _FAR)
        columns += [np.log1p(gap), found * chance[other], (gap <= 2) * chance[other]]
    return columns


def _place(positions: Positions, chance: Floats) -> list[Floats]:
    """Where the candidate stands, and in what kind of document."""
    options, document = positions.options, positions.options.document
    size = np.array([tally.length for tally in options.tallies])[document]
    titles = [normal_form(tally.title) for tally in options.tallies]
    in_title = [
        form in titles[at] for form, at in zip(positions.forms, document.tolist(), strict=False)
    ]
    expected = group_sum(document, chance)
    return [
        np.log(positions.length),
        np.maximum(positions.start, 0) / np.maximum(size, 1),
        np.log1p(_earlier(document, chance)),
        np.log1p(size),
        np.log1p(expected),
        expected / np.bincount(document)[document],
        (positions.start < 0).astype(float),
        options.padded([candidate.in_text for candidate in options.candidates]),
        options.padded(in_title),
    ]


def _earlier(group: Ints, strength: Floats) -> Floats:
    """The sum over the group's earlier rows. In integers, or rounding would depend on the batch."""
    order = np.argsort(group, kind="stable")
    amounts = (strength[order] * 2**20).astype(np.int64)
    running = np.cumsum(amounts) - amounts
    sums: Floats = np.empty(len(group))
    sums[order] = (running - running[np.searchsorted(group[order], group[order])]) / 2**20
    return sums
