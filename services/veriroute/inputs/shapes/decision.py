"""Decides the shape of some rows, from all of them together."""

import re
from typing import Any

from msgspec.structs import replace

from veriroute.inputs.fields import is_offset
from veriroute.inputs.formats.headers import bare
from veriroute.inputs.formats.json_text import parse_answer
from veriroute.inputs.shapes.matching import lists_in, values_shape
from veriroute.inputs.shapes.metadata import is_metadata, score_key, sort_keys
from veriroute.inputs.shapes.presets import (
    ANSWERS,
    ELEMENT_PARTS,
    VALUES,
    FieldFinder,
    bare_names,
    head_of,
)
from veriroute.inputs.shapes.sample import (
    LISTS,
    RowSample,
    is_decision,
    is_scalar,
)
from veriroute.inputs.shapes.shape import Shape, getter

_JSON_IN_TEXT = re.compile(r"""(?:\A|```\w*+|</think>)\s*+(?:\[\s*+)?\{\s*+['"]""")
# In a table that holds several systems, each one's rows have the others' columns, empty.
_OF_SHAPES = LISTS | bare_names(
    ["attribute", "value", "start", "end", "output", "score", "confidence", "subject", "relation"],
    ["predicate", "object", "entity_group", "word"],
)
_ANSWER_KEYS = bare_names(
    ["response", "result", "answer", "completion", "content", "prediction", "parsed", "json"],
    ["data", "fields", "extracted", "extraction", "entities", "llm_output", "structured_output"],
)
_RAW_KEYS = bare_names(["raw_response", "raw_output"])


def shape_of(sample: RowSample) -> Shape:
    shape = _without_id(sample)
    if shape.id is None and shape.text is None and not shape.problem:
        keys = ", ".join(sample.all.keys[:8])
        return sample.unreadable(f"`doc_id` is missing (the fields are {keys})", '`id = "FIELD"`')
    return shape


def _without_id(sample: RowSample) -> Shape:
    wanted = sample.given.get("shape")
    if wanted not in (None, "object", *ANSWERS, *VALUES):
        names = ", ".join(["object", *ANSWERS, *VALUES])
        return sample.unreadable(f"there is no shape {wanted!r}", f"`shape` to one of {names}")
    if answer := _answer(sample):
        return answer
    if wanted != "object" and (shape := values_shape(sample, sample.frame, sample.telling)):
        return shape if shape.problem else _with_ignored(sample, shape)
    if sample.telling.rows and (
        wanted in VALUES or sample.given.keys() & {"rows", "attribute", "value"}
    ):
        return sample.unreadable("the settings find no attribute and value in the rows", "others")
    return object_shape(sample)


def _answer(sample: RowSample) -> Shape | None:
    """A shape whose values are all under one key."""
    rows, frame = sample.all, sample.frame
    for name, preset in ANSWERS.items():
        if not all(key in rows.keys or rows.values(key) for key in preset.get("needs", ())):
            continue
        output = rows.first(sample.choices("output", preset), _may_be_answer)
        if "needs" in preset:
            frame = replace(frame, name=name, error=sample.choices("error", preset)[0])
            return _of_answers(sample, frame, output or preset["output"][0])
        if output and ("output" in sample.given or _wraps(sample, output)):
            return _of_answers(sample, replace(frame, name=name), output)
    payload = sample.payload(rows)
    raw = [key for key in rows.keys if bare(key) in _RAW_KEYS and not payload]
    for key in (*payload, *raw) if sample.given.get("shape") != "object" else ():
        found, is_usual = rows.values(key), bare(key) in _ANSWER_KEYS | _RAW_KEYS
        # Beside other keys, only an answer that was left as text stands out.
        may_be = len(payload) < 2 or (is_usual and all(type(value) is str for value in found))
        if (
            may_be
            and found
            and 2 * sum(_is_answer(value, is_usual) for value in found) >= len(found)
        ):
            listed = values_shape(sample, frame, sample.telling)
            return listed or _of_answers(sample, replace(frame, name="wrapped"), key)
    return None


def _wraps(sample: RowSample, key: str) -> bool:
    """LangExtract's flattened rows have `attributes` too."""
    found = sample.all.values(key)
    is_answer = bare(key) not in LISTS or any(_is_answer(value, True) for value in found)
    is_sole = 2 * len(found) >= len(sample.telling.rows)
    return (
        is_answer
        and is_sole
        and (key == "output" or not values_shape(sample, sample.frame, sample.telling))
    )


