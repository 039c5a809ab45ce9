"""Decides the shape of some rows, from all of them together."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from veriroute.inputs.fields import is_offset, is_score
from veriroute.inputs.formats.headers import bare
from veriroute.inputs.formats.json_text import Row, parse_answer
from veriroute.inputs.shapes.metadata import is_metadata, score_key, sort_keys
from veriroute.inputs.shapes.presets import (
    ANSWERS,
    ANYWHERE,
    DEFAULTS,
    ELEMENT_PARTS,
    VALUES,
    FieldFinder,
    Preset,
    bare_names,
    head_of,
)
from veriroute.inputs.shapes.shape import Shape, elements, getter, is_blank
from veriroute.settings.systems import ShapeSettings

TAG = re.compile(r"([BIESLU])-(.+)")
_JSON_IN_TEXT = re.compile(r"""(?:\A|```\w*+|</think>)\s*+(?:\[\s*+)?\{\s*+['"]""")
_LISTS = bare_names(ANYWHERE["rows"])
_IDS = bare_names(ANYWHERE["id"][:3])
# In a table that holds several systems, each one's rows have the others' columns, empty.
_OF_SHAPES = _LISTS | bare_names(
    ["attribute", "value", "start", "end", "output", "score", "confidence", "subject", "relation"],
    ["predicate", "object", "entity_group", "word"],
)
_ANSWER_KEYS = bare_names(
    ["response", "result", "answer", "completion", "content", "prediction", "parsed", "json"],
    ["data", "fields", "extracted", "extraction", "entities", "llm_output", "structured_output"],
)
_SPACY_GROUPS = {"sc", "ruler"}
_MAX_ELEMENTS = 1000
_LONGEST_MENTION = 200


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, dict | list)


_SUITS: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("start", "end", "length"), is_offset),
    **dict.fromkeys(("attribute", "subject", "system"), _is_scalar),
    "score": is_score,
    "accepted": lambda value: str(value).lower() in ("accept", "reject", "ignore", "true", "false"),
}


@dataclass(frozen=True)
class Circumstances:
    """What bears on a decision, beside the rows. `table` is where the user's settings would go."""

    given: ShapeSettings
    table: str
    is_gold: bool
    attributes: frozenset[str]
    text_is_value: Callable[[], bool | None]


def says_something(row: Row) -> bool:
    """An empty report, an end marker and a failed call say nothing about a shape."""
    return any(
        not (is_blank(value) or is_metadata(key) or bare(key) in _IDS or is_decision(key, value))
        for key, value in row.items()
    )


def is_decision(key: str, value: Any) -> bool:
    """What an annotator says of the row as a whole."""
    if key == "partial":
        return value is True
    return key == "answer" and value in ("accept", "reject", "ignore")


class ShapeDecision:
    def __init__(self, rows: Sequence[Row], circumstances: Circumstances) -> None:
        self._about = circumstances
        self._given = circumstances.given.model_dump(exclude_defaults=True)
        self._all = FieldFinder(rows)
        self._rows = FieldFinder([row for row in rows if says_something(row)])
        self._frame = Shape(
            name="object",
            id=self._id(),
            text=self._all.first(self._choices("text"), lambda text: type(text) is str),
            error=self._all.first(self._choices("error")) or self._all.spelled("error"),
            annotator=self._all.first(ANYWHERE["annotator"]) if circumstances.is_gold else None,
        )

    def shape(self) -> Shape:
        shape = self._without_id()
        if shape.id is None and shape.text is None and not shape.problem:
            keys = ", ".join(self._all.keys[:8])
            return self._unreadable(
                f"`doc_id` is missing (the fields are {keys})", '`id = "FIELD"`'
            )
        return shape

    def _without_id(self) -> Shape:
        wanted = self._given.get("shape")
        if wanted not in (None, "object", *ANSWERS, *VALUES):
            names = ", ".join(["object", *ANSWERS, *VALUES])
            return self._unreadable(f"there is no shape {wanted!r}", f"`shape` to one of {names}")
        if answer := self._answer():
            return answer
        if wanted != "object" and (shape := self._of_values(self._frame, self._rows)):
            return shape if shape.problem else self._with_ignored(shape)
        if self._rows.rows and (
            wanted in VALUES or self._given.keys() & {"rows", "attribute", "value"}
        ):
            return self._unreadable(
                "the settings find no attribute and value in the rows", "others"
            )
        return self._bare_object()

    def _choices(self, part: str, preset: Preset = ANYWHERE) -> list[str]:
        if part in self._given:
            return [self._given[part]]
        return list(preset.get(part, DEFAULTS.get(part, [])))

    def _id(self) -> str | None:
        choices = self._choices("id")
        found = self._all.first(choices, _is_scalar)
        # Amazon Comprehend numbers the lines of a file that has a document on each.
        if found == "File" and len(set(map(str, self._all.values("Line")))) > 1:
            return "Line"
        # A bare `index` or `line` is a table's or a token's.
        return None if found in ("index", "line") and "id" not in self._given else found

    def _payload(self, finder: FieldFinder) -> list[str]:
        """The keys that may hold what was extracted."""
        frame = {head_of(self._frame.id or ""), head_of(self._frame.text or "")}
        return [
            key
            for key in finder.keys
            if not (key in frame or is_metadata(key) or bare(key) in _IDS | {"confidence", "score"})
            and not all(is_decision(key, value) for value in finder.values(key))
        ]

    def _answer(self) -> Shape | None:
        """A shape whose values are all under one key."""
        rows, frame = self._all, self._frame
        for name, preset in ANSWERS.items():
            output = rows.first(self._choices("output", preset), _may_be_answer)
            if "needs" in preset:
                if all(rows.values(key) or key in rows.keys for key in preset["needs"]):
                    frame = replace(frame, error=self._choices("error", preset)[0])
                    return self._of_answers(
                        replace(frame, name=name), output or preset["output"][0]
                    )
            elif output and ("output" in self._given or self._wraps(output)):
                return self._of_answers(replace(frame, name=name), output)
        if self._given.get("shape") != "object" and len(payload := self._payload(rows)) == 1:
            found, is_usual = rows.values(payload[0]), bare(payload[0]) in _ANSWER_KEYS
            if found and 2 * sum(_is_answer(value, is_usual) for value in found) >= len(found):
                listed = self._of_values(frame, self._rows)
                return listed or self._of_answers(replace(frame, name="wrapped"), payload[0])
        return None

    def _wraps(self, key: str) -> bool:
        """LangExtract's flattened rows have `attributes` too."""
        found = self._all.values(key)
        is_answer = bare(key) not in _LISTS or any(_is_answer(value, True) for value in found)
        is_sole = 2 * len(found) >= len(self._rows.rows)
        return (
            is_answer
            and is_sole
            and (key == "output" or not self._of_values(self._frame, self._rows))
        )

    def _of_answers(self, frame: Shape, output: str) -> Shape:
        answers = [parse_answer(a) if type(a) is str else a for a in self._all.values(output)]
        frame = replace(frame, output=output)
        inner = FieldFinder([answer for answer in answers if isinstance(answer, dict | list)])
        shape = None if self._given.get("shape") == "object" else self._of_values(frame, inner)
        if shape is None:
            shape = replace(
                frame,
                score=self._all.first(self._choices("score")),
                subject=self._all.first(self._choices("subject"), _is_scalar),
            )
        elif frame.name != "wrapped":
            shape = replace(shape, name=f"{frame.name}, {shape.name}")
        return self._with_ignored(shape)

    def _of_values(self, frame: Shape, finder: FieldFinder) -> Shape | None:
        """The first preset that fits the rows themselves, or the elements of some list in them."""
        wanted = self._given.get("shape")
        for place, found in self._places(frame, finder):
            for name, preset in VALUES.items():
                if (wanted == name or wanted not in VALUES) and (
                    shape := self._match(replace(frame, name=name, rows=place), preset, found)
                ):
                    # spaCy has both `ents` and groups of `spans`.
                    if place in (("ents",), ("spans",)) and {"ents", "spans"} <= set(finder.keys):
                        return replace(shape, rows=("ents", "spans"))
                    return shape
        return None

    def _places(
        self, frame: Shape, finder: FieldFinder
    ) -> Iterator[tuple[tuple[str, ...], FieldFinder]]:
        payload = self._payload(finder)
        if "rows" in self._given:
            keys = [finder.spelled(self._given["rows"])]
        elif frame.output:
            # An answer is an object unless it is nothing but a list of values.
            keys = [key for key in finder.keys if len(finder.keys) == 1 and bare(key) in _LISTS]
            keys += ["@"] if any(isinstance(answer, list) for answer in finder.rows) else []
        else:
            yield (), finder
            keys = [key for key in payload if bare(key) in _LISTS or len(payload) == 1]
            keys.sort(key=lambda key: ("spans", "entities", key).index(key))
        for key in keys:
            lists = [
                parse_answer(found) if type(found) is str else found for found in finder.values(key)
            ]
            found = [
                element for held in lists if not _is_scalar(held) for element in elements(held)
            ]
            if found:
                yield (key,), FieldFinder(found[:_MAX_ELEMENTS])

    def _match(self, shape: Shape, preset: Preset, finder: FieldFinder) -> Shape | None:
        needs, place = preset["needs"], "".join(shape.rows)
        if "rows" in needs and "rows" not in self._given and place not in preset["rows"]:
            return None
        parts: dict[str, Any] = {}
        for part in sorted(ELEMENT_PARTS, key=lambda part: part not in needs):
            choices = [
                c for c in self._choices(part, preset) if finder.spelled(c) not in parts.values()
            ]
            parts[part] = finder.first(choices, _SUITS.get(part, lambda _: True))
            if parts[part] is None and part in needs:
                return None
        if not place and 2 * len(finder.values(parts["attribute"])) < len(finder.rows):
            return None
        shape = replace(shape, **parts, unit=self._given.get("unit", preset.get("unit")))
        if not place:
            shape = self._with_text_settled(shape, finder)
        labels = {str(label) for label in finder.values(shape.attribute)}
        tagged = [TAG.fullmatch(label) for label in labels - {"O"}]
        if all(tagged) and (not tagged or any(tag and tag[1] in "BI" for tag in tagged)):
            shape = replace(shape, tags=True)
        if shape.system and "shape" not in self._given and not self._groups_are_systems(finder):
            return None
        is_set = self._given.keys() & {"shape", "attribute", "value"}
        if not is_set and shape.name in ("labelled", "triples"):
            return self._if_borne_out(shape, finder)
        if not is_set and place and shape.name.endswith("lists") and bare(place) not in _LISTS:
            return None
        return _with_usual_parts(shape, finder)

    def _with_text_settled(self, shape: Shape, finder: FieldFinder) -> Shape:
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

    def _groups_are_systems(self, finder: FieldFinder) -> bool:
        """skweak has a group for each labelling function. spaCy has one, or one for each label."""
        groups = {
            name for spans in self._all.values("spans") if isinstance(spans, dict) for name in spans
        }
        labels = {str(label).casefold() for label in finder.values("label")}
        by_label = labels <= {group.casefold() for group in groups}
        return len(groups - _SPACY_GROUPS) > 1 and not by_label and not self._about.is_gold

    def _if_borne_out(self, shape: Shape, finder: FieldFinder) -> Shape | None:
        """`label` and `text`, or `type` and `name`, may as well be two attributes of an object."""
        has_offsets = shape.start is not None and shape.end is not None
        usual = _with_usual_parts(shape, finder)
        if shape.rows:
            is_usual = shape.rows == ("@",) or bare(shape.rows[0]) in _LISTS
            is_span = has_offsets and shape.value is not None
            is_sole = len(self._payload(self._rows)) == 1 or shape.output
            return (
                usual
                if is_span or (is_usual and (has_offsets or (shape.value and is_sole)))
                else None
            )
        if has_offsets or (shape.name == "triples" and bare(shape.attribute or "") != "type"):
            return usual
        if shape.value is None:
            return None
        parts = {getattr(shape, part) for part in ELEMENT_PARTS}
        is_all = parts.issuperset(self._payload(finder))
        ids = [str(found) for found in finder.values(shape.id)]
        repeats = len(set(ids)) < len(ids)
        is_value: bool | None
        if bare(shape.value) == "text":
            is_value = self._about.text_is_value()
        elif bare(shape.value) == "name":
            is_value = repeats and (is_all or None)
        else:
            is_value = repeats or is_all
        if is_value is None:
            return self._unreadable(
                f"each row may be one value (`{shape.value}`) with its attribute "
                f"(`{shape.attribute}`), or an object with an attribute in each field",
                '`shape = "labelled"` or `shape = "object"`',
            )
        return usual if is_value else None

    def _bare_object(self) -> Shape:
        rows, frame = self._all, self._frame
        score = self._given.get("score") or score_key(rows)
        taken = {head_of(part) for part in (frame.id, frame.text, score) if part}
        keys = [
            key for key in rows.keys if key not in taken and bare(key) not in self._about.attributes
        ]
        ignored, doubtful = sort_keys(rows, keys, self._about.is_gold)
        for key in keys:
            found = rows.values(key)
            is_unused = not found and (bare(key) in _OF_SHAPES or key in doubtful)
            if is_unused or (found and all(is_decision(key, value) for value in found)):
                ignored.append(key)
        ignored += [rows.spelled(key) for key in self._given.get("ignore", [])]
        has_offsets = rows.first(["start", "begin", "offset"], is_offset) and rows.first(
            ["end", "stop", "length"], is_offset
        )
        ids = [str(found) for found in rows.values(frame.id)]
        if has_offsets and len(set(ids)) < len(ids) and "shape" not in self._given:
            return self._unreadable(
                "the rows look like spans, but no field is known as their attribute",
                '`attribute = "FIELD"` and `value = "FIELD"`, or `shape = "object"`,',
            )
        is_attribute = frame.error in rows.keys and frame.error not in (*doubtful, *ignored)
        return replace(
            frame,
            error=None if is_attribute and "error" not in self._given else frame.error,
            score=score,
            subject=self._given.get("subject"),
            ignored=tuple(sorted(set(ignored) - {"system", "finished"})),
            doubtful=tuple(sorted(set(doubtful) - set(ignored))),
        )

    def _with_ignored(self, shape: Shape) -> Shape:
        """The keys that play no part, in the rows that the shape fits."""
        used = [shape.id, shape.text, shape.error, shape.annotator, shape.output, "system"]
        if not shape.output:
            used += shape.rows
        if not shape.rows:
            used += [getattr(shape, part) for part in ELEMENT_PARTS]
        heads = {head_of(part) for part in used if part}
        main = getter(shape.output or (shape.rows[0] if shape.rows else shape.attribute))
        keys = {key for row in self._all.rows if main(row) is not None for key in row}
        return replace(shape, ignored=tuple(sorted(keys - heads)))

    def _unreadable(self, cause: str, settings: str) -> Shape:
        problem = f"{cause}; set {settings} under {self._about.table}"
        return replace(self._frame, name="unknown", problem=problem)


def _with_usual_parts(shape: Shape, finder: FieldFinder) -> Shape:
    """Later rows may have offsets, a subject or a score, though none of the first ones did."""
    preset = VALUES[shape.name]
    usual: dict[str, Any] = {}
    for part in ("value", "start", "end", "subject", "score", "accepted"):
        name = preset.get(part, DEFAULTS[part])[0]
        is_free = part in ("start", "end") or not finder.values(name)
        if getattr(shape, part) is None and is_free and not (part == "end" and shape.length):
            usual[part] = name
    return replace(shape, **usual)


def _may_be_answer(value: Any) -> bool:
    return type(value) is str or not _is_scalar(value)


def _is_answer(value: Any, has_usual_key: bool) -> bool:
    """Under any other key, an object is a nested attribute, unless it was left as text."""
    if type(value) is str:
        return bool(_JSON_IN_TEXT.search(value) or (has_usual_key and '{"' in value))
    return has_usual_key and isinstance(value, dict)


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
