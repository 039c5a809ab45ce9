"""A value's meaning under its attribute's type."""

from veriroute.core.values.amounts import parse_amount, read_amount
from veriroute.core.values.dates import read_date, read_time
from veriroute.core.values.meaning import Meaning
from veriroute.core.values.text import read_text, text_key
from veriroute.messages.profile import Convention, ValueType

AMOUNTS = ("number", "money", "quantity")
TRUTH_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "ja", "oui", "sí", "はい", "✓", "checked"), "true"),
    **dict.fromkeys(("false", "no", "n", "nein", "non", "いいえ", "unchecked"), "false"),
}
_TRUTH = TRUTH_WORDS | {"1": "true", "1.0": "true", "0": "false", "0.0": "false"}


def read_value(value: str, kind: ValueType, convention: Convention, padded: bool) -> Meaning:
    """What does not fit the type is text. So is 007, unless numbers may be `padded`."""
    meaning = None
    if kind in AMOUNTS:
        if (amount := parse_amount(value)) and (padded or not amount.is_padded):
            meaning = read_amount(value, kind, convention.decimal)
    elif kind == "date":
        meaning = read_date(value, convention.day_first)
    elif kind == "time":
        meaning = read_time(value)
    elif kind == "boolean" and (truth := _TRUTH.get(text_key(value))):
        meaning = Meaning((truth,), truth)
    return meaning or read_text(value, kind == "code")