def _of_answers(sample: RowSample, frame: Shape, output: str) -> Shape:
    answers = [parse_answer(a) if type(a) is str else a for a in sample.all.values(output)]
    frame = replace(frame, output=output)
    inner = FieldFinder([answer for answer in answers if isinstance(answer, dict | list)])
    shape = None if sample.given.get("shape") == "object" else values_shape(sample, frame, inner)
    if shape is None:
        shape = replace(
            frame,
            score=sample.all.first(sample.choices("score")),
            subject=sample.all.first(sample.choices("subject"), is_scalar),
        )
    elif frame.name != "wrapped":
        shape = replace(shape, name=f"{frame.name}, {shape.name}")
    return _with_ignored(sample, shape)


def object_shape(sample: RowSample) -> Shape:
    rows, frame = sample.all, sample.frame
    score = sample.given.get("score") or score_key(rows)
    taken = {head_of(part) for part in (frame.id, frame.text, score) if part}
    keys = [
        key for key in rows.keys if key not in taken and bare(key) not in sample.about.attributes
    ]
    ignored, doubtful = sort_keys(rows, keys, sample.about.is_gold)
    for key in keys:
        found = rows.values(key)
        is_unused = not found and (bare(key) in _OF_SHAPES or key in doubtful)
        if is_unused or (found and all(is_decision(key, value) for value in found)):
            ignored.append(key)
    ignored += [rows.spelled(key) for key in sample.given.get("ignore", [])]
    if "shape" not in sample.given and (unreadable := _if_no_object(sample)):
        return unreadable
    ignored += [key for key in ("index", "level_0") if rows.first([key], is_offset)]
    kept = {bare(key) for key in keys if key not in (*ignored, *doubtful)} | sample.about.attributes
    is_attribute = frame.error in rows.keys and frame.error not in (*doubtful, *ignored)
    return replace(
        frame,
        error=None if is_attribute and "error" not in sample.given else frame.error,
        score=score,
        subject=sample.given.get("subject"),
        ignored=tuple(sorted(set(ignored) - {"system", "finished"})),
        doubtful=tuple(sorted(set(doubtful) - set(ignored))),
        kept=tuple(sorted(filter(is_metadata, kept))),
    )


def _if_no_object(sample: RowSample) -> Shape | None:
    """Spans and tagged tokens, in a shape that is not known."""
    rows = sample.all
    ids = [str(found) for found in rows.values(sample.frame.id)]
    lists = [
        found
        for place, found in lists_in(sample, sample.frame, rows)
        if place and (bare(place[0]) in LISTS or "BeginOffset" in found.keys)
    ]
    for found in [rows] * (len(set(ids)) < len(ids)) + lists:
        if found.first(["start", "begin", "offset", "BeginOffset"], is_offset) and found.first(
            ["end", "stop", "length", "EndOffset"], is_offset
        ):
            return sample.unreadable(
                "the rows look like spans, but no field is known as their attribute",
                '`attribute = "FIELD"` and `value = "FIELD"`, or `shape = "object"`,',
            )
    if all(
        rows.first(keys, lambda cell: isinstance(cell, list))
        for keys in (["tokens"], ["ner_tags", "tags", "labels"])
    ):
        return sample.unreadable(
            "the rows hold tokens and their tags, which `veriroute import conll` reads as columns",
            '`shape = "object"`, if they are attributes,',
        )
    return None


def _with_ignored(sample: RowSample, shape: Shape) -> Shape:
    """The keys that play no part, in the rows that the shape fits."""
    used = [shape.id, shape.text, shape.error, shape.annotator, shape.output, "system"]
    if not shape.output:
        used += shape.rows
    if not shape.rows:
        used += [getattr(shape, part) for part in ELEMENT_PARTS]
    heads = {head_of(part) for part in used if part}
    main = getter(shape.output or (shape.rows[0] if shape.rows else shape.attribute))
    keys = {key for row in sample.all.rows if main(row) is not None for key in row}
    return replace(shape, ignored=tuple(sorted(keys - heads)))


def _may_be_answer(value: Any) -> bool:
    return type(value) is str or not is_scalar(value)


def _is_answer(value: Any, has_usual_key: bool) -> bool:
    """Under any other key, an object is a nested attribute, unless it was left as text."""
    if type(value) is str:
        return bool(_JSON_IN_TEXT.search(value) or (has_usual_key and '{"' in value))
    return has_usual_key and isinstance(value, dict)
