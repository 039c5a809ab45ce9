"""Checks a document's rows against its text, and makes the snapshot of those that are valid."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from veriroute.inputs.document import FileRows, StoredDocument, in_force, unpack_verdicts
from veriroute.inputs.fields import BadRowError, quoted
from veriroute.inputs.packing import PackedRow
from veriroute.inputs.spans import SpanText
from veriroute.inputs.stored_rows import (
    rows_of,
)
from veriroute.inputs.validation import BadOffsetsError, checked_attribute
from veriroute.inputs.values_check import ValuesCheck
from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import digest
from veriroute.messages.limits import MAX_CANDIDATES, MAX_SNAPSHOT_BYTES
from veriroute.messages.records import DeadLetter
from veriroute.messages.values import UNSTATED, CollectedVerdict, Extraction, JsonKind, JsonPath
from veriroute.settings import Settings

# Start, end, attribute, value, subject, kind and path. An end of -1 stands for no offsets.
_Value = tuple[int, int, str, str, str, JsonKind, JsonPath]
_Scores = dict[_Value, float | None]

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
        self._names: dict[str, str] = {}

    def refuse_orphans(self) -> None:
        """For an entry without a document."""
        entry = self._entry
        cause = f"there is no document {quoted(self._doc_id)}; the row is kept in case it arrives"
        for owner, shares in (*entry.reports.items(), ("", entry.gold)):
            for share in in_force(shares):
                rows = rows_of(share)
                if all(row.attribute == UNSTATED and row.hints for row in rows):
                    self._refuse(share, share.line, cause, owner, [])
                for row in rows:
                    if row.attribute != UNSTATED:
                        self._refuse(share, row.line, cause, owner, _words(row))
        for share, verdict in self._verdicts():
            self._refuse(share, verdict.line, cause, _subject(verdict))
        for letter in self.refusals.values():
            letter.waits = True

    def snapshot(self, text: str, silent: Iterable[str], model: int = 0) -> Snapshot:
        """`silent` are the systems whose silence means that they found nothing."""
        entry, check = self._entry, ValuesCheck(text, self._settings, self._refuse_value)
        has_gold = entry.gold and not self._too_large(entry.gold, "the gold")
        gold, is_complete = check.gold(entry.gold) if has_gold else (None, False)
        shares = {
            s: own
            for s, own in entry.reports.items()
            if not self._too_large(own, f"the report of {s}")
        }
        reports: dict[str, _Scores] = {s: {} for s in silent if s not in entry.reports}
        reports |= {s: self._scores(rows) for s, rows in check.reports(shares, gold or []).items()}
        snapshot = Snapshot(
            doc_id=self._doc_id,
            revision=entry.revision or "",
            category=entry.category,
            title=entry.title,
            received_at=entry.received_at,
            reports={system: _extractions(reports[system]) for system in sorted(reports)},
            gold=None if gold is None else _extractions(self._scores(gold)),
            partial_gold=gold is not None and not is_complete,
            collected=self._collected(check.text),
            silent=sorted(set(reports).difference(entry.reports)),
            model=model,
        )
        # Where one attribute has several spellings, the choice must not depend on their order.
        written = {name: own.strip() for own, name in sorted(self._names.items())}
        snapshot.spellings = {name: own for name, own in written.items() if own != name}
        self._fit(snapshot, reports)
        return snapshot

    def _scores(self, rows: list[PackedRow]) -> _Scores:
        """Of equal rows, the highest score counts."""
        values: _Scores = {}
        for row in rows:
            if (name := self._names.get(row.attribute)) is None:
                name = self._names[row.attribute] = checked_attribute(row.attribute)
            value = (
                row.start or 0,
                row.end or -1,
                name,
                row.value,
                row.subject or "",
                row.kind,
                row.path,
            )
            if row.score is None:
                values.setdefault(value)
            elif (best := values.get(value)) is None or row.score > best:
                values[value] = row.score
        return values

    def _refuse_value(
        self, system: str, share: FileRows, row: PackedRow, error: BadRowError
    ) -> None:
        cause = self._with_advice(error, system)
        self.bad_rows[system].append(self._refuse(share, row.line, cause, system, *_words(row)))

    def _with_advice(self, error: BadRowError, system: str) -> str:
        cause = f"document {quoted(self._doc_id)}: {error}"
        if not system:
            return cause + _UNLABELLED
        if isinstance(error, BadOffsetsError):
            table = f"[systems.{msgspec.json.encode(system).decode()}]"
            return f"{cause}. To match by value alone, set `ignore_offsets = true` under {table}"
        return cause

    def _verdicts(self) -> Iterator[tuple[FileRows, CollectedVerdict]]:
        for share in self._entry.collected:
            for pack in share.packs:
                yield from ((share, verdict) for verdict in unpack_verdicts(pack))

    def _collected(self, text: SpanText) -> list[CollectedVerdict]:
        """A person's or an agent's later verdict on a value revises the earlier one."""
        self._too_large(self._entry.collected, "a further verdict")
        latest = {}
        for share, verdict in self._verdicts():
            try:
                if verdict.attribute != UNSTATED:
                    text.place(
                        verdict, text.unit_of([verdict]) if verdict.value == UNSTATED else None
                    )
                    verdict.attribute = checked_attribute(verdict.attribute)
            except BadRowError as error:
                cause = f"document {quoted(self._doc_id)}: {error}"
                self._refuse(share, verdict.line, cause, _subject(verdict))
            else:
                verdict.line, verdict.hints = None, ()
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
            snapshot.gold, snapshot.partial_gold, gold, size = None, False, [], 0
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
        large = [share for share in shares if share.too_large]
        if large := large and [share for share in in_force(shares) if share.too_large]:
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


def _words(row: PackedRow) -> list[object]:
    return [row.attribute, row.value, row.start, row.end, *([row.subject] if row.subject else [])]


def _extractions(values: _Scores) -> list[Extraction]:
    """Values without offsets in the order that they were given, then spans by position."""
    if not values:
        return []
    ordered = sorted(values, key=lambda value: value[:5] if value[1] >= 0 else (-1,))
    found = []
    for key in ordered:
        start, end, attribute, value, subject, kind, path = key
        one = Extraction(attribute=attribute, value=value, kind=kind, path=path, score=values[key])
        if end >= 0:
            one.start, one.end = start, end
        if subject:
            one.subject = subject
        found.append(one)
    return found


def _subject(verdict: CollectedVerdict) -> tuple[int | str, ...]:
    about = (
        verdict.start or 0,
        verdict.end or 0,
        verdict.attribute,
        verdict.value,
        verdict.agent,
        verdict.person or "",
    )
    # A fact's id tells equal cells of two items apart.
    more = verdict.subject or "", verdict.candidate or ""
    return about if more == ("", "") else about + more
