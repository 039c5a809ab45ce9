"""What ingest holds on one document, and how each record changes it.

Each file's word on the document is kept apart, and what counts is worked out from all of them.
So the result does not depend on the order in which files came, and any file can be taken back.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import msgspec

from veriroute.inputs.stored import pack_row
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
    Original,
    Record,
    Report,
    Restoration,
)
from veriroute.messages.values import CollectedVerdict

_POSTED = Origin(file="", delivery=0)

unpack_verdicts = msgspec.msgpack.Decoder(list[CollectedVerdict]).decode


class Statement(Part):
    """What one reading of a file says of the document or, without a `file`, what was posted.

    A statement that is `kept` outlasts its file, until a later file speaks in its place. `at` is
    when it arrived.
    """

    file: str = ""
    delivery: int = 0
    kept: bool = False
    at: float = 0.0

    @property
    def posted(self) -> bool:
        return not (self.file or self.kept)

    @property
    def source(self) -> str:
        return self.file or RECORDS

    def rank(self) -> tuple[object, ...]:
        """Orders kept statements first, then files in the order of reading, then posted ones."""
        kind, *rest = self.file.split("/")
        return self.posted, not self.kept, self.kept and self.delivery, kind.lower(), rest


class Version(Statement):
    """A text or, without a `revision`, a deletion. A row without text only implies one."""

    revision: str | None = None
    category: str = ""
    title: str = ""
    link: str = ""
    implied: bool = False

    def replaces(self, other: "Version") -> bool:
        if other.kept and other.delivery < self.delivery:
            return other.implied or not self.implied
        return other.file == self.file


class Attachment(Statement):
    """An original. Its revision takes the place of the `textless` one."""

    revision: str = ""
    textless: str = ""


class FileRows(Statement):
    """Rows of a report, of gold or of verdicts.

    The rows stay packed as they came, so that adding to a document does not decode the rest.
    """

    line: int | None = None
    packs: list[bytes] = []
    size: int = 0
    too_large: bool = False


_Kind = TypeVar("_Kind", bound=Statement)


class StoredDocument(Part):
    """`revision`, `category`, `title`, `link` and `deleted` follow from the `versions`."""

    revision: str | None = None
    category: str = ""
    title: str = ""
    link: str = ""
    deleted: bool = False
    received_at: float = 0.0
    versions: list[Version] = []
    originals: list[Attachment] = []
    reports: dict[str, list[FileRows]] = {}
    gold: list[FileRows] = []
    collected: list[FileRows] = []

    erased: bool = False
    """A deletion has taken its rows, so the files must be read again if it is undone."""
    placed: dict[str, tuple[str, int | None, int | None]] = {}
    """By a digest of each verdict whose offsets have fitted a text, its value and span there."""
    due: float | None = None
    """When it is to be released, if it has changed."""
    outdated: set[str] = set()
    """The systems that have not reported since the text changed."""
    retired: set[str] = set()
    """Revisions whose text can go at the next release."""
    fitted: set[str] = set()
    """Revisions whose text `fit` has stored."""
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
        """Applies a record, and tells whether anything changed. The caller stores a new text."""
        origin = record.origin or _POSTED
        match record:
            case Document() | Deletion() | Restoration():
                return self._revise(record, origin, record.replays or now)
            case _ if self.shut:
                return False
            case Original():
                return self._attach(record, origin, record.replays or now)
            case Report():
                shares = self.reports.setdefault(record.system, [])
                outdated = record.system in self.outdated
                self.outdated.discard(record.system)
                pack = pack_row(record.row, record.extractions)
                return self._report(shares, origin, pack, record.replays or now) or outdated
            case Gold():
                pack = pack_row(record.row, record.values)
                if record.row.decision != "accept":  # it adds to the gold, even where it is posted
                    return self._extend(self._share(self.gold, origin, record.replays or now), pack)
                return self._report(self.gold, origin, pack, record.replays or now)
            case Collected():
                share = self._share(self.collected, origin, record.replays or now)
                return self._extend(share, msgspec.msgpack.encode(record.verdicts))
        raise TypeError(f"ingest cannot take a {type(record).__name__}")

    @property
    def shut(self) -> bool:
        """Tells whether the document is deleted and erased, and so takes no text and no rows."""
        return self.deleted and self.erased

    @property
    def original(self) -> Attachment | None:
        return max(self.originals, key=Statement.rank, default=None)

    def deleting_file(self) -> str | None:
        """The file, if any, whose row keeps the document deleted."""
        rows = (v.file for v in self.versions if v.revision is None and v.file and not v.kept)
        return next(rows, None)

    def has_newer(self, record: Record, time: float) -> bool:
        """Whether the record would replace something that came at that time or since."""
        rivals: Sequence[Statement] = self.versions
        if isinstance(record, Report):
            rivals = self.reports.get(record.system, [])
        elif isinstance(record, Gold | Collected):
            rivals = self.gold if isinstance(record, Gold) else self.collected
        elif isinstance(record, Original):
            rivals = self.originals
        elif isinstance(record, Deletion):
            rivals = list(self.statements())
        return self.deleted or any(rival.at >= time for rival in rivals)

    def drop(self, unwanted: Callable[[Statement], bool]) -> bool:
        """Removes the unwanted statements, and tells whether there were any."""
        if not any(map(unwanted, self.statements())):
            return False
        for shares in (*self.reports.values(), self.gold, self.collected):
            shares[:] = [share for share in shares if not unwanted(share)]
        self.reports = {system: shares for system, shares in self.reports.items() if shares}
        self._set_originals([one for one in self.originals if not unwanted(one)])
        self._set_versions([version for version in self.versions if not unwanted(version)])
        return True

    def keep(self, gone: Callable[[Statement], bool]) -> bool:
        """Lets the statements of files that are gone stay, and tells whether there were any."""
        found = [one for one in self.statements() if not one.kept and gone(one)]
        for one in found:
            one.kept = True
        return bool(found)

    def erase(self) -> None:
        """Removes everything but the deletions themselves."""
        self.drop(lambda one: not isinstance(one, Version) or one.revision is not None)
        self.retired |= self.fitted
        self.erased, self.placed, self.fitted = True, {}, set()

    def texts(self) -> set[str]:
        """The revisions whose text is needed."""
        revisions = (self.released, *(version.revision for version in self.versions))
        return {one for one in revisions if one} | {one.revision for one in self.originals}

    def statements(self) -> Iterator[Statement]:
        yield from self.versions
        yield from self.originals
        yield from self.shares()

    def shares(self) -> Iterator[FileRows]:
        for shares in (*self.reports.values(), self.gold, self.collected):
            yield from shares

    def size(self) -> int:
        return sum([share.size for share in self.shares()])

    def _revise(self, record: Document | Deletion | Restoration, origin: Origin, at: float) -> bool:
        before = self._state()
        deletions = [version for version in self.versions if version.revision is None]
        texts = [version for version in self.versions if version.revision]
        new = _statement(Version, origin, at)
        if isinstance(record, Deletion):
            deletions = [v for v in deletions if not (v.kept or _same_reading(v, origin))] + [new]
        else:
            # A file undoes only a deletion higher up in itself. Anything else is undone on purpose.
            deletions = [
                v for v in deletions if not (_same_reading(v, origin) or (v.kept and new.posted))
            ]
        if isinstance(record, Document) and not (deletions and self.erased):
            new.revision = revision_of(record.doc_id, record.text)
            new.category, new.title, new.link = record.category, record.title, record.link
            new.implied = not (record.text or new.posted)
            texts = _with_text(texts, new, origin)
            self.received_at = self.received_at or at
        self._set_versions(deletions + texts)
        # A file may go on to undo its deletion, so that one takes effect when the pass ends.
        if isinstance(record, Deletion) and new.posted:
            self.erase()
        return self._state() != before

    def _attach(self, record: Original, origin: Origin, at: float) -> bool:
        before = self.original
        new = _statement(Attachment, origin, at)
        new.revision, new.textless = record.revision, revision_of(record.doc_id, "")
        others = (one for one in self.originals if not (one.kept or one.file == new.file))
        self._set_originals([*others, new])
        self._set_versions(self.versions)
        return not (before and new.posted and before.revision == new.revision)

    def _set_originals(self, originals: list[Attachment]) -> None:
        self.retired |= {one.revision for one in self.originals}
        self.originals = originals

    def _state(self) -> object:
        return self.erased, [msgspec.structs.replace(version, at=0.0) for version in self.versions]

    def _set_versions(self, versions: list[Version]) -> None:
        """Any deletion outranks every text, and any text outranks one that is only implied."""
        held, self.versions = self.texts(), versions
        self.retired |= held - {version.revision for version in versions}
        self.deleted = any(version.revision is None for version in versions)
        best = Version()
        if versions and not self.deleted:
            best = max(versions, key=lambda version: (not version.implied, version.rank()))
        revision, textless = best.revision, None
        if self.original and revision == self.original.textless:
            revision, textless = self.original.revision, revision
        if self.revision not in (None, textless) and revision not in (None, self.revision):
            self.outdated = set(self.reports)
        self.revision, self.category, self.title = revision, best.category, best.title
        self.link = best.link

    def _report(self, shares: list[FileRows], origin: Origin, pack: bytes, at: float) -> bool:
        """Files add up. A posted report is whole, and hides them."""
        own = [share for share in shares if share.file == origin.file]
        if not origin.file:
            shares[:] = [share for share in shares if share.file or share.packs == [pack]]
        elif all(share.kept for share in own):
            shares[:] = [s for s in shares if not (s.kept and s.delivery < origin.delivery)]
        return self._extend(self._share(shares, origin, at), pack)

    def _share(self, shares: list[FileRows], origin: Origin, at: float) -> FileRows:
        """The rows of this reading of the file, which take the place of its earlier readings'."""
        share = next((s for s in shares if _same_reading(s, origin)), None)
        if share is None:
            share = _statement(FileRows, origin, at)
            share.line = origin.line
            others = [s for s in shares if s.file != origin.file or s.kept or s.posted]
            shares[:] = sorted([*others, share], key=Statement.rank)
        share.at = at
        return share

    def _extend(self, share: FileRows, pack: bytes) -> bool:
        if share.too_large or pack in share.packs[-1:]:
            return False
        if share.posted and pack in share.packs:  # said again after something else
            share.packs.remove(pack)
            share.size -= len(pack)
        share.too_large = self.size() + len(pack) > MAX_SNAPSHOT_BYTES
        if not share.too_large:
            share.packs.append(pack)
            share.size += len(pack)
        return True


def in_force(shares: list[FileRows]) -> list[FileRows]:
    """The shares that make up a report or gold."""
    return [share for share in shares if share.posted] or shares


def _with_text(texts: list[Version], new: Version, origin: Origin) -> list[Version]:
    if new.implied and any(_same_reading(old, origin) and not old.implied for old in texts):
        return texts
    return [old for old in texts if not new.replaces(old)] + [new]


def _statement(kind: type[_Kind], origin: Origin, at: float) -> _Kind:
    return kind(file=origin.file, delivery=origin.delivery, kept=origin.kept, at=at)


def _same_reading(one: Statement, origin: Origin) -> bool:
    return (one.file, one.delivery) == (origin.file, origin.delivery)
