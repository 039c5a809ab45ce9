"""Decides the shape of some rows, from all of them together."""

import re
from typing import Any

from msgspec.structs import replace

from veriroute.inputs.fields import BadRowError, is_offset
from veriroute.inputs.formats.headers import bare
from veriroute.inputs.replies import samples_in, service_of
from veriroute.inputs.shapes.matching import values_shape
from veriroute.inputs.shapes.metadata import is_metadata, score_key, sort_keys
from veriroute.inputs.shapes.presets import (
    ANYWHERE,
    BATCHES,
    ELEMENT_PARTS,
    REPLIES,
    VALUES,
    FieldFinder,
    bare_names,
    head_of,
)
from veriroute.inputs.shapes.refusals import if_envelope, if_no_object
from veriroute.inputs.shapes.sample import LISTS, RowSample, is_decision, is_scalar
from veriroute.inputs.shapes.shape import Shape, getter

_NAMES = ("object", "wrapped", *BATCHES, *REPLIES, *VALUES)
_JSON_IN_TEXT = re.compile(r"""(?:\A|```\w*+|</think\w*+>)\s*+(?:\[\s*+)?\{\s*+['"]""")
# In a table that holds several systems, each one's rows have the others' columns, empty.
_OF_SHAPES = LISTS | bare_names(
    ["attribute", "value", "start", "end", "output", "score", "confidence", "subject", "relation"],
    ["predicate", "object", "entity_group", "word"],
)
_ANSWER_KEYS, _RAW_KEYS = bare_names(ANYWHERE["answer"]), bare_names(["raw_response", "raw_output"])


def shape_of(sample: RowSample) -> Shape:
    shape = _without_id(sample)
    if shape.id is None and shape.text is None and not shape.problem:
        keys = ", ".join(sample.all.keys[:8])
        return sample.unreadable(f"`doc_id` is missing (the fields are {keys})", '`id = "FIELD"`')
    return shape


def _without_id(sample: RowSample) -> Shape:
    wanted = sample.given.get("shape")
    if wanted not in (None, *_NAMES):
        names = ", ".join(_NAMES)
        return sample.unreadable(f"there is no shape {wanted!r}", f"`shape` to one of {names}")
    listed = None if wanted == "object" else values_shape(sample, sample.frame, sample.telling)
    frame = _of_replies(sample) or _wrapped(sample, listed)
    if shape := _of_answers(sample, frame) if frame else listed:
        return shape if shape.problem else _with_row_parts(sample, shape)
    if sample.telling.rows and (
        wanted in VALUES or sample.given.keys() & {"rows", "attribute", "value"}
    ):
        return sample.unreadable("the settings find no attribute and value in the rows", "others")
    return _bare_object(sample)


def _of_replies(sample: RowSample) -> Shape | None:
    """Returns the shape of rows that are, or hold, a service's replies."""
    rows, frame, given = sample.all, sample.frame, sample.given
    for name, preset in BATCHES.items():
        if preset["key"] in rows.keys and rows.values(preset["needs"]):
            return replace(
                frame,
                name=name,
                id=rows.first(sample.choices("id", preset)) or frame.id,
                output=given.get("output", preset["output"]),
                error=given.get("error", preset["error"]),
                is_reply="output" not in given,
            )
    for key in ("@", *rows.keys) if given.keys().isdisjoint({"output", "rows"}) else ():
        if service := next(filter(None, map(service_of, rows.values(key))), None):
            is_jobs = service == "llamaextract" and key == "@" and frame.id == "id"
            return replace(frame, name=service, output=key, id=None if is_jobs else frame.id)
    return None


def _wrapped(sample: RowSample, listed: Shape | None) -> Shape | None:
    """Returns the shape of rows with an answer under one key. `listed` reads them as values."""
    rows, frame = sample.all, replace(sample.frame, name="wrapped")
    if key := rows.first(sample.choices("output"), lambda v: type(v) is str or not is_scalar(v)):
        found = rows.values(key)
        # LangExtract's flattened rows have `attributes` too.
        is_answer = bare(key) not in LISTS or any(_is_answer(value, True) for value in found)
        is_sole = 2 * len(found) >= len(sample.telling.rows) and (key == "output" or not listed)
        if "output" in sample.given or (is_answer and is_sole):
            return replace(frame, output=key)
    payload = sample.payload(rows)
    raw = [key for key in rows.keys if bare(key) in _RAW_KEYS and not payload]
    for key in (*payload, *raw) if not listed and sample.given.get("shape") != "object" else ():
        found, is_usual = rows.values(key), bare(key) in _ANSWER_KEYS | _RAW_KEYS
        # Beside other keys, only an answer that was left as text stands out.
        may_be = len(payload) < 2 or (is_usual and all(type(value) is str for value in found))
        if may_be and 0 < len(found) <= 2 * sum(_is_answer(value, is_usual) for value in found):
            return replace(frame, output=key)
    return None


