"""Which fields most documents of a category have, so that an empty one stands out."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from veriroute.messages.candidates import Snapshot, Tally

Shares = dict[str, dict[str, float]]  # by category and attribute

_FEWEST_DOCUMENTS = 5
_USUALLY = 0.8


def usually_filled(tallies: Sequence[Tally]) -> Shares:
    """The share of documents in which most voters fill each of the document's own fields."""
    documents = Counter(tally.category for tally in tallies)
    filled = Counter((tally.category, name) for tally in tallies for name in _filled(tally))
    shares: Shares = defaultdict(dict)
    for (category, name), count in sorted(filled.items()):
        share = count / documents[category]
        if documents[category] >= _FEWEST_DOCUMENTS and share >= _USUALLY:
            shares[category][name] = round(share, 1)
    return dict(shares)


def left_empty(snapshot: Snapshot, shares: Shares, renamed: dict[str, str]) -> Shares:
    """Picks the usually filled fields for which no system has a value in this document."""
    if not (usual := shares.get(snapshot.category)):
        return {}
    given = {v.attribute for own in snapshot.reports.values() for v in own if v.kind != "null"}
    given = {renamed.get(name, name) for name in given}
    empty = {name: share for name, share in usual.items() if name not in given}
    return {snapshot.category: empty} if empty else {}


def _filled(tally: Tally) -> list[str]:
    givers = defaultdict(set)
    for one in tally.candidates:
        if one.field is not None and not (one.item or one.subject):
            givers[one.attribute].update(one.systems)
    return [name for name, systems in givers.items() if 2 * len(systems) > len(tally.voters)]
