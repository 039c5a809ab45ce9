"""What the sections share: strictness, durations and relative paths."""

import re
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

settings_folder: ContextVar[Path] = ContextVar("settings_folder", default=Path())

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    if match := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)?\s*", value):
        return float(match[1]) * _UNITS[match[2] or "s"]
    raise ValueError('write a duration such as "500ms", "10s", "5m", "2h" or "1d"')


def beside_settings(path: Path) -> Path:
    return (settings_folder.get() / path.expanduser()).absolute()


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0)]
RelativePath = Annotated[Path, AfterValidator(beside_settings)]
Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    """A field's docstring is its entry in the settings reference.

    Declare secrets as `SecretStr` with `exclude=True`, so that they are never saved in a home.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )
