"""A value's meaning under its attribute's type."""

import unicodedata
from functools import lru_cache

from veriroute.core.values.amounts import parse_amount, read_amount
from veriroute.core.values.dates import read_date
from veriroute.core.values.meaning import Meaning
from veriroute.core.values.text import text_key
from veriroute.core.values.times import read_time
from veriroute.messages.profile import Convention, ValueType

AMOUNTS = ("number", "money", "quantity")
TRUTH_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "ja", "oui", "sí", "はい", "✓", "checked"), "true"),
    **dict.fromkeys(("false", "no", "n", "nein", "non", "いいえ", "unchecked"), "false"),
}
_TRUTH = TRUTH_WORDS | {"1": "true", "1.0": "true", "0": "false", "0.0": "false"}


@lru_cache(maxsize=1 << 14)
def read_as(value: str, kind: ValueType, convention: Convention, padded: bool) -> Meaning | None:
    """Reads a whole spelling as a type, or returns `None`. 007 is no number unless `padded`."""
    if kind in AMOUNTS:
        amount = parse_amount(value, kind == "money")
        fits = amount and (padded or not amount.is_padded)
        return read_amount(amount, convention) if amount and fits else None
    if kind == "time" and len(value) < 40:
        time = read_time(" ".join(unicodedata.normalize("NFKC", value).split()))
        return time or read_date(value, convention)
    if kind == "date":
        return read_date(value, convention)
    if kind == "boolean" and (truth := _TRUTH.get(text_key(value))):
        return Meaning((truth,), truth)
    return None
