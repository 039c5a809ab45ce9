"""What a system, the gold or an agent says of one value."""

from typing import Literal

from veriroute.messages.base import Name, Offset, Part, Probability

JsonKind = Literal["string", "number", "boolean", "null"]
JsonPath = tuple[str | int, ...]
Box = tuple[float, float, float, float]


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
    page: Offset | None = None
    box: Box | None = None


class Extraction(Place, kw_only=True):
    """A value at a place.

    `score` is the system's own, on any scale. `kind` is the value's JSON type, and "null" says that
    there is no value. On its way to ingest, a span may leave out its `value`, may be a piece that
    `continues` the span before it, and has the `line` of its file.
    """

    value: str = ""
    line: Offset | None = None
    score: float | None = None
    kind: JsonKind = "string"
    continues: bool = False


class CollectedVerdict(Extraction, kw_only=True):
    """A verdict that was given outside any task. A `correction` also proposes its value.

    `candidate` is a fact's id: that of the value itself or, for a correction, of the one that it
    replaces. It tells which item a cell belongs to. A value that does not fit its attribute
    counts only if its author `insist`s. A `record` is the answer that the row was written from.
    With that or an id, a row needs no attribute or value.
    """

    attribute: str = ""
    agent: Name
    verdict: bool | None
    score: Probability | None = None
    person: str | None = None
    correction: bool = False
    candidate: str | None = None
    insist: bool = False
    record: str | None = None
