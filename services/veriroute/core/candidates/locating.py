"""Gives candidates their boxes on the original. No box is better than a wrong one.

A value may be printed in several places. A cell takes the one on its item's row and in its
attribute's column, and any other value the one beside its label or its neighbours. A value as
short as `1` is printed all over by chance, so it gets no box without such support.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby, islice
from typing import NamedTuple

from veriroute.core.candidates.mentions import folded
from veriroute.core.candidates.page_search import PageSearch, Wanted
from veriroute.messages.candidates import Candidate, Snapshot, Tally
from veriroute.messages.pages import Page
from veriroute.messages.values import Box

_DISTINCTIVE = 3  # characters
_ITEM_LINES, _LABEL_LINES = 4, 3  # how far an item reaches, and a label above its value
_ANCHOR_CELLS, _ANCHORS = 3, 20  # bound the search for an item's row
_STEM = 4  # characters of a label's word, so that `invoice` meets `Invoices`
_NAME_WORDS = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}|[^\W\d_A-Za-z]{2,}")


class _Spot(NamedTuple):
    """A place on a page. `upright` is its box as if the page's lines ran from left to right."""

    page: int
    box: Box
    upright: Box

    def lines_from(self, other: "_Spot") -> float:
        """The distance between their rows, in heights of the lower box. It is 0 on one row."""
        if self.page != other.page:
            return math.inf
        (_, top, _, bottom), (_, its_top, _, its_bottom) = self.upright, other.upright
        height = max(min(bottom - top, its_bottom - its_top), 1e-4)
        return max(max(top, its_top) - min(bottom, its_bottom) + height / 2, 0) / height

    def nearness(self, others: Iterable["_Spot"]) -> float:
        return max((1 / (1 + self.lines_from(other)) for other in others), default=0)

    def shares_column(self, other: "_Spot") -> bool:
        return self.upright[0] < other.upright[2] and other.upright[0] < self.upright[2]


class _Spots(list[_Spot]):
    """A value's places. In a long table there are thousands, so they are also kept by page."""

    def __init__(self, spots: list[_Spot]) -> None:
        super().__init__(spots)
        self._by_page = {page: list(own) for page, own in groupby(spots, lambda spot: spot.page)}

    def around(self, row: _Spot, lines: float) -> list[_Spot]:
        return [spot for spot in self._by_page.get(row.page, ()) if spot.lines_from(row) <= lines]


def located(tally: Tally, snapshot: Snapshot, pages: Sequence[Page]) -> Tally:
    """Sets the boxes in a tally, and returns it. A box that a system gave is kept."""
    if pages:
        tally.ocr = snapshot.original == snapshot.revision and any(page.ocr for page in pages)
        _Locating(tally, pages).run()
    return tally


