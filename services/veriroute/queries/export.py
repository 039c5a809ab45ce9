"""Writes facts as JSON Lines, CSV, Parquet or a SHINRA submission, a document at a time."""

import csv
import io
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO, Literal, get_args

import msgspec
import structlog

from veriroute.core.candidates.mentions import find_mentions
from veriroute.errors import VerirouteError
from veriroute.inputs.importers.shinra_pages import Page, submitted_name
from veriroute.messages.facts import Fact

Format = Literal["jsonl", "csv", "parquet", "shinra"]
FORMATS: tuple[Format, ...] = get_args(Format)

_ROW_GROUP = 20_000
log = structlog.get_logger()


@dataclass(frozen=True)
class DocumentFacts:
    """`text` is called only by the formats that need it, and gives `None` if the text is gone."""

    facts: list[Fact]
    title: str
    text: Callable[[], str | None]


def write_facts(documents: Iterable[DocumentFacts], format: str, out: BinaryIO) -> None:
    """`out` may be a pipe, and is left open."""
    facts = (fact for document in documents for fact in document.facts)
    match format:
        case "jsonl":
            out.writelines(msgspec.json.encode(fact) + b"\n" for fact in facts)
        case "csv":
            _write_csv(facts, out)
        case "parquet":
            _write_parquet(facts, out)
        case "shinra":
            _write_shinra(documents, out)
        case _:
            raise VerirouteError(f"{format!r} is not a format; choose from {', '.join(FORMATS)}")
    out.flush()


def _write_csv(facts: Iterable[Fact], out: BinaryIO) -> None:
    text = io.TextIOWrapper(out, "utf-8", newline="")
    try:
        table = csv.writer(text)
        table.writerow(Fact.__struct_fields__)
        table.writerows(map(_cell, msgspec.structs.astuple(fact)) for fact in facts)
    finally:
        text.detach()


def _cell(value: object) -> object:
    if isinstance(value, bool | list):
        return msgspec.json.encode(value).decode()
    if isinstance(value, str) and _would_run(value):
        return f"'{value}"
    return value


def _would_run(cell: str) -> bool:
    """Spreadsheets take these for formulas, after white space and in full width too."""
    first = unicodedata.normalize("NFKC", cell.lstrip()[:1])
    return first in ("=", "+", "-", "@") or cell.startswith(("\t", "\r", "\n"))


def _write_parquet(facts: Iterable[Fact], out: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    text, number, truth = pa.string(), pa.float64(), pa.bool_()
    verdict = pa.struct({"agent": text, "verdict": truth, "score": number, "person": text})
    types = {
        **dict.fromkeys(("start", "end", "model"), pa.int64()),
        **dict.fromkeys(("accepted", "calibrated", "in_text"), truth),
        "confidence": number,
        "systems": pa.list_(text),
        "verdicts": pa.list_(verdict),
    }
    schema = pa.schema({name: types.get(name, text) for name in Fact.__struct_fields__})
    remaining = iter(facts)
    with pq.ParquetWriter(out, schema, compression="zstd") as writer:
        while group := list(islice(remaining, _ROW_GROUP)):
            writer.write_table(pa.Table.from_pylist(msgspec.to_builtins(group), schema))


def _write_shinra(documents: Iterable[DocumentFacts], out: BinaryIO) -> None:
    """A value without offsets takes its first mention. SHINRA has no row for one that has none."""
    unplaced = 0
    for document in documents:
        if not document.facts:
            continue
        text = document.text()
        if text is None:
            raise VerirouteError(
                f"the text of document {document.facts[0].doc_id!r} changed during the export; "
                "export again once the run has caught up"
            )
        page = Page(text)
        mentions = find_mentions((f.value for f in document.facts if f.start is None), text)
        for fact in document.facts:
            start, end = fact.start, fact.end
            if start is None or end is None:
                if fact.value not in mentions:
                    unplaced += 1
                    continue
                start, end = mentions[fact.value]
            span = {"start": page.point(start), "end": page.point(end), "text": text[start:end]}
            row = {
                "page_id": fact.doc_id,
                "title": document.title,
                "ENE": fact.category,
                "attribute": submitted_name(fact.attribute),
                "text_offset": span,
            }
            out.write(msgspec.json.encode(row) + b"\n")
    if unplaced:
        log.warning("facts left out: SHINRA needs offsets, and the text lacks them", count=unplaced)
