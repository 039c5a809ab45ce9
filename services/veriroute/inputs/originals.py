"""Which file is each document's original, and the record or the refusal that comes of it."""

import os
from pathlib import Path
from typing import NamedTuple

from veriroute.inputs.chunks import Chunk
from veriroute.inputs.formats.lines import printable
from veriroute.inputs.layout import Source, files_under
from veriroute.messages.records import DeadLetter, Document, Origin, Original
from veriroute.originals.limits import MAX_BYTES, BadOriginalError
from veriroute.originals.records import original_of
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts

ORIGINALS = "originals"
SUFFIXES = (".pdf", ".png", ".jpg", ".jpeg", ".tif", ".tiff")  # the first that is there counts


class OriginalFile(NamedTuple):
    """It must lie inside its data `folder`. Rows that a program holds have none."""

    doc_id: str
    path: Path
    name: str
    folder: Path | None

    @classmethod
    def named(cls, doc_id: str, path: str, folder: Path | None) -> "OriginalFile":
        """Two documents may name one file, so its name here has the document's id too."""
        return cls(doc_id, (folder or Path()) / path, printable(f"{path} ({doc_id})"), folder)

    def fault(self) -> str | None:
        try:
            place = Path(os.path.realpath(self.path))
            if self.folder and not place.is_relative_to(self.folder.resolve()):
                return "is outside the data folder; copy it in"
            return None if place.is_file() else "is not there"
        except (OSError, ValueError):
            return "has a path that cannot be opened"

    def read(
        self, delivery: int, settings: Settings, texts: Texts | None = None
    ) -> Original | DeadLetter:
        if fault := self.fault():
            return self.refusal(fault)
        try:
            with self.path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        except OSError as error:
            return self.refusal(f"cannot be read ({error.strerror})")
        try:
            record = original_of(self.doc_id, content, settings, texts)
        except BadOriginalError as error:
            return self.refusal(str(error))
        record.origin = Origin(file=self.name, delivery=delivery)
        return record

    def refusal(self, fault: str) -> DeadLetter:
        cause = f"the original {fault}. Its document goes on without it"
        return DeadLetter(service="reader", source=self.name, cause=cause, doc_id=self.doc_id)


def paths_in(source: Source, chunk: Chunk) -> dict[str, str | None]:
    """By document, the path that its row gives as `source`, if it gives one."""
    records = chunk.records if source.kind == "documents" else ()
    return {one.doc_id: _path_of(one) for one in records if isinstance(one, Document)}


def originals_in(folder: Path) -> dict[str, OriginalFile]:
    """The files of `originals/`, by document."""
    found: dict[str, OriginalFile] = {}
    files = files_under(folder / ORIGINALS, _is_original) if (folder / ORIGINALS).is_dir() else ()
    for path in sorted(files, key=lambda p: SUFFIXES.index(p.suffix.lower())):
        name = printable(path.relative_to(folder).as_posix())
        doc_id = name[len(ORIGINALS) + 1 : -len(path.suffix)]
        found.setdefault(doc_id, OriginalFile(doc_id, path, name, folder))
    return found


def _path_of(document: Document) -> str | None:
    """Corpora also use `source` for a newspaper's name or a site, and those are left alone."""
    source = document.source
    is_path = source.lower().endswith(SUFFIXES) or source.startswith(("/", "../"))
    return source if is_path and not document.link else None


def _is_original(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file()
