"""Takes the values out of a row, as its shape says."""

from collections import defaultdict
from typing import Any

from veriroute.inputs.fields import (
    NO_OFFSET,
    BadRowError,
    as_name,
    as_offset,
    as_text,
    extraction_of,
    is_score,
    quoted,
)
from veriroute.inputs.formats.headers import bare
from veriroute.inputs.formats.json_text import Row, parse_answer
from veriroute.inputs.formats.lines import Unreadable
from veriroute.inputs.objects import check_count, flatten
from veriroute.inputs.shapes.matching import TAG, VERDICTS
from veriroute.inputs.shapes.metadata import is_logged, is_metadata
from veriroute.inputs.shapes.presets import head_of
from veriroute.inputs.shapes.sample import says_something
from veriroute.inputs.shapes.shape import Shape, elements, getter, is_blank
from veriroute.messages.limits import MAX_NAME_CHARACTERS, MAX_VALUE_CHARACTERS
from veriroute.messages.values import UNSTATED, Extraction

_NO_ERROR = ("", "false", "none", "null", "na", "0", "ok")
_FAILURES = ("error", "errored", "failed", "failure", "timeout")
_PLAIN_PARTS = "attribute", "value", "start", "end"
_PLAIN_KEYS = {"system", "doc_id", *_PLAIN_PARTS}


def plain_value(row: Row, line: int) -> Extraction | None:
    """A short cut for the commonest row, where a reader that `is_plain` has nothing else to do."""
    attribute, value = row.get("attribute"), row.get("value")
    start, end = row.get("start"), row.get("end")
    if (
        type(attribute) is str
        and type(value) is str
        and 0 < len(attribute) <= MAX_NAME_CHARACTERS
        and 0 < len(value) <= MAX_VALUE_CHARACTERS
        and (
            0 <= start < end < 2**31
            if type(start) is int and type(end) is int
            else start is end is None and not value.isspace()
        )
        and _PLAIN_KEYS.issuperset(row)
    ):
        return Extraction(attribute=attribute, value=value, start=start, end=end, line=line)
    return None


