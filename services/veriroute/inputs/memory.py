"""Rows that a program holds, read as the files of a data folder are."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from veriroute.errors import VerirouteError
from veriroute.inputs.folder import Fitted, Folder, read_sources
from veriroute.inputs.formats.held import HeldRows
from veriroute.inputs.layout import Kind, Source, arranged, sources_in
from veriroute.settings import Settings

OneInput: TypeAlias = pd.DataFrame | Iterable[Mapping[str, Any]] | str | os.PathLike[str]
Given: TypeAlias = OneInput | Mapping[str, OneInput]


def read_memory(
    settings: Settings,
    *,
    extractions: Given,
    documents: Given | None = None,
    gold: Given | None = None,
    verdicts: Given | None = None,
    fitted: Fitted | None = None,
) -> Folder:
    """Each input is rows, a file's path, or a dict of those by system or agent.

    `extractions` may be a data folder, to which the other inputs are added.
    """
    inputs: dict[Kind, Given | None] = {"documents": documents, "gold": gold, "verdicts": verdicts}
    sources: list[Source] = []
    if isinstance(extractions, str | os.PathLike) and Path(extractions).is_dir():
        sources = sources_in(Path(extractions))
    else:
        inputs["extractions"] = extractions
    for kind, given in inputs.items():
        sources += _sources(kind, given) if given is not None else []
    return read_sources(arranged(sources), settings, fitted=fitted)


def _sources(kind: Kind, given: Given) -> Iterator[Source]:
    if isinstance(given, Mapping):
        for author, rows in given.items():
            yield _source(kind, f"{kind}/{author}", str(author), rows)
    else:
        yield _source(kind, kind, None, given)


def _source(kind: Kind, name: str, author: str | None, given: object) -> Source:
    if isinstance(given, str | os.PathLike):
        if not Path(given).is_file():
            raise VerirouteError(f"{name}: there is no file or folder {str(given)[:200]!r}")
        folder = Path(given).parent if kind == "documents" else None
        return Source(Path(given), str(given), kind, author, folder=folder)
    if not isinstance(given, Iterable) or isinstance(given, Mapping | bytes):
        raise VerirouteError(
            f"{name} must be a DataFrame, a list of dicts or a path, not a {type(given).__name__}"
        )
    return Source(Path("memory"), name, kind, author, HeldRows(given))
