"""The options that commands share, and how they become settings and a home."""

from pathlib import Path
from typing import Annotated

import typer

from veriroute.errors import VerirouteError
from veriroute.runtime.home import Home, saved_settings
from veriroute.settings import Settings
from veriroute.settings.file import SETTINGS_FILE, load_settings

DEFAULT_HOME = Path(".veriroute")

DataFolder = Annotated[Path, typer.Argument(metavar="DATA", help="A data folder.")]
HomeFolder = Annotated[
    Path, typer.Option("--home", envvar="VERIROUTE_HOME", help="Where state and models are kept.")
]
ConfigFile = Annotated[
    Path | None,
    typer.Option(
        "--config", envvar="VERIROUTE_CONFIG", help=f"Settings, instead of DATA/{SETTINGS_FILE}."
    ),
]
Encoding = Annotated[
    str | None, typer.Option(help="The encoding of the files, such as cp1252 or shift_jis.")
]
Moved = Annotated[
    bool, typer.Option("--moved", help="DATA is this home's project, however much it has changed.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def settings_for(data: Path | None, config: Path | None, encoding: str | None = None) -> Settings:
    """The settings of a command that works on a data folder."""
    if data is not None and not data.is_dir():
        raise VerirouteError(f"{data} is not a folder; `veriroute init {data}` makes one")
    if config is None and data is not None and (data / SETTINGS_FILE).exists():
        config = data / SETTINGS_FILE
    settings = load_settings(config)
    if encoding is None:
        return settings
    ingest = settings.ingest.model_copy(update={"encoding": encoding})
    return settings.model_copy(update={"ingest": ingest})


def existing_home(folder: Path, config: Path | None) -> Home:
    """The home of a command that looks at, or steers, a deployment that has already run."""
    saved = saved_settings(folder)
    settings = saved if saved and config is None else load_settings(config)
    if saved is None and settings.runtime == "embedded":
        raise VerirouteError(f"nothing has run in {folder}; `veriroute run` first, or pass --home")
    return Home(folder, settings)
