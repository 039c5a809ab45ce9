"""`veriroute check`: what a data folder holds and what is wrong with it, before anything runs."""

from typing import TYPE_CHECKING

import typer

from veriroute.cli.options import AsJson, ConfigFile, DataFolder, Encoding, settings_for
from veriroute.cli.output import percent, print_json, print_line, print_table

if TYPE_CHECKING:
    from veriroute.inputs.inspection import Inspection

app = typer.Typer()


@app.command()
def check(
    data: DataFolder, config: ConfigFile = None, encoding: Encoding = None, as_json: AsJson = False
) -> None:
    """Count what a data folder holds, and list every problem. Exits with 3 if there is one."""
    from veriroute.inputs.inspection import inspect_folder

    inspection = inspect_folder(data, settings_for(data, config, encoding))
    if as_json:
        print_json(inspection)
    else:
        _show(inspection)
    if inspection.problems or inspection.mismatches:
        raise typer.Exit(3)


def _show(found: "Inspection") -> None:
    print(
        f"documents: {found.documents:,}, labelled: {found.labelled:,}, "
        f"categories: {len(found.categories):,}\n"
        f"extractions: {found.extractions:,}, gold values: {found.gold:,}, "
        f"collected verdicts: {found.verdicts:,}"
    )
    if found.systems:
        print_table(
            ("system", "extractions", "documents", "coverage %", "labelled", "attributes"),
            (
                (name, s.extractions, s.documents, percent(s.coverage), s.labelled, s.attributes)
                for name, s in found.systems.items()
            ),
        )
    for problem in found.problems:
        place = problem.file if problem.line is None else f"{problem.file}, line {problem.line}"
        print_line(f"{place}: {problem.cause}")
    for warning in found.warnings:
        print_line(f"warning: {warning}")
    for mismatch in found.mismatches:
        print_line(f"error: {mismatch}")
    print(f"problems: {len(found.problems) + len(found.mismatches):,}")
