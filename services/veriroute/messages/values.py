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


class Place(Part, kw_only=True, gc=False):
    """Where a value stands: in the extracted object, in the text and on the original's page.

    `subject` is what the value belongs to, where that is not the document. `path` leads inside a
    list or a nested object, as in ["items", 0, "qty"], and `attribute` is then its names joined by
    dots. Offsets count code points, and the end is exclusive. Pages count from 1, and `box` is
    left, top, right and bottom, as shares of the page.
    """

    attribute: Name
    subject: str | None = None
    path: JsonPath = ()
    start: Offset | None = None
    end: Offset | None = None
    page: int | None = None
    box: tuple[float, float, float, float] | None = None


class Extraction(Place, kw_only=True):
    """A value at a place.

    `score` is the system's own, on any scale. `kind` is the value's JSON type, and "null" says that
    there is no value. `line` and `hints` are from the reader to ingest.
    """

    value: Name
    line: int | None = None
    score: float | None = None
    kind: JsonKind = "string"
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
