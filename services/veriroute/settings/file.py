"""Settings from a TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from veriroute.errors import VerirouteError
from veriroute.settings import Settings, settings_from
from veriroute.settings.base import settings_folder

SETTINGS_FILE = "veriroute.toml"


def load_settings(file: Path | None, over: Mapping[str, Any] = {}) -> Settings:
    """The defaults, under the file if there is one, under `over`, under the environment."""
    if file is None:
        return settings_from(over, "settings")
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise VerirouteError(f"{file} is not UTF-8; save it as UTF-8") from error
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise VerirouteError(f"{file}: {error}") from error
    token = settings_folder.set(file.parent)
    try:
        return settings_from({**values, **over}, str(file))
    finally:
        settings_folder.reset(token)
