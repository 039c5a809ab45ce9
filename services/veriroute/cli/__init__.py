"""The `veriroute` command. Each command is the `app` of a module that `catalogue` lists."""

import gc
import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from veriroute.cli.catalogue import LazyGroup
from veriroute.errors import VerirouteError

_OBJECTS_PER_COLLECTION = 200_000

app = typer.Typer(
    cls=LazyGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("veriroute"))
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
    from veriroute.telemetry.logs import configure_logs  # `--help` starts faster without it

    configure_logs()
    # Commands read these variables, so the options work before or after a command's name.
    for variable, path in (("VERIROUTE_HOME", home), ("VERIROUTE_CONFIG", config)):
        if path is not None:
            os.environ[variable] = str(path)


def main() -> None:
    # A batch is millions of small objects without cycles, which the collector would keep walking.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (VerirouteError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
