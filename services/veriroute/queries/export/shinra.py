"""Facts as a SHINRA submission."""

from collections.abc import Iterable
from typing import BinaryIO

import msgspec
import structlog

from veriroute.core.candidates.mentions import find_mentions
from veriroute.core.output.selection import DocumentFacts, Selection
from veriroute.errors import VerirouteError
from veriroute.inputs.importers.shinra_pages import ShinraPage, submitted_name

log = structlog.get_logger()


def write_shinra(documents: Iterable[DocumentFacts], selection: Selection, out: BinaryIO) -> None:
    """A value without offsets takes its first mention. SHINRA has no row for one that has none."""
    unplaced = 0
    for document in documents:
        if not (facts := selection.facts_of(document)):
            continue
        text = document.text()
        if text is None:
            raise VerirouteError(
                f"the text of document {document.tally.doc_id!r} changed during the export; "
                "export again once the run has caught up"
            )
        page = ShinraPage(text)
        mentions = find_mentions((f.value for f in facts if f.start is None), text)
        for fact in facts:
            start, end = fact.start, fact.end
            if start is None or end is None:
                if fact.value not in mentions:
                    unplaced += 1
                    continue
                start, end = mentions[fact.value]
            span = {"start": page.point(start), "end": page.point(end), "text": text[start:end]}
            row = {
                "page_id": fact.doc_id,
                "title": document.tally.title,
                "ENE": fact.category,
                "attribute": submitted_name(fact.attribute),
                "text_offset": span,
            }
            out.write(msgspec.json.encode(row) + b"\n")
    if unplaced:
        log.warning("facts left out: SHINRA needs offsets, and the text lacks them", count=unplaced)
