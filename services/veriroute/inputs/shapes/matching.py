"""Finds the preset for rows of one value each, wherever in a row they are."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from veriroute.inputs.fields import TRUTH, is_offset, is_score
from veriroute.inputs.formats.headers import bare
from veriroute.inputs.formats.json_text import parse_answer
from veriroute.inputs.shapes.presets import DEFAULTS, ELEMENT_PARTS, VALUES, FieldFinder, Preset
from veriroute.inputs.shapes.sample import LISTS, RowSample, is_scalar
from veriroute.inputs.shapes.shape import Shape, elements, getter

TAG = re.compile(r"([BIESLU])-(.+)")
_AGGREGATE = re.compile(VALUES["skweak"]["aggregates"])
_SPACY_GROUPS = {"sc", "ruler"}
_MAX_ELEMENTS = 1000
_LONGEST_MENTION = 200
_SUITS: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("start", "end", "length"), is_offset),
    **dict.fromkeys(("attribute", "subject", "system"), is_scalar),
    "score": is_score,
    "accepted": lambda value: str(value).lower() in TRUTH,
}


def values_shape(sample: RowSample, frame: Shape, finder: FieldFinder) -> Shape | None:
    """The first preset that fits the rows themselves, or the elements of some list in them."""
    wanted = sample.given.get("shape")
    for place, found in lists_in(sample, frame, finder):
        for name, preset in VALUES.items():
            if (wanted == name or wanted not in VALUES) and (
                shape := _match(sample, replace(frame, name=name, rows=place), preset, found)
            ):
                # spaCy has both `ents` and groups of `spans`.
                if place in (("ents",), ("spans",)) and {"ents", "spans"} <= set(finder.keys):
                    return replace(shape, rows=("ents", "spans"))
                return shape
    return None


def lists_in(
    sample: RowSample, frame: Shape, finder: FieldFinder
) -> Iterator[tuple[tuple[str, ...], FieldFinder]]:
    if "rows" in sample.given:
        keys = [finder.spelled(sample.given["rows"])]
    elif frame.output:
        # An answer is an object unless it is nothing but a list of values.
        keys = [key for key in finder.keys if len(finder.keys) == 1 and bare(key) in LISTS]
        keys += ["@"] if any(isinstance(answer, list) for answer in finder.rows) else []
    else:
        yield (), finder
        payload = sample.payload(finder)
        keys = [key for key in payload if bare(key) in LISTS or len(payload) == 1]
        keys.sort(key=lambda key: ("spans", "entities", key).index(key))
    for key in keys:
        lists = [parse_answer(held) if type(held) is str else held for held in finder.values(key)]
        if found := [one for held in lists if not is_scalar(held) for one in elements(held)]:
            yield (key,), FieldFinder(found[:_MAX_ELEMENTS])


def is_aggregate(group: str | None, shape: Shape) -> bool:
    """skweak saves its own vote beside the labelling functions' spans."""
    return group is not None and (group in shape.ignored or bool(_AGGREGATE.fullmatch(group)))


def _match(sample: RowSample, shape: Shape, preset: Preset, finder: FieldFinder) -> Shape | None:
    needs, place = preset["needs"], "".join(shape.rows)
    if "rows" in needs and "rows" not in sample.given and place not in preset["rows"]:
        return None
    parts: dict[str, Any] = {}
    for part in sorted(ELEMENT_PARTS, key=lambda part: part not in needs):
        free = [c for c in sample.choices(part, preset) if finder.spelled(c) not in parts.values()]
        suits = _SUITS.get(part, lambda _: True)
        parts[part] = finder.first_page(free) if part == "page" else finder.first(free, suits)
        if parts[part] is None and part in needs:
            return None
    if not place and 2 * len(finder.values(parts["attribute"])) < len(finder.rows):
        return None
    labels = {str(label) for label in finder.values(parts["attribute"])} - {"O"}
    prefixes = {tag[1] if (tag := TAG.fullmatch(label)) else None for label in labels}
    tags = None not in prefixes and (not prefixes or not prefixes.isdisjoint("BI"))
    shape = replace(shape, **parts, tags=tags, unit=sample.given.get("unit", preset.get("unit")))
    if not place and shape.value is not None and shape.value == shape.text:
        shape = replace(shape, **{"value" if _spans_text(shape, finder) else "text": None})
    if shape.system and "shape" not in sample.given and not _groups_are_systems(sample, finder):
        return None
    if sample.given.keys().isdisjoint({"shape", "attribute", "value"}):
        if shape.name.endswith("lists") and place and bare(place) not in LISTS:
            return None
        if preset.get("in_doubt") and (verdict := _is_borne_out(sample, shape, finder)) is not True:
            return verdict or None
    return _with_usual_parts(shape, preset, finder)


