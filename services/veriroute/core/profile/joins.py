"""Which attributes were joined across the systems' shapes, and which only look alike."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

from veriroute.core.profile.names import key_form
from veriroute.core.shapes.meeting import shapes_met
from veriroute.core.values.text import text_key
from veriroute.messages.candidates import Snapshot
from veriroute.settings import Settings

_MOST_SHARING = 5  # a value that more attributes have, such as 0, shows nothing
_MOST_PAIRS = 50


def all_met(
    documents: Mapping[str, Snapshot], settings: Settings
) -> tuple[dict[str, Snapshot], dict[str, list[str]]]:
    """The documents in their usual shapes, and what each attribute that moved has become."""
    met, joined = {}, defaultdict(set)
    for doc_id, snapshot in documents.items():
        met[doc_id], moves, _ = shapes_met(snapshot, settings)
        for old, new in moves:
            joined[old].add(new)
    return met, {old: sorted(new) for old, new in sorted(joined.items())}


def look_alikes(snapshots: Iterable[Snapshot]) -> list[tuple[str, str]]:
    """Attributes that no system has both of, and that mostly hold one value or are named alike."""
    users, documents = defaultdict(set), defaultdict(set)
    equal = Counter[tuple[str, str]]()
    for snapshot in snapshots:
        holders = defaultdict(set)
        for system, values in snapshot.reports.items():
            for value in values:
                users[value.attribute].add(system)
                if value.kind != "null" and value.start is None:
                    documents[value.attribute].add(snapshot.doc_id)
                    holders[text_key(value.value)].add(value.attribute)
        equal.update(set(_pairs(holders.values())))
    named = defaultdict(set)
    for name in documents:
        named[key_form(name.replace(".", "_"))].add(name)
    alike = {
        (one, other)
        for (one, other), count in equal.items()
        if 2 * count >= max(len(documents[one]), len(documents[other]))
    }
    alike.update(_pairs(named.values()))
    return sorted(pair for pair in alike if users[pair[0]].isdisjoint(users[pair[1]]))[:_MOST_PAIRS]


def _pairs(groups: Iterable[set[str]]) -> Iterator[tuple[str, str]]:
    for names in groups:
        if 1 < len(names) <= _MOST_SHARING:
            yield from combinations(sorted(names), 2)
