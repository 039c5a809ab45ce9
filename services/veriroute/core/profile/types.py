"""An attribute's type, from its name and its values."""

import re
from collections import Counter
from collections.abc import Sequence

from veriroute.core.profile.names import words_in
from veriroute.core.values.amounts import parse_amount
from veriroute.core.values.dates import possible_days
from veriroute.core.values.placeholders import may_be_placeholder
from veriroute.core.values.reading import TRUTH_WORDS, read_as
from veriroute.core.values.text import text_key
from veriroute.messages.identity import unit_interval
from veriroute.messages.profile import Convention, ValueType
from veriroute.messages.values import Extraction

Use = tuple[str, str]  # a spelling and its JSON type

_SPELLINGS = 200  # of an attribute, to tell its type from
_NAMES_A_CODE = re.compile(r"\b(id|code|version|zip|postcode|phone|fax|sku|iban|isbn|ref)\b")
_NAMES_A_DATE = re.compile(r"\b(date|time|at|on)$")
_NAMES_AN_AMOUNT = re.compile(
    r"(total|amount|price|cost|tax|balance|income|revenue|weight|qty|quantity)s?$"
    r"|\b(sum|rate|fee|count|size|age)s?$|^number of "
)
# Such strings may be codes: 40418819, +1 555 123 456, 12e3, the version 1.10, and IP addresses.
_MAY_BE_A_CODE = re.compile(r"\+?[\d e]+|\d\.[1-9]\d?|\d+(\.\d+){3}")
_SURELY_TRUTH = {"true", "false", "yes"}


def type_of(name: str, values: Sequence[Extraction], *, is_string: bool = False) -> ValueType:
    """The type that most values fit. What a schema says `is_string` is text or a code."""
    uses = Counter[Use]((one.value, one.kind) for one in values)
    sample = sorted(uses, key=lambda use: (unit_interval(use[0]), use[1]))[:_SPELLINGS]
    sample = [use for use in sample if not may_be_placeholder(use[0])]
    numeric = [use for use in sample if re.search(r"\d", use[0])]
    if not is_string and _is_boolean(Counter({use: uses[use] for use in sample})):
        return "boolean"
    # A word that is frequent among numbers, such as x, must not make them text.
    if 2 * len(numeric) <= len(sample) and not _mostly(numeric, sample, uses):
        return "text"
    words = " ".join(words_in(name.rpartition(".")[2]))
    if _NAMES_A_CODE.search(words) and not (
        _NAMES_AN_AMOUNT.search(words) or _NAMES_A_DATE.search(words)
    ):
        return "code"
    kinds: tuple[ValueType, ...] = () if is_string else ("date", "time", "number")
    for kind in kinds:
        fitting = [use for use in numeric if read_as(use[0], kind, Convention(), True)]
        if kind == "date" and fitting:  # beside whole dates, 7/18 is one that lacks its year
            fitting = [use for use in numeric if possible_days(use[0])]
        if _mostly(fitting, numeric, uses):
            return _kind_of_amount(words, fitting) if kind == "number" else kind
    return "text" if 2 * sum(" " in spelled for spelled, _ in numeric) > len(numeric) else "code"


def _mostly(some: Sequence[Use], among: Sequence[Use], uses: Counter[Use]) -> bool:
    return 2 * sum(map(uses.__getitem__, some)) > sum(map(uses.__getitem__, among))


def _is_boolean(uses: Counter[Use]) -> bool:
    """Tells whether the values are truth words. NO by itself may be Norway, and N north."""
    words = [text_key(spelled) for spelled, _ in uses.elements()]
    truths = [word for word in words if word in TRUTH_WORDS]
    both = len({TRUTH_WORDS[word] for word in truths}) == 2
    return 2 * len(truths) > len(words) and (both or not _SURELY_TRUTH.isdisjoint(truths))


def _kind_of_amount(name: str, fitting: Sequence[Use]) -> ValueType:
    amounts = list(filter(None, (parse_amount(spelled) for spelled, _ in fitting)))
    if 10 * sum(amount.is_padded for amount in amounts) > len(amounts):
        return "code"
    if not all(amount.is_bare for amount in amounts):
        money = sum(bool(one.currency) - bool(one.unit) for one in amounts) > 0
        return "money" if money else "quantity"
    codes = all(kind == "string" and _MAY_BE_A_CODE.fullmatch(spelled) for spelled, kind in fitting)
    return "code" if codes and not _NAMES_AN_AMOUNT.search(name) else "number"
