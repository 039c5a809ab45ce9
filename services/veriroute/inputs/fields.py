"""Typed fields from a row, whose cells may be JSON values or a table's strings."""

import math
import re
import unicodedata
from typing import Any

from veriroute.inputs.formats.headers import bare
from veriroute.inputs.formats.json_text import Numeral, Row
from veriroute.inputs.formats.lines import Unreadable
from veriroute.messages import limits
from veriroute.messages.records import Deletion, Document
from veriroute.messages.values import CollectedVerdict, Extraction, JsonKind

PLAIN_KEYS = frozenset({"system", "doc_id", "attribute", "value", "start", "end", "subject"})

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_WHOLE = re.compile(r"\s*([0-9]{1,10})(?:[.,]0{1,2})?\s*")
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]+|[0-9]{16,}\.0")
_LONGEST_SOURCE = 4096
_FACT_ID = re.compile(r"[0-9a-f]{20}")
_ABSENT = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "<NA>", "#N/A", "None", "NULL", "null"})
_NO_OFFSET = _ABSENT | {"-1", "-1.0"}
_GRADES = {"low": 0.0, "medium": 0.5, "high": 1.0}
TRUTH: dict[str, bool | None] = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "accept"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "reject"), False),
    **dict.fromkeys(("", "null", "none", "na", "abstain", "ignore")),
}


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
    if type(value) is str and value.isalnum() and len(value) <= limits.MAX_ID_CHARACTERS:
        return value
    if type(value) is str and _ROUNDED.fullmatch(value):
        raise BadRowError(
            f"the id {value[:30]} was rounded, as a spreadsheet or a float does to a long number; "
            "export the ids again, with their column as text"
        )
    return _as_key("doc_id", value, limits.MAX_ID_CHARACTERS)


def as_name(field: str, value: Any) -> str:
    """Reads a name and composes its accents, since some file systems take them apart."""
    if type(value) is str and len(value) < 100 and value.isascii() and value.isidentifier():
        return value
    return unicodedata.normalize("NFC", _as_key(field, value, limits.MAX_NAME_CHARACTERS))


def is_offset(value: Any) -> bool:
    return type(value) is int or (
        isinstance(value, str) and bool(value in _NO_OFFSET or _WHOLE.fullmatch(value))
    )


def as_offset(field: str, value: Any) -> int | None:
    if value is None or (type(value) is int and 0 <= value < 2**31):
        return value
    if isinstance(value, str | int) and str(value).strip() in _NO_OFFSET:
        return None
    if isinstance(value, str) and (whole := _WHOLE.fullmatch(value)) and int(whole[1]) < 2**31:
        return int(whole[1])
    raise BadRowError(f"`{field}` must be a whole number from 0, not {quoted(value)}")


def as_truth(field: str, value: Any) -> bool | None:
    if (word := str(value).strip().casefold()) not in TRUTH:
        raise BadRowError(f"`{field}` must be true, false or null, not {quoted(value)}")
    return TRUTH[word]


def as_probability(value: Any) -> float | None:
    if value is None or str(value) in _ABSENT:
        return None
    if not 0 <= as_number(value) <= 1:
        raise BadRowError(f"`score` must be a number from 0 to 1, not {quoted(value)}")
    return as_number(value)


def as_number(value: Any) -> float:
    """Reads a number, a percentage or a grade. Anything else is `nan`."""
    if type(value) is bool or not isinstance(value, str | int | float):
        return math.nan
    word = str(value).strip().casefold().replace(",", ".")
    try:
        return float(word[:-1]) / 100 if word.endswith("%") else float(word)
    except ValueError:
        return _GRADES.get(word, math.nan)


def is_score(value: Any) -> bool:
    return math.isfinite(as_number(value))


def own_score(value: Any) -> float | None:
    """A system's score, on any scale, or as low, medium or high."""
    if value is None or math.isfinite(score := as_number(value)):
        return None if value is None else score
    if str(value) in _ABSENT:
        return None
    raise BadRowError(f"`score` must be a finite number, not {quoted(value)}")


def as_subject(value: Any) -> str | None:
    subject = "" if value is None else as_text("subject", value).strip()
    return check_length("subject", subject, limits.MAX_VALUE_CHARACTERS) or None


def _spelled(value: Any, is_span: bool) -> tuple[str, JsonKind]:
    if isinstance(value, Unreadable):
        raise BadRowError(value.cause)
    if is_span:
        return as_text("value", value), "string"
    if value is None or type(value) is str:
        return (value, "string") if value and not value.isspace() else ("null", "null")
    if isinstance(value, bool):
        return str(value).lower(), "boolean"
    return as_text("value", value), "number"


