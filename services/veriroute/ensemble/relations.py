"""What the document's other candidates say about each one: rivals, repeats and neighbours."""

import numpy as np

from veriroute.ensemble.layout import Layout
from veriroute.ensemble.table import Flags, Ints, Table
from veriroute.examples import Floats
from veriroute.identity import normal_form

_FAR = 10_000


def relations_of(table: Table, layout: Layout, chance: Floats, share: Floats) -> Floats:
    """Columns for each row, from a first estimate of every row's `chance` and `share` of votes."""
    return np.column_stack(
        [
            *_rivals(layout, chance, share),
            *_repeats(layout, chance, share),
            *_neighbours(layout, layout.attribute, chance),
            *_neighbours(layout, layout.document, chance),
            *_place(table, layout, chance),
        ]
    )


def _rivals(layout: Layout, chance: Floats, share: Floats) -> list[Floats]:
    """The strongest overlapping candidate of each kind, and their support together."""
    row, rival = layout.row, layout.rival
    alike, around, within = layout.same_attribute, layout.around, layout.within
    one_edge = (layout.start[rival] == layout.start[row]) | (layout.end[rival] == layout.end[row])

    def best(kind: Flags, strength: Floats) -> Floats:
        strongest = np.zeros(len(chance))
        np.maximum.at(strongest, row[kind], strength[rival[kind]])
        return strongest

    def total(kind: Flags, strength: Floats) -> Floats:
        return np.bincount(row[kind], strength[rival[kind]], len(chance)).astype(float)

    contest = chance + total(alike, chance)
    return [
        *(best(kind, chance) for kind in (alike, alike & around, alike & within)),
        *(best(kind, chance) for kind in (layout.same_span, ~alike & ~within, ~alike & ~around)),
        *(best(kind, share) for kind in (alike, ~alike)),
        *(np.log1p(total(kind, share)) for kind in (alike & one_edge, layout.same_span, ~alike)),
        chance / contest,
        chance / (contest + total(~alike, chance)),
    ]


def _repeats(layout: Layout, chance: Floats, share: Floats) -> list[Floats]:
    """The same value elsewhere in the document, and the attribute's other values."""
    value, attribute, ones = layout.value, layout.attribute, np.ones(len(chance))
    mentions, of_value, of_attribute = (
        _sum(value, ones),
        _sum(value, chance),
        _sum(attribute, chance),
    )
    return [
        _best_other(value, chance),
        _best_other(value, share),
        np.log1p(of_value - chance),
        np.log(mentions),
        np.log1p(_earlier(value, ones)),
        of_value / mentions,
        of_value / _sum(layout.form, chance),
        of_value / of_attribute,
        _best_other(attribute, chance),
        np.log1p(of_attribute - chance),
        np.log1p(_earlier(attribute, chance)),
        of_attribute / _sum(attribute, ones),
    ]


def _neighbours(layout: Layout, group: Ints, chance: Floats) -> list[Floats]:
    """The gap to the group's nearest span on each side, overlaps apart, and that span's chance."""
    spanned, columns = layout.start >= 0, []
    for near, far in ((layout.start, layout.end), (-layout.end, -layout.start)):
        keys = (group << 33) + np.where(spanned, far, 2**32 - 1)
        order = np.lexsort((chance, keys))
        place = np.searchsorted(keys[order], (group << 33) + near, side="right") - 1
        other = order[place]
        found = spanned & (place >= 0) & (group[other] == group)
        gap = np.where(found, np.minimum(near - far[other], _FAR), _FAR)
        columns += [np.log1p(gap), found * chance[other], (gap <= 2) * chance[other]]
    return columns


def _place(table: Table, layout: Layout, chance: Floats) -> list[Floats]:
    """Where the candidate stands, and in what kind of document."""
    document = layout.document
    size = np.array([tally.length for tally in table.tallies])[document]
    titles = [normal_form(tally.title) for tally in table.tallies]
    in_title = [
        form in titles[at] for form, at in zip(layout.forms, document.tolist(), strict=True)
    ]
    expected = _sum(document, chance)
    return [
        np.log(layout.length),
        np.maximum(layout.start, 0) / np.maximum(size, 1),
        np.log1p(_earlier(document, chance)),
        np.log1p(size),
        np.log1p(expected),
        expected / np.bincount(document)[document],
        (layout.start < 0).astype(float),
        np.array([candidate.in_text for candidate in table.candidates], dtype=float),
        np.array(in_title, dtype=float),
    ]


def _sum(group: Ints, strength: Floats) -> Floats:
    sums: Floats = np.bincount(group, strength)[group].astype(float)
    return sums


def _best_other(group: Ints, strength: Floats) -> Floats:
    """The greatest strength among the group's other rows, or 0."""
    best, second = np.zeros((2, group.max() + 1))
    np.maximum.at(best, group, strength)
    leads = strength == best[group]
    alone = leads & (np.bincount(group, leads)[group] == 1)
    np.maximum.at(second, group[~alone], strength[~alone])
    others: Floats = np.where(alone, second[group], best[group])
    return others


def _earlier(group: Ints, strength: Floats) -> Floats:
    """The sum over the group's earlier rows. In integers, or rounding would depend on the batch."""
    order = np.argsort(group, kind="stable")
    amounts = (strength[order] * 2**20).astype(np.int64)
    running = np.cumsum(amounts) - amounts
    sums: Floats = np.empty(len(group))
    sums[order] = (running - running[np.searchsorted(group[order], group[order])]) / 2**20
    return sums
