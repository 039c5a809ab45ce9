"""What a system, the gold or an agent says of one value."""

from typing import Literal

from veriroute.messages.base import Name, Offset, Part, Probability

JsonKind = Literal["string", "number", "boolean", "null"]
JsonPath = tuple[str | int, ...]

UNSTATED = "\0"
"""In place of an attribute or a value that the row does not give."""


class Extraction(Part, kw_only=True):
    """A value of an attribute. Offsets count code points, and the end is exclusive.

    `subject` is what the value belongs to, where that is not the document. `score` is the system's
    own, on any scale. `kind` is the value's JSON type, and "null" says that there is no value.
    `path` leads to a value inside a list or a nested object, as in ["items", 0, "qty"], and
    `attribute` is then its names joined by dots.
    """

    attribute: Name
    value: Name
    start: Offset | None = None
    end: Offset | None = None
    line: int | None = None
    subject: str | None = None
    score: float | None = None
    kind: JsonKind = "string"
    path: JsonPath = ()


class CollectedVerdict(Extraction, kw_only=True):
    """A verdict that was given outside any task. A `correction` also proposes its value.

    `candidate` is a fact's id: that of the value itself or, for a correction, of the one that it
    replaces. It tells which item a cell belongs to.
    """

    agent: Name
    verdict: bool | None
    score: Probability | None = None
    person: str | None = None
    correction: bool = False
    candidate: str | None = None