class _Locating:
    def __init__(self, tally: Tally, pages: Sequence[Page]) -> None:
        self._sideways = [_is_sideways(page) for page in pages]
        self._labels: dict[tuple[int, str], list[_Spot]] = defaultdict(list)
        stems = {stem for one in tally.candidates for stem in _label_of(one)}
        for number, page in enumerate(pages, 1):
            for word in page.words:
                if (stem := folded(word.text)[:_STEM]) in stems:
                    self._labels[number, stem].append(self._spot(number, word.box))
        searches = list(enumerate(map(PageSearch, pages), 1))

        @cache
        def spots_of(wanted: Wanted, page: int | None) -> _Spots:
            within = [(n, search) for n, search in searches if page in (None, n)]
            for find in (PageSearch.exact, PageSearch.wrapped, PageSearch.near):
                if found := [self._spot(n, box) for n, one in within for box in find(one, wanted)]:
                    break
            return _Spots(found)

        # Equal values on one row go from left to right, in the order of the systems' keys.
        keys = {key: place for own in tally.key_order.values() for place, key in enumerate(own)}
        candidates = sorted(
            (one for one in tally.candidates if "boolean" not in (one.type, one.kind)),
            key=lambda one: keys.get(one.attribute.rpartition(".")[2], 0),
        )
        self._spots = {one.id: spots_of(Wanted.of(one), one.page) for one in candidates}
        for one in candidates:
            if one.box and len(pages) == 1:
                one.page = one.page or 1
            if one.box and one.page and one.page <= len(pages):
                self._spots[one.id] = _Spots([self._spot(one.page, one.box)])
        self._candidates = [one for one in candidates if self._spots[one.id]]
        self._paths = {key: item.path for key, item in tally.items.items()}
        self._taken: dict[_Spot, Candidate] = {}

    def run(self) -> None:
        rows = self._rows()
        columns: dict[str, list[_Spot]] = defaultdict(list)
        neighbours: dict[object, list[tuple[str, _Spot]]] = defaultdict(list)
        for one in self._candidates:
            spots, row = self._spots[one.id], rows.get(one.item or "")
            if row and len(own := spots.around(row, 0)) == 1:
                columns[one.attribute] += own
            elif not one.item and len(spots) == 1 and _is_distinctive(one):
                neighbours[_group(one)].append((one.attribute, spots[0]))
        for one in (one for one in self._candidates if one.box is None):
            if row := rows.get(one.item or ""):
                spot = self._of_cell(one, row, columns[one.attribute][:_ANCHORS])
            else:
                others = [spot for name, spot in neighbours[_group(one)] if name != one.attribute]
                spot = self._of_field(one, others[:_ANCHORS])
            if spot:
                one.page, one.box, self._taken[spot] = spot.page, spot.box, one

    def _rows(self) -> dict[str, _Spot]:
        """Finds each item's row: the place of a rare cell around which most other cells stand."""
        items: dict[str, list[Candidate]] = defaultdict(list)
        for one in self._candidates:
            if one.item:
                items[one.item].append(one)
        rows: dict[str, _Spot] = {}
        used: set[_Spot] = set()

        def nearest(anchor: _Spot, cells: list[Candidate]) -> dict[_Spot, Candidate]:
            around = ((self._spots[cell.id].around(anchor, _ITEM_LINES), cell) for cell in cells)
            return {min(spots, key=anchor.lines_from): cell for spots, cell in around if spots}

        def support(anchor: _Spot, cells: list[Candidate]) -> float:
            """What an earlier item has used counts half, so that equal items go in order."""
            return sum(
                anchor.nearness([spot]) * (1 + _is_distinctive(cell)) / (1 + (spot in used))
                for spot, cell in nearest(anchor, cells).items()
            )

        for item in sorted(items, key=lambda key: _in_order(self._paths.get(key, ()))):
            cells = sorted(items[item], key=lambda c: (len(self._spots[c.id]), -len(c.value)))
            if len({cell.attribute for cell in cells}) > 1:
                anchors: list[_Spot] = []
                for spots in (self._spots[cell.id] for cell in cells[:_ANCHOR_CELLS]):
                    unused = (spot for spot in spots if spot not in used)
                    anchors += list(islice(unused, _ANCHORS)) or spots[:_ANCHORS]
                rows[item] = row = max(anchors, key=lambda anchor: support(anchor, cells))
                used.update(nearest(row, cells))
        return rows

    def _of_cell(self, one: Candidate, row: _Spot, column: list[_Spot]) -> _Spot | None:
        def in_column(spot: _Spot) -> float:
            others = [other for other in column if other != spot]
            return sum(map(spot.shares_column, others)) / max(len(others), 1)

        def score(spot: _Spot) -> float:
            return 2 * spot.nearness([row]) + in_column(spot) + self._fit(one, spot, math.inf) / 2

        spots = self._spots[one.id]
        near = spots.around(row, _ITEM_LINES)
        if not _is_distinctive(one):
            # Where the column is known, it must be there. Otherwise it must be on the very row.
            known = len(column) > 2
            near = [s for s in near if (in_column(s) if known else not s.lines_from(row))]
        elif not near and len(spots) == 1:
            return spots[0]
        return max(near, key=score, default=None)

    def _of_field(self, one: Candidate, neighbours: list[_Spot]) -> _Spot | None:
        def score(spot: _Spot) -> float:
            return self._fit(one, spot, _LABEL_LINES) + spot.nearness(neighbours) / 2

        spots: list[_Spot] = self._spots[one.id]
        if not _is_distinctive(one) or (one.start is not None and len(spots) > 1):
            spots = [
                spot
                for spot in spots
                if self._labelled(one, spot, _LABEL_LINES) or spot.nearness(neighbours) == 1
            ]
        return max(spots, key=score, default=None)

    def _fit(self, one: Candidate, spot: _Spot, max_lines: float) -> float:
        """A place that another decision has taken is less likely to be this one's too."""
        other = self._taken.get(spot, one)
        is_taken = _decision(other) != _decision(one)
        return self._labelled(one, spot, max_lines) - is_taken / 4

    def _labelled(self, one: Candidate, spot: _Spot, max_lines: float) -> float:
        """Returns the share of the label's words that are beside a spot, or just above it."""
        stems, found = _label_of(one), 0
        for stem in stems:
            found += any(
                not (lines := spot.lines_from(label))
                or (lines <= max_lines and _is_above(label, spot))
                for label in self._labels.get((spot.page, stem), ())
            )
        return found / max(len(stems), 1)

    def _spot(self, page: int, box: Box) -> _Spot:
        left, top, right, bottom = box
        return _Spot(page, box, (top, left, bottom, right) if self._sideways[page - 1] else box)


def _label_of(one: Candidate) -> list[str]:
    """Returns the word stems of a candidate's attribute or, for a span, of its surroundings."""
    name = one.attribute.rpartition(".")[2] if one.start is None else f"{one.before} {one.after}"
    return [folded(word)[:_STEM] for word in _NAME_WORDS.findall(name)]


def _is_above(label: _Spot, spot: _Spot) -> bool:
    return label.upright[1] < spot.upright[1] and label.shares_column(spot)


def _is_sideways(page: Page) -> bool:
    boxes = [word.box for word in page.words if len(word.text) > _DISTINCTIVE]
    tall = sum((b[3] - b[1]) * page.height > (b[2] - b[0]) * page.width for b in boxes)
    return 2 * tall > len(boxes)


def _is_distinctive(one: Candidate) -> bool:
    return len(folded(one.printed or one.value)) >= _DISTINCTIVE


def _decision(one: Candidate) -> tuple[object, ...]:
    return one.attribute, one.item, one.start, one.repeat


def _group(one: Candidate) -> tuple[str | None, str]:
    """The fields of one object, such as a vendor's, are printed together."""
    return one.subject, one.attribute.rpartition(".")[0] or one.attribute


def _in_order(path: Iterable[str | int]) -> list[str]:
    return [f"{step:>9}" for step in path]
