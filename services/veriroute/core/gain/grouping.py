"""Which candidates are asked about together, in one choice.

A field's values are one question. Elsewhere a value's mentions are one option, and options that
are readings of the same words join, for as long as one of them overlaps all the others and the
question stays small enough to take in.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from veriroute.core.arrays import Floats, Ints, numbered
from veriroute.core.candidates.overlaps import overlaps
from veriroute.messages.candidates import Candidate
from veriroute.messages.tasks import MAX_MENTIONS, MAX_OPTIONS

_Pair = tuple[int, int]
_OptionKey = tuple[str, str]


def option_key(candidate: Candidate) -> _OptionKey:
    return candidate.attribute, candidate.match_key


def group_rivals(candidates: Sequence[Candidate], prior: Floats, apart: Sequence[Hashable]) -> Ints:
    """A question's number for each candidate. Those that differ in `apart` never share one."""
    scopes = [(own, c.subject, c.item, c.field) for own, c in zip(apart, candidates, strict=True)]
    groups = [[index] for index in range(len(candidates))]
    likeliest_first = np.argsort(-prior, kind="stable").tolist()
    keys = list(map(option_key, candidates))
    readings = [*_readings(candidates, prior), *_extensions(candidates, scopes)]
    touching = {(keys[i], keys[j]) for pair in readings for i, j in (pair, pair[::-1])}
    alike = (
        *_neighbours((i, (scopes[i], key)) for i, key in enumerate(keys)),
        *_neighbours((i, scopes[i]) for i in likeliest_first if candidates[i].field is not None),
    )
    for i, j in (*alike, *readings):
        if groups[i] is not groups[j] and scopes[i] == scopes[j]:
            joined = groups[i] + groups[j]
            options = {keys[k] for k in joined}
            small = len(joined) <= MAX_MENTIONS and len(options) <= MAX_OPTIONS
            if small and (candidates[i].field is not None or _has_centre(options, touching)):
                for k in joined:
                    groups[k] = joined
    return numbered(group[0] for group in groups)


def _has_centre(options: set[_OptionKey], touching: set[tuple[_OptionKey, _OptionKey]]) -> bool:
    """Whether one of them shares its words with every other, so that no chain leads astray."""
    return any(
        all(other == one or (one, other) in touching for other in options) for one in options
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
    """Without offsets, a reading of the same words is a text that begins or ends as another."""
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
