"""What an attribute's values show: their type, their conventions, and whether there is just one."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from typing import TypeVar

from veriroute.core.profile.names import GOLD, authored
from veriroute.core.profile.placeholders import Given, placeholders_among, word_of
from veriroute.core.values.amounts import Amount, has_amount_shape, parse_amount
from veriroute.core.values.dates import has_date_shape, parse_date, possible_days, read_time
from veriroute.core.values.placeholders import is_placeholder, may_be_placeholder
from veriroute.core.values.reading import AMOUNTS, TRUTH_WORDS
from veriroute.core.values.text import text_key
from veriroute.core.values.units import unit_of
from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import unit_interval
from veriroute.messages.profile import AttributeProfile, Convention, ValueType
from veriroute.messages.values import Extraction
from veriroute.settings import Settings

_SPELLINGS = 200  # of an attribute, to tell its type from
_TYPED = 0.6  # the share of them that must fit a type; the rest are compared as text
_CONSISTENT = 0.95
_NAMES_A_CODE = re.compile(r"(^|_)(id|code|version|zip|postcode|phone|fax|sku|iban|isbn|ref)(_|$)")
_NAMES_AN_AMOUNT = re.compile(r"total|amount|price|cost|tax|balance|sum|rate|fee|weight|qty|quant")

Choice = TypeVar("Choice")


def infer_attributes(
    snapshots: Iterable[Snapshot], settings: Settings, but: Container[str] = ()
) -> dict[str, AttributeProfile]:
    """An attribute whose own values settle no convention takes that of the others."""
    given: dict[str, list[Given]] = defaultdict(list)
    named_by = defaultdict(set)
    for snapshot in snapshots:
        voters = frozenset(snapshot.reports).difference(snapshot.silent)
        for author, values in authored(snapshot):
            for value in values:
                if value.attribute not in but:
                    mentions = given[value.attribute]
                    named_by[value.attribute].add(author)
                    if _is_a_value(value):
                        mentions.append(Given(snapshot.doc_id, author, value, voters))
    profiles = {}
    for name in sorted(given):
        own = settings.attribute(name)
        single = _is_single(given[name]) if own.single_valued is None else own.single_valued
        kind = own.type or _type_of(name, _telling([m.value for m in given[name]]))
        typed = kind in (*AMOUNTS, "date", "time")
        profiles[name] = AttributeProfile(
            type=kind,
            single_valued=single,
            labelled=own.labelled is not False,
            placeholders=placeholders_among(given[name], named_by[name], typed),
        )
    hints = {name: _hints(given[name], profile.type) for name, profile in profiles.items()}
    everywhere = [hint for own in hints.values() for hint in own]
    usual = _conventions(everywhere)
    for name, profile in profiles.items():
        if profile.type in (*AMOUNTS, "date"):
            own_conventions = _conventions(hints[name]) if hints[name] else usual
            profile.conventions = _relevant(own_conventions, profile.type)
        if profile.type == "money":
            amounts = filter(None, (parse_amount(m.value.value) for m in given[name]))
            named = {amount.currency for amount in amounts if amount.currency}
            codes = {currency[1] for currency in named if currency[1:]}
            profile.several_currencies = len(codes) > 1 or len({one[0] for one in named}) > 1
    return profiles


def _is_a_value(value: Extraction) -> bool:
    return value.kind != "null" and (value.start is not None or not is_placeholder(value.value))


def _telling(values: Sequence[Extraction]) -> list[Extraction]:
    return [one for one in values if not may_be_placeholder(word_of(one) or "")]


def _is_single(mentions: Sequence[Given]) -> bool:
    """Lists say no, and so do spans: a tagger marks whatever there is."""
    listed = sum(bool(m.value.path) and isinstance(m.value.path[-1], int) for m in mentions)
    votes = [m for m in mentions if m.author != GOLD]
    if 5 * listed > len(mentions) or 2 * sum(m.value.start is not None for m in votes) > len(votes):
        return False
    places: dict[tuple[object, ...], set[str]] = defaultdict(set)
    for m in mentions:
        places[m.author, m.doc_id, m.value.subject, m.value.path[:-1]].add(text_key(m.value.value))
    # Either the systems or the gold may show that there can be several.
    several = Counter((place[0] == GOLD, len(values) > 1) for place, values in places.items())
    return all(
        several[gold, False] >= _CONSISTENT * (several[gold, False] + several[gold, True])
        for gold in (False, True)
    )


def _type_of(name: str, values: Sequence[Extraction]) -> ValueType:
    spellings = sorted({value.value for value in values}, key=unit_interval)[:_SPELLINGS]
    if not spellings:
        return "text"
    if sum(text_key(one.value) in TRUTH_WORDS for one in values) >= _TYPED * len(values):
        return "boolean"
    enough = _TYPED * len(spellings)
    spellings = [one for one in spellings if re.search(r"\d", one)]
    if len(spellings) < enough:
        return "text"
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name.rpartition(".")[2]).lower()
    if _NAMES_A_CODE.search(words):
        return "code"
    # Each parser takes a moment to load, so it is asked only if enough values have its shape.
    dated = list(filter(has_date_shape, spellings))
    dates = len(dated) >= enough and any(map(parse_date, dated)) and _count(possible_days, dated)
    times = _count(read_time, [one for one in spellings if len(one) < 60])
    if max(dates, times) >= enough:
        return "time" if times > dates else "date"
    numeric = list(filter(has_amount_shape, spellings))
    amounts = filter(None, map(parse_amount, numeric if len(numeric) >= enough else ()))
    fitting = [a for a in amounts if a.currency or not a.word or _is_a_unit(a.word)]
    if len(fitting) < enough:
        return "text" if 2 * sum(" " in one for one in spellings) > len(spellings) else "code"
    if any(amount.word for amount in fitting):
        money = sum(bool(a.currency) - bool(a.word and not a.currency) for a in fitting) > 0
        return "money" if money else "quantity"
    if 10 * sum(amount.is_padded for amount in fitting) > len(fitting):
        return "code"
    written_as_numbers = any(value.kind == "number" for value in values)
    sure = written_as_numbers or _NAMES_AN_AMOUNT.search(words) or any(map(_is_no_version, fitting))
    # 1.10 may be a version, which 1.1 is not.
    return (
        "number" if sure or not any(re.search(r"\.[1-9]0$", one) for one in spellings) else "code"
    )


def _count(fits: Callable[[str], object], spellings: Iterable[str]) -> int:
    return sum(bool(fits(one)) for one in spellings)


def _is_a_unit(word: str) -> bool:
    return unit_of(word) is not None or text_key(word) in ("pc", "pcs", "ea", "each", "x", "units")


def _is_no_version(amount: Amount) -> bool:
    return (
        bool(re.search(r"[, '’]|\.0\d|^0\.\d\d$", amount.numeral))
        or min(amount.numbers.values()) < 0
    )


def _hints(mentions: Sequence[Given], kind: ValueType) -> list[tuple[str, Convention]]:
    """Each author's spellings that can be read in one way only, such as 1.234,5 or 25/12/2026."""
    hints = []
    for author, spelled in {
        (m.author, m.value.value) for m in mentions if m.value.kind == "string"
    }:
        if kind in AMOUNTS and (amount := parse_amount(spelled)) and len(amount.numbers) == 1:
            hints.append((author, Convention(decimal=next(iter(amount.numbers)))))
        elif kind == "date" and len(days := parse_date(spelled)) == 1 and None not in days:
            hints.append((author, Convention(day_first=True in days)))
    return hints


def _conventions(hints: Sequence[tuple[str, Convention]]) -> dict[str, Convention]:
    by_author: dict[str, list[Convention]] = defaultdict(list)
    for author, hint in hints:
        by_author[author].append(hint)
    by_author[GOLD] = [hint for _, hint in hints]
    return {
        author: Convention(
            decimal=_prevailing(hint.decimal for hint in own),
            day_first=_prevailing(hint.day_first for hint in own),
        )
        for author, own in sorted(by_author.items())
    }


def _prevailing(choices: Iterable[Choice | None]) -> Choice | None:
    counts = Counter(choice for choice in choices if choice is not None)
    return next((one for one, n in counts.items() if n >= _CONSISTENT * counts.total()), None)


def _relevant(conventions: dict[str, Convention], kind: ValueType) -> dict[str, Convention]:
    """What this type needs: the usual convention, and the systems' where that is open."""
    own = {
        author: Convention(day_first=one.day_first)
        if kind == "date"
        else Convention(decimal=one.decimal)
        for author, one in conventions.items()
    }
    return {
        author: one
        for author, one in own.items()
        if one != Convention() and (author == GOLD or one != own[GOLD])
    }
