"""A caller's arguments as settings and a folder. What is wrong with them is raised."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from veriroute.api.allocation import collector_paused
from veriroute.errors import VerirouteError
from veriroute.inputs.folder import Fitted, Folder
from veriroute.inputs.memory import Given, read_memory
from veriroute.inputs.problems import CommonCause, grouped
from veriroute.settings import Settings, settings_from
from veriroute.settings.file import SETTINGS_FILE, load_settings
from veriroute.settings.json_schema import schemas_by_category

GivenSettings = Mapping[str, Any] | str | os.PathLike[str] | None
GivenSchema = type | Mapping[str, Any] | str | os.PathLike[str] | None

_PROBLEMS_SHOWN = 5


def settings_of(given: GivenSettings, extractions: Given, schema: GivenSchema = None) -> Settings:
    """Loads the given settings, or else a data folder's own. A `schema` replaces theirs."""
    over = {} if schema is None else {"json_schema": _loaded(schema)}
    if isinstance(given, Mapping):
        return settings_from({**given, **over}, "settings")
    if isinstance(given, str | os.PathLike):
        return load_settings(Path(given), over)
    if given is not None:
        raise VerirouteError(f"settings must be a dict or a path, not a {type(given).__name__}")
    own = Path(extractions, SETTINGS_FILE) if isinstance(extractions, str | os.PathLike) else None
    return load_settings(own if own and os.path.exists(own) else None, over)


def _loaded(schema: GivenSchema) -> dict[str, Any] | None:
    """Loads a schema here, where a path is relative to the caller and not to a settings file."""
    try:
        return schemas_by_category(schema)
    except ValueError as error:
        raise VerirouteError(f"schema: {error}") from error


@collector_paused()
def read(
    settings: Settings,
    extractions: Given,
    documents: Given | None,
    gold: Given | None,
    verdicts: Given | None,
    *,
    strict: bool,
    fitted: Fitted | None = None,
) -> Folder:
    folder = read_memory(
        settings,
        extractions=extractions,
        documents=documents,
        gold=gold,
        verdicts=verdicts,
        fitted=fitted,
    )
    causes = folder.mismatches if folder.has_gold else []
    if strict and folder.problems:
        causes = [*causes, *map(_described, grouped(folder.problems)[:_PROBLEMS_SHOWN])]
        causes.append(
            f"Bad rows: {len(folder.problems):,}. With strict=False they are left out, "
            "and the result's `problems` lists them."
        )
    if causes:
        raise VerirouteError("\n".join(causes))
    for warning in (*folder.mismatches, *folder.warnings):
        warnings.warn(warning, stacklevel=4)
    return folder


def _described(problem: CommonCause) -> str:
    row = f", row {problem.lines[0]}" if problem.lines else ""
    alike = f" ({problem.count:,} like it)" if problem.count > 1 else ""
    return f"{problem.file}{row}: {problem.cause}{alike}"
