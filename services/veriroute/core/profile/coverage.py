"""Whether a system that has no row on a document saw it.

One that saw it stays silent by missing everything that the others agree on. Its misses come in
runs, so that is likelier than its recall alone would make it. One that did not see it always does.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from veriroute.core.arrays import Flags, Floats
from veriroute.messages.candidates import Candidate, Snapshot
from veriroute.messages.profile import SystemProfile

_MOST_COVERAGE = 0.98  # any system may fail on a document
_DOCUMENTS_ASSUMED_SEEN = 2
_ROUNDS = 30


def voters_of(
    snapshot: Snapshot, candidates: Sequence[Candidate], systems: Mapping[str, SystemProfile]
) -> list[str]:
    """The systems that reported, less those whose silence is better explained by absence."""
    voters = set(snapshot.reports)
    if snapshot.silent:
        agreed = np.array(agreed_on(candidates, len(voters) - len(snapshot.silent)))
        for name in snapshot.silent:
            own = systems.get(name) or SystemProfile()
            if chance_seen(own.coverage, own.recall, agreed) < 0.5:
                voters.remove(name)
    return sorted(voters)


def agreed_on(candidates: Sequence[Candidate], voters: int) -> int:
    """How many of them two systems or more, and half of these voters, have found."""
    return sum(len(candidate.systems) >= max(2, voters / 2) for candidate in candidates)


def chance_seen(coverage: float, recall: float, agreed: Floats) -> Floats:
    """Given silence on documents in which the others agree on so many values."""
    seen = min(coverage, _MOST_COVERAGE)
    silent_anyway = seen * (1 - 0.8 * recall) ** np.sqrt(agreed)
    chance: Floats = silent_anyway / (silent_anyway + 1 - seen)
    return chance


def coverage_of(silent: Flags, recall: float, agreed: Floats) -> float:
    """The share of documents seen that best explains a system's silences, by EM."""
    coverage, assumed = 1.0, _DOCUMENTS_ASSUMED_SEEN
    for _ in range(_ROUNDS if silent.any() else 0):
        seen = np.count_nonzero(~silent) + chance_seen(coverage, recall, agreed[silent]).sum()
        coverage = float(seen + assumed) / (len(silent) + assumed)
    return coverage
