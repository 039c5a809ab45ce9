"""A JSON object of any depth as extractions, one for each value in it."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from veriroute.inputs.fields import BadRowError, extraction_of, is_score, quoted
from veriroute.inputs.formats.json_text import parse_object
from veriroute.inputs.formats.lines import Unreadable
from veriroute.messages.limits import MAX_CANDIDATES, MAX_LIST_ITEMS, MAX_OBJECT_DEPTH
from veriroute.messages.records import Gold, Record, Report
from veriroute.messages.values import Extraction, JsonPath

_SCORES = ("confidence", "score")
# What a service may tell of a scored value, besides.
_OF_A_VALUE = {
    "value",
    *_SCORES,
    "page",
    "source",
    "evidence",
    "quote",
    "reason",
    "reasoning",
    "bbox",
}


def flatten(
    output: dict[str, Any], line: int | None, score: Any = None, subject: Any = None
) -> list[Extraction]:
    """`score` is that of the values which have none of their own, or mirrors `output`."""
    found: list[Extraction] = []
    for path, value, own in _leaves(output, (), score) if output else ():
        attribute = ".".join([step for step in path if isinstance(step, str)])
        extraction = extraction_of(attribute, value, line=line, score=own, subject=subject)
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
    if not isinstance(record, Report | Gold) or (output := record.output) is None:
        return record
    values = flatten_json(output if isinstance(output, str) else json.dumps(output))
    if isinstance(record, Gold):
        return replace(record, values=[*record.values, *values], output=None)
    return replace(record, extractions=[*record.extractions, *values], output=None)


def _leaves(given: Any, path: JsonPath, score: Any) -> Iterator[tuple[JsonPath, Any, Any]]:
    if len(path) > MAX_OBJECT_DEPTH:
        raise BadRowError(
            f"{quoted(path[0])} is deeper than the limit of {MAX_OBJECT_DEPTH} levels"
        )
    if isinstance(given, list):
        if len(given) > MAX_LIST_ITEMS:
            raise BadRowError(
                f"{quoted(path[-1])} has {len(given):,} items; the limit is {MAX_LIST_ITEMS:,}"
            )
        items = [(n, item) for n, item in enumerate(given) if not _is_blank(item)] or [(0, None)]
        for index, (given_index, item) in enumerate(items):
            yield from _leaves(item, (*path, index), _mirrored(score, given_index))
    elif not (isinstance(given, dict) and given):
        yield (
            path,
            None if given == {} else given,
            None if isinstance(score, dict | list) else score,
        )
    elif path and "value" in given and given.keys() <= _OF_A_VALUE and given.keys() & _SCORES:
        own = next((given[key] for key in _SCORES if is_score(given.get(key))), score)
        yield from _leaves(given["value"], path, own)
    else:
        if len(given) > 1 and is_score(given.get("confidence")):
            given = given.copy()
            score = given.pop("confidence")
        for name, inner in given.items():
            yield from _leaves(inner, (*path, name), _mirrored(score, name))


def _mirrored(score: Any, step: str | int) -> Any:
    if isinstance(score, dict):
        return score.get(step)
    if isinstance(score, list):
        return score[step] if isinstance(step, int) and step < len(score) else None
    return score


def _is_blank(value: Any) -> bool:
    return value is None or value == {} or (isinstance(value, str) and not value.strip())


def check_count(count: int) -> None:
    if count > MAX_CANDIDATES:
        raise BadRowError(
            f"the row has more values than the limit of {MAX_CANDIDATES:,} candidates a document"
        )
