"""A file's shapes: one for each system, decided from the file's first rows."""

from collections import defaultdict
from functools import cache, cached_property
from itertools import accumulate

from veriroute.inputs.fields import BadRowError, as_id, as_offset, quoted
from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.known_documents import KnownDocuments
from veriroute.inputs.layout import Source
from veriroute.inputs.preparing import RowPreparer
from veriroute.inputs.shapes.decision import shape_of
from veriroute.inputs.shapes.reading import ShapeReader
from veriroute.inputs.shapes.sample import RowSample, says_something
from veriroute.inputs.shapes.shape import Shape
from veriroute.messages.identity import digest
from veriroute.settings import Settings


class ShapedFile:
    """A system that first appears further down, or a row of another known shape, is decided alone.

    `shapes` holds each system's, and gold's under "". The caller keeps it with its place in the
    file, so that reading on gives what reading afresh would.
    """

    def __init__(self, source: Source, settings: Settings, shapes: dict[str, Shape]) -> None:
        self.documents = KnownDocuments(source.documents, settings)
        self.preparer = RowPreparer(source, settings, lambda: self.documents.texts)
        self.shapes, self._settings = dict(shapes), settings
        self._head: dict[str, list[Row]] = defaultdict(list)
        for row in self.preparer.head if source.kind in ("extractions", "gold") else ():
            system = source.author if row.get("system") is None else row["system"]
            if not row.keys() <= {"doc_id", "system", "finished"}:
                self._head["" if source.kind == "gold" else str(system).strip()].append(row)
        self._of_head = cache(lambda system: self._decided(system, self._head[system]))
        self._readers: dict[str, ShapeReader] = {}

    def reader_for(self, system: str, row: Row) -> ShapeReader:
        if not (usual := self._readers.get(system)):
            head = self._head.get(system, [])
            if system in self.shapes or any(map(says_something, head)):
                shape = self.shapes.get(system) or self._of_head(system)
            elif says_something(row):
                shape = self._alone(system, row, None)
            else:
                shape = self._of_head(system) if head else self._decided(system, [row])
                return ShapeReader(shape, system, self._settings)
            self.shapes[system] = shape
            usual = self._readers[system] = ShapeReader(shape, system, self._settings)
        if usual.fits(row) or usual.is_empty(row):
            return usual
        other = ShapeReader(self._alone(system, row, usual.shape), system, self._settings)
        if other.is_bare and not usual.is_bare:
            raise BadRowError(
                f"the row does not have the shape of the others ({usual.shape.name}); "
                f"its fields are {quoted(', '.join(row))}"
            )
        return usual if other.is_bare else other

    def documents_of(self, reader: ShapeReader, row: Row, text: str) -> list[str]:
        given = reader.id(row)
        line = as_offset("Line", row.get(reader.shape.line)) if reader.shape.line else None
        if line is not None:
            if (own := f"{given}:{line}") in self.documents.texts:
                return [own]
            return [str(self._first_lines[str(given)] + line)]
        if given is None and row.get("doc_id") is None and text:
            return self.documents.matching(None, text)
        if given is None or not reader.shape.joins_by_text:
            return [as_id(row.get("doc_id"))]
        return self.documents.matching(as_id(given), text)

    def digest(self) -> str:
        """Digests the decisions that further rows, or other documents, could still change."""
        decided = [(system, self._of_head(system)) for system in sorted(self._head)]
        return digest(
            [(system, shape) for system, shape in decided if not shape.is_plain],
            self.preparer.defaults,
            sorted(self.preparer.whole),
            any(shape.joins_by_text for _, shape in decided) and self.documents.texts,
            any(shape.line for _, shape in decided) and self._first_lines,
        )

    @cached_property
    def _first_lines(self) -> dict[str, int]:
        """Comprehend numbers the lines of each file from 0. Here one file follows another."""
        lengths: dict[str, int] = defaultdict(int)
        for _, row in self.preparer.rows():
            if isinstance(row, dict) and (line := str(row.get("Line"))[:9]).isdecimal():
                lengths[str(row.get("File"))] = max(lengths[str(row.get("File"))], int(line) + 1)
        starts = accumulate((lengths[file] for file in sorted(lengths)), initial=0)
        return defaultdict(int, zip(sorted(lengths), starts, strict=False))

    def _alone(self, system: str, row: Row, usual: Shape | None) -> Shape:
        shape = self._decided(system, [row])
        if shape.problem:
            has_no_id = (usual and shape.id is shape.text is None) or row.get("doc_id", "") is None
            raise BadRowError("`doc_id` is missing" if has_no_id else shape.problem)
        return shape

    def _decided(self, system: str, rows: list[Row]) -> Shape:
        return shape_of(RowSample(rows, system, self._settings, self.documents.has_text))
