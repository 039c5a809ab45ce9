"""Which candidates are asked about together, in one choice.

A field's values are one question. Elsewhere a value's mentions are one option, and options that
are readings of the same words join, for as long as the question stays small enough to take in.
Two that do not overlap must be the parts of a third, as "Mira" and "Holt" are of "Mira Holt".
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations, pairwise

import numpy as np

from veriroute.core.arrays import Floats, Ints, numbered
from veriroute.core.candidates.overlaps import overlaps
from veriroute.messages.candidates import Candidate
from veriroute.messages.tasks import MAX_MENTIONS, MAX_OPTIONS

_Pair = tuple[int, int]
_OptionKey = tuple[str, str]
_WHOLE_TO_PART = 5


def option_key(candidate: Candidate) -> _OptionKey:
    return candidate.attribute, candidate.match_key


def group_rivals(candidates: Sequence[Candidate], prior: Floats, apart: Sequence[Hashable]) -> Ints:
    """A question's number for each candidate. Those that differ in `apart` never share one."""
    scopes = [(own, c.subject, c.item, c.field) for own, c in zip(apart, candidates, strict=True)]
    groups = [[index] for index in range(len(candidates))]
    likeliest_first = np.argsort(-prior, kind="stable").tolist()
    keys = list(map(option_key, candidates))
    readings = [*_readings(candidates, prior), *_extensions(candidates, scopes)]
    kin = _Kin(candidates, keys, readings)
    alike = (
        *_neighbours((i, (scopes[i], key)) for i, key in enumerate(keys)),
        *_neighbours((i, scopes[i]) for i in likeliest_first if candidates[i].field is not None),
    )
    for i, j in (*alike, *readings):
        if groups[i] is not groups[j] and scopes[i] == scopes[j]:
            joined = groups[i] + groups[j]
            options = {keys[k] for k in joined}
            small = len(joined) <= MAX_MENTIONS and len(options) <= MAX_OPTIONS
            if small and (candidates[i].field is not None or kin.belong_together(options)):
                for k in joined:
                    groups[k] = joined
    return numbered(group[0] for group in groups)


class _Kin:
    """Which options share words. A long span that merely holds two values does not join them."""

    def __init__(
        self, candidates: Sequence[Candidate], keys: Sequence[_OptionKey], readings: Iterable[_Pair]
    ) -> None:
        self._overlapping = defaultdict[_OptionKey, set[_OptionKey]](set)
        self._wholes = defaultdict[_OptionKey, set[_OptionKey]](set)
        for i, j in (way for pair in readings for way in (pair, pair[::-1])):
            self._overlapping[keys[i]].add(keys[j])
            if len(candidates[j].value) <= _WHOLE_TO_PART * len(candidates[i].value):
                self._wholes[keys[i]].add(keys[j])

    def belong_together(self, options: set[_OptionKey]) -> bool:
        return all(
            other in self._overlapping[one] or options & self._wholes[one] & self._wholes[other]
            for one, other in combinations(options, 2)
        )


def _neighbours(keyed: Iterable[tuple[int, Hashable]]) -> Iterator[_Pair]:
    alike = defaultdict(list)
    for index, key in keyed:
        alike[key].append(index)
    return (pair for indices in alike.values() for pair in pairwise(indices))


def _readings(candidates: Sequence[Candidate], prior: Floats) -> Iterator[_Pair]:
    """Overlapping spans, the closest and likeliest first."""
    first, second = overlaps(candidates)
    first, second = first[first < second], second[first < second]
    start, end = np.array([(c.start or 0, c.end or 0) for c in candidates]).reshape(-1, 2).T
    shared = np.minimum(end[first], end[second]) - np.maximum(start[first], start[second])
    covered = np.maximum(end[first], end[second]) - np.minimum(start[first], start[second])
    order = np.argsort(-shared / covered * np.sqrt(prior[first] * prior[second]), kind="stable")
    return zip(first[order].tolist(), second[order].tolist(), strict=True)


def _extensions(candidates: Sequence[Candidate], scopes: Sequence[Hashable]) -> Iterator[_Pair]:
    """Pairs the values without offsets of which one begins or ends as the other does."""
    slots = defaultdict(list)
    for index, one in enumerate(candidates):
        if one.start is None and one.field is None and one.type == "text":
            slots[scopes[index], one.attribute].append(index)
    for step in (1, -1):
        for indices in slots.values():
            words = sorted((candidates[i].value.casefold().split()[::step], i) for i in indices)
            for (short, i), (long, j) in pairwise(words):
                if long[: len(short)] == short:
                    yield i, j
