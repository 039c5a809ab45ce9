"""Imports SHINRA's attribute extraction data, in the form of 2019 and later or that of 2018."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from veriroute.errors import VerirouteError
from veriroute.inputs.formats.json_text import Numeral, Row, parse_object
from veriroute.inputs.formats.lines import (
    BrokenFileError,
    Unreadable,
    beginning_of,
    plain_name,
    read_text,
)
from veriroute.inputs.formats.rows import JSON_SUFFIXES, open_rows
from veriroute.inputs.importers.draft import Draft, Value, name_systems
from veriroute.inputs.importers.shinra_pages import LineOffset, ShinraPage
from veriroute.messages.base import Name
from veriroute.messages.identity import attribute_name
from veriroute.messages.limits import MAX_DOCUMENT_CHARACTERS, MAX_WHOLE_FILE_CHARACTERS

_ENTRIES = re.compile(r'"entry"\s*:\s*\[')
_PAGE_ID = re.compile(r'"(?:page_id|WikipediaID)"\s*:\s*"?([\w-]+)', re.ASCII)


class _Span(Struct):
    start: LineOffset
    end: LineOffset
    text: Any = None


class _Annotation(Struct):
    attribute: Name
    text_offset: _Span


class _Entries(Struct):
    entry: list[msgspec.Raw]


def import_shinra(
    gold: Path | None, pages: Path, runs: Sequence[Path], draft: Draft, encoding: str
) -> None:
    """The gold and each run may be a folder, with a file per category."""
    importer = _Importer(pages, draft, encoding)
    if gold is not None:
        importer.take(None, gold)
    for system, run in name_systems(runs).items():
        importer.take(system, run)
    importer.write_documents()


class _Importer:
    def __init__(self, folder: Path, draft: Draft, encoding: str) -> None:
        self._folder, self._draft, self._encoding = folder, draft, encoding
        self._paths = _page_files(folder)
        self._page = lru_cache(maxsize=64)(self._read_page)
        self._titles: dict[str, str] = {}
        self._categories: dict[str, str] = {}
        self._damaged: set[str] = set()

    def take(self, system: str | None, path: Path) -> None:
        """A page with a refused row of gold is left unlabelled, since its gold is not complete."""
        found: dict[str, dict[Value, None]] = {}
        for page_id, values in self._read(path):
            found.setdefault(page_id, {}).update(dict.fromkeys(values))
        for page_id, distinct in found.items():
            if system is None and page_id in self._damaged:
                self._draft.tell(f"{path}: page {page_id} stays unlabelled: it has a refused row")
            else:
                self._draft.report(system, page_id, list(distinct))

    def write_documents(self) -> None:
        for page_id, title in self._titles.items():
            category = self._categories[page_id]
            self._draft.document(page_id, self._page(page_id).text, category, title)
        if unused := len(self._paths) - len(self._titles):
            self._draft.tell(f"{self._folder}: {unused:,} pages have no rows, and are left out")

    def _read(self, path: Path) -> Iterator[tuple[str, list[Value]]]:
        taken, missing = 0, Counter[str]()
        for place, row in _rows_under(path, self._encoding):
            page_id = _page_id(row)
            try:
                if isinstance(row, Unreadable):
                    raise ValueError(row.cause)
                if not page_id:
                    raise ValueError("`page_id` is missing")
                if page_id not in self._paths:
                    missing[page_id] += 1
                    continue
                values = _listed(row) if "Attributes" in row else self._span(row, page_id, place)
            except (ValueError, msgspec.ValidationError) as error:
                self._damaged.add(page_id)
                self._draft.refused += 1
                self._draft.tell(f"{place}: {error}")
                continue
            taken += 1
            title, category = _text(row.get("title", row.get("Name"))), _text(row.get("ENE"))
            self._titles[page_id] = self._titles.get(page_id) or title
            self._categories[page_id] = self._categories.get(page_id) or category
            yield page_id, values
        if missing:
            mismatch = (
                f"{path} does not match {self._folder}: {missing.total():,} rows are about "
                f"{len(missing):,} pages that are not there, such as {min(missing)[:40]}.txt"
            )
            if not taken:
                raise VerirouteError(mismatch)
            self._draft.refused += missing.total()
            self._draft.tell(mismatch)
        if not taken:
            raise VerirouteError(f"{path} has no row that can be imported")

    def _span(self, row: Row, page_id: str, place: str) -> list[Value]:
        if row.get("text_offset") is None and "html_offset" in row:
            raise ValueError("the row has only `html_offset`; the import needs `text_offset`")
        annotation = msgspec.convert(row, _Annotation, strict=False)
        page, span = self._page(page_id), annotation.text_offset
        start, end = page.index(span.start), page.index(span.end)
        if end <= start:
            raise ValueError("the span ends at or before its start")
        value = page.text[start:end]
        if span.text is not None and str(span.text).replace("\r\n", "\n") != value:
            self._draft.tell(
                f"{place}: the row's text {str(span.text)[:60]!r} differs from {value[:60]!r} at "
                "its offsets; the row is kept, with the text at the offsets"
            )
        return [(attribute_name(annotation.attribute), value, start, end)]

    def _read_page(self, page_id: str) -> ShinraPage:
        path = self._paths[page_id]
        try:
            text = read_text(path, self._encoding, MAX_DOCUMENT_CHARACTERS)
        except BrokenFileError as error:
            raise VerirouteError(f"{path}: {error}") from None
        return ShinraPage(text.replace("\r\n", "\n"))


def _page_files(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise VerirouteError(f"{folder} is not a folder; --text names the folder of PAGE_ID.txt")
    # A page of two categories is in both their folders, with one text.
    return {path.stem: path for path in sorted(folder.rglob("*.txt"), reverse=True)}


def _listed(entry: Row) -> list[Value]:
    """The values of a 2018 entry, which have no offsets."""
    attributes = msgspec.convert(entry["Attributes"], dict[Name, Any])
    values: list[Value] = []
    for attribute, given in attributes.items():
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, dict | list):
                raise ValueError(f"the attribute {attribute[:60]!r} must have a list of strings")
            if _text(value).strip():
                values.append((attribute_name(attribute), _text(value), None, None))
    return values


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _page_id(row: Row | Unreadable) -> str:
    if isinstance(row, Unreadable):
        match = _PAGE_ID.search(row.beginning)
        return match[1] if match else ""
    given = row.get("page_id", row.get("WikipediaID"))
    return given.removesuffix(".0") if isinstance(given, Numeral) else _text(given).strip()


def _rows_under(path: Path, encoding: str) -> Iterator[tuple[str, Row | Unreadable]]:
    files = [path]
    if path.is_dir():
        files = [f for f in sorted(path.rglob("[!.]*")) if plain_name(f).suffix in JSON_SUFFIXES]
    for file in files:
        if _ENTRIES.search(beginning_of(file)):
            yield from _entries(file, encoding)
        else:
            with closing(open_rows(file, encoding)) as rows:
                yield from ((f"{file}, line {line}", row) for line, row in rows)


def _entries(file: Path, encoding: str) -> Iterator[tuple[str, Row | Unreadable]]:
    try:
        text = read_text(file, encoding, MAX_WHOLE_FILE_CHARACTERS)
        entries = msgspec.json.decode(text, type=_Entries).entry
    except (BrokenFileError, msgspec.DecodeError, RecursionError) as error:
        raise VerirouteError(f"{file}: {error}") from None
    for number, entry in enumerate(entries, 1):
        yield f"{file}, entry {number}", parse_object(bytes(entry).decode())
