"""Checks a document's rows against its text, and makes the snapshot of those that are valid."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from veriroute.inputs.document import FileRows, StoredDocument, in_force
from veriroute.inputs.fields import BadRowError, quoted
from veriroute.inputs.packing import unpack_rows
from veriroute.inputs.validation import UNREADABLE_GOLD, BadOffsetsError, Text, checked_attribute
from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import attribute_name, digest
from veriroute.messages.limits import MAX_CANDIDATES, MAX_SNAPSHOT_BYTES
from veriroute.messages.records import DeadLetter
from veriroute.messages.values import CollectedVerdict, Extraction
from veriroute.settings import Settings

# In this order values sort by position. An end of -1 stands for no offsets.
_Value = tuple[int, int, str, str]

_unpack_verdicts = msgspec.msgpack.Decoder(list[CollectedVerdict]).decode

_SURELY_FITS_ROWS, _SURELY_FITS_BYTES = 2000, 1 << 20
_UNLABELLED = ". The document counts as unlabelled until the row is corrected"
_TOO_LARGE = (
    f"passes the limit of {MAX_CANDIDATES:,} candidates or {MAX_SNAPSHOT_BYTES:,} bytes of values "
    "a document; split the document"
)


class SnapshotBuilder:
    """One look at an entry. `refusals` has a dead letter per bad row, by a digest of the row.

    The digest leaves out the line, so a row that only moves is not refused again. `bad_rows`
    has those of the reports by system, and those of the gold under "".
    """

    def __init__(self, doc_id: str, entry: StoredDocument, settings: Settings) -> None:
        self.refusals: dict[str, DeadLetter] = {}
        self.bad_rows: dict[str, list[DeadLetter]] = defaultdict(list)
        self._doc_id, self._entry, self._settings = doc_id, entry, settings
        self._attributes: set[str] = set()

    def refuse_orphans(self) -> None:
        """For an entry without a document."""
        entry = self._entry
        cause = f"there is no document {quoted(self._doc_id)}; the row is kept in case it arrives"
        for owner, shares in (*entry.reports.items(), ("", entry.gold)):
            for share in in_force(shares):
                for *row, line in list(_rows(share)) or [(share.line,)]:
                    if row[:1] != [UNREADABLE_GOLD.attribute]:
                        self._refuse(share, line, cause, owner, row)
        for share, verdict in self._verdicts():
            self._refuse(share, verdict.line, cause, _subject(verdict))

    def snapshot(self, text: str, silent: Iterable[str], model: int = 0) -> Snapshot:
        """`silent` are the systems whose silence means that they found nothing."""
        entry, checker = self._entry, Text(text)
        reports: dict[str, set[_Value]] = {s: set() for s in silent if s not in entry.reports}
        for system, shares in entry.reports.items():
            if not self._too_large(shares, f"the report of {system}"):
                reports[system] = self._values(shares, checker, system)[0]
        snapshot = Snapshot(
            doc_id=self._doc_id,
            revision=entry.revision or "",
            category=entry.category,
            title=entry.title,
            received_at=entry.received_at,
            reports={system: _extractions(reports[system]) for system in sorted(reports)},
            gold=self._gold(checker),
            collected=self._collected(checker),
            silent=sorted(set(reports).difference(entry.reports)),
            model=model,
        )
        # Where one attribute has several spellings, the choice must not depend on their order.
        written = {attribute_name(name): name.strip() for name in sorted(self._attributes)}
        snapshot.spellings = {name: own for name, own in written.items() if own != name}
        self._fit(snapshot, reports)
        return snapshot

    def _values(self, shares: list[FileRows], text: Text, system: str) -> tuple[set[_Value], bool]:
        """The valid values of a report, or of gold if `system` is "", and whether all were."""
        own = self._settings.systems.get(system)
        spanless = own is not None and own.ignore_offsets
        values: set[_Value] = set()
        complete = True
        for share in in_force(shares):
            for attribute, value, start, end, line in _rows(share):
                if spanless:
                    start = end = None
                try:
                    text.check(value, start, end)
                    name = checked_attribute(attribute)
                except BadRowError as error:
                    complete = False
                    if system or attribute != UNREADABLE_GOLD.attribute:
                        cause = self._with_advice(error, system)
                        row = system, attribute, value, start, end
                        self.bad_rows[system].append(self._refuse(share, line, cause, *row))
                else:
                    self._attributes.add(attribute)
                    values.add((start or 0, end, name, value) if end else (0, -1, name, value))
        return values, complete

    def _with_advice(self, error: BadRowError, system: str) -> str:
        cause = f"document {quoted(self._doc_id)}: {error}"
        if not system:
            return cause + _UNLABELLED
        if isinstance(error, BadOffsetsError):
            table = f"[systems.{msgspec.json.encode(system).decode()}]"
            return f"{cause}. To match by value alone, set `ignore_offsets = true` under {table}"
        return cause

    def _gold(self, text: Text) -> list[Extraction] | None:
        """Gold says that all else is false, so with one row missing it cannot be used."""
        shares = self._entry.gold
        if not shares or self._too_large(shares, "the gold"):
            return None
        values, complete = self._values(shares, text, "")
        return _extractions(values) if complete else None

    def _verdicts(self) -> Iterator[tuple[FileRows, CollectedVerdict]]:
        for share in sorted(self._entry.collected, key=lambda s: (not s.file, s.delivery)):
            for pack in share.packs:
                yield from ((share, verdict) for verdict in _unpack_verdicts(pack))

    def _collected(self, text: Text) -> list[CollectedVerdict]:
        """A person's or an agent's later verdict on a value revises the earlier one."""
        self._too_large(self._entry.collected, "a further verdict")
        latest = {}
        for share, verdict in self._verdicts():
            try:
                text.check(verdict.value, verdict.start, verdict.end)
                verdict.attribute = checked_attribute(verdict.attribute)
            except BadRowError as error:
                cause = f"document {quoted(self._doc_id)}: {error}"
                self._refuse(share, verdict.line, cause, _subject(verdict))
            else:
                verdict.line = None
                latest[_subject(verdict)] = verdict
        return [latest[subject] for subject in sorted(latest)]

    def _fit(self, snapshot: Snapshot, reports: dict[str, set[_Value]]) -> None:
        """Leave out the largest reports, as missing, until the document is within the limits."""
        gold, entry = snapshot.gold or [], self._entry
        count = sum(map(len, reports.values())) + len(gold) + len(snapshot.collected)
        if count <= _SURELY_FITS_ROWS and entry.size() <= _SURELY_FITS_BYTES:
            return
        # Each fact will repeat these, and the names of its systems.
        heading = _size([snapshot.doc_id, snapshot.category])
        size = _size(gold) + len(gold) * heading
        if len(gold) > MAX_CANDIDATES or size > MAX_SNAPSHOT_BYTES // 2:
            self._refuse_large(entry.gold, "the gold")
            snapshot.gold, gold, size = None, [], 0
        if size + _size(snapshot.collected) > MAX_SNAPSHOT_BYTES:
            self._refuse_large(entry.collected, "the set of verdicts")
            snapshot.collected = []
        size += _size(snapshot.collected)
        candidates = {(v.start or 0, v.end or -1, v.attribute, v.value) for v in gold}
        for system in sorted(reports, key=lambda system: (len(reports[system]), system)):
            own, fresh = snapshot.reports[system], reports[system] - candidates
            extra = _size(own) + len(own) * _size(system) + len(fresh) * heading
            too_many = len(candidates) + len(fresh) > MAX_CANDIDATES
            if own and (too_many or size + extra > MAX_SNAPSHOT_BYTES):
                self._refuse_large(entry.reports[system], f"the report of {system}")
                del snapshot.reports[system]
            else:
                candidates |= fresh
                size += extra

    def _too_large(self, shares: list[FileRows], what: str) -> bool:
        if large := [share for share in in_force(shares) if share.too_large]:
            self._refuse_large(large, what)
        return bool(large)

    def _refuse_large(self, shares: list[FileRows], what: str) -> None:
        share = in_force(shares)[0]
        self._refuse(share, share.line, f"document {quoted(self._doc_id)}: {what} {_TOO_LARGE}")

    def _refuse(self, share: FileRows, line: int | None, cause: str, *row: object) -> DeadLetter:
        letter = DeadLetter(service="ingest", source=share.source, line=line, cause=cause)
        return self.refusals.setdefault(digest(share.source, cause, *row), letter)


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))


def _rows(share: FileRows) -> Iterator[tuple[Any, ...]]:
    for pack in share.packs:
        yield from ((r.attribute, r.value, r.start, r.end, r.line) for r in unpack_rows(pack))


def _extractions(values: set[_Value]) -> list[Extraction]:
    return [
        Extraction(attribute=attribute, value=value, start=start, end=end)
        if end >= 0
        else Extraction(attribute=attribute, value=value)
        for start, end, attribute, value in sorted(values)
    ]


def _subject(verdict: CollectedVerdict) -> tuple[int, int, str, str, str, str]:
    span = verdict.start or 0, verdict.end or 0
    return *span, verdict.attribute, verdict.value, verdict.agent, verdict.person or ""
