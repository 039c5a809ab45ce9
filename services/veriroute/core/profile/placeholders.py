"""Which words stand for null in an attribute, going by what other systems write beside them."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from veriroute.core.profile.names import GOLD
from veriroute.core.values.placeholders import LONGEST_PLACEHOLDER, may_be_placeholder
from veriroute.messages.identity import normal_form
from veriroute.messages.values import Extraction

_FREQUENT = 3  # places
_CONTESTED = 0.25  # the share of them where another system reads otherwise


class Given(Struct, gc=False):
    """A value with its author. `voters` are all the systems that spoke on its document."""

    doc_id: str
    author: str
    value: Extraction
    voters: frozenset[str]


class _Beside(NamedTuple):
    """At one place: how many systems wrote the word, gave nothing, and gave something else."""

    writers: int
    empty: int
    others: int


def word_of(value: Extraction) -> str | None:
    """Returns a value's normal form, if it is of the kind that could stand for null."""
    spelled = value.value
    if value.start is not None or value.kind != "string" or len(spelled) > LONGEST_PLACEHOLDER:
        return None
    return None if any(map(str.isdigit, spelled)) else normal_form(spelled)


def placeholders_among(given: Sequence[Given], named_by: Iterable[str], typed: bool) -> list[str]:
    """`named_by` are the systems that ever name the attribute. `typed` values have digits."""
    words = [word_of(one.value) for one in given]
    suspects = {word for word in set(words) if word and (typed or may_be_placeholder(word))}
    if not suspects:
        return []
    places: dict[tuple[str, object], dict[str, str | None]] = defaultdict(dict)
    true = set()
    for one, word in zip(given, words, strict=True):
        if one.author == GOLD:
            true.add(word)
        else:
            places[one.doc_id, (one.value.subject, one.value.path)][one.author] = word
    # A system that never names the attribute says nothing by that, unless none has a real value.
    able = set(named_by) if not suspects.issuperset(words) else None
    voters = {one.doc_id: one.voters if able is None else one.voters & able for one in given}
    beside = defaultdict(list)
    for (doc_id, _), written in places.items():
        for word in suspects.intersection(written.values()):
            beside[word].append(_beside(word, written, voters[doc_id]))
    if typed:
        return sorted(word for word, own in beside.items() if _is_no_number(word, own, true))
    return sorted(word for word in beside.keys() - true if _stands_beside_null(beside[word]))


def _beside(word: str, written: Mapping[str, str | None], voters: frozenset[str]) -> _Beside:
    writers = sum(one == word for one in written.values())
    return _Beside(writers, len(voters - written.keys()), len(written) - writers)


def _is_no_number(word: str, places: Sequence[_Beside], true: Container[str | None]) -> bool:
    """Systems agree on a price of "free", but write x where others find a number or nothing."""
    contested = sum(bool(one.empty or one.others) for one in places)
    if may_be_placeholder(word):
        return bool(contested) or len(places) >= _FREQUENT
    return word not in true and contested >= max(_FREQUENT, _CONTESTED * len(places))


def _stands_beside_null(places: Sequence[_Beside]) -> bool:
    """Tells whether a word mostly stands where others are empty. A majority's word counts half."""
    signs = [one for one in places if one.empty >= max(one.others, 1)]
    weight = sum(1 if one.empty >= one.writers else 0.5 for one in signs)
    return weight > len(places) - len(signs) + 0.5
