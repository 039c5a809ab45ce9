"""Checks a document's rows against its text, and makes the snapshot of those that are valid."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from veriroute.inputs.document import FileRows, StoredDocument, in_force
from veriroute.inputs.fields import BadRowError, quoted
from veriroute.inputs.packing import PackedRow, unpack_rows
from veriroute.inputs.validation import UNREADABLE_GOLD, BadOffsetsError, Text, checked_attribute
from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import attribute_name, digest
from veriroute.messages.limits import MAX_CANDIDATES, MAX_SNAPSHOT_BYTES
from veriroute.messages.records import DeadLetter
from veriroute.messages.values import CollectedVerdict, Extraction, JsonKind, JsonPath
from veriroute.settings import Settings

# Start, end, attribute, value, subject, kind and path. An end of -1 stands for no offsets.
_Value = tuple[int, int, str, str, str, JsonKind, JsonPath]
_Scores = dict[_Value, float | None]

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
                rows = list(_rows(share))
                if not rows:
                    self._refuse(share, share.line, cause, owner, [])
                for row in rows:
                    if row.attribute != UNREADABLE_GOLD.attribute:
                        self._refuse(share, row.line, cause, owner, _words(row))
        for share, verdict in self._verdicts():
            self._refuse(share, verdict.line, cause, _subject(verdict))
        for letter in self.refusals.values():
            letter.waits = True

    def snapshot(self, text: str, silent: Iterable[str], model: int = 0) -> Snapshot:
        """`silent` are the systems whose silence means that they found nothing."""
        entry, checker = self._entry, Text(text)
        reports: dict[str, _Scores] = {s: {} for s in silent if s not in entry.reports}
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

    def _values(self, shares: list[FileRows], text: Text, system: str) -> tuple[_Scores, bool]:
        """The valid values of a report, or of gold if `system` is "", and whether all were."""
        own = self._settings.systems.get(system)
        spanless = own is not None and own.ignore_offsets
        values: _Scores = {}
        complete = True
        for share, row in _with_items_apart(in_force(shares)):
            if spanless:
                row.start = row.end = None
            try:
                text.check(row.value, row.start, row.end)
                name = checked_attribute(row.attribute)
            except BadRowError as error:
                complete = False
                if system or row.attribute != UNREADABLE_GOLD.attribute:
                    cause = self._with_advice(error, system)
                    letter = self._refuse(share, row.line, cause, system, *_words(row))
                    self.bad_rows[system].append(letter)
            else:
                self._attributes.add(row.attribute)
                span = row.start or 0, row.end or -1
                value = *span, name, row.value, row.subject or "", row.kind, row.path
                best = values.get(value)
                if best is None or (row.score is not None and row.score > best):
                    values[value] = row.score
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
        for share in self._entry.collected:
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

    def _fit(self, snapshot: Snapshot, reports: dict[str, _Scores]) -> None:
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
        candidates = {
            (v.start or 0, v.end or -1, v.attribute, v.value, v.subject or "", v.kind, v.path)
            for v in gold
        }
        for system in sorted(reports, key=lambda system: (len(reports[system]), system)):
            own, fresh = snapshot.reports[system], reports[system].keys() - candidates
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
        letter = DeadLetter(
            service="ingest", source=share.source, line=line, cause=cause, doc_id=self._doc_id
        )
        return self.refusals.setdefault(digest(share.source, cause, *row), letter)


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))


def _rows(share: FileRows) -> Iterator[PackedRow]:
    for pack in share.packs:
        yield from unpack_rows(pack)


def _words(row: PackedRow) -> list[object]:
    return [row.attribute, row.value, row.start, row.end, *([row.subject] if row.subject else [])]


def _with_items_apart(shares: list[FileRows]) -> Iterator[tuple[FileRows, PackedRow]]:
    """Each object counts its items from 0, so those of several, as of a page each, are renumbered.

    An object that only repeats another adds no items.
    """
    objects: dict[object, list[tuple[FileRows, PackedRow]]] = defaultdict(list)
    for share in shares:
        for row in _rows(share):
            if row.path and int in map(type, row.path):
                objects[share.file, row.line and (row.line, row.subject)].append((share, row))
            else:
                yield share, row
    alike = defaultdict(list)
    for cells in objects.values():
        alike[repr([(row.subject, row.path, row.value) for _, row in cells])] += cells
    lengths: dict[object, int] = {}
    for content in sorted(alike):
        before = lengths.copy()
        for share, row in alike[content]:
            at, index = next((n, step) for n, step in enumerate(row.path) if isinstance(step, int))
            place = row.subject, row.path[:at]
            index += before.get(place, 0)
            lengths[place] = max(lengths.get(place, 0), index + 1)
            row.path = (*row.path[:at], index, *row.path[at + 1 :])
            yield share, row


def _extractions(values: _Scores) -> list[Extraction]:
    """Spans by position, and cells item by item."""
    ordered = sorted(values, key=_order) if any(value[6] for value in values) else sorted(values)
    return [
        Extraction(
            attribute=attribute,
            value=value,
            start=start if end >= 0 else None,
            end=end if end >= 0 else None,
            subject=subject or None,
            score=values[start, end, attribute, value, subject, kind, path],
            kind=kind,
            path=path,
        )
        for start, end, attribute, value, subject, kind, path in ordered
    ]


def _order(value: _Value) -> tuple[object, ...]:
    steps = [(isinstance(step, str), step) for step in value[6] or value[2:3]]
    return *value[:2], steps, *value[2:6]


def _subject(verdict: CollectedVerdict) -> tuple[int | str, ...]:
    span = verdict.start or 0, verdict.end or 0
    who = verdict.agent, verdict.person or ""
    # A fact's id tells equal cells of two items apart.
    more = verdict.subject or "", verdict.candidate or ""
    return *span, verdict.attribute, verdict.value, *who, *(more if any(more) else ())
