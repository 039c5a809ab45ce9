"""Days and months, perhaps with a time. A spelling is one only if each word is understood."""

import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from datetime import date, datetime
from functools import cache, lru_cache
from typing import NamedTuple

from veriroute.core.values.meaning import Meaning
from veriroute.core.values.text import text_key
from veriroute.core.values.times import Clock, split_time
from veriroute.messages.profile import Convention

NUMERIC_DATE = (
    r"(?<![\d.])(\d{1,2}|\d{4})(?:([-/.]) ?|年)(\d{1,2})(?:\2 ?|月)(\d{4}|\d{1,2})(?!\d)日?"
)

_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "pl", "sv", "tr", "ru", "id")
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "大正": 1911, "明治": 1867}
_ERAS |= {"R": 2018, "H": 1988, "S": 1925}
_ERA = re.compile(rf"^({'|'.join(_ERAS)}) ?(元|\d\d?)(?= ?年|\.\d\d?\.\d\d?$)")
_FILLERS = {"of", "the", "at", "de", "del", "den", "um", "à", "г", "года", "r", "t"}
_WORD = re.compile(r"(?<=\d)(?:st|nd|rd|th|er|º|o)\b|([^\W\d_年月日년월일]+)")
_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})\.?")
_MARKED = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월](?: ?(\d\d?) ?[日일])?(?: ?\(.\))?")
_MONTH = re.compile(r"(?P<year>\d{4})[-/](?P<month>\d\d)|(?P<first>\d\d?)[-/](?P<last>\d{4})")
_NAMED = re.compile(r"(?:(\d{1,4})[-/., ]*)?§[-/., ]*(?:(\d\d?)[-/, ]+)?['’]?(\d{1,4})\.?")
_WITHOUT_YEAR = re.compile(r"(\d\d?)[-/](\d\d?)")
_LONGEST = 80
_FIRST_SHORT_YEAR = 1969  # as POSIX has it; a year that stays open is only compared by this


class Day(NamedTuple):
    """A month has no `day`, and a `year` under 100 no century."""

    year: int
    month: int
    day: int | None

    def in_years_from(self, first: int) -> "Day":
        return self._replace(year=first + (self.year - first) % 100) if self.year < 100 else self

    def __str__(self) -> str:
        return f"{self.year:04}-{self.month:02}" + (f"-{self.day:02}" if self.day else "")


class Moment(NamedTuple):
    """A parsed date. `days` has its readings by whether the day comes first, or under `None`."""

    days: dict[bool | None, Day]
    clock: Clock | None


@lru_cache(maxsize=1 << 14)
def parse_date(value: str) -> Moment | None:
    if len(value) > _LONGEST:
        return None
    clock, rest = split_time(" ".join(unicodedata.normalize("NFKC", value).split()))
    rest = _ERA.sub(lambda era: str(_ERAS[era[1]] + int(era[2].replace("元", "1"))), rest)
    days = {
        order: day
        for order, day in _readings(rest).items()
        if _exists(day) and (day.day or not clock)
    }
    return Moment(days, clock) if days else None


def read_date(value: str, convention: Convention) -> Meaning | None:
    """Gives a date its meaning. If the order of day and month is unknown, it counts as written."""
    if (moment := parse_date(value)) is None:
        return None
    days, clock = moment
    if len(set(days.values())) > 1 and convention.day_first is None:
        return Meaning((text_key(value),))
    written = days.get(convention.day_first) or next(iter(days.values()))
    first, last = convention.years or (0, -1)
    day = written.in_years_from(first)
    settled = written.year >= 100 or last - 100 < day.year <= last
    day = day if settled else written.in_years_from(_FIRST_SHORT_YEAR)
    if clock is None:
        return Meaning((str(day),), str(day) if settled else None)
    instant = None
    with suppress(OverflowError, ValueError):  # at the calendar's end, or on 29 February 1900
        if clock.offset is not None:
            instant = str(datetime.fromisoformat(f"{day}T{clock.time}") - clock.offset)
    return Meaning((str(day), *clock.parts), f"{day}T{clock}" if settled else None, instant)


