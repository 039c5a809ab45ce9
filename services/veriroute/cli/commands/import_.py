"""`veriroute import`: make a data folder from another format."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from veriroute.cli.options import Encoding
from veriroute.cli.output import printable
from veriroute.telemetry.progress import stderr

if TYPE_CHECKING:
    from veriroute.inputs.importers.draft import Draft

app = typer.Typer()
formats = typer.Typer(no_args_is_help=True, help="Make a data folder from another format.")
app.add_typer(formats, name="import")

Runs = Annotated[
    list[Path], typer.Argument(metavar="RUN...", help="A file per system, named after it.")
]
Out = Annotated[Path, typer.Option(metavar="DATA", help="The data folder to write.")]
Replace = Annotated[bool, typer.Option("--replace", help="Overwrite an earlier import.")]

_UTF_8 = "utf-8-sig"


@formats.command()
def conll(
    runs: Runs,
    gold: Annotated[Path, typer.Option(help="The tokens with their true tags.")],
    out: Out,
    tag_column: Annotated[
        int | None, typer.Option(min=1, help="The gold's column of tags, counted from 1.")
    ] = None,
    encoding: Encoding = None,
    replace: Replace = False,
) -> None:
    """Import files of tagged tokens, aligned with the gold by token position."""
    from veriroute.inputs.importers.conll import import_conll
    from veriroute.inputs.importers.draft import drafting

    with drafting(out, _tell, replace) as draft:
        import_conll(gold, runs, draft, encoding or _UTF_8, tag_column)
    _conclude(draft, out)


@formats.command()
def shinra(
    runs: Runs,
    text: Annotated[Path, typer.Option(help="The folder of PAGE_ID.txt, perhaps in subfolders.")],
    out: Out,
    gold: Annotated[Path | None, typer.Option(help="The true annotations.")] = None,
    encoding: Encoding = None,
    replace: Replace = False,
) -> None:
    """Import SHINRA's attribute extraction data. Exits with 3 if it refused rows."""
    from veriroute.inputs.importers.draft import drafting
    from veriroute.inputs.importers.shinra import import_shinra

    with drafting(out, _tell, replace) as draft:
        import_shinra(gold, text, runs, draft, encoding or _UTF_8)
    _conclude(draft, out)


def _tell(note: str) -> None:
    stderr.print(printable(note))


def _conclude(draft: "Draft", out: Path) -> None:
    gold = draft.values.pop(None, 0)
    print(
        f"Wrote {out}. Documents: {draft.documents:,}, gold values: {gold:,}, "
        f"systems: {len(draft.values):,}, extractions: {draft.values.total():,}"
    )
    if draft.refused:
        stderr.print(f"Rows refused: {draft.refused:,}")
        raise typer.Exit(3)
