"""What settles an attribute's open spellings: its other spellings, and those beside them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from veriroute.core.profile.names import GOLD
from veriroute.core.profile.placeholders import Given
from veriroute.core.values.amounts import Amount, parse_amount
from veriroute.core.values.dates import parse_date
from veriroute.core.values.reading import AMOUNTS
from veriroute.core.values.units import PERCENT
from veriroute.messages.profile import Convention, ValueType

# The share of hints that must agree. One for `percent` is wrong whenever a system misreads.
_CONSISTENT = {"decimal": 0.95, "day_first": 0.95, "percent": 0.75}
_SLACK = 10  # years


class Hint(NamedTuple):
    """An author's spelling shows this `choice` for a `setting` of the convention."""

    author: str
    setting: str
    choice: object


def hints_in(given: Sequence[Given], kind: ValueType) -> list[Hint]:
    """Takes hints from spellings with only one reading, such as 1.234,5 or 25/12/2026."""
    if kind not in (*AMOUNTS, "date"):
        return []
    hints = []
    for author, spelled in {(m.author, m.value.value) for m in given if m.value.kind == "string"}:
        if kind in AMOUNTS and (amount := parse_amount(spelled)) and len(amount.numbers) == 1:
            hints.append(Hint(author, "decimal", next(iter(amount.numbers))))
        elif kind == "date" and (moment := parse_date(spelled)) and len(moment.days) == 1:
            hints += [Hint(author, "day_first", one) for one in moment.days if one is not None]
    return hints


def conventions_of(
    given: Sequence[Given], kind: ValueType, own: list[Hint], elsewhere: list[Hint]
) -> dict[str, Convention]:
    """Returns the usual convention under "", and those of the systems that differ from it.

    The attribute's `own` hints count first, then the numbers beside its values, and then the
    hints from `elsewhere`.
    """
    beside = list(_hints_beside(given)) if kind in AMOUNTS else []
    setting = "decimal" if kind in AMOUNTS else "day_first"
    sources = (
        [hint for hint in one if hint.setting == setting] for one in (own, beside, elsewhere)
    )
    hints = next(filter(None, sources), []) + [one for one in beside if one.setting == "percent"]
    usual = _prevailing(hints)
    usual["years"] = _years(given) if kind == "date" else None
    conventions = {GOLD: Convention(**usual)}
    for author in sorted({hint.author for hint in hints} - {GOLD}):
        mine = Convention(**usual | _prevailing(hint for hint in hints if hint.author == author))
        if mine != conventions[GOLD]:
            conventions[author] = mine
    return {author: one for author, one in conventions.items() if one != Convention()}


def _prevailing(hints: Iterable[Hint]) -> dict[str, Any]:
    counts: dict[str, Counter[object]] = defaultdict(Counter)
    for hint in hints:
        counts[hint.setting][hint.choice] += 1
    return {
        setting: next((c for c, n in own.items() if n >= _CONSISTENT[setting] * own.total()), None)
        for setting, own in counts.items()
    }


def _hints_beside(given: Sequence[Given]) -> Iterator[Hint]:
    """$3.459 beside the JSON number 3.459 has a decimal point. 0.19 beside 19% is a fraction."""
    documents: dict[str, list[tuple[Given, Amount]]] = defaultdict(list)
    for one in given:
        if amount := parse_amount(one.value.value):
            documents[one.doc_id].append((one, amount))
    for amounts in documents.values():
        numbers = {a.numbers.get(".") for one, a in amounts if one.value.kind == "number"}
        percentages = {n for _, a in amounts if a.unit == PERCENT for n in a.numbers.values()}
        for one, amount in amounts:
            marks = [mark for mark, number in amount.numbers.items() if number in numbers]
            if one.value.kind == "string" and len(marks) == 1 < len(amount.numbers):
                yield Hint(one.author, "decimal", marks[0])
            if percentages and amount.is_bare:
                yield from _percent_hints(one.author, amount.numbers.values(), percentages)


def _percent_hints(
    author: str, numbers: Iterable[Decimal], percentages: set[Decimal]
) -> Iterator[Hint]:
    for number in set(filter(None, numbers)):
        if (number in percentages) != (100 * number in percentages):
            yield Hint(author, "percent", "points" if number in percentages else "fraction")


def _years(given: Sequence[Given]) -> tuple[int, int] | None:
    """The decades around the years that are written in full."""
    moments = filter(None, map(parse_date, {one.value.value for one in given}))
    years = sorted(day.year for one in moments for day in one.days.values() if day.year >= 100)
    if not years:
        return None
    outliers = len(years) // 20  # misread, perhaps
    return years[outliers] // 10 * 10 - _SLACK, years[-1 - outliers] // 10 * 10 + 9 + _SLACK
