"""Takes the values out of a row, as its shape says."""

from collections import defaultdict
from typing import Any

from veriroute.inputs.combining import added, voted
from veriroute.inputs.fields import (
    TRUTH,
    BadRowError,
    as_name,
    as_offset,
    as_text,
    extraction_of,
    is_score,
    quoted,
)
from veriroute.inputs.formats.json_text import Row, parse_answer
from veriroute.inputs.objects import check_count, flatten
from veriroute.inputs.places import box_of, page_of
from veriroute.inputs.replies import samples_in, service_of
from veriroute.inputs.shapes.matching import TAG, is_aggregate
from veriroute.inputs.shapes.metadata import doubtful_keys
from veriroute.inputs.shapes.presets import ELEMENT_PARTS, head_of
from veriroute.inputs.shapes.sample import says_something, settings_of
from veriroute.inputs.shapes.shape import Shape, elements, getter, is_blank
from veriroute.messages.records import Decision
from veriroute.messages.values import Extraction
from veriroute.settings import Settings

Groups = dict[tuple[str | None, Decision], list[Extraction]]
"""A row's values, by the system that they name, if any, and by what an annotator made of them."""
OWN: tuple[None, Decision] = None, "accept"

_NO_ERROR = ("", "false", "none", "null", "na", "0", "ok")
_FAILURES = ("error", "errored", "failed", "failure", "timeout")


