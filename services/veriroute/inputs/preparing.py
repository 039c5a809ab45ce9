"""Takes off what is particular to a container, so that rows look alike wherever they come from."""

from collections.abc import Callable, Collection, Container, Iterator
from contextlib import closing
from typing import Any

from veriroute.inputs.formats.cells import restored, whole_columns
from veriroute.inputs.formats.json_text import NumberedRows, Row
from veriroute.inputs.formats.lines import Unreadable, plain_name, printable
from veriroute.inputs.formats.rows import TABLE_SUFFIXES, Rows
from veriroute.inputs.layout import Source
from veriroute.inputs.shapes.bundles import rows_within
from veriroute.inputs.shapes.presets import head_of
from veriroute.settings import Settings

HEAD_ROWS = 500
_HEAD_CHARACTERS = 4 << 20
_OF_EXPORTS = {"id", "basis", "accepted"}


def id_columns(settings: Settings) -> Collection[str]:
    shapes = [*settings.systems.values(), settings.ingest.gold]
    return [head_of(shape.id) for shape in shapes if shape.id]


def open_rows(source: Source, settings: Settings) -> Rows:
    rows = Rows(source.path, settings.ingest.encoding)
    rows.own_ids = id_columns(settings)
    return rows


def raw_rows(source: Source, settings: Settings, characters: float = float("inf")) -> NumberedRows:
    if source.held:
        yield from source.held.rows
        return
    with closing(open_rows(source, settings)) as rows:
        for numbered in rows:
            yield numbered
            if rows.lines.characters > characters:
                return


class RowPreparer:
    """What it does is settled by the file's first rows, which it keeps as `head`."""

    def __init__(
        self, source: Source, settings: Settings, document_ids: Callable[[], Container[str]] = set
    ) -> None:
        suffix = plain_name(source.path).suffix.lower()
        self._is_table = (
            source.held.is_table
            if source.held
            else suffix in (*TABLE_SUFFIXES, ".parquet", ".xlsx")
        )
        self._nests = source.kind in ("extractions", "gold")
        count = HEAD_ROWS if self._is_table or self._nests else 0
        first = zip(range(count), raw_rows(source, settings, _HEAD_CHARACTERS), strict=False)
        raw = [row for _, (_, row) in first if not isinstance(row, Unreadable)]
        self._own_ids = set(id_columns(settings))
        self._keyed_by_id = len(raw) == 1 and suffix == ".json" and self._nests
        self.defaults = _of_one_document(source, raw, document_ids) if self._nests else {}
        self.whole = whole_columns(raw) if self._is_table else frozenset()
        self._is_escaped = suffix in TABLE_SUFFIXES and any(
            row.keys() >= _OF_EXPORTS or any(name.endswith(":confidence") for name in row)
            for row in raw[:1]
        )
        self.is_idle = not (self._is_table or self.defaults)
        """Whether a row with a `doc_id` stays as it is."""
        rows = (row for given in raw for row in self.prepared(given) if isinstance(row, dict))
        self.head = [row for _, row in zip(range(HEAD_ROWS), rows, strict=False)]

    def prepared(self, row: Row) -> list[Any]:
        """The row, or the rows that it holds."""
        if self._is_table:
            return [restored(row, self.whole, self._is_escaped, self._nests)]
        if self.defaults:
            return [self.defaults | row]
        within = rows_within(row, self._keyed_by_id) if self._own_ids.isdisjoint(row) else None
        return [row] if within is None else within

    def rows(self, source: Source, settings: Settings) -> Iterator[tuple[int, Row | Unreadable]]:
        for line, given in raw_rows(source, settings):
            yield from (
                (line, row)
                for row in (self.prepared(given) if isinstance(given, dict) else [given])
            )


def _of_one_document(source: Source, raw: list[Row], ids: Callable[[], Container[str]]) -> Row:
    """As in `extractions/SYSTEM/DOC_ID.json`, whose place says what its rows leave out."""
    name, folder = plain_name(source.path), printable(source.path.parent.name)
    is_nested = source.author is not None and folder.lower() != source.kind
    owner = "system" if source.kind == "extractions" else "annotator"
    if name.suffix.lower() == ".ann":
        return {owner: folder if is_nested else "brat"}
    if name.suffix.lower() != ".json" or not (
        is_nested or (source.author and owner == "annotator")
    ):
        return {}
    if not raw or any("doc_id" in row for row in raw):
        return {}
    is_object = len(raw) == 1 and "text" not in raw[0] and rows_within(raw[0], False) is None
    if is_object if source.brings_documents else source.author in ids():
        return {"doc_id": source.author} | ({owner: folder} if is_nested else {})
    return {}