def possible_days(value: str) -> set[str]:
    """Lists the ISO dates that an ambiguous date may be or, for one like 7/18, their endings."""
    if match := _WITHOUT_YEAR.fullmatch(value.strip()):
        orders = (match.group(1, 2), match.group(2, 1))
        return {f"-{month:0>2}-{day:0>2}" for month, day in orders if 0 < int(month) <= 12}
    moment = parse_date(value)
    days = moment.days.values() if moment else ()
    return {str(day.in_years_from(_FIRST_SHORT_YEAR)) for day in days}


def _readings(written: str) -> dict[bool | None, Day]:
    if match := _MARKED.fullmatch(written):
        return {None: Day(int(match[1]), int(match[2]), int(match[3]) if match[3] else None)}
    if not re.search(r"\d\d", written) or "§" in written:
        return {}
    words = [word.lower() for word in _WORD.findall(written) if word]
    words = [word for word in words if word not in _FILLERS]
    months, weekdays = _names() if words else ({}, {})
    month = words.pop() if words and words[-1] in months else None
    shape = _WORD.sub(lambda word: "§" if word[0].lower() == month else "", written)
    shape = shape.replace("()", "").strip(" ,.")
    days = _named(shape, months[month]) if month else _numeric(shape)
    # Any other word must name the weekday, and the right one.
    return {
        order: day
        for order, day in days.items()
        if all(_weekday(day) in weekdays.get(word, ()) for word in words)
    }


def _numeric(shape: str) -> dict[bool | None, Day]:
    if match := _MONTH.fullmatch(shape):
        year, month = match["year"] or match["last"], match["month"] or match["first"]
        return {None: Day(int(year), int(month), None)} if _is_recent(year) else {}
    if not (match := _NUMERIC.fullmatch(shape)):
        return {}
    first, second, third = map(int, match.group(1, 3, 4))
    if len(match[1]) == 4:
        return {None: Day(first, second, third)} if first >= 100 else {}
    if len(match[1]) == 3 or not _is_a_year(match[4]):
        return {}
    return {True: Day(third, second, first), False: Day(third, first, second)}


def _named(shape: str, month: int) -> dict[bool | None, Day]:
    match = _NAMED.fullmatch(shape)
    numbers = list(filter(None, match.groups())) if match else []
    if len(numbers) == 1 and len(numbers[0]) == 4:
        return {None: Day(int(numbers[0]), month, None)} if _is_a_year(numbers[0]) else {}
    if len(numbers) != 2:
        return {}
    year, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
    return {None: Day(int(year), month, int(day))} if _is_a_year(year) else {}


def _is_a_year(digits: str) -> bool:
    return len(digits) == 2 or int(digits) >= 1000


def _is_recent(year: str) -> bool:
    """Tells a month such as 2026-03 from a number such as 4711-03."""
    return 1800 <= int(year) < 2200


def _weekday(day: Day) -> int | None:
    if day.day is None or not _exists(day):
        return None
    return date(day.in_years_from(_FIRST_SHORT_YEAR).year, day.month, day.day).weekday()


def _exists(day: Day) -> bool:
    try:
        date(
            day.in_years_from(_FIRST_SHORT_YEAR).year, day.month, 1 if day.day is None else day.day
        )
    except ValueError:
        return False
    return True


@cache
def _names() -> tuple[dict[str, int], dict[str, set[int]]]:
    """The months by each name that fits only one, and the weekdays that each name may mean."""
    from babel import Locale

    months: dict[str, set[int]] = defaultdict(set, {"sept": {9}, "mrz": {3}})
    weekdays: dict[str, set[int]] = defaultdict(set, {"tues": {1}, "thur": {3}, "thurs": {3}})
    for locale in map(Locale, _LANGUAGES):
        for found, table in ((months, locale.months), (weekdays, locale.days)):
            for context in ("format", "stand-alone"):
                for width in ("wide", "abbreviated"):
                    for number, name in table[context][width].items():
                        found[name.lower().rstrip(".")].add(number)
    return {name: min(numbers) for name, numbers in months.items() if len(numbers) == 1}, weekdays
