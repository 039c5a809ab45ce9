"""What a workbook links to. Whoever fills it in has no token, so the files go along with it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

from veriroute.messages.identity import digest
from veriroute.originals.process import suffix_of
from veriroute.runtime.home import Home
from veriroute.runtime.originals import HeldOriginal


def folder_beside(workbook: Path) -> Path:
    return workbook.with_name(f"{workbook.stem}-originals")


def links_to(
    doc_ids: Iterable[str], home: Home, workbook: Path, create: Callable[[Path], BinaryIO]
) -> dict[str, str]:
    """By document, the relative path of a copy of its file, or else its https address."""
    links, folder = {}, folder_beside(workbook)
    for doc_id in dict.fromkeys(doc_ids):
        held = HeldOriginal.of(home, doc_id)
        if held and (content := held.content()):
            # An id may be no valid name for a file, and a misnamed file would not open.
            name = digest(doc_id) + suffix_of(content)
            folder.mkdir(exist_ok=True)
            create(folder / name).write(content)
            links[doc_id] = f"external:{folder.name}/{name}"
        elif held and held.link:
            links[doc_id] = held.link
    return links
