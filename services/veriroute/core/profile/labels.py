"""Fields that take one of a few labels, and which labels lie near each other.

Order is learned and not read: systems confuse "low" with "medium" more than with "high".
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import permutations

from veriroute.messages.candidates import Tally
from veriroute.messages.profile import LabelProfile

_MOST_LABELS = 20
_REPEATS = 10  # fields for each label, on average
_COVERED = 0.95  # of the votes; the rest may be slips

Field = dict[str, int]  # votes by key


def labels_in(tallies: Sequence[Tally]) -> dict[str, LabelProfile]:
    fields: dict[str, dict[tuple[int, int], Field]] = defaultdict(lambda: defaultdict(dict))
    for at, tally in enumerate(tallies):
        for one in tally.candidates:
            if one.field is not None and one.start is None and not one.subject:
                fields[one.attribute][at, one.field][one.match_key] = len(one.systems)
    found = {name: _labels(list(fields[name].values())) for name in sorted(fields)}
    return {name: labels for name, labels in found.items() if labels}


def _labels(fields: Sequence[Field]) -> LabelProfile | None:
    votes = Counter[str]()
    for field in fields:
        votes.update(field)
    commonest = sorted(votes, key=lambda key: (-votes[key], key))
    shares = {
        key: round(votes[key] / votes.total(), 2)
        for key in commonest[: min(_MOST_LABELS, len(fields) // _REPEATS)]
    }
    if sum(shares.values()) < _COVERED:
        return None
    shares = {key: share for key, share in shares.items() if share}
    rivals = Counter(pair for own in fields for pair in permutations(shares.keys() & own, 2))
    near: dict[str, dict[str, float]] = defaultdict(dict)
    for (one, other), count in sorted(rivals.items()):
        # If errors fell anywhere, two labels would meet as often as either is the true one.
        by_chance = rivals.total() * (shares[one] + shares[other]) / (2 * (len(shares) - 1))
        if (excess := round((count - by_chance) / (count + _REPEATS), 1)) > 0:
            near[one][other] = excess
    return LabelProfile(shares=shares, near=dict(near))
