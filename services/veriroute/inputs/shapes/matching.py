"""Finds the preset for rows of one value each, wherever in a row they are."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from veriroute.inputs.fields import is_offset, is_score
from veriroute.inputs.formats.headers import bare
from veriroute.inputs.formats.json_text import Row, parse_answer
from veriroute.inputs.shapes.presets import (
    ANYWHERE,
    DEFAULTS,
    ELEMENT_PARTS,
    VALUES,
    FieldFinder,
    Preset,
)
from veriroute.inputs.shapes.sample import (
    LISTS,
    RowSample,
    is_scalar,
)
from veriroute.inputs.shapes.shape import Shape, elements, getter
from veriroute.messages.values import Hint

VERDICTS: dict[str, Hint | None] = {
    **dict.fromkeys(("accept", "true", "yes", "y", "1", "1.0")),
    **dict.fromkeys(("reject", "false", "no", "n", "0", "0.0"), "rejected"),
    **dict.fromkeys(("ignore", "abstain"), "unsure"),
}
TAG = re.compile(r"([BIESLU])-(.+)")
_SPACY_GROUPS = {"sc", "ruler"}
_MAX_ELEMENTS = 1000
_LONGEST_MENTION = 200
_SUITS: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("start", "end", "length"), is_offset),
    **dict.fromkeys(("attribute", "subject", "system"), is_scalar),
    "score": is_score,
    "accepted": lambda value: str(value).lower() in VERDICTS,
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
    payload = sample.payload(finder)
    if "rows" in sample.given:
        keys = [finder.spelled(sample.given["rows"])]
    elif frame.output:
        # An answer is an object unless it is nothing but a list of values.
        keys = [key for key in finder.keys if len(finder.keys) == 1 and bare(key) in LISTS]
        keys += ["@"] if any(isinstance(answer, list) for answer in finder.rows) else []
    else:
        yield (), finder
        keys = [key for key in payload if bare(key) in LISTS or len(payload) == 1]
        keys.sort(key=lambda key: ("spans", "entities", key).index(key))
    for key in keys:
        lists = [
            parse_answer(found) if type(found) is str else found for found in finder.values(key)
        ]
        found = [element for held in lists if not is_scalar(held) for element in elements(held)]
        if found:
            yield (key,), FieldFinder(found[:_MAX_ELEMENTS])


def _match(sample: RowSample, shape: Shape, preset: Preset, finder: FieldFinder) -> Shape | None:
    needs, place = preset["needs"], "".join(shape.rows)
    if "rows" in needs and "rows" not in sample.given and place not in preset["rows"]:
        return None
    parts: dict[str, Any] = {}
    for part in sorted(ELEMENT_PARTS, key=lambda part: part not in needs):
        choices = [
            c for c in sample.choices(part, preset) if finder.spelled(c) not in parts.values()
        ]
        parts[part] = finder.first(choices, _SUITS.get(part, lambda _: True))
        if parts[part] is None and part in needs:
            return None
    if not place and 2 * len(finder.values(parts["attribute"])) < len(finder.rows):
        return None
    shape = replace(shape, **parts, unit=sample.given.get("unit", preset.get("unit")))
    if not place:
        shape = _with_text_settled(sample, shape, finder)
    labels = {str(label) for label in finder.values(shape.attribute)}
    tagged = [TAG.fullmatch(label) for label in labels - {"O"}]
    if all(tagged) and (not tagged or any(tag and tag[1] in "BI" for tag in tagged)):
        shape = replace(shape, tags=True)
    if shape.system and "shape" not in sample.given and not _groups_are_systems(sample, finder):
        return None
    is_set = sample.given.keys() & {"shape", "attribute", "value"}
    if not is_set and shape.name in ("labelled", "triples", "gliner2", "label-pairs"):
        return _if_borne_out(sample, shape, finder)
    if not is_set and place and shape.name.endswith("lists") and bare(place) not in LISTS:
        return None
    return _with_usual_parts(shape, finder)


def _with_text_settled(sample: RowSample, shape: Shape, finder: FieldFinder) -> Shape:
    """In a flat row `text` is the value, or the text that the offsets count in."""
    if shape.value is None or shape.value != shape.text:
        return shape
    start, end = getter(shape.start), getter(shape.end)
    for row in finder.rows:
        first, last, text = str(start(row)), str(end(row)), row.get(shape.text)
        if first.isdecimal() and last.isdecimal() and len(first + last) < 20 and text:
            if not int(last) <= len(str(text)) > 2 * (int(last) - int(first)) + 2:
                return replace(shape, text=None)
        elif text:
            return replace(shape, text=None)
    return replace(shape, value=None)


def _groups_are_systems(sample: RowSample, finder: FieldFinder) -> bool:
    """skweak has a group for each labelling function. spaCy has one, or one for each label."""
    groups = {
        name for spans in sample.all.values("spans") if isinstance(spans, dict) for name in spans
    }
    labels = {str(label).casefold() for label in finder.values("label")}
    by_label = labels <= {group.casefold() for group in groups}
    return len(groups - _SPACY_GROUPS) > 1 and not by_label and not sample.about.is_gold


def _if_borne_out(sample: RowSample, shape: Shape, finder: FieldFinder) -> Shape | None:
    """`label` and `text`, or `type` and `name`, may as well be two attributes of an object."""
    has_offsets = shape.start is not None and shape.end is not None
    usual = _with_usual_parts(shape, finder)
    if shape.rows:
        is_usual = shape.rows == ("@",) or bare(shape.rows[0]) in LISTS
        is_span = has_offsets and shape.value is not None
        is_sole = len(sample.payload(sample.telling)) == 1 or shape.output
        return (
            usual if is_span or (is_usual and (has_offsets or (shape.value and is_sole))) else None
        )
    if has_offsets or (shape.name == "triples" and bare(shape.attribute or "") != "type"):
        return usual
    parts = {getattr(shape, part) for part in ELEMENT_PARTS}
    is_all = parts.issuperset(sample.payload(finder))
    ids = [str(found) for found in finder.values(shape.id)]
    repeats = len(set(ids)) < len(ids)
    is_value: bool | None
    if shape.value is None:
        others = [key for key in sample.payload(finder) if key not in parts]
        if not (repeats and len(others) == 1 and shape.name == "labelled"):
            return None
        return sample.unreadable(
            f"`{shape.attribute}` may name the attribute of `{others[0]}`, or be one itself",
            f'`value = "{others[0]}"` or `shape = "object"`',
        )
    if bare(shape.value) == "text":
        is_value = sample.about.text_is_value()
        if not (repeats or is_all or (is_value and shape.attribute == "label")):
            is_value = None if is_value else False
    elif bare(shape.value) == "name":
        is_value = repeats and (is_all or None)
    else:
        is_value = repeats or is_all
    if is_value is None:
        return sample.unreadable(
            f"each row may be one value (`{shape.value}`) with its attribute "
            f"(`{shape.attribute}`), or an object with an attribute in each field",
            '`shape = "labelled"` or `shape = "object"`',
        )
    return usual if is_value else None


def _with_usual_parts(shape: Shape, finder: FieldFinder) -> Shape:
    """Later rows may have offsets, a subject or a score, though none of the first ones did."""
    preset = VALUES[shape.name]
    usual: dict[str, Any] = {}
    for part in ("value", "start", "end", "subject", "score", "accepted"):
        name = preset.get(part, DEFAULTS[part])[0]
        is_free = part in ("start", "end") or not finder.values(name)
        if getattr(shape, part) is None and is_free and not (part == "end" and shape.length):
            usual[part] = name
    if shape.rows and shape.accepted is None:
        usual["accepted"] = "answer"
    return replace(shape, **usual)


def text_is_value(rows: Sequence[Row], is_a_document: Callable[[str], bool | None]) -> bool | None:
    """Whether `text` holds values, and not whole documents. `None` if the rows do not tell."""
    finder = FieldFinder(rows)
    key, doc_id = finder.spelled("text"), getter(finder.first(ANYWHERE["id"]))
    pairs = {(str(doc_id(row)), row[key]) for row in rows if type(row.get(key)) is str}
    known = [is_a_document(text) for _, text in pairs]
    if 2 * sum(map(bool, known)) > len(known):
        return False
    if 2 * sum(len(text) > _LONGEST_MENTION for _, text in pairs) > len(pairs):
        return False
    ids = {found for found, _ in pairs}
    return True if (len(ids) < len(pairs) and ids != {"None"}) or None not in known else None
