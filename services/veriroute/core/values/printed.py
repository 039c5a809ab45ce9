"""How a text prints an amount or a date that the systems spelled otherwise."""

import re
from functools import cached_property, lru_cache

from veriroute.core.values.dates import NUMERIC_DATE, possible_days
from veriroute.core.values.meaning import Meaning
from veriroute.core.values.numbers import NUMERAL, plain, readings_of
from veriroute.core.values.reading import AMOUNTS
from veriroute.messages.profile import ValueType

_WRITTEN_DATE = r"\b(?:\d\d?\.?[ /-][A-Z][^\W\d]{2,8}|[A-Z][a-z]{2,8}\.? \d\d?,)[ /-]\d{4}\b"


class Printed:
    def __init__(self, text: str) -> None:
        self._text = text

    def spelling_of(self, meaning: Meaning, kind: ValueType) -> str | None:
        if kind in AMOUNTS:
            return self._numbers.get(meaning.parts[0].lstrip("-").partition("|")[0])
        return self._dates.get(meaning.parts[0]) if kind == "date" else None

    @cached_property
    def _numbers(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for numeral in dict.fromkeys(re.findall(NUMERAL, self._text)):
            for part in {numeral, *numeral.split()} if len(numeral) < 40 else ():
                for number in _plain_readings(part):
                    found.setdefault(number, part)
        return found

    @cached_property
    def _dates(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for match in re.finditer(f"{NUMERIC_DATE}|{_WRITTEN_DATE}", self._text):
            for day in possible_days(match[0]):
                found.setdefault(day, match[0])
        return found


@lru_cache(maxsize=1 << 14)
def _plain_readings(numeral: str) -> tuple[str, ...]:
    return tuple(map(plain, readings_of(numeral).values()))
