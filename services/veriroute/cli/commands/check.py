"""`veriroute check`: what a data folder holds and what is wrong with it, before anything runs."""

from typing import TYPE_CHECKING

import msgspec
import typer

from veriroute.cli.options import AsJson, ConfigFile, DataFolder, Encoding, settings_for

if TYPE_CHECKING:
    from veriroute.ingest.inspection import Inspection

app = typer.Typer()


@app.command()
def check(
    data: DataFolder, config: ConfigFile = None, encoding: Encoding = None, as_json: AsJson = False
) -> None:
    """Count what a data folder holds, and list every problem. Exits with 3 if there is one."""
    from veriroute.ingest.inspection import inspect_folder

    inspection = inspect_folder(data, settings_for(data, config, encoding))
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(inspection)).decode())
    else:
        _show(inspection)
    if inspection.problems or inspection.mismatches:
        raise typer.Exit(3)


def _show(found: "Inspection") -> None:
    print(
        f"documents: {found.documents:,}, labelled: {found.labelled:,}, "
        f"categories: {len(found.categories):,}\n"
        f"extractions: {found.extractions:,}, gold values: {found.gold:,}, "
        f"collected verdicts: {found.verdicts:,}\n"
    )
    if found.systems:
        row = "{:>11} {:>10} {:>9} {:>9} {:>11}  {}".format
        print(row("extractions", "documents", "coverage", "labelled", "attributes", "system"))
        for name, system in found.systems.items():
            counts = f"{system.extractions:,}", f"{system.documents:,}", f"{system.coverage:.0%}"
            print(row(*counts, f"{system.labelled:,}", system.attributes, name))
        print()
    for problem in found.problems:
        place = problem.file if problem.line is None else f"{problem.file}, line {problem.line}"
        print(f"{place}: {problem.cause}")
    for warning in found.warnings:
        print(f"warning: {warning}")
    for mismatch in found.mismatches:
        print(f"error: {mismatch}")
    print(f"problems: {len(found.problems) + len(found.mismatches):,}")
