import re
from typing import Annotated, Literal

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator, Field

from veriroute.messages.records import Unit
from veriroute.settings.base import Section


def _checked(expression: str) -> str:
    try:
        jmespath.compile(expression)
    except JMESPathError:
        if not re.fullmatch(r"[^][|?*`'\"{}]+", expression):
            raise ValueError("write a field's name, or a JMESPath expression") from None
    return expression


Expression = Annotated[str, AfterValidator(_checked)]


class ShapeSettings(Section):
    """How to read rows that are not recognised. Each part that is left unset is inferred."""

    shape: str | None = None
    """The rows' [shape](formats.md), such as `object`, `labelled` or `skweak`."""
    id: Expression | None = None
    """Where a row has the document's id: a field's name, or a JMESPath expression."""
    text: Expression | None = None
    """Where it has the document's text."""
    error: Expression | None = None
    """What is set in a row whose call failed."""
    output: Expression | None = None
    """Where it has the answer: an object, or JSON in a string."""
    part: Expression | None = None
    """Where it has the number of the page or other part that it answers for."""
    sample: Expression | None = None
    """Where it says which of several samples it belongs to."""
    rows: Expression | None = None
    """Where it has a list of values. The next nine are then looked up in each element."""
    attribute: Expression | None = None
    """Where a value has its attribute. `"'person'"` is a constant."""
    value: Expression | None = None
    """Where it has the value itself."""
    start: Expression | None = None
    """Where it has the offset of its start."""
    end: Expression | None = None
    """Where it has the offset after its end."""
    length: Expression | None = None
    """Where it has its length, in place of `end`."""
    score: Expression | None = None
    """Where it has the system's score."""
    subject: Expression | None = None
    """Where it has its subject."""
    page: Expression | None = None
    """Where it has its page, counted from 1."""
    box: Expression | None = None
    """Where it has its box: left, top, right and bottom, as shares of the page."""
    unit: Unit | None = None
    """What offsets count. With `lf`, code points of the text with each CRLF as one."""
    ignore: list[str] = []
    """Keys of an object that are not attributes."""
    attributes: dict[str, str] = {}
    """New names for attributes, such as `{PER = "person"}`. An empty name drops the attribute."""


class SystemSettings(ShapeSettings):
    ignore_offsets: bool = False
    """Match this system's extractions by value alone. LLMs miscount offsets."""
    answers: Literal["samples", "parts"] | None = None
    """What several answers on one document are. Unset, it is inferred from what they share."""
    cost: float | None = Field(None, ge=0)
    """What it costs for one document. With it, `evaluate` tells which systems to pay for."""
    group: str | None = None
    """Systems of one group, such as samples of one model, share one vote."""
