"""The `veriroute` command. Each module of `commands` adds its `app`."""

import gc
import importlib
import io
import os
import pkgutil
import sys
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Annotated

import typer

from veriroute.cli import commands
from veriroute.errors import VerirouteError
from veriroute.telemetry.logs import configure_logs

_OBJECTS_PER_COLLECTION = 200_000

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(installed_version("veriroute"))
        raise typer.Exit


@app.callback()
def _shared_options(
    home: Annotated[Path | None, typer.Option(help="Where state and models are kept.")] = None,
    config: Annotated[Path | None, typer.Option(help="A settings file.")] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Fuse disagreeing extractors into facts, and verify where it buys the most."""
    # Commands read these variables, so the options work before or after a command's name.
    for variable, path in (("VERIROUTE_HOME", home), ("VERIROUTE_CONFIG", config)):
        if path is not None:
            os.environ[variable] = str(path)


def main() -> None:
    # A batch is millions of small objects without cycles, which the collector would keep walking.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    configure_logs()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (VerirouteError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
