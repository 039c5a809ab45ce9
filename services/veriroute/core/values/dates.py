"""Dates, and times of day."""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from functools import cache, lru_cache
from typing import Any

from veriroute.core.values.meaning import Meaning

NUMERIC_DATE = (
    r"(?<![\d.])(\d{1,2}|\d{4})(?:([-/.]) ?|年)(\d{1,2})(?:\2 ?|月)(\d{4}|\d{1,2})(?!\d)日?"
)

_NUMERIC = re.compile(rf"(?:[^\W\d]{{2,10}}\.?,? )?{NUMERIC_DATE}[.,]?")
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_HALF = rf"\s?([ap])(?:\.?m(?![a-z]{{4}})\.?|(?![a-z])|(?={_MONTH}))"
_TIME = re.compile(
    rf"(?:(?<=\d)T)?(?<![\d:+])(\d\d?)(?:[:h時](\d\d)(?!\d)(?::(\d\d)(?:\.\d+)?)?(?:{_HALF})?分?"
    rf"|(?:\.(\d\d))?{_HALF})(?:\s?(z\b|utc\b|[-+]\d\d:?\d\d$))?",
    re.IGNORECASE,
)
# A month's name, a day and a year. Only these go to dateparser, which is slow to refuse a text.
_WRITTEN = re.compile(
    r"(?:[^\W\d]{2,10}\.?,? )?(?:\d\d?(?:st|nd|rd|th|er|\.)?(?: of| de)?[ /-]?[^\W\d]{3,10}\.?"
    r"(?: de)?,?[ /-]?|[^\W\d]{3,10}\.?[ /-]\d\d?(?:st|nd|rd|th)?,?[ /-])\d\d(?:\d\d)?"
    r"|\d{4}[ /-][^\W\d]{3,10}[ /-]\d\d?",
    re.IGNORECASE,
)
_WITHOUT_YEAR = re.compile(r"(\d\d?)[-/](\d\d?)")
_LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl", "pl", "sv", "tr", "ru", "id"]
_LAST_SHORT_YEAR = 68  # as POSIX has it


def read_time(value: str) -> Meaning | None:
    """The first time of day in it, whatever date, zone or remark stands beside it."""
    clock, _, _ = _split_time(value)
    return Meaning((clock,), clock) if clock else None


def read_date(value: str, day_first: bool | None) -> Meaning | None:
    """`None` if it is no date, or if nothing says whether its day comes first."""
    days = parse_date(value)
    if len(set(days.values())) != 1 and day_first not in days:
        return None
    day = days[day_first] if day_first in days else next(iter(days.values()))
    clock, zone, _ = _split_time(value)
    parts = tuple(filter(None, (day.isoformat(), clock, zone)))
    return Meaning(parts, f"{parts[0]}T{clock}{zone}" if clock else parts[0])


@lru_cache(maxsize=1 << 14)
def parse_date(value: str) -> dict[bool | None, date]:
    """Its readings by whether the day comes first, or under `None` if the order is no question."""
    rest = _split_time(value)[2]
    if match := _NUMERIC.fullmatch(rest):
        first, second, third = map(int, match.group(1, 3, 4))
        if len(match[1]) == 4:
            orders: dict[bool | None, tuple[int, int, int]] = {None: (first, second, third)}
        elif len(match[4]) == 1:
            return {}
        else:
            year = third if third > 99 else third + (2000 if third <= _LAST_SHORT_YEAR else 1900)
            orders = {True: (year, second, first), False: (year, first, second)}
        days = {}
        for day_first, numbers in orders.items():
            with suppress(ValueError):
                days[day_first] = date(*numbers)
        return days
    if _WRITTEN.fullmatch(rest) and (moment := _parser().get_date_data(rest).date_obj):
        return {None: moment.date()}
    return {}


def has_date_shape(value: str) -> bool:
    rest = _split_time(value)[2]
    return any(shape.fullmatch(rest) for shape in (_NUMERIC, _WRITTEN, _WITHOUT_YEAR))


def possible_days(value: str) -> set[str]:
    """What a date that is left open may be: whole ISO dates, or for 7/18 their ends."""
    if match := _WITHOUT_YEAR.fullmatch(value.strip()):
        orders = (match.group(1, 2), match.group(2, 1))
        return {f"-{month:0>2}-{day:0>2}" for month, day in orders if 0 < int(month) <= 12}
    return {day.isoformat() for day in parse_date(value).values()}


def _split_time(value: str) -> tuple[str, str, str]:
    """The time on a 24-hour clock, its offset from UTC, and the rest of the value."""
    value = " ".join(unicodedata.normalize("NFKC", value[:200]).split())
    match = _TIME.search(value)
    if match is None:
        return "", "", value
    hour, minute, second = int(match[1]), int(match[2] or match[5] or 0), int(match[3] or 0)
    if (half := match[4] or match[6]) and hour <= 12:
        hour = hour % 12 + 12 * (half.lower() == "p")
    if hour > 24 or minute > 59 or second > 59:
        return "", "", value
    clock = f"{hour % 24:02}:{minute:02}" + (f":{second:02}" if second else "")
    zone = re.sub(r"(?i)z|utc", "+0000", match[7] or "").replace(":", "")
    rest = f"{value[: match.start()]} {value[match.end() :]}".strip(" ,").removesuffix(" at")
    return clock, zone and f"{zone[:3]}:{zone[3:]}", rest


@cache
def _parser() -> Any:
    from dateparser import DateDataParser

    # Strict, so that no missing part is taken from today's date.
    settings: Any = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    return DateDataParser(_LANGUAGES, use_given_order=True, settings=settings)