class ShapeReader:
    def __init__(self, shape: Shape, *, ignore_offsets: bool, is_gold: bool) -> None:
        self.shape = shape
        self.is_flat = shape.attribute is not None and not shape.rows
        self.is_bare = shape.attribute is None and shape.output is None
        self.id, self.text, self.error, self.annotator, self._output = (
            getter(part, of_dict=True)
            for part in (shape.id, shape.text, shape.error, shape.annotator, shape.output)
        )
        self._is_gold = is_gold
        self._ignores_offsets = ignore_offsets
        offsets = shape.start, shape.end, shape.length
        parts = shape.attribute, shape.value, *offsets, shape.subject, shape.accepted
        self._parts = [getter(part, of_dict=not shape.rows) for part in parts]
        self._score = getter(None if is_gold else shape.score, of_dict=not shape.rows)
        self._reads_scores = not is_gold and shape.score is not None
        is_usual = parts[:4] == _PLAIN_PARTS and not (shape.tags or shape.unit)
        self.is_plain = self.is_flat and shape.id == "doc_id" and is_usual
        self._lists = [getter(place) for place in shape.rows]
        framing = (shape.id, shape.text, shape.score, shape.subject, "system", "finished")
        self._not_values = {*shape.ignored, *(head_of(part) for part in framing if part)}

    def fits(self, row: Row) -> bool:
        if self.is_flat:
            return self._parts[0](row) is not None or row.get("value") is not None
        if self.is_bare:
            is_plain = row.get("attribute") is not None and row.get("value") is not None
            return not (
                is_plain
                or isinstance(row.get("output"), dict)
                or row.get("spans")
                or row.get("ents")
            )
        if self.shape.output:
            return self._output(row) is not None or self.failed(row)
        return any(get(row) is not None for get in self._lists)

    def failed(self, row: Row) -> bool:
        return (
            _is_set(self.error(row))
            or row.get("status") in _FAILURES
            or row.get("success") is False
        )

    def is_empty(self, row: Row) -> bool:
        """Whether a row that does not fit says nothing at all."""
        return not says_something({k: v for k, v in row.items() if k not in self._not_values})

    def values(self, row: Row, line: int) -> list[Extraction]:
        if self.is_flat:
            return self._of_element(row, line, row)
        if self._lists:
            listed = self.elements_in(row)
            return [value for element in listed for value in self._of_element(element, line, row)]
        score, subject = self._score(row), self._parts[5](row)
        if self.is_bare:
            body = {k: v for k, v in row.items() if k not in self._not_values and k[:1] != "_"}
            if not body.get(self.shape.error or ""):
                body.pop(self.shape.error or "", None)
        elif isinstance(body := self._answer(row), list):
            if not all(isinstance(item, dict) for item in body):
                raise BadRowError(f"the answer is a list, and names no attribute: {quoted(body)}")
            body = {"items": body} if body else {}
        values = flatten(body, line, score, subject)
        if self.is_bare:
            # Keys that the first rows lacked, as that of an error often is.
            may_be = is_metadata if self.failed(row) else is_logged
            late = {key for key in body if may_be(key) and bare(key) not in self.shape.kept}
            doubtful = late.union(self.shape.doubtful)
            for value in values if doubtful else ():
                if (value.path[0] if value.path else value.attribute) in doubtful:
                    value.hints = ("doubtful",)
        return values

    def by_system(self, row: Row, line: int) -> dict[str | None, list[Extraction]]:
        """For a row that holds several systems' values. An empty group is an empty report."""
        found: dict[str | None, list[Extraction]] = defaultdict(list)
        for groups in (get(row) for get in self._lists):
            if isinstance(groups, dict):
                found.update({as_name("system", name): [] for name in groups})
        for element in self.elements_in(row):
            name = getter(self.shape.system)(element)
            values = self._of_element(element, line, row)
            found[None if name is None else as_name("system", name)] += values
        return found

    def _answer(self, row: Row) -> Any:
        answer = self._output(row)
        if type(answer) is str:
            answer = parse_answer(answer) if answer.strip() else None
        if isinstance(answer, Unreadable):
            raise BadRowError(f"the answer is {answer.cause.partition(';')[0]}")
        if not isinstance(answer, dict | list | None):
            raise BadRowError(f"the answer must be a JSON object, not {quoted(answer)}")
        return answer or {}

    def elements_in(self, row: Row) -> list[Any]:
        body = self._answer(row) if self.shape.output else row
        found = [get(body) for get in self._lists]
        if self.shape.output and all(held is None for held in found):
            found = [body]  # this answer left out the key around its list, or put one there
        listed = [
            element
            for held in found
            for element in elements(parse_answer(held) if held and type(held) is str else held)
        ]
        check_count(len(listed))
        return listed

    def _of_element(self, element: Any, line: int, row: Row) -> list[Extraction]:
        get_attribute, get_value, get_start, get_end, get_length, get_subject, get_accepted = (
            self._parts
        )
        if self._lists and type(element) is list and self.shape.attribute == "label":
            element = dict(zip(("start", "end", "label"), element, strict=False))
        attribute, value, subject = get_attribute(element), get_value(element), get_subject(element)
        start, end, score = get_start(element), get_end(element), self._score(element)
        if attribute is None and self._lists:
            raise BadRowError(f"`{self.shape.attribute}` is missing in {quoted(element)}")
        if score is None and self._reads_scores:
            score = self._other_score(element, row)
        if self._ignores_offsets and not is_blank(value):
            start = end = None
        elif type(start) is not int or type(end) is not int or start < 0:
            start, end = _offsets(start, end, get_length(element))
        if start is not None and (value is None or value == ""):
            value = UNSTATED
        elif start is None and isinstance(value, list | dict):
            return flatten({as_text("attribute", attribute): value}, line, score, subject)
        elif value is None and not (isinstance(element, dict) and self.shape.value in element):
            raise BadRowError(f"`{self.shape.value}` is missing")
        found = extraction_of(attribute, value, start, end, line=line, score=score, subject=subject)
        if (accepted := get_accepted(element)) is not None:
            doubt = VERDICTS.get(str(accepted).lower(), "unsure" if self._is_gold else None)
            found.hints = (doubt,) if doubt else ()
        elif self._is_gold and self.is_flat and self.shape.accepted in row:
            found.hints = ("unsure",)
        if start is None and self.shape.value == "word" and found.value.startswith("##"):
            found.hints += ("continues",)
        if self.shape.tags:
            if found.attribute == "O":
                return []
            if tag := TAG.fullmatch(found.attribute):
                found.attribute = tag[2]
                found.hints += ("continues",) if tag[1] in "IEL" else ()
        return [found]

    def _other_score(self, element: Any, row: Row) -> Any:
        """`confidence` stands in for `score`, and the row's for that of each of its elements."""
        own = element if type(element) is dict else {}
        scores = own.get("score"), own.get("confidence"), row.get("confidence")
        return next(filter(is_score, scores), None)


def _is_set(error: Any) -> bool:
    if isinstance(error, dict | list):
        return any(map(_is_set, error.values() if isinstance(error, dict) else error))
    return str(error).strip().casefold() not in _NO_ERROR


def _offsets(start: Any, end: Any, length: Any) -> tuple[int | None, int | None]:
    if is_blank(start) or str(start) in NO_OFFSET:
        return None, as_offset("end", None if is_blank(end) else end)
    first = as_offset("start", start) or 0
    if end is None and length is not None:
        return first, first + (as_offset("length", length) or 0)
    return first, as_offset("end", end)
