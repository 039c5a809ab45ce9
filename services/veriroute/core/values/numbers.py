"""Numerals in any locale's grouping."""

import re
from decimal import Context, Decimal

NUMERAL = r"(?:\d{1,3}(?:[ '’\u00a0\u202f]\d{3}(?!\d))+|\d+)(?:[.,]\d+)*|[.,]\d+"
JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")

# Thousands, or the lakhs of India, between marks of one kind.
_GROUPED = re.compile(r"\d*|[^\D0]\d{0,2}(\D)(?:\d{3}\1)*\d{3}|[^\D0]\d?(?:,\d\d)+,\d{3}")
_FLOAT_DIGITS, _EVERY_DIGIT = Context(prec=15), Context(prec=200)
_SURE_DIGITS = 11  # past these, a run of zeros or nines up to a float's last digits is its noise


def readings_of(numeral: str) -> dict[str, Decimal]:
    """The number by each decimal mark that it may be written with. `1.234` has two."""
    found = {}
    for mark in ".,":
        whole, _, fraction = numeral.partition(mark)
        if _GROUPED.fullmatch(whole) and (fraction.isdecimal() or not fraction):
            found[mark] = Decimal(re.sub(r"\D", "", whole) + "." + (fraction or "0"))
    return found


def plain(number: Decimal) -> str:
    """Spells a number without grouping, needless zeros or the noise of 0.30000000000000004."""
    rounded = _FLOAT_DIGITS.normalize(number)
    if number != number.to_integral_value() and len(rounded.as_tuple().digits) <= _SURE_DIGITS:
        number = rounded
    digits = f"{number:f}" if number else "0"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def times(number: Decimal, factor: Decimal | int) -> Decimal:
    """The product with every digit, which the default context would round at 28."""
    return _EVERY_DIGIT.multiply(number, factor)
