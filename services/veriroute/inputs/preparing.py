"""Takes off what is particular to a container, so that rows look alike wherever they come from."""

from collections.abc import Callable, Container
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from veriroute.inputs.formats.cells import restored, whole_columns
from veriroute.inputs.formats.json_text import NumberedRows, Row
from veriroute.inputs.formats.lines import plain_name, printable
from veriroute.inputs.formats.rows import TABLE_SUFFIXES, Rows, open_rows
from veriroute.inputs.layout import Source
from veriroute.inputs.replies import service_of
from veriroute.inputs.shapes.bundles import rows_within
from veriroute.inputs.shapes.presets import head_of
from veriroute.settings import Settings

HEAD_ROWS = 500
_HEAD_CHARACTERS = 4 << 20
_OF_EXPORTS = {"id", "basis", "accepted"}
_OF_READINESS = {"ready", "document_confidence", "reasons"}  # an export's, and no attributes


class RowPreparer:
    """Prepares a file's rows. Its first rows, which it keeps as `head`, settle what is needed."""

    def __init__(
        self, source: Source, settings: Settings, document_ids: Callable[[], Container[str]] = set
    ) -> None:
        suffix, shapes = plain_name(source.path).suffix.lower(), settings.systems.values()
        self._source, self._encoding = source, settings.ingest.encoding
        self._own_ids = {head_of(one.id) for one in (*shapes, settings.ingest.gold) if one.id}
        is_table = suffix in (*TABLE_SUFFIXES, ".parquet", ".xlsx")
        self._is_table = source.held.is_table if source.held else is_table
        self._nests = source.kind in ("extractions", "gold")
        raw = self._first_rows() if self._is_table or self._nests else []
        self._keyed_by_id = len(raw) == 1 and suffix == ".json" and self._nests
        self.defaults = _of_one_document(source, raw, document_ids) if self._nests else {}
        self.whole = whole_columns(raw) if self._is_table else frozenset()
        self._is_escaped = suffix in TABLE_SUFFIXES and any(
            row.keys() >= _OF_EXPORTS or any(name.endswith(":confidence") for name in row)
            for row in raw[:1]
        )
        self.is_unreviewed_export = (
            source.kind == "gold" and not settings.ingest.reviewed_gold and any(map(_is_guess, raw))
        )
        self.head = list(islice((row for given in raw for row in self.prepared(given)), HEAD_ROWS))

    def open(self, size: int | None = None, bookmark: str = "0", number: int = 0) -> Rows:
        if self._source.held:
            return self._source.held.open()
        return open_rows(self._source.path, self._encoding, self._own_ids, size, (bookmark, number))

    def prepared(self, row: Row) -> list[Any]:
        """The row, or the rows that it holds."""
        if self._is_table:
            if row.keys() >= _OF_READINESS:
                row = {name: cell for name, cell in row.items() if name not in _OF_READINESS}
            return [restored(row, self.whole, self._is_escaped, self._nests)]
        if self.defaults:
            return [self.defaults | row]
        if type(row.get("doc_id")) is str or not self._own_ids.isdisjoint(row):
            return [row]
        within = rows_within(row, self._keyed_by_id)
        return [row] if within is None else within

    def rows(self) -> NumberedRows:
        with closing(self.open()) as rows:
            for line, given in rows:
                for row in self.prepared(given) if isinstance(given, dict) else [given]:
                    yield line, row

    def _first_rows(self) -> list[Row]:
        first: list[Row] = []
        with closing(self.open()) as rows:
            for _, row in islice(rows, HEAD_ROWS):
                first += [row] if isinstance(row, dict) else []
                if rows.characters > _HEAD_CHARACTERS:
                    break
        return first


def _of_one_document(source: Source, raw: list[Row], ids: Callable[[], Container[str]]) -> Row:
    """Returns the fields that a path such as `extractions/SYSTEM/DOC_ID.json` implies."""
    suffix, folder = plain_name(source.path).suffix.lower(), printable(source.path.parent.name)
    is_nested = source.author is not None and folder.lower() != source.kind
    owner = "system" if source.kind == "extractions" else "annotator"
    if suffix == ".ann":
        return {owner: folder if is_nested else "brat"}
    if suffix != ".json" or not (source.author and (is_nested or owner == "annotator")):
        return {}
    if not raw or any("doc_id" in row for row in raw):
        return {}
    is_object = len(raw) == 1 and "text" not in raw[0] and rows_within(raw[0], False) is None
    # A reply on `invoice.pdf` is often saved as `invoice.pdf.json`.
    names = [name for name in (source.author, Path(source.author).stem) if name in ids()]
    if names or all(map(service_of, raw)) or (is_object and source.brings_documents):
        return {"doc_id": [*names, source.author][0]} | ({owner: folder} if is_nested else {})
    return {}


def _is_guess(row: Row) -> bool:
    """Whether it is a row of an export that rests on votes, by fact or by document."""
    if row.keys() >= _OF_EXPORTS:
        return row["basis"] in ("votes", "evidence")
    marks = [cell for name, cell in row.items() if name.endswith(":confidence")]
    return _has_doubt([marks, row.get("confidence") if "output" in row else None])


def _has_doubt(confidence: object) -> bool:
    if isinstance(confidence, dict | list):
        parts = confidence.values() if isinstance(confidence, dict) else confidence
        return any(map(_has_doubt, parts))
    return str(confidence).startswith("0.")
