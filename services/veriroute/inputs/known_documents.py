"""The folder's documents by their text, for rows that have a text and no id that can be trusted."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from veriroute.inputs.fields import BadRowError, document_of
from veriroute.inputs.layout import Source
from veriroute.inputs.preparing import RowPreparer
from veriroute.messages.identity import digest
from veriroute.messages.records import Document
from veriroute.settings import Settings


class KnownDocuments:
    """The documents' files are read only once something is asked."""

    def __init__(self, sources: Sequence[Source], settings: Settings) -> None:
        self._sources, self._settings = sources, settings

    @cached_property
    def texts(self) -> dict[str, str]:
        """Each id with a digest of its text."""
        texts = {}
        for source in self._sources:
            with suppress(FileNotFoundError):
                for _, row in RowPreparer(source, self._settings).rows():
                    with suppress(BadRowError):
                        record = document_of(row) if isinstance(row, dict) else None
                        if isinstance(record, Document):
                            texts[record.doc_id] = digest(record.text)
        return texts

    @cached_property
    def _ids(self) -> dict[str, list[str]]:
        ids = defaultdict(list)
        for doc_id, text in self.texts.items():
            ids[text].append(doc_id)
        return ids

    def has_text(self, text: str) -> bool | None:
        """Tells whether a document has this text, or returns `None` if none has any text."""
        return digest(text) in self._ids if len(self._ids) > (digest("") in self._ids) else None

    def matching(self, doc_id: str | None, text: str) -> list[str]:
        """Finds the documents that a row is about. Without any, its id or text names a new one."""
        same = self._ids.get(digest(text), []) if text else []
        if doc_id is None:
            return same or [digest(text)]
        if same and doc_id not in same:
            return same
        stem = doc_id.removesuffix(".txt")
        return [stem if stem in self.texts and doc_id not in self.texts else doc_id]