class ShapeReader:
    """Reads the rows of one system, or gold's for ""."""

    def __init__(self, shape: Shape, system: str, settings: Settings) -> None:
        given = settings_of(system, settings)
        self.shape, self.is_plain, self.has_set_unit = shape, shape.is_plain, bool(given.unit)
        self.is_flat = shape.attribute is not None and not shape.rows
        self.is_bare = shape.attribute is None and shape.output is None
        self.id, self.text, self.annotator, self.part, self.sample, self._error, self._output = (
            getter(getattr(shape, part), of_dict=True)
            for part in ("id", "text", "annotator", "part", "sample", "error", "output")
        )
        self._is_gold, self._declared = not system, settings.declared
        self._ignores_offsets = getattr(given, "ignore_offsets", False)
        parts = {part: place for part in ELEMENT_PARTS if (place := getattr(shape, part))}
        self._parts = [(part, getter(at, of_dict=not shape.rows)) for part, at in parts.items()]
        self._attribute = getter(shape.attribute, of_dict=True)
        self._lists = [getter(place) for place in shape.rows]
        framing = (shape.id, shape.text, shape.part, shape.sample, "system", "finished")
        framing_heads = map(
            head_of, filter(None, (*framing, shape.score, shape.subject, shape.page))
        )
        self._not_values = {*shape.ignored, *framing_heads}

    def fits(self, row: Row) -> bool:
        if self.is_flat:
            return self._attribute(row) is not None or row.get("value") is not None
        if self.is_bare:
            is_plain = row.get("attribute") is not None and row.get("value") is not None
            is_wrapped = isinstance(row.get("output"), dict)
            return not (is_plain or is_wrapped or row.get("spans") or row.get("ents"))
        if self.shape.output == "@":
            return bool(service_of(row)) or self.failed(row)
        if self.shape.output:
            return self._output(row) is not None or self.failed(row)
        return any(get(row) is not None for get in self._lists)

    def failed(self, row: Row) -> bool:
        says_so = row.get("status") in _FAILURES or row.get("success") is False
        return says_so or _is_set(self._error(row))

    def is_empty(self, row: Row) -> bool:
        """Whether a row that does not fit says nothing at all."""
        return not says_something({k: v for k, v in row.items() if k not in self._not_values})

    def doubtful(self, row: Row) -> tuple[str, ...]:
        return doubtful_keys(self._bare(row), self.shape, self.failed(row)) if self.is_bare else ()

    def values(self, row: Row, line: int) -> Groups | None:
        """`None` for a reply that tells of a failure."""
        if not self.shape.output:
            return self._of_body(self._bare(row) if self.is_bare else row, row, line)
        output = self._output(row)
        if self.shape.is_reply and not service_of(output):
            raise BadRowError(
                f"the reply is not that of a known service: {quoted(output)}; "
                "set `output` to where it has the answer"
            )
        samples = [[self._of_body(one, row, line) for one in own] for own in samples_in(output)]
        if list(map(len, samples)) == [1]:
            return samples[0][0]
        answers = [added([part.get(OWN, []) for part in parts]) for parts in samples]
        return {OWN: voted(answers)} if answers else None

    def _bare(self, row: Row) -> Row:
        return {
            key: value
            for key, value in row.items()
            if not (
                key in self._not_values or key[:1] == "_" or (key == self.shape.error and not value)
            )
        }

    def _of_body(self, body: Any, row: Row, line: int) -> Groups:
        if self.shape.attribute is None:
            own = {part: get(row) for part, get in self._parts}
            score = None if self._is_gold else own.get("score")
            values = flatten(body, self._declared, line, score, own.get("subject"))
            for value in values if own.get("page") else ():
                value.page = value.page or page_of(own["page"])
            return {OWN: values}
        found = [get(body) for get in self._lists]
        if self.shape.output and all(held is None for held in found):
            found = [body]  # this answer left out the key around its list, or put one there
        found = [parse_answer(held) if held and type(held) is str else held for held in found]
        listed = [row] if self.is_flat else [one for held in found for one in elements(held)]
        check_count(len(listed))
        groups: Groups = defaultdict(list)
        for held in found if self.shape.system else ():  # an empty group is an empty report
            names = held if isinstance(held, dict) else ()
            groups.update({(as_name("system", name), "accept"): [] for name in names})
        for element in listed:
            self._add(element, row, line, groups)
        kept = {key: own for key, own in groups.items() if not is_aggregate(key[0], self.shape)}
        return kept or {OWN: []}

    def _add(self, element: Any, row: Row, line: int, groups: Groups) -> None:
        shape = self.shape
        if type(element) is list and shape.attribute == "label":
            element = dict(zip(("start", "end", "label"), element, strict=False))
        own = {part: get(element) for part, get in self._parts}
        attribute, value, subject = own["attribute"], own.get("value"), own.get("subject")
        if attribute is None and self._lists:
            raise BadRowError(f"`{shape.attribute}` is missing in {quoted(element)}")
        score = None if self._is_gold else own.get("score")
        if score is None and shape.score and not self._is_gold:
            named = element if type(element) is dict else {}
            others = named.get("score"), named.get("confidence"), row.get("confidence")
            score = next(filter(is_score, others), None)
        is_spanless = (self._ignores_offsets or own.get("inexact")) and not is_blank(value)
        start, end = (None, None) if is_spanless else _offsets(own)
        if start is None and isinstance(value, list | dict):
            found = flatten(
                {as_text("attribute", attribute): value}, self._declared, line, score, subject
            )
        elif start is value is None and not (isinstance(element, dict) and shape.value in element):
            raise BadRowError(f"`{shape.value}` is missing")
        else:
            value = "" if value is None else value
            one = extraction_of(
                attribute, value, start, end, line=line, score=score, subject=subject
            )
            if own.get("page") or own.get("box"):
                one.page, one.box = page_of(own.get("page")), box_of(own.get("box"))
            one.continues = start is None and shape.value == "word" and one.value.startswith("##")
            if shape.tags and (tag := TAG.fullmatch(one.attribute)):
                one.attribute, one.continues = tag[2], one.continues or tag[1] in "IEL"
            found = [] if shape.tags and attribute == "O" else [one]
        system = None if own.get("system") is None else as_name("system", own["system"])
        groups[system, self._decision(own.get("accepted"), row)] += found

    def _decision(self, accepted: Any, row: Row) -> Decision:
        """In gold, a column of verdicts that is empty or unclear confirms nothing."""
        if accepted is None and not (self.is_flat and self.shape.accepted in row):
            return "accept"
        truth = TRUTH.get(word := str(accepted).lower())
        is_unsure = truth is None and (self._is_gold or word in ("ignore", "abstain"))
        return "ignore" if is_unsure else "reject" if truth is False else "accept"


def _is_set(error: Any) -> bool:
    if isinstance(error, dict | list):
        return any(map(_is_set, error.values() if isinstance(error, dict) else error))
    return error is not None and str(error).strip().casefold() not in _NO_ERROR


def _offsets(own: Row) -> tuple[int | None, int | None]:
    start, end = as_offset("start", own.get("start")), as_offset("end", own.get("end"))
    if start is not None and end is None and own.get("length") is not None:
        return start, start + (as_offset("length", own["length"]) or 0)
    return start, end
