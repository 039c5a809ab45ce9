"""What ingest holds on one document, and how each record changes it."""

from collections.abc import Callable, Iterator, Sequence

import msgspec

from veriroute.inputs.packing import pack_rows
from veriroute.messages.base import Part
from veriroute.messages.identity import revision_of
from veriroute.messages.limits import MAX_SNAPSHOT_BYTES
from veriroute.messages.records import (
    RECORDS,
    Collected,
    Deletion,
    Document,
    Gold,
    Origin,
    Record,
    Report,
)
from veriroute.messages.values import Extraction

# A delivery is `generation * REWRITES + n`: the file appeared in the reader's pass `generation`,
# and has been rewritten n times.
REWRITES = 1 << 24


class FileRows(Part):
    """One file's rows of a report, of gold or of verdicts. Without a `file`, whole records'.

    The rows stay packed as they came, so that adding to a document does not decode the rest.
    """

    file: str = ""
    delivery: int = 0
    line: int | None = None
    packs: list[bytes] = []
    too_large: bool = False

    @property
    def source(self) -> str:
        return self.file or RECORDS


class StoredDocument(Part):
    """`revision` is `None` until the document arrives, and once it is deleted."""

    revision: str | None = None
    category: str = ""
    title: str = ""
    received_at: float = 0.0
    deleted: bool = False
    reports: dict[str, list[FileRows]] = {}
    gold: list[FileRows] = []
    collected: list[FileRows] = []

    due: float | None = None
    """When it is to be released, if it has changed."""
    outdated: set[str] = set()
    """The systems that have not reported since the text changed."""
    retired: set[str] = set()
    """Earlier revisions, whose text is needed until the next release."""
    refused: set[str] = set()
    """Digests of the rows that have already become dead letters."""
    released: str | None = None
    """The revision of the last snapshot."""
    basis: str = ""
    """A digest of the model, settings and silent systems that it was made for."""
    sent: str = ""
    """A digest of that snapshot."""
    extractions: int = 0

    def apply(self, record: Record, now: float) -> bool:
        """Whether anything changed. The caller stores the text of a new revision."""
        match record:
            case Document():
                return self._revise(record, now)
            case Deletion():
                return self._delete(record)
            case Report():
                shares = self.reports.setdefault(record.system, [])
                outdated = record.system in self.outdated
                self.outdated.discard(record.system)
                return self._report(shares, record.origin, record.extractions) or outdated
            case Gold():
                return self._report(self.gold, record.origin, record.values)
            case Collected():
                pack = msgspec.msgpack.encode(record.verdicts)
                return self._extend(self.collected, record.origin, pack)
        raise TypeError(f"ingest cannot take a {type(record).__name__}")

    def drop(self, unwanted: Callable[[FileRows], bool]) -> bool:
        """Whether there was any such share."""
        if not any(map(unwanted, self.shares())):
            return False
        for shares in (*self.reports.values(), self.gold, self.collected):
            shares[:] = [share for share in shares if not unwanted(share)]
        self.reports = {system: shares for system, shares in self.reports.items() if shares}
        return True

    def shares(self) -> Iterator[FileRows]:
        for shares in (*self.reports.values(), self.gold, self.collected):
            yield from shares

    def size(self) -> int:
        return sum([len(pack) for share in self.shares() for pack in share.packs])

    def _revise(self, document: Document, now: float) -> bool:
        revised = revision_of(document.doc_id, document.text), document.category, document.title
        if revised == (self.revision, self.category, self.title):
            return False
        if self.revision not in (None, revised[0]):
            self.retired.add(self.revision or "")
            self.outdated = set(self.reports)
        self.revision, self.category, self.title = revised
        self.received_at = self.received_at or now
        self.deleted = False
        return True

    def _delete(self, deletion: Deletion) -> bool:
        if self.deleted:
            return False
        if self.revision:
            self.retired.add(self.revision)
        self.revision, self.category, self.title, self.deleted = None, "", "", True
        # A file may go on to bring the document back, so files' rows stay until the pass ends.
        self.drop(lambda share: deletion.origin is None or not share.file)
        return True

    def _report(
        self, shares: list[FileRows], origin: Origin | None, rows: Sequence[Extraction]
    ) -> bool:
        """A whole record hides the files' shares until one of them changes."""
        pack = pack_rows(rows)
        files = [share for share in shares if share.file]
        if origin is None:
            if any(share.packs == [pack] for share in shares if not share.file):
                return False
            shares[:] = files
            return self._extend(shares, None, pack)
        generation = origin.delivery // REWRITES
        if any(share.delivery // REWRITES > generation for share in files):
            return False
        if not self._extend(shares, origin, pack):
            return False
        shares[:] = [s for s in shares if s.file and s.delivery // REWRITES == generation]
        return True

    def _extend(self, shares: list[FileRows], origin: Origin | None, pack: bytes) -> bool:
        origin = origin or Origin(file="", delivery=0)
        share = next((share for share in shares if share.file == origin.file), None)
        if share is None or share.delivery < origin.delivery:
            shares[:] = [other for other in shares if other is not share]
            share = FileRows(file=origin.file, delivery=origin.delivery, line=origin.line)
            shares.append(share)
        elif share.too_large or pack in (share.packs if share.file else share.packs[-1:]):
            return False
        elif pack in share.packs:  # said again after something else, so it is the latest word
            share.packs.remove(pack)
        share.packs.append(pack)
        if self.size() > MAX_SNAPSHOT_BYTES:
            share.packs, share.too_large = share.packs[:-1], True
        return True


def in_force(shares: list[FileRows]) -> list[FileRows]:
    """The shares that make up a report or gold."""
    return [share for share in shares if not share.file] or shares
