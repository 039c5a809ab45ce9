"""Which files of a data folder are input, and what each holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from veriroute.errors import VerirouteError
from veriroute.inputs.formats.lines import plain_name, printable
from veriroute.inputs.formats.rows import JSON_SUFFIXES, TABLE_SUFFIXES, WHOLE_SUFFIXES

if TYPE_CHECKING:  # it loads pandas
    from veriroute.inputs.formats.held import HeldRows

Kind = Literal["documents", "extractions", "gold", "verdicts"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Source:
    """An input file. `author` is the system or agent of the rows that name none."""

    path: Path
    name: str
    kind: Kind
    author: str | None = None
    held: "HeldRows | None" = None
    documents: tuple["Source", ...] = field(default=(), repr=False)
    """The documents' files beside it."""
    folder: Path | None = None
    """The data folder, which has the originals."""

    @property
    def brings_documents(self) -> bool:
        return not self.documents


def sources_in(folder: Path) -> list[Source]:
    """Documents first. Names are exact, so that `gold-old.jsonl` is never taken for gold."""
    if not folder.is_dir():
        raise VerirouteError(f"{folder} is not a folder")
    entries = sorted(folder.iterdir())
    sources: list[Source] = []
    for kind in KINDS:
        for entry in entries:
            if entry.name.lower() == kind and entry.is_dir():
                for path in _files_under(entry):
                    name = printable(path.relative_to(folder).as_posix())
                    author = printable(plain_name(path).stem)
                    sources.append(Source(path, name, kind, author, folder=folder))
            elif plain_name(entry).stem.lower() == kind and _is_data_file(entry):
                sources.append(Source(entry, entry.name, kind, folder=folder))
    return arranged(sources)


def arranged(sources: Sequence[Source]) -> list[Source]:
    """In the order of reading. Without a list of documents, rows bring their own."""
    documents = tuple(source for source in sources if source.kind == "documents")
    ordered = sorted(sources, key=lambda source: KINDS.index(source.kind))
    return [
        *documents,
        *(replace(source, documents=documents) for source in ordered[len(documents) :]),
    ]


def _files_under(folder: Path) -> list[Path]:
    """Editors keep old copies in hidden folders. `rglob` would pass over an unreadable one too."""
    files = []
    for entry in sorted(folder.iterdir()):
        if _is_data_file(entry):
            files.append(entry)
        elif entry.is_dir() and not (entry.name.startswith(".") or entry.is_symlink()):
            files += _files_under(entry)
    return files


def _is_data_file(path: Path) -> bool:
    """Hidden files, and the lock files of office programs, are not."""
    return (
        (
            plain_name(path).suffix.lower() in JSON_SUFFIXES + TABLE_SUFFIXES
            or path.suffix.lower() in WHOLE_SUFFIXES
        )
        and not path.name.startswith((".", "~$"))
        and path.is_file()
    )
