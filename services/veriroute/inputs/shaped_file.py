"""A file's shapes: one for each system, decided from the file's first rows."""

from collections import defaultdict
from functools import cache, cached_property, partial

from veriroute.inputs.fields import BadRowError, quoted
from veriroute.inputs.formats.headers import bare
from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.known_documents import KnownDocuments
from veriroute.inputs.layout import Source
from veriroute.inputs.preparing import RowPreparer
from veriroute.inputs.shapes.decision import shape_of
from veriroute.inputs.shapes.matching import text_is_value
from veriroute.inputs.shapes.reading import ShapeReader
from veriroute.inputs.shapes.sample import FileContext, RowSample, says_something
from veriroute.inputs.shapes.shape import Shape
from veriroute.messages.identity import digest
from veriroute.settings import Settings
from veriroute.settings.systems import ShapeSettings, SystemSettings

_MAX_SHAPES = 8  # of one system in one file
_UNSET = SystemSettings()
_OF_NOTHING = ShapeReader(Shape(name="object", id="doc_id"), ignore_offsets=True, is_gold=False)


class ShapedFile:
    """A system that first appears further down, or a row of another known shape, is decided alone.

    `shapes` holds those in use by system, and gold's under "". The caller keeps it with its place
    in the file, so that reading on gives what reading afresh would.
    """

    def __init__(self, source: Source, settings: Settings, shapes: dict[str, list[Shape]]) -> None:
        self.documents = KnownDocuments(source.documents, settings)
        self.preparer = RowPreparer(source, settings, lambda: self.documents.texts)
        self.shapes = shapes
        self._source, self._settings = source, settings
        self._readers: dict[str, list[ShapeReader]] = {}
        self._head: dict[str, list[Row]] = defaultdict(list)
        for row in self.preparer.head if source.kind in ("extractions", "gold") else ():
            system = source.author if row.get("system") is None else row["system"]
            self._head["" if source.kind == "gold" else str(system).strip()].append(row)
        self._of_head = cache(
            lambda system: self._reader(system, self._decided(system, self._head[system]))
        )

    def reader_for(self, system: str, row: Row) -> ShapeReader:
        readers = self._readers.get(system) or self._first_readers(system)
        for reader in readers:
            if reader.fits(row):
                return reader
        if readers and readers[0].is_empty(row):
            return readers[0]
        if not says_something(row):
            if row.keys() <= {"doc_id", "system"} and row.get("doc_id") is not None:
                return _OF_NOTHING
            return self._of_head(system) if self._head.get(system) else self._alone(system, row)
        return self._further(system, row, readers)

    def digest(self) -> str:
        """What more rows, or other documents, can change. It is "" for most files."""
        decided = {system: self._of_head(system).shape for system in sorted(self._head)}
        revised = [
            (system, shape)
            for system, shape in decided.items()
            if shape != self._decided(system, _first_telling(self._head[system]), alone=True)
        ]
        joined = [shape for shape in decided.values() if shape.joins_by_text]
        parts = (
            revised,
            self.preparer.defaults,
            sorted(self.preparer.whole),
            joined and self.documents.texts,
        )
        return digest(*parts) if any(parts) else ""

    def settings_of(self, system: str) -> ShapeSettings:
        return self._settings.systems.get(system, _UNSET) if system else self._settings.ingest.gold

    def _first_readers(self, system: str) -> list[ShapeReader]:
        if system not in self.shapes and any(map(says_something, self._head.get(system, ()))):
            self.shapes[system] = [self._of_head(system).shape]
        readers = [self._reader(system, shape) for shape in self.shapes.get(system, ())]
        self._readers[system] = readers
        return readers

    def _further(self, system: str, row: Row, readers: list[ShapeReader]) -> ShapeReader:
        reader = self._alone(system, row)
        if reader.shape.problem:
            has_no_id = readers and reader.shape.id is reader.shape.text is None
            raise BadRowError(
                "`doc_id` is missing"
                if has_no_id or row.get("doc_id", "") is None
                else reader.shape.problem
            )
        if same := [other for other in readers if reader.is_bare and other.is_bare]:
            return same[0]
        if readers and (reader.is_bare or len(readers) >= _MAX_SHAPES):
            raise BadRowError(
                f"the row does not have the shape of the others ({readers[0].shape.name}); "
                f"its fields are {quoted(', '.join(row))}"
            )
        if all(other.shape != reader.shape for other in readers):
            readers.append(reader)
            self.shapes.setdefault(system, []).append(reader.shape)
        return reader

    def _alone(self, system: str, row: Row) -> ShapeReader:
        return self._reader(system, self._decided(system, [row]))

    def _decided(self, system: str, rows: list[Row], *, alone: bool = False) -> Shape:
        """`alone` leaves out what the file's other rows and the documents tell."""
        about = FileContext(
            given=self.settings_of(system),
            table=f"[systems.{_toml_key(system)}]" if system else "[ingest.gold]",
            is_gold=not system,
            attributes=frozenset(map(bare, self._settings.attributes)),
            text_is_value=partial(text_is_value, rows, lambda _: None)
            if alone
            else lambda: self._text_is_value,
        )
        return shape_of(RowSample(rows, about))

    @cached_property
    def _text_is_value(self) -> bool | None:
        return text_is_value(self.preparer.head, self.documents.has_text)

    def _reader(self, system: str, shape: Shape) -> ShapeReader:
        spanless = self._settings.systems.get(system, _UNSET).ignore_offsets
        return ShapeReader(shape, ignore_offsets=spanless, is_gold=not system)


def _first_telling(rows: list[Row]) -> list[Row]:
    return [next(filter(says_something, rows), rows[0])]


def _toml_key(name: str) -> str:
    return name if name.isascii() and name.replace("-", "_").isidentifier() else f'"{name}"'
