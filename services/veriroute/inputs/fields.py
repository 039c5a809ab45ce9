"""Typed fields from a row, whose cells may be JSON values or a table's strings."""

import math
import re
import unicodedata
from typing import Any

from veriroute.inputs.formats.rows import Numeral, Row
from veriroute.messages import limits
from veriroute.messages.values import CollectedVerdict, Extraction, JsonKind

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_WHOLE = re.compile(r"\s*([0-9]{1,10})(?:[.,]0{1,2})?\s*")
_TRUTH = {"true": True, "yes": True, "y": True, "1": True, "1.0": True}
_TRUTH |= {"false": False, "no": False, "n": False, "0": False, "0.0": False}


class BadRowError(Exception):
    """The message says what is wrong with the row, and what would be right."""


def quoted(value: object) -> str:
    shown = repr(value[:61] if isinstance(value, str) else value)
    return shown if len(shown) <= 62 else f"{shown[:60]}…"


def check_length(field: str, value: str, limit: int) -> str:
    if len(value) > limit:
        raise BadRowError(f"`{field}` has {len(value):,} characters; the limit is {limit:,}")
    return value


def check_name(field: str, name: str, limit: int = limits.MAX_NAME_CHARACTERS) -> str:
    check_length(field, name, limit)
    if not name.strip():
        raise BadRowError(f"`{field}` is empty")
    if not name.isprintable() and _CONTROL.search(name):
        raise BadRowError(f"`{field}` holds a control character: {quoted(name)}")
    return name


def as_text(field: str, value: Any) -> str:
    """A string, or a number as it was written."""
    if type(value) is str:
        return value
    if value is None:
        raise BadRowError(f"`{field}` is missing")
    if isinstance(value, bool) or not isinstance(value, int | Numeral):
        raise BadRowError(f"`{field}` must be a string, not {quoted(value)}")
    return str(value)


def _as_key(field: str, value: Any, limit: int) -> str:
    if isinstance(value, Numeral):
        # Data frames write 123 as 123.0, but round an id of more than 15 digits.
        if not re.fullmatch(r"[0-9]{1,15}\.0", value):
            raise BadRowError(f"`{field}` is the number {value[:30]}; write it as a string")
        value = value[:-2]
    return check_name(field, as_text(field, value).strip(), limit)


def as_id(value: Any) -> str:
    return _as_key("doc_id", value, limits.MAX_ID_CHARACTERS)


def as_name(field: str, value: Any) -> str:
    """Composed, since a name may come from a file system that takes accents apart."""
    return unicodedata.normalize("NFC", _as_key(field, value, limits.MAX_NAME_CHARACTERS))


def as_offset(field: str, value: Any) -> int | None:
    if value is None:
        return None
    if isinstance(value, str) and (whole := _WHOLE.fullmatch(value)):
        value = int(whole[1])
    if type(value) is int and 0 <= value < 2**31:
        return value
    raise BadRowError(f"`{field}` must be a whole number from 0, not {quoted(value)}")


def as_truth(field: str, value: Any) -> bool | None:
    if value is None or isinstance(value, bool):
        return value
    word = str(value).strip().casefold()
    if word not in _TRUTH and word not in ("", "null", "none", "abstain"):
        raise BadRowError(f"`{field}` must be true, false or null, not {quoted(value)}")
    return _TRUTH.get(word)


def as_score(value: Any) -> float | None:
    if value is None:
        return None
    try:
        # Below 1, a comma can only be a decimal comma.
        score = float(as_text("score", value).replace(",", "."))
    except ValueError:
        score = -1.0
    if not 0 <= score <= 1:
        raise BadRowError(f"`score` must be a number from 0 to 1, not {quoted(value)}")
    return score


def own_score(value: Any) -> float | None:
    """A system's score, on any scale."""
    if value is None:
        return None
    try:
        score = float(as_text("score", value).replace(",", "."))
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise BadRowError(f"`score` must be a finite number, not {quoted(value)}")
    return score


def as_subject(value: Any) -> str | None:
    subject = "" if value is None else as_text("subject", value).strip()
    return check_length("subject", subject, limits.MAX_VALUE_CHARACTERS) or None


def _spelled(value: Any, may_be_blank: bool) -> tuple[str, JsonKind]:
    if type(value) is str and value.strip():
        return value, "string"
    if isinstance(value, bool):
        return str(value).lower(), "boolean"
    if value is not None and type(value) is not str:
        return as_text("value", value), "number"
    if not may_be_blank:
        raise BadRowError(f"`value` is {'missing' if value is None else 'empty'}")
    return "null", "null"


def extraction_of(
    attribute: Any,
    value: Any,
    start: Any = None,
    end: Any = None,
    *,
    line: int | None,
    score: float | None = None,
    subject: Any = None,
    may_be_blank: bool = False,
) -> Extraction:
    """Offsets are compared with the text later, when the document is there."""
    attribute = check_length(
        "attribute", as_text("attribute", attribute), limits.MAX_NAME_CHARACTERS
    )
    if not attribute:
        raise BadRowError("`attribute` is empty")
    value, kind = _spelled(value, may_be_blank)
    return Extraction(
        attribute=attribute,
        value=check_length("value", value, limits.MAX_VALUE_CHARACTERS),
        start=as_offset("start", start),
        end=as_offset("end", end),
        line=line,
        subject=as_subject(subject),
        score=score,
        kind=kind,
    )


def verdict_of(row: Row, line: int, agent: str | None) -> CollectedVerdict:
    """`agent` stands in if the row names none."""
    if "verdict" not in row:
        raise BadRowError("`verdict` is missing; write true, false, or null to abstain")
    about = extraction_of(
        row.get("attribute"), row.get("value"), row.get("start"), row.get("end"), line=line
    )
    return CollectedVerdict(
        attribute=about.attribute,
        value=about.value,
        start=about.start,
        end=about.end,
        line=line,
        kind=about.kind,
        subject=as_subject(row.get("subject")),
        candidate=None if row.get("id") is None else as_name("id", row["id"]),
        agent=as_name("agent", agent if row.get("agent") is None else row["agent"]),
        verdict=as_truth("verdict", row["verdict"]),
        score=as_score(row.get("score")),
        person=None if row.get("person") in (None, "") else as_name("person", row["person"]),
        correction=bool(as_truth("correction", row.get("correction"))),
    )
