"""What the rivals in text fields show: spellings that keep meeting, and free text."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from statistics import median

import numpy as np
from rapidfuzz.fuzz import token_sort_ratio
from rapidfuzz.process import cdist

from veriroute.core.candidates.support import support_among
from veriroute.core.values.text import words
from veriroute.messages.candidates import Candidate, Tally
from veriroute.messages.profile import Meeting, Profile

_FEWEST_MEETINGS = 2
_MANY = 3  # a count that went on rising would send the documents again each time
_MOST_PAIRS = 200
_SHARE_OF_THE_RARER = 0.1  # of its fields. Two common values also meet by chance
_STRAYS = 0.05
_FEWEST_FIELDS, _FEWEST_WORDS = 5, 5
_A_SLIP = 85  # out of 100, the likeness of two readings of one printed text
_MOST_RIVALS, _COMPARED = 10, 500

Rivals = list[Candidate]


def note_wordings(profile: Profile, tallies: Sequence[Tally]) -> None:
    fields: dict[str, dict[tuple[str, int], Rivals]] = defaultdict(lambda: defaultdict(list))
    voters = {tally.doc_id: len(tally.voters) for tally in tallies}
    for tally in tallies:
        for one in tally.candidates:
            if one.field is not None and one.type == "text" and one.start is None:
                fields[one.attribute][tally.doc_id, one.field].append(one)
    for name in fields.keys() & profile.attributes:
        own = profile.attributes[name]
        found = {
            place: sorted(rivals, key=lambda one: -len(one.systems))[:_MOST_RIVALS]
            for place, rivals in fields[name].items()
        }
        own.free_text = _is_free_text(
            [
                rivals
                for (doc_id, _), rivals in found.items()
                if sum(len(one.systems) for one in rivals) > max(voters[doc_id] / 2, 1)
            ]
        )
        own.meetings = [] if own.free_text else _meetings(list(found.values()))


def _is_free_text(fields: Sequence[Rivals]) -> bool:
    """The values are long, and two systems mostly use other words, and not just other letters."""
    if (
        len(fields) < _FEWEST_FIELDS
        or median(_length(own[0].value) for own in fields) < _FEWEST_WORDS
    ):
        return False
    return bool(np.mean(list(map(_agreement, fields))) < 0.5)


def _length(value: str) -> int:
    """Counts a value's words. In scripts without spaces, a word has about two characters."""
    return len(value.split()) + sum(character >= "\u3040" for character in value) // 2


def _agreement(rivals: Rivals) -> float:
    """The share of pairs of systems that read the same words."""
    spelled = [words(one.value[:_COMPARED]) for one in rivals]
    votes = np.array([len(one.systems) for one in rivals])
    alike = cdist(spelled, spelled, scorer=token_sort_ratio) >= _A_SLIP
    return float((votes @ alike @ votes - votes.sum()) / max(votes.sum() * (votes.sum() - 1), 1))


def _meetings(fields: Sequence[Rivals]) -> list[Meeting]:
    """Ranks the pairs that may be one value, each with how many fields an alias would change."""
    leads = Counter(own[0].match_key for own in fields)
    seen, met = Counter(one.match_key for own in fields for one in own), defaultdict(list)
    for own in fields:
        for first, second in combinations(sorted(own, key=lambda one: one.match_key), 2):
            met[first.match_key, second.match_key].append((first, second))
    pairs = [
        (len(own) / min(map(seen.__getitem__, keys)), keys)
        for keys, own in met.items()
        if len(own) >= max(_FEWEST_MEETINGS, _SHARE_OF_THE_RARER * min(map(seen.__getitem__, keys)))
        and (support_among(own[0])[0, 1] > 0 or _is_a_habit(own))
    ]
    best = (keys for _, keys in sorted(pairs, reverse=True)[:_MOST_PAIRS])
    return [(*keys, min(leads[keys[0]], leads[keys[1]], _MANY)) for keys in best]


def _is_a_habit(meetings: Sequence[tuple[Candidate, Candidate]]) -> bool:
    """Tells whether each system keeps to one spelling, as with DE and Germany."""
    first, second = (Counter(s for pair in meetings for s in pair[side].systems) for side in (0, 1))
    return len(meetings) >= _MANY and (first & second).total() <= _STRAYS * (first + second).total()
