"""A document's original, as a home holds it now."""

from typing import NamedTuple

from veriroute.ingest.tables import DOCUMENTS
from veriroute.messages.pages import Page
from veriroute.runtime.home import Home


class HeldOriginal(NamedTuple):
    """Without a file, its `revision` is empty."""

    home: Home
    revision: str
    link: str

    @classmethod
    def of(cls, home: Home, doc_id: str) -> "HeldOriginal | None":
        """`None` if the document has not arrived, has left, or has been deleted."""
        entry = home.view.get(DOCUMENTS, doc_id)
        if entry is None or entry.revision is None:
            return None
        return cls(home, entry.original.revision if entry.original else "", entry.link)

    def pages(self) -> list[Page]:
        return self.home.texts.pages(self.revision)

    def content(self) -> bytes | None:
        return self.home.texts.original(self.revision) if self.revision else None
