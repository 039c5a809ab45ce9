"""What a document's gold establishes, when annotators disagree or judged only some values."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from veriroute.inputs.packing import PackedRow
from veriroute.messages.identity import normal_form
from veriroute.messages.values import UNSTATED

_Place = tuple[str, int | None]


def agreed(rows: Sequence[tuple[str, PackedRow]]) -> tuple[list[PackedRow], bool]:
    """From each file's rows, the true values and whether all others are false."""
    marks = {(file, row.line): row for file, row in rows if row.attribute == UNSTATED}
    values = [((file, row.line), row) for file, row in rows if row.attribute != UNSTATED]
    complete: dict[str | None, set[Hashable]] = {
        mark.subject: set() for mark in marks.values() if "partial" not in mark.hints
    }
    places: dict[Hashable, set[_Place]] = defaultdict(set)
    denied, unsure = set(), set()
    for place, row in values:
        key, mark = _meaning(row), marks.get(place)
        if mark is None or "partial" not in mark.hints:
            said = complete.setdefault(mark.subject if mark else None, set())
            if "rejected" not in row.hints:
                said.add(key)
        if "rejected" in row.hints:
            denied.add(key)
        elif "unsure" in row.hints:
            unsure.add(key)
        else:
            places[key].add(place)
    disputed = {
        key for key in places if key in denied or any(key not in s for s in complete.values())
    }
    annotations = [row for place, row in values if place in marks and _meaning(row) in places]
    disputed.update(_clashing(annotations, places))
    lost = any("lost" in row.hints for _, row in rows)
    true = [row for _, row in values if (key := _meaning(row)) in places and key not in disputed]
    return true, bool(complete) and not (disputed or unsure or lost)


def _meaning(row: PackedRow) -> Hashable:
    return row.start, row.end, row.attribute.casefold(), normal_form(row.value), row.subject


def _clashing(rows: list[PackedRow], places: dict[Hashable, set[_Place]]) -> Iterator[Hashable]:
    """Separate annotations of one text add up, except where they read the same words otherwise."""
    clusters: list[set[Hashable]] = []
    reach = 0
    for row in sorted((row for row in rows if row.end), key=lambda row: row.start or 0):
        if not clusters or (row.start or 0) >= reach:
            clusters.append(set())
        clusters[-1].add(_meaning(row))
        reach = max(reach, row.end or 0)
    for cluster in clusters:
        if len({frozenset(places[key]) for key in cluster}) > 1:
            yield from cluster
