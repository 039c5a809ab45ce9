"""Numbers, money and quantities. A spelling is one only if each of its words is understood."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from veriroute.core.values.currencies import ALSO_WORDS, Currency, currency_of, decimal_mark_in
from veriroute.core.values.meaning import Meaning
from veriroute.core.values.numbers import NUMERAL, plain, readings_of, times
from veriroute.core.values.text import text_key
from veriroute.core.values.units import PERCENT, Unit, unit_of
from veriroute.messages.profile import Convention

_POWERS = {
    3: "thousand thousands tsd 千",
    4: "万 萬 만",
    5: "lakh lakhs lac lacs",
    6: "million millions millionen mio mn mln 百万",
    7: "crore crores 千万",
    8: "億 亿 억",
    9: "billion billions bn mrd milliarden",
    12: "trillion trillions tn 兆",
}
_MULTIPLIERS = {word: power for power, words in _POWERS.items() for word in words.split()}
# Without a currency, 3M is a company, 4K a screen and 5m a length.
_OF_MONEY = {"k": 3, "m": 6, "mm": 6, "b": 9}
_MULTIPLIER = re.compile(
    rf"({'|'.join(sorted(_MULTIPLIERS | _OF_MONEY, key=len, reverse=True))})(?![a-z])\.? ?",
    re.IGNORECASE | re.ASCII,
)
_AMOUNT = re.compile(
    rf"""
    (?P<sign>[-+(]?)\ ?(?P<before>[^\d().,+-]{{0,8}}?(?:(?<=[^\W\d])\.)?)\ ?(?P<inner>[-(]?)
    (?P<numeral>(?!(?<=[^\W\d])\.)(?:{NUMERAL}))(?P<exponent>(?:e|E(?=[-+]))[-+]?\d\d?)?
    (?:[.,]--?|/[-=]|(?P<last>-(?![^\W\d])|\)))?        # 12,- and 12/- are whole amounts
    (?P<gap>[\ -]?)(?P<after>[^\d().,+\ -][^\d()+-]*?[23]?)??\.?
    (?:\ ?(?P<side>(?<![^\W\d])(?i:cr|dr))\.?)?(?P<closing>\)?)
    """.replace("[ '", r"[\ '"),
    re.VERBOSE,
)
_LONGEST = 80
_MARKS = str.maketrans({"−": "-", "–": "-", "٫": ".", "٬": ",", "▲": "-", "△": "-"})
_RAISED_DIGIT = re.compile(r"\d[⁰¹²³⁴-⁹]")  # NFKC would turn 10² into 102


class Amount(NamedTuple):
    """A parsed amount. `numbers` has a reading for each decimal mark, and `side` is CR or DR.

    It is `doubtful` if it may well be no amount, like (2019), CAD-123, TOP 10 or 14H.
    """

    numbers: dict[str, Decimal]
    numeral: str
    currency: Currency | None
    unit: Unit | None
    side: str
    doubtful: bool

    @property
    def is_bare(self) -> bool:
        return not (self.currency or self.unit)

    @property
    def is_padded(self) -> bool:
        """Tells whether it has leading zeros, like 007, which a number would not have."""
        return len(self.numeral) > 1 and self.numeral[0] == "0" and self.numeral.isdigit()


@lru_cache(maxsize=1 << 14)
def parse_amount(value: str, money: bool = False) -> Amount | None:
    """`money` says how to read a word such as "pound" or "M"."""
    if len(value) > _LONGEST or _RAISED_DIGIT.search(value):
        return None
    match = _AMOUNT.fullmatch(
        " ".join(unicodedata.normalize("NFKC", value).translate(_MARKS).split())
    )
    if not match or not (numbers := readings_of(match["numeral"])):
        return None
    signs = "".join(filter(None, match.group("sign", "inner", "last", "closing")))
    words = _words_of(match["before"], match["after"] or "", money)
    if words is None or signs not in ("", "+", "-", "()"):
        return None
    power, currency, unit = words
    power += int((match["exponent"] or "e0")[1:])
    factor = Decimal(f"{'' if signs in '+' else '-'}1e{power}")
    return Amount(
        {mark: times(number, factor) for mark, number in numbers.items()},
        match["numeral"],
        currency,
        unit,
        (match["side"] or "").lower(),
        _is_doubtful(match, currency, unit),
    )


def _is_doubtful(match: re.Match[str], currency: Currency | None, unit: Unit | None) -> bool:
    word = match["before"] or match["after"] or ""
    if unit:
        is_letter = len(word) == 1 and word.isascii() and word.isalpha()
        return is_letter and (not match["gap"] or word in "MGTHSD")
    if not match["numeral"].isdigit():
        return False
    if currency:
        return word in ALSO_WORDS or (word.isalpha() and match["inner"] == "-")
    return bool(match["last"])


def _words_of(
    before: str, after: str, money: bool
) -> tuple[int, Currency | None, Unit | None] | None:
    """The multiplier's power of ten, and the currency or unit. `None` if a word is left over."""
    power = 0
    if found := _MULTIPLIER.match(after):
        word, rest = found[1].lower(), after[found.end() :]
        if word in _MULTIPLIERS or money or before or (rest and currency_of(rest)):
            power, after = (_MULTIPLIERS | _OF_MONEY)[word], rest
    unit = unit_of(after) if after and not before else None
    if unit and not (money and currency_of(after)):
        return power, None, unit
    named = [currency_of(word) for word in (*before.split(), after) if word]
    currency = max(filter(None, named), key=len, default=None)
    # $5 USD names one currency twice, and €5 USD names two.
    if not all(one and currency and currency[: len(one)] == one for one in named):
        return None
    return power, currency, None


def read_amount(amount: Amount, convention: Convention) -> Meaning:
    """Gives an amount its meaning. If its decimal mark is unknown, its digits count as written."""
    numbers, mark = set(amount.numbers.values()), convention.decimal
    if len(numbers) > 1 and mark is None and amount.currency:
        mark = decimal_mark_in(amount.currency, "," if "," in amount.numeral else ".")
    number = numbers.pop() if len(numbers) == 1 else amount.numbers.get(mark or "")
    unit = amount.unit
    if amount.is_bare and convention.percent and number is not None:
        unit, number = PERCENT, times(number, 100 if convention.percent == "fraction" else 1)
    digits = _as_written(amount) if number is None else plain(number)
    parts = [f"{digits} {amount.side}".strip(), *(amount.currency or ())]
    if unit and (unit == PERCENT or amount.doubtful):
        parts[0] += f"|{unit.name}"  # a bare 3 is no proof of 3% or of 3m
    elif unit:
        parts.append(unit.name)
    if number is None or amount.side:
        return Meaning(tuple(parts))
    word = unit.symbol if unit else "".join(parts[1:][-1:])
    size = unit and f"{plain(times(number, unit.factor))} {unit.dimension}"
    as_written = amount.doubtful or (unit and not unit.is_standard)
    return Meaning(tuple(parts), None if as_written else f"{digits} {word}".strip(), size)


def _as_written(amount: Amount) -> str:
    """The numeral, with the sign and the multiplier that it was given."""
    factor = plain(amount.numbers["."] / readings_of(amount.numeral)["."])
    return text_key(amount.numeral) + ("" if factor == "1" else f"×{factor}")
