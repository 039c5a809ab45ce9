"""Times of day."""

import re
from datetime import timedelta
from typing import NamedTuple

from veriroute.core.values.meaning import Meaning

_TIME = re.compile(
    r"""
    (?:(?P<early>午前|午後|上午|下午|오전|오후|\b[ap]m\b)\ ?)?
    (?<![\d:+])(?P<hour>\d\d?)
    (?: [:h](?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d{1,9})?))?(?:\ ?(?P<short>[ap])\b(?!\.m))?
      | [時时시]\ ?(?:(?P<minutes>\d\d?)[分분])?
      | (?:\.(?P<dotted>\d\d))?(?=\ ?(?:[ap]\.?m\b|uhr\b))
    )(?!\d)
    (?:\ ?(?P<half>[ap])\.?m\b\.?|\ ?uhr\b)?
    (?:\ ?(?P<zone>
        (?:utc|gmt)?[-+]\d\d?(?::?\d\d)?$ | (?:z|utc|gmt)\b | (?-i:[A-Z]{1,3}[SDE]T)\b
    ))?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_OFFSET = re.compile(r"([-+])(\d\d?):?(\d\d)?$")
# 10:00-11:00 is an hour of opening far more often than a time in Samoa.
_RANGE = re.compile(r"(?<![\dT:])\d\d?[:h]\d\d(?: ?[ap]m)? ?-\d\d?(?::\d\d)?$", re.IGNORECASE)
_AFTERNOON = ("p", "pm", "午後", "下午", "오후")
_WIDEST_OFFSET = 14


class Clock(NamedTuple):
    """A time of day. `zone` is an offset such as +02:00, or an ambiguous name such as CST.

    It is `doubtful` if it may be a ratio or a duration, like 1:20 or 01:30:00.
    """

    time: str
    zone: str
    doubtful: bool

    @property
    def parts(self) -> tuple[str, ...]:
        return (self.time, self.zone) if self.zone else (self.time,)

    @property
    def offset(self) -> timedelta | None:
        if not (found := _OFFSET.fullmatch(self.zone)):
            return None
        return timedelta(hours=int(found[2]), minutes=int(found[3])) * int(f"{found[1]}1")

    def __str__(self) -> str:
        return f"{self.time} {self.zone}" if self.zone.isalpha() else self.time + self.zone


def split_time(value: str) -> tuple[Clock | None, str]:
    """The time on a 24-hour clock, and the rest of the value."""
    if (match := _TIME.search(value)) is None or _RANGE.search(value):
        return None, value
    hour = int(match["hour"])
    minute = int(match["minute"] or match["minutes"] or match["dotted"] or 0)
    second = float((match["second"] or "0").replace(",", "."))
    halves = {half.lower() in _AFTERNOON for half in match.group("early", "short", "half") if half}
    if halves and hour <= 12:
        hour = hour % 12 + 12 * (True in halves)
    zone = _zone(match["zone"] or "")
    if hour > 23 or minute > 59 or second >= 60 or zone is None or halves - {hour >= 12}:
        return None, value
    time = f"{hour:02}:{minute:02}" + (f":{second:012.9f}".rstrip("0").rstrip(".") * bool(second))
    clock = Clock(time, zone, bool(re.fullmatch(r"\d:[\d:.,]+|[\d:]{5}:00", value)) and not halves)
    return clock, f"{value[: match.start()]} {value[match.end() :]}".strip(" ,")


def _zone(written: str) -> str | None:
    """Standardises a written zone, or returns `None` for an offset that no zone has."""
    if found := _OFFSET.search(written):
        hours, minutes = int(found[2]), int(found[3] or 0)
        sign = found[1] if hours or minutes else "+"
        return (
            f"{sign}{hours:02}:{minutes:02}" if hours <= _WIDEST_OFFSET and minutes < 60 else None
        )
    return "+00:00" if written.upper() in ("Z", "UTC", "GMT") else written


def read_time(value: str) -> Meaning | None:
    clock, rest = split_time(value)
    if clock is None or rest:
        return None
    return Meaning(clock.parts, None if clock.doubtful else str(clock))
