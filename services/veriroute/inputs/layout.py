"""Which files of a data folder are input, and what each holds."""

from collections.abc import Callable, Iterator, Sequence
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
    """Lists a folder's input, documents first. Names are exact: `gold-old.jsonl` is not gold."""
    if not folder.is_dir():
        raise VerirouteError(f"{folder} is not a folder")
    entries = sorted(folder.iterdir())
    sources: list[Source] = []
    for kind in KINDS:
        for entry in entries:
            if entry.name.lower() == kind and entry.is_dir():
                for path in files_under(entry, _is_data_file):
                    name = printable(path.relative_to(folder).as_posix())
                    author = printable(plain_name(path).stem)
                    sources.append(Source(path, name, kind, author, folder=folder))
            elif plain_name(entry).stem.lower() == kind and _is_data_file(entry):
                sources.append(Source(entry, entry.name, kind, folder=folder))
    return arranged(sources)


def arranged(sources: Sequence[Source]) -> list[Source]:
    """Puts sources in the order of reading. Without a list of documents, rows bring their own."""
    documents = tuple(source for source in sources if source.kind == "documents")
    ordered = sorted(sources, key=lambda source: KINDS.index(source.kind))
    return [
        *documents,
        *(replace(source, documents=documents) for source in ordered[len(documents) :]),
    ]


def files_under(folder: Path, is_wanted: Callable[[Path], bool]) -> Iterator[Path]:
    """Skips hidden folders, where editors keep old copies.

    Unlike `rglob`, it raises for a folder that cannot be listed, which must not pass for empty.
    """
    for entry in sorted(folder.iterdir()):
        if is_wanted(entry):
            yield entry
        elif entry.is_dir() and not (entry.name.startswith(".") or entry.is_symlink()):
            yield from files_under(entry, is_wanted)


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
