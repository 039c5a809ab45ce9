"""Currencies from Babel, and units from Pint. Each is loaded when a value first needs it."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from veriroute.messages.identity import normal_form

_SPOKEN = {
    "dollar": "$", "euro": "EUR", "pound": "£", "yen": "JPY", "円": "JPY", "元": "CNY",
    "rm": "MYR", "rs": "₹", "rupee": "₹", "us$": "USD", "s$": "SGD", "c$": "CAD", "zł": "PLN",
    "kč": "CZK", "fr": "CHF", "руб": "RUB", "원": "KRW", "rmb": "CNY",
}  # fmt: skip
# Receipts print these in capitals, where Pint would read gauss and megalitres.
_EVERYDAY = frozenset({"g", "mg", "kg", "l", "ml", "m", "mm", "cm", "km", "ft", "in", "h", "s"})
_UNIT = re.compile(r"[^\W\d]{1,20}[23]?(?:/[^\W\d]{1,20}[23]?)?|%|°[CF]")


@lru_cache(maxsize=1024)
def currency_of(word: str) -> tuple[str, ...] | None:
    """Its symbol, which several may share, and its code if that is known: ("$", "USD")."""
    symbols, codes = _currencies()
    form = normal_form(word).rstrip(".")
    word = _SPOKEN.get(form) or _SPOKEN.get(form.removesuffix("s")) or word
    if code := codes.get(word.upper()):
        return symbols[code], code
    return (word,) if len(word) == 1 and unicodedata.category(word) == "Sc" else None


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


@lru_cache(maxsize=1024)
def unit_of(word: str) -> Any:
    """Pint's unit, or `None`."""
    word = re.sub(r"^fl\.? ?oz", "floz", word.rstrip("."), flags=re.IGNORECASE)
    word = re.sub(r"^(sq|square)\.? ", "square_", word, flags=re.IGNORECASE)
    if not _UNIT.fullmatch(word):
        return None
    for spelled in (word.lower(),) if word.lower() in _EVERYDAY else (word, word.lower()):
        spelled = re.sub(r"square_(\w+)", r"\g<1>2", spelled)
        try:
            return _registry().parse_units(re.sub(r"([23])", r"**\1", spelled))
        except (AttributeError, TypeError, ValueError):  # Pint's errors derive from these
            continue
    return None


def size_of(number: float, unit: Any) -> str:
    """The same for 1 kg and 1000 g."""
    base = _registry().Quantity(number, unit).to_base_units()
    return f"{base.magnitude:.12g} {base.units}"


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