def extraction_of(
    attribute: Any,
    value: Any,
    start: Any = None,
    end: Any = None,
    *,
    line: int | None,
    score: Any = None,
    subject: Any = None,
) -> Extraction:
    """Offsets are compared with the text later, when the document is there."""
    attribute = check_length(
        "attribute", as_text("attribute", attribute), limits.MAX_NAME_CHARACTERS
    )
    if not attribute:
        raise BadRowError("`attribute` is empty")
    start = as_offset("start", start)
    value, kind = _spelled(value, start is not None)
    return Extraction(
        attribute=attribute,
        value=check_length("value", value, limits.MAX_VALUE_CHARACTERS),
        start=start,
        end=as_offset("end", end),
        line=line,
        subject=as_subject(subject),
        score=own_score(score),
        kind=kind,
    )


def plain_value(
    attribute: Any, value: Any, start: Any, end: Any, subject: Any, line: int
) -> Extraction | None:
    """A short cut for the commonest row, which has only `PLAIN_KEYS` and needs no conversion."""
    if (
        type(attribute) is str
        and type(value) is str
        and 0 < len(attribute) <= limits.MAX_NAME_CHARACTERS
        and 0 < len(value) <= limits.MAX_VALUE_CHARACTERS
        and (
            0 <= start < end < 2**31
            if type(start) is int and type(end) is int
            else start is end is None and not value.isspace()
        )
    ):
        found = Extraction(attribute=attribute, value=value, start=start, end=end, line=line)
        if subject is None:
            return found
        if type(subject) is str and len(subject) <= limits.MAX_VALUE_CHARACTERS:
            found.subject = as_subject(subject)
            return found
    return None


def _field(row: Row, *names: str) -> Any:
    """Returns the first of these fields that the row has, in any case and spacing."""
    if (found := row.get(names[0])) is None:
        spelled = {bare(key): cell for key, cell in row.items() if cell is not None}
        return next((spelled[bare(name)] for name in names if bare(name) in spelled), None)
    return found


def document_of(row: Row) -> Document | Deletion:
    doc_id = as_id(_field(row, "doc_id", "document_id", "custom_id", "id", "file", "filename"))
    if as_truth("deleted", row.get("deleted")):
        return Deletion(doc_id=doc_id)
    text = row["text"] if "text" in row else _field(row, "text", "content", "body", "page_content")
    cells = {"text": text, "category": row.get("category"), "title": row.get("title")}
    text, category, title = ("" if c is None else as_text(name, c) for name, c in cells.items())
    source = row["source"].strip()[:_LONGEST_SOURCE] if type(row.get("source")) is str else ""
    return Document(doc_id=doc_id, text=text, category=category.strip(), title=title, source=source)


def judged_document(row: Row) -> str:
    doc_id = _field(row, "doc_id", "document_id")
    if doc_id is None and "id" in row:
        raise BadRowError("`doc_id` is missing; keep that column of the export beside `id`")
    return as_id(doc_id)


def verdict_of(row: Row, line: int, agent: str | None) -> CollectedVerdict:
    """`agent` stands in if the row names none.

    In an export, `accepted` is the verdict unless a column `verdict` has been added.
    """
    if "verdict" not in row and "accepted" not in row:
        raise BadRowError("`verdict` is missing; write true, false, or null to abstain")
    candidate = row["id"] if "id" in row and _FACT_ID.fullmatch(str(row["id"])) else None
    agent = row.get("agent") or agent or ("export" if candidate else None)
    verdict = CollectedVerdict(
        line=line,
        subject=as_subject(row.get("subject")),
        candidate=candidate,
        agent=as_name("agent", agent),
        verdict=as_truth("verdict", row.get("verdict", row.get("accepted"))),
        score=as_probability(row.get("score")),
        person=None if row.get("person") in (None, "") else as_name("person", row["person"]),
        correction=bool(as_truth("correction", row.get("correction"))),
        insist=bool(as_truth("insist", row.get("insist"))),
        record=as_text("record", row["record"]) if row.get("record") else None,
    )
    attribute, value = row.get("attribute"), row.get("value")
    if (candidate or verdict.record) and not (attribute and value not in (None, "")):
        return verdict
    value = "" if value is None else value
    about = extraction_of(attribute, value, row.get("start"), row.get("end"), line=line)
    if about.kind == "null":
        raise BadRowError("`value` is missing")
    verdict.attribute, verdict.value, verdict.kind = about.attribute, about.value, about.kind
    verdict.start, verdict.end = about.start, about.end
    return verdict
