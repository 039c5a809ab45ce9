"""A value in the form that its place in the schema asks for."""

import json
import re
from collections.abc import Iterator, Sequence

from veriroute.core.values.amounts import parse_amount
from veriroute.core.values.numbers import JSON_NUMBER, plain
from veriroute.core.values.reading import AMOUNTS
from veriroute.core.values.text import text_key
from veriroute.messages.candidates import Candidate
from veriroute.messages.values import JsonKind
from veriroute.settings.subschema import Subschema

Form = tuple[str, JsonKind]  # a spelling, and its JSON type

_WITHOUT_SECONDS = re.compile(r"((?:^|T)\d\d:\d\d)(?!:)")


def is_valid(form: Form, place: Subschema) -> bool:
    """2.0 is an integer to a validator, but not to most programs that read one."""
    spelled, kind = form
    if kind != "string" and not (JSON_NUMBER.fullmatch(spelled) or spelled in ("true", "false")):
        return False  # a person typed it where the systems write numbers or booleans
    read = spelled if kind == "string" else json.loads(spelled)
    return place.accepts(read) and ("number" in place.kinds or not isinstance(read, float))


def conforming(candidate: Candidate, place: Subschema, unit: Sequence[str]) -> Form | None:
    """The nearest valid form that means the same, if there is one. `unit` is the attribute's."""
    return next((one for one in _forms(candidate, place, unit) if is_valid(one, place)), None)


def _forms(candidate: Candidate, place: Subschema, unit: Sequence[str]) -> Iterator[Form]:
    yield candidate.value, candidate.kind
    standard = candidate.normalized or candidate.value
    if candidate.type == "boolean" and standard in ("true", "false"):
        yield standard, "boolean"
    if candidate.type in AMOUNTS or candidate.kind == "number":
        yield from ((digits, "number") for digits in _numbers(candidate, place, unit))
    listed = (one for one in place.allowed or () if isinstance(one, str))
    alike = [one for one in listed if text_key(one) == text_key(standard)]
    for spelled in (candidate.value, standard, _WITHOUT_SECONDS.sub(r"\1:00", standard), *alike):
        yield spelled, "string"


def _numbers(candidate: Candidate, place: Subschema, unit: Sequence[str]) -> list[str]:
    """A currency may be left to another field. A unit may go only if it is the attribute's one."""
    amount = parse_amount(candidate.normalized or candidate.value, candidate.type == "money")
    if amount is None or amount.side or (amount.unit and [amount.unit.name] != unit):
        return []
    if not candidate.verbatim or len(amount.numbers) == 1:
        return [plain(next(iter(amount.numbers.values())))]
    # Of the two readings of 1,500 only one is whole, and "1.500" may be a JSON number in quotes.
    wholes = [plain(one) for one in amount.numbers.values() if one == one.to_integral_value()]
    return wholes if len(wholes) == 1 and "number" not in place.kinds else [candidate.value]
