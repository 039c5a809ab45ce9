"""A JSON object of any depth as extractions, one for each value in it."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from msgspec.structs import replace

from veriroute.inputs.combining import added, voted
from veriroute.inputs.fields import BadRowError, as_number, extraction_of, is_score, quoted
from veriroute.inputs.formats.json_text import parse_object
from veriroute.inputs.formats.lines import Unreadable
from veriroute.inputs.places import box_of, page_of
from veriroute.inputs.replies import samples_in
from veriroute.messages.limits import MAX_CANDIDATES, MAX_LIST_ITEMS, MAX_OBJECT_DEPTH
from veriroute.messages.paths import BARE_LIST, names_of
from veriroute.messages.records import Gold, Record, Report
from veriroute.messages.values import Extraction, JsonPath

_SCORES = ("confidence", "score")
_PAGES = ("page", "page_number")
_BOXES = ("box", "bbox", "bounding_box", "box_2d")
_MARKS = {*_SCORES, *_PAGES, *_BOXES}
_EVIDENCE = ("source", "source_text", "evidence", "quote", "snippet", "reason", "reasoning")
_OF_A_VALUE = {"value", *_MARKS, *_EVIDENCE}


def is_placed(given: dict[str, Any]) -> bool:
    """Whether an object has a value and its box, perhaps with more, such as a unit."""
    return "value" in given and isinstance(_first(given, _BOXES), list | dict)


def depends_on_declaring(attribute: str) -> bool:
    return attribute.rpartition(".")[2] in _OF_A_VALUE


def flatten(
    output: Any,
    declared: Collection[str],
    line: int | None = None,
    score: Any = None,
    subject: Any = None,
) -> list[Extraction]:
    """`score` is that of the values which have none of their own, or mirrors `output`.

    Keys that look like a score or a place are values where their names are `declared`.
    """
    if isinstance(output, list):
        if not all(isinstance(item, dict) for item in output):
            raise BadRowError(f"the answer is a list, and names no attribute: {quoted(output)}")
        output = {BARE_LIST: output} if output else {}
    found: list[Extraction] = []
    for path, value, own, marks in _leaves(output, (), score, {}, declared) if output else ():
        is_empty = value in ([], {})
        one = extraction_of(
            names_of(path), None if is_empty else value, line=line, score=own, subject=subject
        )
        one.value = json.dumps(value) if is_empty else one.value
        one.path = path if len(path) > 1 else ()
        if marks:
            one.page, one.box = page_of(_first(marks, _PAGES)), box_of(_box(marks))
        found.append(one)
        check_count(len(found))
    return found


def flatten_json(
    text: str, declared: Collection[str], score: float | None = None, subject: Any = None
) -> list[Extraction]:
    """From the JSON text of an object, or of a service's reply."""
    output = parse_object(text)
    if isinstance(output, Unreadable):
        raise BadRowError(f"`output` must be a JSON object: {output.cause.partition(';')[0]}")
    samples = [
        added([flatten(part, declared, None, score, subject) for part in parts])
        for parts in samples_in(output)
    ]
    if not samples:
        raise BadRowError("`output` is a reply that failed, was refused or was cut short")
    return voted(samples)


def unfolded(record: Record, declared: Collection[str]) -> Record:
    """A producer's record, with the values of its `output` as extractions."""
    if not isinstance(record, Report | Gold) or (output := record.output) is None:
        return record
    values = flatten_json(output if isinstance(output, str) else json.dumps(output), declared)
    if isinstance(record, Gold):
        return replace(record, values=[*record.values, *values], output=None)
    return replace(record, extractions=[*record.extractions, *values], output=None)


def check_count(count: int) -> None:
    if count > MAX_CANDIDATES:
        raise BadRowError(
            f"the row has more values than the limit of {MAX_CANDIDATES:,} candidates a document"
        )


def _leaves(
    given: Any, path: JsonPath, score: Any, marks: dict[str, Any], declared: Collection[str]
) -> Iterator[tuple[JsonPath, Any, Any, dict[str, Any]]]:
    """Each value with its path, its score and the object that marks it."""
    if len(path) > MAX_OBJECT_DEPTH:
        raise BadRowError(
            f"{quoted(path[0])} is deeper than the limit of {MAX_OBJECT_DEPTH} levels"
        )
    if isinstance(given, tuple):  # a service's rival readings of one field
        for reading in given:
            yield from _leaves(reading, path, score, marks, declared)
    elif not (given and isinstance(given, dict | list)):
        path = (*path, 0) if given == [] else path
        yield path, given, None if isinstance(score, dict | list) else score, marks
    elif isinstance(given, list):
        if len(given) > MAX_LIST_ITEMS:
            raise BadRowError(
                f"{quoted(path[-1])} has {len(given):,} items; the limit is {MAX_LIST_ITEMS:,}"
            )
        for index, item in enumerate(given):
            yield from _leaves(item, (*path, index), _mirrored(score, index), marks, declared)
    elif path and _is_one_value(given) and not _declares(declared, path, given):
        own = next((given[key] for key in _SCORES if is_score(given.get(key))), score)
        yield from _leaves(given["value"], path, own, given, declared)
    else:
        if is_placed(given) and not _declares(declared, path, _BOXES):
            marks, given = given, {k: v for k, v in given.items() if k not in _PAGES + _BOXES}
        has_score = len(given) > 1 and is_score(given.get("confidence"))
        if has_score and not _declares(declared, path, ["confidence"]):
            given = given.copy()
            score = given.pop("confidence")
        for name, inner in given.items():
            yield from _leaves(inner, (*path, name), _mirrored(score, name), marks, declared)


def _is_one_value(given: dict[str, Any]) -> bool:
    return "value" in given and given.keys() <= _OF_A_VALUE and not _MARKS.isdisjoint(given)


def _declares(declared: Collection[str], path: JsonPath, keys: Collection[str]) -> bool:
    return bool(declared) and any(names_of((*path, key)) in declared for key in keys)


def _first(marks: dict[str, Any], keys: Collection[str]) -> Any:
    return next((marks[key] for key in keys if marks.get(key) is not None), None)


def _box(marks: dict[str, Any]) -> Any:
    """Gemini's `box_2d` has y first, in thousandths of the page."""
    if isinstance(own := marks.get("box_2d"), list) and len(own) == 4:
        return [as_number(own[side]) / 1000 for side in (1, 0, 3, 2)]
    return _first(marks, _BOXES)


def _mirrored(score: Any, step: str | int) -> Any:
    if isinstance(score, dict):
        return score.get(step)
    if isinstance(score, list):
        return score[step] if isinstance(step, int) and step < len(score) else None
    return score
