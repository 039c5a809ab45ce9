"""Currencies, from Babel, which is loaded when a value first needs it."""

import unicodedata
from functools import cache, lru_cache

from veriroute.messages.identity import normal_form

Currency = tuple[str, ...]  # its symbol, which several may share, and its code if that is known

_SPOKEN = {
    "dollar": "$", "us dollar": "USD", "us$": "USD", "s$": "SGD", "c$": "CAD", "euro": "EUR",
    "pound": "£", "yen": "JPY", "円": "JPY", "元": "CNY", "yuan": "CNY", "rmb": "CNY", "원": "KRW",
    "rs": "₹", "rupee": "₹", "rm": "MYR", "rp": "IDR", "tl": "TRY", "zł": "PLN", "kč": "CZK",
    "fr": "CHF", "руб": "RUB",
    # Other codes count only in capitals, since all, try, pen and cup are among them.
    **{code.lower(): code for code in ("USD", "EUR", "GBP", "JPY", "CHF", "INR", "CAD", "AUD")},
}  # fmt: skip
ALSO_WORDS = frozenset(
    {"ALL", "AMD", "BOB", "CUP", "GEL", "MAD", "MOP", "PEN", "PHP", "SOS", "TOP"}
)
_USUALLY = {"$": "USD", "£": "GBP", "¥": "JPY", "₹": "INR", "₩": "KRW", "₫": "VND"}


@lru_cache(maxsize=1024)
def currency_of(word: str) -> Currency | None:
    symbols, codes = _currencies()
    form = normal_form(word).rstrip(".")
    word = _SPOKEN.get(form) or _SPOKEN.get(form.removesuffix("s")) or word
    if code := codes.get(word):
        return symbols[code], code
    return (word,) if len(word) == 1 and unicodedata.category(word) == "Sc" else None


@cache
def decimal_mark_in(currency: Currency, mark: str) -> str | None:
    """The decimal mark, given that an amount has this one mark with three digits after it.

    ¥1.500 has no decimals, KWD 1.500 has three, and $1,500 is grouped as at the dollar's home.
    Whether $1.500 or €1,500 is a price of fuel stays open.
    """
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_currency_precision, get_decimal_symbol

    code = currency[1] if currency[1:] else _USUALLY.get(currency[0])
    if code is None or code.startswith(("EU", "X")):  # these have no one country
        return None
    other, decimals = "," if mark == "." else ".", get_currency_precision(code)
    if decimals == 0 or (decimals == 3 and mark == "."):
        return mark if decimals else other
    try:
        at_home = get_decimal_symbol(Locale.parse(f"und_{code[:2]}"))
    except UnknownLocaleError:
        return None
    return other if at_home == other and decimals < 3 else None


@cache
def _currencies() -> tuple[dict[str, str], dict[str, str]]:
    """Each code's symbol, and the code of each word that can mean only one."""
    from babel.core import get_global
    from babel.numbers import get_currency_symbol

    in_use = {
        code
        for history in get_global("territory_currencies").values()
        for code, _, ended, tender in history
        if tender and ended is None
    }
    written = {code: get_currency_symbol(code, "en") for code in in_use}
    symbols = {code: code if own.isalpha() else own[-1] for code, own in written.items()}
    prefixed = {own: code for code, own in written.items() if len(own) > 1}
    return symbols, {**prefixed, **{code: code for code in in_use}}
