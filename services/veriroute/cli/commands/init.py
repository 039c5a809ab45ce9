import re
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from veriroute.cli.output import print_line
from veriroute.errors import VerirouteError
from veriroute.sample.invoices import write_invoices
from veriroute.sample.lakes import write_sample
from veriroute.scorer.subprocesses import missing_for_training
from veriroute.settings.file import SETTINGS_FILE

app = typer.Typer()


@app.command()
def init(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="The folder to make.")] = Path(
        "data"
    ),
    sample: Annotated[
        bool, typer.Option("--sample", help="Fill it with the demo's synthetic documents.")
    ] = False,
    invoices: Annotated[
        bool, typer.Option("--invoices", help="Fill it with synthetic invoices, read by LLMs.")
    ] = False,
) -> None:
    """Start a data folder, or add a settings file to one. It overwrites nothing."""
    if sample and invoices:
        raise typer.BadParameter("choose --sample or --invoices")
    if (data / SETTINGS_FILE).exists() or ((sample or invoices) and any(data.glob("*"))):
        raise VerirouteError(f"{data} is already set up; name another folder")
    make_folder(data, sample, invoices)
    if sample and missing_for_training():
        _drop_encoder(data / SETTINGS_FILE)
    print_line(f"Wrote {data / SETTINGS_FILE}. Next: veriroute run {data} --until-idle")


def make_folder(data: Path, sample: bool, invoices: bool = False) -> None:
    data.mkdir(parents=True, exist_ok=True)
    if sample:
        write_sample(data)
    elif invoices:
        write_invoices(data)
    for stem in ("documents", "extractions"):
        if not any(data.glob(f"{stem}*")):
            (data / f"{stem}.jsonl").touch()
    name = "sample" if sample else "invoices" if invoices else "empty"
    template = files("veriroute.sample") / f"{name}.toml"
    (data / SETTINGS_FILE).write_bytes(template.read_bytes())


def _drop_encoder(file: Path) -> None:
    """Naming one is an error without the `train` extra."""
    settings = re.sub("(?m)^encoder", "# With the `train` extra: encoder", file.read_text("utf-8"))
    file.write_text(settings, "utf-8")
