"""Numbers, money and quantities: a numeral, perhaps with a sign and a currency or unit."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from veriroute.core.values.meaning import Meaning
from veriroute.core.values.numbers import NUMERAL, plain, readings_of
from veriroute.core.values.text import text_key
from veriroute.core.values.units import currency_of, size_of, unit_of

_AMOUNT = re.compile(
    r"(?P<bracket>\()?(?P<sign>[-+])?\s?(?P<before>[^\d\s().,+-]{1,4}\.?)??\s?(?P<inner>-)?"
    rf"(?P<numeral>{NUMERAL})(?:[eE](?P<exponent>[-+]?\d{{1,2}}))?(?:[.,]-|(?P<last>-$))?"
    r"[\s-]?(?P<after>[^\d\s().,+-][^\d()]{0,24}?[23]?)??\.?(?(bracket)\))"
)
_LONGEST = 80
_MARKS = str.maketrans({"−": "-", "–": "-", "٫": ".", "٬": ","})


class Amount(NamedTuple):
    """`numbers` has a reading for each decimal mark that fits. `word` names a unit or currency."""

    numbers: dict[str, Decimal]
    numeral: str
    word: str
    currency: tuple[str, ...] | None

    @property
    def is_padded(self) -> bool:
        """Like 007, which a number would not be."""
        return len(self.numeral) > 1 and self.numeral[0] == "0" and self.numeral.isdigit()


def has_amount_shape(value: str) -> bool:
    return bool(_shape_of(value))


def _shape_of(value: str) -> re.Match[str] | None:
    if len(value) > _LONGEST:
        return None
    return _AMOUNT.fullmatch(unicodedata.normalize("NFKC", value).translate(_MARKS).strip())


@lru_cache(maxsize=1 << 14)
def parse_amount(value: str) -> Amount | None:
    match = _shape_of(value)
    if not match or not (numbers := readings_of(match["numeral"])):
        return None
    before, after = match["before"], (match["after"] or "").strip()
    currency = currency_of(before or after) if before or after else None
    if before and currency is None:
        return None
    if before and after:  # as in "$5 USD", and not "$5 million"
        currency = currency_of(after)
        if currency is None:
            return None
    negative = match["bracket"] or "-" in (match["sign"], match["inner"], match["last"])
    exponent = match["exponent"] or "0"
    numbers = {
        mark: Decimal(f"{'-' if negative else ''}{number:f}e{exponent}")
        for mark, number in numbers.items()
    }
    return Amount(numbers, match["numeral"], after or before or "", currency)


def read_amount(value: str, kind: str, decimal: str | None) -> Meaning | None:
    """`None` if it is no amount, or if nothing says which its decimal mark is."""
    amount = parse_amount(value)
    if amount is None:
        return None
    numbers = set(amount.numbers.values())
    if len(numbers) > 1 and decimal is not None:
        numbers = {amount.numbers[decimal]}
    elif len(numbers) > 1 and (amount.currency or kind == "money"):
        numbers = {max(numbers, key=abs)}  # prices have thousands, and not three decimals
    if len(numbers) > 1:
        return None
    digits = plain(number := numbers.pop())
    if not amount.word:
        return Meaning((digits,), digits)
    if amount.currency and not (kind == "quantity" and unit_of(amount.word) is not None):
        return Meaning((digits, *amount.currency), f"{digits} {amount.currency[-1]}")
    if (unit := unit_of(amount.word)) is None:
        return Meaning((digits, text_key(amount.word)), f"{digits} {amount.word}")
    return Meaning((digits, str(unit)), f"{digits} {unit:~P}", size_of(float(number), unit))
