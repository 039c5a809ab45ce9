"""A JSON object of any depth as extractions, one for each value in it."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from veriroute.inputs.fields import BadRowError, extraction_of, own_score, quoted
from veriroute.inputs.formats.lines import Unreadable
from veriroute.inputs.formats.rows import parse_object
from veriroute.messages.limits import MAX_CANDIDATES, MAX_LIST_ITEMS, MAX_OBJECT_DEPTH
from veriroute.messages.records import Gold, Record, Report
from veriroute.messages.values import Extraction, JsonPath

_SCORED = ({"value", "confidence"}, {"value", "score"})


def flatten(
    output: dict[str, Any], line: int | None, score: float | None = None, subject: Any = None
) -> list[Extraction]:
    """`score` is that of the values which have none of their own."""
    found: list[Extraction] = []
    for path, value, own in _leaves(output, (), score) if output else ():
        attribute = ".".join([step for step in path if isinstance(step, str)])
        extraction = extraction_of(
            attribute, value, line=line, score=own, subject=subject, may_be_blank=True
        )
        extraction.path = path if len(path) > 1 else ()
        found.append(extraction)
        check_count(len(found))
    return found


def flatten_json(text: str, score: float | None = None, subject: Any = None) -> list[Extraction]:
    """From an object's JSON text, so that numbers keep their spelling."""
    output = parse_object(text)
    if isinstance(output, Unreadable):
        raise BadRowError(f"`output` must be a JSON object: {output.cause.partition(';')[0]}")
    return flatten(output, None, score, subject)


def unfolded(record: Record) -> Record:
    """A producer's record, with the values of its `output` as extractions."""
    if not isinstance(record, Report | Gold) or (output := getattr(record, "output", None)) is None:
        return record
    values = flatten_json(output if isinstance(output, str) else json.dumps(output))
    if isinstance(record, Gold):
        return replace(record, values=[*record.values, *values])
    return replace(record, extractions=[*record.extractions, *values])


def _leaves(
    given: Any, path: JsonPath, score: float | None
) -> Iterator[tuple[JsonPath, Any, float | None]]:
    if len(path) > MAX_OBJECT_DEPTH:
        raise BadRowError(
            f"{quoted(path[0])} is deeper than the limit of {MAX_OBJECT_DEPTH} levels"
        )
    if isinstance(given, dict) and path and given.keys() in _SCORED:
        own = own_score(given.get("confidence", given.get("score")))
        yield from _leaves(given["value"], path, score if own is None else own)
    elif isinstance(given, dict) and given:
        for name, inner in given.items():
            yield from _leaves(inner, (*path, name), score)
    elif isinstance(given, list):
        if len(given) > MAX_LIST_ITEMS:
            raise BadRowError(
                f"{quoted(path[-1])} has {len(given):,} items; the limit is {MAX_LIST_ITEMS:,}"
            )
        items = [item for item in given if not _is_blank(item)] or [None]
        for index, item in enumerate(items):
            yield from _leaves(item, (*path, index), score)
    else:
        yield path, None if given == {} else given, score


def _is_blank(value: Any) -> bool:
    return value is None or value == {} or (isinstance(value, str) and not value.strip())


def check_count(count: int) -> None:
    if count > MAX_CANDIDATES:
        raise BadRowError(
            f"the row has more values than the limit of {MAX_CANDIDATES:,} candidates a document"
        )