def _spans_text(shape: Shape, finder: FieldFinder) -> bool:
    """Whether the `text` of flat rows is what their offsets count in, and not their value."""
    gets = list(map(getter, (shape.start, shape.end, shape.text)))
    for start, end, text in ([str(get(row) or 0) for get in gets] for row in finder.rows):
        has_offsets = (start + end).isdecimal() and len(start + end) < 20 and end != "0"
        if text != "0" and not (
            has_offsets and int(end) <= len(text) > 2 * (int(end) - int(start)) + 2
        ):
            return False
    return True


def _groups_are_systems(sample: RowSample, finder: FieldFinder) -> bool:
    """skweak has a group for each labelling function. spaCy has one, or one for each label."""
    groups = {name for own in sample.all.values("spans") if isinstance(own, dict) for name in own}
    labels = {str(label).casefold() for label in finder.values("label")}
    by_label = labels <= {group.casefold() for group in groups}
    return len(groups - _SPACY_GROUPS) > 1 and not by_label and not sample.is_gold


def _is_borne_out(sample: RowSample, shape: Shape, finder: FieldFinder) -> bool | Shape:
    """`label` and `text`, or `type` and `name`, may as well be two attributes of an object.

    Where the rows do not tell, it gives the shape that refuses them.
    """
    has_offsets = shape.start is not None and shape.end is not None
    if shape.rows:
        is_usual = shape.rows == ("@",) or bare(shape.rows[0]) in LISTS
        is_sole = bool(len(sample.payload(sample.telling)) == 1 or shape.output)
        return bool(
            shape.value or is_usual if has_offsets else is_usual and shape.value and is_sole
        )
    if has_offsets or (shape.name == "triples" and bare(shape.attribute or "") != "type"):
        return True
    parts = {getattr(shape, part) for part in ELEMENT_PARTS}
    others, repeats = [k for k in sample.payload(finder) if k not in parts], sample.repeats_ids()
    if shape.value is None:
        return (repeats and len(others) == 1 and shape.name == "labelled") and sample.unreadable(
            f"`{shape.attribute}` may name the attribute of `{others[0]}`, or be one itself",
            f'`value = "{others[0]}"` or `shape = "object"`',
        )
    is_value: bool | None = repeats or not others
    if bare(shape.value) == "name":
        is_value = repeats and (not others or None)
    elif bare(shape.value) == "text":
        is_mention = _holds_mentions(sample, shape, finder)
        is_clear = is_value or (is_mention and shape.attribute == "label")
        is_value = is_mention if is_clear else None if is_mention else False
    if is_value is None:
        return sample.unreadable(
            f"each row may be one value (`{shape.value}`) with its attribute "
            f"(`{shape.attribute}`), or an object with an attribute in each field",
            '`shape = "labelled"` or `shape = "object"`',
        )
    return is_value


def _holds_mentions(sample: RowSample, shape: Shape, finder: FieldFinder) -> bool | None:
    """Whether `text` holds values, and not whole documents. `None` if the rows do not tell."""
    doc_id, text = getter(shape.id), getter(shape.value)
    pairs = {(str(doc_id(row)), text(row)) for row in finder.rows if type(text(row)) is str}
    known = [len(own) > _LONGEST_MENTION or sample.is_a_document(own) for _, own in pairs]
    if 2 * sum(map(bool, known)) > len(known):
        return False
    ids = {found for found, _ in pairs}
    return True if (len(ids) < len(pairs) and shape.id) or None not in known else None


def _with_usual_parts(shape: Shape, preset: Preset, finder: FieldFinder) -> Shape:
    """Later rows may have offsets, a subject or a score, though none of the first ones did."""
    usual: dict[str, Any] = {}
    for part in ("value", "start", "end", "subject", "score", "accepted", "page", "box", "inexact"):
        name = next(iter(preset.get(part, DEFAULTS.get(part, ()))), None)
        name = "answer" if part == "accepted" and shape.rows else name
        is_free = part in ("start", "end") or not finder.values(name)
        if (
            name
            and getattr(shape, part) is None
            and is_free
            and not (part == "end" and shape.length)
        ):
            usual[part] = name
    return replace(shape, **usual, assumed=tuple(usual))
