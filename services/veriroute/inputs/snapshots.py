"""Checks a document's rows against its text, and makes the snapshot of those that are valid."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from veriroute.inputs.document import FileRows, StoredDocument, in_force
from veriroute.inputs.fields import BadRowError, quoted
from veriroute.inputs.gold import agreed
from veriroute.inputs.packing import PackedRow
from veriroute.inputs.spans import SpanText
from veriroute.inputs.stored_rows import (
    Filed,
    number_items,
    only_failed,
    rename,
    rows_of,
    stands_in,
)
from veriroute.inputs.validation import BadOffsetsError, checked_attribute
from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import attribute_name, digest
from veriroute.messages.limits import MAX_CANDIDATES, MAX_SNAPSHOT_BYTES
from veriroute.messages.records import DeadLetter
from veriroute.messages.values import UNSTATED, CollectedVerdict, Extraction, JsonKind, JsonPath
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
        self._hinted: set[str] = set()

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
        entry, checker = self._entry, SpanText(text)
        rows = {
            system: self._rows(shares, checker, system)
            for system, shares in entry.reports.items()
            if not self._too_large(shares, f"the report of {system}")
        }
        gold, is_complete = self._gold(checker)
        reports: dict[str, _Scores] = {s: {} for s in silent if s not in entry.reports}
        for system, own in rows.items():
            if system in self._hinted:
                own = self._borne_out(
                    own, text, [gold or [], *([row for _, row in r] for r in rows.values())]
                )
                if not own and only_failed(in_force(entry.reports[system])):
                    continue
            reports[system] = self._scores([row for _, row in own])
        snapshot = Snapshot(
            doc_id=self._doc_id,
            revision=entry.revision or "",
            category=entry.category,
            title=entry.title,
            received_at=entry.received_at,
            reports={system: _extractions(reports[system]) for system in sorted(reports)},
            gold=None if gold is None else _extractions(self._scores(gold)),
            partial_gold=gold is not None and not is_complete,
            collected=self._collected(checker),
            silent=sorted(set(reports).difference(entry.reports)),
            model=model,
        )
        # Where one attribute has several spellings, the choice must not depend on their order.
        written = {attribute_name(name): name.strip() for name in sorted(self._attributes)}
        snapshot.spellings = {name: own for name, own in written.items() if own != name}
        self._fit(snapshot, reports)
        return snapshot

    def _rows(self, shares: list[FileRows], text: SpanText, system: str) -> list[Filed]:
        """The valid rows of a report, or of gold if `system` is "", which keeps its marks."""
        filed = [(share, row) for share in in_force(shares) for row in rows_of(share)]
        given = self._settings.systems.get(system) if system else self._settings.ingest.gold
        names = {old.casefold(): new for old, new in given.attributes.items()} if given else {}
        spanless = getattr(given, "ignore_offsets", False)
        valid, is_nested = [], False
        unit, miscount = None, None
        try:
            unit = text.unit_of([row for _, row in filed])
        except BadOffsetsError as error:
            miscount = error
        for share, row in filed:
            try:
                if row.attribute != UNSTATED:
                    if names:
                        rename(row, names)
                    if spanless and row.value != UNSTATED:
                        row.start = row.end = None
                    if miscount and row.value == UNSTATED:
                        raise BadRowError(*miscount.args)
                    if not (row.attribute and text.place(row, unit)):
                        continue
                    if spanless:
                        row.start = row.end = None
                    checked_attribute(row.attribute)
            except BadRowError as error:
                cause = self._with_advice(error, system)
                letter = self._refuse(share, row.line, cause, system, *_words(row))
                self.bad_rows[system].append(letter)
                continue
            if row.hints or row.attribute == UNSTATED:
                self._hinted.add(system)
            is_nested = is_nested or bool(row.path)
            valid.append((share, row))
        if is_nested:
            number_items(valid)
        return _joined(valid, text) if system in self._hinted else valid

    def _borne_out(self, own: list[Filed], text: str, others: list[list[PackedRow]]) -> list[Filed]:
        """Without the marks, and without metadata: what neither the text nor anyone else has."""
        own = [(share, row) for share, row in own if row.attribute != UNSTATED]
        if not any("doubtful" in row.hints for _, row in own):
            return own
        known = {row.attribute for rows in others for row in rows if "doubtful" not in row.hints}
        return [
            (share, row)
            for share, row in own
            if row.attribute in known or (row.kind != "null" and stands_in(row.value, text))
        ]

    def _scores(self, rows: list[PackedRow]) -> _Scores:
        """Of equal rows, the highest score counts."""
        values: _Scores = {}
        for row in rows:
            self._attributes.add(row.attribute)
            name = checked_attribute(row.attribute)
            value = (
                row.start or 0,
                row.end or -1,
                name,
                row.value,
                row.subject or "",
                row.kind,
                row.path,
            )
            best = values.get(value)
            if best is None or (row.score is not None and row.score > best):
                values[value] = row.score
        return values

    def _with_advice(self, error: BadRowError, system: str) -> str:
        cause = f"document {quoted(self._doc_id)}: {error}"
        if not system:
            return cause + _UNLABELLED
        if isinstance(error, BadOffsetsError):
            table = f"[systems.{msgspec.json.encode(system).decode()}]"
            return f"{cause}. To match by value alone, set `ignore_offsets = true` under {table}"
        return cause

    def _gold(self, text: SpanText) -> tuple[list[PackedRow] | None, bool]:
        """The true values, and whether all others are false. With a bad row, nothing is known."""
        shares = self._entry.gold
        if not shares or self._too_large(shares, "the gold"):
            return None, False
        filed = self._rows(shares, text, "")
        rows, is_complete = [row for _, row in filed], True
        if self.bad_rows.get("") or any(r.attribute == UNSTATED and not r.hints for r in rows):
            return None, False
        if "" in self._hinted:
            doubted = [(s, row) for s, row in filed if "doubtful" in row.hints]
            dropped = {id(row) for _, row in doubted if not stands_in(row.value, text.whole)}
            rows, is_complete = agreed(
                [(s.file, row) for s, row in filed if id(row) not in dropped]
            )
            is_complete |= len(dropped) == len(filed)
        is_complete &= not self._settings.ingest.partial_gold
        return rows if rows or is_complete else None, is_complete

    def _verdicts(self) -> Iterator[tuple[FileRows, CollectedVerdict]]:
        for share in self._entry.collected:
            for pack in share.packs:
                yield from ((share, verdict) for verdict in _unpack_verdicts(pack))

    def _collected(self, text: SpanText) -> list[CollectedVerdict]:
        """A person's or an agent's later verdict on a value revises the earlier one."""
        self._too_large(self._entry.collected, "a further verdict")
        latest = {}
        for share, verdict in self._verdicts():
            try:
                if verdict.attribute != UNSTATED:
                    text.place(verdict, text.unit_of([verdict]))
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


def _words(row: PackedRow) -> list[object]:
    return [row.attribute, row.value, row.start, row.end, *([row.subject] if row.subject else [])]


def _joined(filed: list[Filed], text: SpanText) -> list[Filed]:
    if not any("continues" in row.hints for _, row in filed):
        return filed
    shares = {id(row): share for share, row in filed}
    return [(shares[id(row)], row) for row in text.joined([row for _, row in filed])]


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
