"""Whether a system that has no row on a document has a say on it.

One that writes objects or fields writes something for each document that it sees, so it has none.
A tagger may have found nothing. The whole run shows whether that is how it comes to be silent: one
that saw a document stays silent only by missing all that the others agree on there.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from veriroute.core.arrays import Floats
from veriroute.messages.candidates import Candidate, Snapshot, Tally
from veriroute.messages.profile import SystemProfile
from veriroute.settings import Settings

_MOST_COVERAGE = 0.98  # any system may fail on a document
_ROUNDS = 30


def unsaid_votes(
    covering: Collection[str], reported: Collection[str], systems: Mapping[str, SystemProfile]
) -> list[str]:
    """Lists the systems `covering` a document's category whose silence means "nothing here"."""
    return sorted(
        s for s in covering if s in systems and not systems[s].sparse and s not in reported
    )


def voters_of(
    snapshot: Snapshot, candidates: Sequence[Candidate], systems: Mapping[str, SystemProfile]
) -> list[str]:
    """Lists the systems that have a say. A silent one has none if it probably failed here."""
    voters = set(snapshot.reports).difference(snapshot.silent)
    if silent := unsaid_votes(snapshot.silent, (), systems):
        findable = np.array(_findable(candidates, len(voters)))
        voters.update(s for s in silent if _seen(_MOST_COVERAGE, systems[s].recall, findable) > 0.5)
    return sorted(voters)


def profiles_of(
    voters: Iterable[str], systems: Mapping[str, SystemProfile], settings: Settings
) -> dict[str, SystemProfile]:
    """What a tally needs to know of its voters."""
    profiles = {}
    for name in voters:
        group = settings.systems[name].group if name in settings.systems else None
        if group or name in systems:
            profiles[name] = replace(systems.get(name, SystemProfile()), scores=[], group=group)
    return profiles


def sparse_systems(tallies: Sequence[Tally], recalls: Mapping[str, float]) -> Iterator[str]:
    """Yields the systems whose silence is no vote. No silent system may vote in these tallies."""
    spoke, answers = defaultdict(list), dict.fromkeys(recalls, 0)
    for at, tally in enumerate(tallies):
        for system in tally.voters:
            spoke[system].append(at)
        for one in tally.candidates:
            answered = one.start is None and bool(
                one.path or (one.field is not None and not one.subject)
            )
            for system in one.systems:
                answers[system] += 1 if answered else -1
    findable = np.array([_findable(tally.candidates, len(tally.voters)) for tally in tallies])
    categories = np.unique([tally.category for tally in tallies], return_inverse=True)[1]
    for system, own in spoke.items():
        silent = np.isin(categories, categories[own])
        silent[own] = False
        if answers[system] >= 0 or _was_absent(findable[silent], len(own), recalls[system]):
            yield system


def _was_absent(findable: Floats, spoken: int, recall: float) -> bool:
    """Tells whether a system skipped the documents where it is silent. EM fits its coverage."""
    coverage, seen = _MOST_COVERAGE, findable
    for _ in range(_ROUNDS if findable.any() else 0):
        seen = _seen(coverage, recall, findable)
        coverage = min(float(spoken + seen.sum()) / (spoken + len(seen)), _MOST_COVERAGE)
    return bool(np.minimum(findable, 1) @ (seen - 0.5) < 0)


def _findable(candidates: Sequence[Candidate], voters: int) -> float:
    """How many values another system should have found: mostly those that the voters agree on."""
    agreed = sum(len(candidate.systems) >= max(2, voters / 2) for candidate in candidates)
    return max(agreed, (len(candidates) - 1) / 10)


def _seen(coverage: float, recall: float, findable: Floats) -> Floats:
    """Returns the posterior that a silent system saw a document, given that misses come in runs."""
    silent_anyway = coverage * (1 - 0.8 * recall) ** np.sqrt(findable)
    chance: Floats = silent_anyway / (silent_anyway + 1 - coverage)
    return chance
