"""What `veriroute export` writes, as a download."""

import tempfile
from collections.abc import Iterator
from typing import Annotated, BinaryIO, cast

from fastapi import HTTPException, Query
from fastapi.responses import StreamingResponse

from veriroute.core.output.selection import REVIEW_BELOW, Selection
from veriroute.gateway.access import Operator
from veriroute.gateway.routes import Routes
from veriroute.queries.export import BadExportError, By, Export, Format
from veriroute.queries.export.changes import BadCursorError, documents_in
from veriroute.queries.export.writers import TooLargeForExcelError

routes = Routes("facts")

_CHUNK = 1 << 20
_MEDIA_TYPES = {
    "jsonl": "application/jsonl",
    "shinra": "application/jsonl",
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

Share = Annotated[float, Query(ge=0, le=1)]
Names = Annotated[tuple[str, ...], Query()]


@routes.download("/export", _MEDIA_TYPES.values())
def export_facts(
    caller: Operator,
    by: By = "fact",
    format: Format = "jsonl",
    everything: Annotated[bool, Query(alias="all")] = False,
    min_confidence: Share = 0.0,
    category: Names = (),
    attribute: Names = (),
    normalized: bool = False,
    review_below: Share = REVIEW_BELOW,
    table: str | None = None,
    doc_id: str | None = None,
    ready: bool = False,
    since: Annotated[str | None, Query(min_length=1)] = None,
) -> StreamingResponse:
    """Facts, fused documents or distinct values, as one file. CSV and Parquet hold one `table`.

    Pass the header `Next-Cursor` as `since`, and the next export has only what has changed.
    """
    selection = Selection(
        everything, min_confidence, category, attribute, normalized, review_below, since, ready
    )
    # Written out first, so that a failure is a refusal and never a part that looks whole.
    file = cast(BinaryIO, tempfile.TemporaryFile())  # noqa: SIM115
    try:
        documents, cursor = documents_in(caller.home, selection, doc_id, by == "value")
        Export(by, format, selection, table).write(documents, file)
    except (BadCursorError, BadExportError, TooLargeForExcelError) as error:
        file.close()
        raise HTTPException(422, str(error)) from None
    headers = {
        "Next-Cursor": cursor,
        "Content-Length": str(file.tell()),
        "Content-Disposition": f'attachment; filename="{by}s.{format}"',
    }
    return StreamingResponse(_chunks(file), headers=headers, media_type=_MEDIA_TYPES[format])


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK):
            yield chunk
