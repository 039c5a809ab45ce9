"""`veriroute check`: what a data folder holds and what is wrong with it, before anything runs."""

import json
from collections import defaultdict
from typing import TYPE_CHECKING

import typer

from veriroute.cli.options import AsJson, ConfigFile, DataFolder, Encoding, settings_for
from veriroute.cli.output import percent, print_json, print_line, print_table

if TYPE_CHECKING:
    from veriroute.inputs.descriptions import FileReading
    from veriroute.inputs.inspection import Inspection

app = typer.Typer()


@app.command()
def check(
    data: DataFolder, config: ConfigFile = None, encoding: Encoding = None, as_json: AsJson = False
) -> None:
    """Show how a data folder is read, and what is wrong with it. Exits with 3 on a problem."""
    from veriroute.inputs.inspection import inspect_folder

    inspection = inspect_folder(data, settings_for(data, config, encoding))
    if as_json:
        print_json(inspection)
    else:
        _show(inspection)
    if inspection.problems or inspection.mismatches:
        raise typer.Exit(3)


def _show_files(files: "list[FileReading]") -> None:
    """Files that are read alike, as those of one document each, are shown once."""
    alike: dict[str, list[FileReading]] = defaultdict(list)
    for file in files:
        alike[repr((file.systems, file.shape, file.fields, file.ignored))].append(file)
    for first, *others in alike.values():
        more = f" and {len(others):,} more files" if others else ""
        systems = f" ({', '.join(first.systems[:8])}{', …' * (len(first.systems) > 8)})"
        print_line(f"{first.file}{more}{systems * bool(first.systems)}: {first.shape}")
        for name, described in (
            ("fields", ", ".join(f"{part} = {place[:70]}" for part, place in first.fields.items())),
            ("ignored", ", ".join(first.ignored[:30])),
            ("metadata, unless the text has it", ", ".join(first.doubtful)),
            ("first row", first.first_row),
        ):
            if described:
                print_line(f"  {name}: {described}")


def _show(found: "Inspection") -> None:
    print(
        f"documents: {found.documents:,}, labelled: {found.labelled:,}, "
        f"categories: {len(found.categories):,}\n"
        f"extractions: {found.extractions:,}, gold values: {found.gold:,}, "
        f"collected verdicts: {found.verdicts:,}"
    )
    _show_files(found.files)
    if found.systems:
        print_table(
            ("system", "extractions", "documents", "coverage %", "labelled", "attributes"),
            (
                (name, s.extractions, s.documents, percent(s.coverage), s.labelled, s.attributes)
                for name, s in found.systems.items()
            ),
        )
    for line in (*found.attributes, *found.conclusions):
        print_line(line)
    for rule, share in found.rules.items():
        print_line(f"rule, holds for {share:.0%}: {rule}")
    if found.suggested_rules:
        print("Nearly all documents keep these, which you may add to `rules` under [documents]:")
    for rule, share in found.suggested_rules.items():
        print_line(f"  {json.dumps(rule, ensure_ascii=False)},  # {share:.0%}")
    for cause in found.causes:
        print_line(str(cause))
    for warning in found.warnings:
        print_line(f"warning: {warning}")
    for mismatch in found.mismatches:
        print_line(f"error: {mismatch}")
    print(f"problems: {len(found.problems) + len(found.mismatches):,}")
