"""Where a row keeps each part of what it says."""

from collections.abc import Callable
from functools import lru_cache
from operator import methodcaller
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from msgspec import Struct

from veriroute.messages.records import Unit

GROUP = "_group"

Getter = Callable[[Any], Any]


class Shape(Struct, kw_only=True, omit_defaults=True, frozen=True):
    """The parts are JMESPath expressions, as under `[systems.NAME]`.

    Those up to `output` are looked up in the row. `rows` lead from there, or from the answer under
    `output`, to lists, and the parts after `rows` are looked up in their elements. Without `rows`
    the row itself is the element. Without an `attribute`, each key of the object is one.
    """

    name: str
    id: str | None = None
    line: str | None = None
    """The number of the document within the file that `id` names."""
    text: str | None = None
    error: str | None = None
    annotator: str | None = None
    part: str | None = None
    sample: str | None = None
    output: str | None = None
    is_reply: bool = False
    """What is under `output` must be a service's reply, and not the answer itself."""
    rows: tuple[str, ...] = ()
    system: str | None = None
    subject: str | None = None
    attribute: str | None = None
    value: str | None = None
    start: str | None = None
    end: str | None = None
    length: str | None = None
    score: str | None = None
    accepted: str | None = None
    page: str | None = None
    box: str | None = None
    inexact: str | None = None
    """What is set where the offsets only lead near the value."""
    assumed: tuple[str, ...] = ()
    """The parts that no row had so far, which are looked for under their usual names."""
    unit: Unit | None = None
    tags: bool = False
    """Attributes begin with B- or I-."""
    ignored: tuple[str, ...] = ()
    doubtful: tuple[str, ...] = ()
    """Keys that are attributes only where the text or another system bears them out."""
    kept: tuple[str, ...] = ()
    """Keys that are attributes, though metadata often has their names."""
    problem: str = ""
    """Why the rows cannot be read."""

    @property
    def is_plain(self) -> bool:
        parts = self.id, self.attribute, self.value, self.start, self.end, self.subject
        is_more = self.rows or self.tags or self.unit or self.part or self.sample
        return parts == ("doc_id", "attribute", "value", "start", "end", "subject") and not is_more

    @property
    def joins_by_text(self) -> bool:
        """A tool's own `id` may be only a row's number."""
        return self.id != "doc_id"


@lru_cache(maxsize=4096)
def getter(expression: str | None, *, of_dict: bool = False) -> Getter:
    """Compiles a look-up that gives `None` for what is absent. A column's name needs no quotes.

    `of_dict` promises a dict, which makes the commonest case a plain look-up.
    """
    if expression is None:
        return methodcaller("get", None) if of_dict else lambda _: None
    if of_dict and expression.isidentifier():
        return methodcaller("get", expression)
    try:
        search = None if expression.isidentifier() else jmespath.compile(expression).search
    except JMESPathError:
        search = None

    def get(given: Any) -> Any:
        if isinstance(given, dict) and expression in given:
            return given[expression]
        try:
            return search(given) if search else None
        except (JMESPathError, TypeError):
            return None

    return get


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, dict):
        return all(map(is_blank, value.values()))
    return value is None or value == []


def elements(found: Any) -> list[Any]:
    """What `rows` found, as one list. Each element of an object of lists learns its `GROUP`."""
    if isinstance(found, list):
        # A pipeline that is given a batch answers with a list for each text.
        is_batch = all(
            isinstance(one, list) and all(isinstance(e, dict) for e in one) for one in found
        )
        return [element for one in found for element in one] if is_batch else found
    if not isinstance(found, dict):
        return [] if is_blank(found) else [found]
    if not all(isinstance(group, list | None) for group in found.values()):
        return [found]
    return [_in_group(element, name) for name, group in found.items() for element in group or ()]


def _in_group(element: Any, name: str) -> Any:
    element = {"text": element} if isinstance(element, str) else element
    return {**element, GROUP: name} if isinstance(element, dict) else element
