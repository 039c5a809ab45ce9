"""What a system, the gold or an agent says of one value."""

from typing import Literal

from veriroute.messages.base import Name, Offset, Part, Probability

JsonKind = Literal["string", "number", "boolean", "null"]
JsonPath = tuple[str | int, ...]
Hint = Literal[
    "code-points", "utf-16", "utf-8", "lf", "graphemes", "unit is set",  # what offsets count
    "continues",  # a piece of the span before it
    "doubtful",  # perhaps metadata
    "rejected", "unsure",  # by an annotator
    "failed", "annotation", "partial", "lost",  # of a whole row, in a value that is UNSTATED
]  # fmt: skip

UNSTATED = "\0"
"""In place of an attribute or a value that the row does not give."""


class Extraction(Part, kw_only=True, gc=False):
    """A value of an attribute. Offsets count code points, and the end is exclusive.

    `subject` is what the value belongs to, where that is not the document. `score` is the system's
    own, on any scale. `kind` is the value's JSON type, and "null" says that there is no value.
    `path` leads to a value inside a list or a nested object, as in ["items", 0, "qty"], and
    `attribute` is then its names joined by dots. `line` and `hints` are from the reader to ingest.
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
    hints: tuple[Hint, ...] = ()


class CollectedVerdict(Extraction, kw_only=True):
    """A verdict that was given outside any task. A `correction` also proposes its value.

    `candidate` is a fact's id: that of the value itself or, for a correction, of the one that it
    replaces. It tells which item a cell belongs to. A value that was given `besides` one that
    its agent chose shows that their place has several.
    """

    agent: Name
    verdict: bool | None
    score: Probability | None = None
    person: str | None = None
    correction: bool = False
    candidate: str | None = None
    besides: bool = False