def _is_answer(value: Any, has_usual_key: bool) -> bool:
    """Under any other key, an object is a nested attribute, unless it was left as text."""
    if type(value) is str:
        return bool(_JSON_IN_TEXT.search(value) or (has_usual_key and '{"' in value))
    return has_usual_key and isinstance(value, dict)


def _of_answers(sample: RowSample, frame: Shape) -> Shape:
    outputs = sample.all.values(frame.output)
    inner = FieldFinder([body for output in outputs for body in _bodies(output)])
    if sample.given.get("shape") != "object" and (shape := values_shape(sample, frame, inner)):
        return (
            shape if frame.name == "wrapped" else replace(shape, name=f"{frame.name}, {shape.name}")
        )
    unread = [output for output in outputs if not service_of(output)] * (frame.name == "wrapped")
    return if_envelope(sample, unread, frame.output) or replace(
        frame,
        score=sample.all.first(sample.choices("score")),
        subject=sample.all.first(sample.choices("subject"), is_scalar),
    )


def _bodies(output: Any) -> list[Any]:
    try:
        return [body for parts in samples_in(output) for body in parts]
    except BadRowError:
        return []


def _bare_object(sample: RowSample) -> Shape:
    rows, frame = sample.all, sample.frame
    score = sample.given.get("score") or score_key(rows)
    taken = {head_of(part) for part in (frame.id, frame.text, score) if part}
    keys = [key for key in rows.keys if key not in taken and bare(key) not in sample.attributes]
    ignored, doubtful = sort_keys(rows, keys, sample.is_gold)
    for key in keys:
        found = rows.values(key)
        is_unused = not found and (bare(key) in _OF_SHAPES or key in doubtful)
        if is_unused or (found and all(is_decision(key, value) for value in found)):
            ignored.append(key)
    ignored += [rows.spelled(key) for key in sample.given.get("ignore", [])]
    ignored += [key for key in ("index", "level_0") if rows.first([key], is_offset)]
    bodies = [{k: v for k, v in row.items() if k not in ignored} for row in rows.rows]
    if "shape" not in sample.given and (
        refusal := if_no_object(sample) or if_envelope(sample, bodies, None)
    ):
        return refusal
    kept = {bare(key) for key in keys if key not in (*ignored, *doubtful)} | sample.attributes
    is_attribute = frame.error in rows.keys and frame.error not in (*doubtful, *ignored)
    return replace(
        frame,
        error=None if is_attribute and "error" not in sample.given else frame.error,
        score=score,
        subject=sample.given.get("subject"),
        page=sample.given.get("page"),
        ignored=tuple(sorted(set(ignored) - {"system", "finished"})),
        doubtful=tuple(sorted(set(doubtful) - set(ignored))),
        kept=tuple(sorted(filter(is_metadata, kept))),
    )


def _with_row_parts(sample: RowSample, shape: Shape) -> Shape:
    """Add the row's part and sample, and the keys that play no part in the rows that fit."""
    rows = sample.all
    if shape.output or shape.rows:
        part = shape.part or rows.first(ANYWHERE["part"], is_offset)
        number = shape.sample or rows.first(ANYWHERE["sample"], is_offset)
        shape = replace(shape, part=part, sample=number)
    if shape.attribute is None:
        shape = replace(shape, page=rows.first_page(sample.choices("page")))
    used = [shape.id, shape.line, shape.text, shape.error, shape.annotator, shape.part]
    used += [shape.sample, "system", *([shape.output] if shape.output else shape.rows)]
    used += [] if shape.rows else [getattr(shape, part) for part in ELEMENT_PARTS]
    main = getter(shape.output or (shape.rows[0] if shape.rows else shape.attribute))
    keys = {
        key for row in rows.rows if shape.output != "@" and main(row) is not None for key in row
    }
    ignored = keys - {head_of(part) for part in used if part} | {*sample.given.get("ignore", ())}
    return replace(shape, ignored=tuple(sorted(ignored)))
