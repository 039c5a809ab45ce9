import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from veriroute.cli.options import DEFAULT_HOME, ConfigFile, HomeFolder, existing_home
from veriroute.cli.output import printable
from veriroute.core.output.nested import SCHEMA_ERRORS, nested_row
from veriroute.core.output.selection import REVIEW_BELOW, DocumentFacts, Selection
from veriroute.queries.export import By, Export, Format, format_of
from veriroute.queries.export.changes import START, BadCursorError, documents_in
from veriroute.queries.readiness import readiness_status
from veriroute.storage.drafts import is_stream, whole_files
from veriroute.telemetry.progress import stderr

app = typer.Typer()

_MOST_NAMED = 10


@app.command()
def export(
    by: Annotated[
        By, typer.Option(help="A row for each fact, document or distinct value.")
    ] = "fact",
    everything: Annotated[
        bool, typer.Option("--all", help="Add the rejected: one row per candidate.")
    ] = False,
    form: Annotated[
        Format | None, typer.Option("--format", help="Unset, as --out ends, or else jsonl.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A file, instead of standard output.")] = None,
    min_confidence: Annotated[float, typer.Option(min=0, max=1)] = 0.0,
    category: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    attribute: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    normalized: Annotated[
        bool, typer.Option("--normalized", help="By document: values in their standard form.")
    ] = False,
    review_below: Annotated[
        float, typer.Option(min=0, max=1, help="By document: mark cells less sure than this.")
    ] = REVIEW_BELOW,
    ready: Annotated[
        bool, typer.Option("--ready", help="Only the documents that are ready.")
    ] = False,
    table: Annotated[str | None, typer.Option(help="By document: this table alone.")] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="CURSOR", help="Only the changes since that export. The first is 0."),
    ] = None,
    cursor_file: Annotated[
        Path | None, typer.Option(help="Keeps the cursor, and gives --since if it exists.")
    ] = None,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Write the accepted facts, or the fused documents. It works while the services run."""
    if cursor_file and since is None:
        since = cursor_file.read_text() if cursor_file.exists() else START
    if since is not None and not since.strip():
        raise BadCursorError(f"the cursor is empty; the first one is {START}")
    selection = Selection(
        everything,
        min_confidence,
        category or (),
        attribute or (),
        normalized,
        review_below,
        since and since.strip(),
        ready,
    )
    wanted = Export(by, form or format_of(out), selection, table)
    with existing_home(home, config) as opened, whole_files() as create:
        documents, cursor = documents_in(opened, selection, by_value=by == "value")
        if ready or by == "document":
            stderr.print(readiness_status(opened).promise)
        invalid: list[str] = []
        if by == "document":
            documents = _noting_invalid(documents, selection, invalid)
        if cursor_file:  # it takes its place last, so a failed export is repeated whole
            create(cursor_file).write(f"{cursor}\n".encode())
        if out and not is_stream(out):
            if beside := wanted.save(documents, out)[1:]:
                stderr.print(printable(f"The lists are in {', '.join(map(str, beside))}."))
        elif others := wanted.write(documents, create(out) if out else sys.stdout.buffer):
            names = printable(", ".join(others))
            stderr.print(f"There are more tables: {names}. Pass --table NAME, or --out FILE.")
    if invalid:
        some = printable(", ".join(invalid[:_MOST_NAMED]) + ", …" * (len(invalid) > _MOST_NAMED))
        stderr.print(
            f"Documents that break the schema: {len(invalid):,} ({some}). "
            f"Their `{SCHEMA_ERRORS}` say where and why."
        )
    if since and not cursor_file:
        stderr.print(f"For the next changes: --since {cursor}")


def _noting_invalid(
    documents: Iterable[DocumentFacts], selection: Selection, invalid: list[str]
) -> Iterator[DocumentFacts]:
    for document in documents:
        if document.contract and nested_row(document, selection).get(SCHEMA_ERRORS):
            invalid.append(document.tally.doc_id)
        yield document
