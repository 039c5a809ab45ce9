"""Makes the snapshot of a document's valid rows, and a dead letter of each other row."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from veriroute.inputs.document import FileRows, StoredDocument, in_force, unpack_verdicts
from veriroute.inputs.fields import BadRowError, quoted
from veriroute.inputs.spans import SpanText
from veriroute.inputs.stored import unpack_row
from veriroute.inputs.validation import BadOffsetsError, checked_attribute
from veriroute.inputs.values_check import ValuesCheck
from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import digest
from veriroute.messages.limits import MAX_CANDIDATES, MAX_SNAPSHOT_BYTES
from veriroute.messages.records import DeadLetter
from veriroute.messages.values import CollectedVerdict, Extraction
from veriroute.settings import Settings

_Key = tuple[int, int, str, str, str, str, str]
_Placed = dict[str, tuple[str, int | None, int | None]]

_SURELY_FITS_ROWS, _SURELY_FITS_BYTES = 2000, 1 << 20
_TOO_LARGE = (
    f"passes the limit of {MAX_CANDIDATES:,} candidates or {MAX_SNAPSHOT_BYTES:,} bytes of values "
    "a document; split the document"
)


class SnapshotBuilder:
    """Validates one stored document. `refusals` has a dead letter per bad row, by its digest.

    The digest leaves out the line, so a row that only moves is not refused again. `bad_rows`
    has those of the reports by system, and those of the gold under "".
    """

    def __init__(self, doc_id: str, entry: StoredDocument, settings: Settings) -> None:
        self.refusals: dict[str, DeadLetter] = {}
        self.bad_rows: dict[str, list[DeadLetter]] = defaultdict(list)
        self._doc_id, self._entry, self._settings = doc_id, entry, settings
        self._names: dict[str, str] = {}

    def refuse_orphans(self) -> None:
        """Refuses, for now, every row that is about a document which has not arrived."""
        entry = self._entry
        cause = f"there is no document {quoted(self._doc_id)}; the row is kept in case it arrives"
        for owner, shares in (*entry.reports.items(), ("", entry.gold)):
            for share in in_force(shares):
                values = [value for pack in share.packs for value in unpack_row(pack)[1]]
                if not values:
                    self._refuse(share.source, share.line, cause, owner, [])
                for value in values:
                    self._refuse(share.source, value.line, cause, owner, _words(value))
        for share, verdict in self._verdicts():
            self._refuse(share.source, verdict.line, cause, _subject(verdict))
        for letter in self.refusals.values():
            letter.waits = True

    def snapshot(self, text: str, model: int = 0) -> Snapshot:
        entry, check = self._entry, ValuesCheck(text, self._settings, self._refuse_value)
        has_gold = entry.gold and not self._too_large(entry.gold, "the gold")
        gold = check.gold(entry.gold) if has_gold else None
        shares = {
            system: own
            for system, own in entry.reports.items()
            if not self._too_large(own, f"the report of {system}")
        }
        reports = check.reports(shares, gold.true if gold else [])
        snapshot = Snapshot(
            doc_id=self._doc_id,
            revision=entry.revision or "",
            original=entry.original.revision if entry.original else None,
            category=entry.category,
            title=entry.title,
            received_at=entry.received_at,
            reports={s: self._distinct(reports[s]) for s in sorted(reports)},
            collected=self._collected(check.text),
            model=model,
        )
        if gold:
            snapshot.gold, snapshot.partial_gold = self._distinct(gold.true), not gold.is_complete
            snapshot.unreviewed_gold = gold.is_unreviewed
            snapshot.rejected = [] if gold.is_complete else self._distinct(gold.false)
        # Where one attribute has several spellings, the choice must not depend on their order.
        written = {name: own.strip() for own, name in sorted(self._names.items())}
        snapshot.spellings = {name: own for name, own in written.items() if own != name}
        self._fit(snapshot)
        return snapshot

    def _distinct(self, values: list[Extraction]) -> list[Extraction]:
        """Removes repeats. Values without offsets keep their order, and spans follow by position.

        Of equal values, the one with the highest score counts.
        """
        best: dict[_Key, Extraction] = {}
        for value in values:
            if (name := self._names.get(value.attribute)) is None:
                name = self._names[value.attribute] = checked_attribute(value.attribute)
            value.attribute, value.line, value.continues = name, None, False
            held = best.setdefault(key := _key(value), value)
            if value.score is not None and (held.score is None or value.score > held.score):
                best[key] = value
        spans = sorted([key for key in best if key[1]])
        return [value for value in best.values() if not value.end] + [best[key] for key in spans]

    def _refuse_value(
        self, system: str, source: str, value: Extraction, error: BadRowError
    ) -> None:
        cause = f"document {quoted(self._doc_id)}: {error}"
        if not system:
            cause += ". The document counts as unlabelled until the row is corrected"
        elif isinstance(error, BadOffsetsError):
            table = f"[systems.{msgspec.json.encode(system).decode()}]"
            cause += f". To match by value alone, set `ignore_offsets = true` under {table}"
        self.bad_rows[system].append(
            self._refuse(source, value.line, cause, system, *_words(value))
        )

    def _verdicts(self) -> Iterator[tuple[FileRows, CollectedVerdict]]:
        for share in self._entry.collected:
            for pack in share.packs:
                yield from ((share, verdict) for verdict in unpack_verdicts(pack))

    def _collected(self, text: SpanText) -> list[CollectedVerdict]:
        """A person's or an agent's later verdict on a value revises the earlier one."""
        self._too_large(self._entry.collected, "a further verdict")
        latest, recorded, placed = {}, [], dict(self._entry.placed)
        self._entry.placed.clear()
        for share, verdict in self._verdicts():
            try:
                if verdict.attribute and not verdict.record:
                    self._place(verdict, text, placed)
            except BadRowError as error:
                cause = f"document {quoted(self._doc_id)}: {error}"
                self._refuse(share.source, verdict.line, cause, _subject(verdict))
                continue
            verdict.line = None
            if verdict.record:
                recorded.append(verdict)
            else:
                latest[_subject(verdict)] = verdict
        return [latest[subject] for subject in sorted(latest)] + recorded

    def _place(self, verdict: CollectedVerdict, text: SpanText, placed: _Placed) -> None:
        """Checks a verdict's offsets once. After an edit, the resolver follows its words."""
        verdict.attribute = checked_attribute(verdict.attribute)
        key = "" if verdict.start is None else digest(*_subject(verdict))
        if key in placed:
            verdict.value, verdict.start, verdict.end = placed[key]
        elif not ((verdict.value or text.fill([verdict])) and text.place(verdict)):
            raise BadRowError("the span has only white space")
        if key:
            self._entry.placed[key] = verdict.value, verdict.start, verdict.end

    def _fit(self, snapshot: Snapshot) -> None:
        """Leave out the largest reports, as missing, until the document is within the limits."""
        gold, entry, reports = snapshot.gold or [], self._entry, snapshot.reports
        count = sum(map(len, reports.values())) + len(gold) + len(snapshot.collected)
        if count <= _SURELY_FITS_ROWS and entry.size() <= _SURELY_FITS_BYTES:
            return
        # Each fact will repeat these, and the names of its systems.
        heading = _size([snapshot.doc_id, snapshot.category])
        size = _size([gold, snapshot.rejected]) + len(gold) * heading
        if len(gold) > MAX_CANDIDATES or size > MAX_SNAPSHOT_BYTES // 2:
            self._refuse_large(entry.gold, "the gold")
            snapshot.gold, snapshot.rejected, snapshot.partial_gold = None, [], False
            gold, size = [], 0
        if size + _size(snapshot.collected) > MAX_SNAPSHOT_BYTES:
            self._refuse_large(entry.collected, "the set of verdicts")
            snapshot.collected = []
        size += _size(snapshot.collected)
        candidates = set(map(_key, gold))
        for system, own in sorted(reports.items(), key=lambda report: (len(report[1]), report[0])):
            fresh = set(map(_key, own)) - candidates
            extra = _size(own) + len(own) * _size(system) + len(fresh) * heading
            too_many = len(candidates) + len(fresh) > MAX_CANDIDATES
            if own and (too_many or size + extra > MAX_SNAPSHOT_BYTES):
                self._refuse_large(entry.reports[system], f"the report of {system}")
                del reports[system]
            else:
                candidates |= fresh
                size += extra

    def _too_large(self, shares: list[FileRows], what: str) -> bool:
        if large := [share for share in in_force(shares) if share.too_large]:
            self._refuse_large(large, what)
        return bool(large)

    def _refuse_large(self, shares: list[FileRows], what: str) -> None:
        share = in_force(shares)[0]
        cause = f"document {quoted(self._doc_id)}: {what} {_TOO_LARGE}"
        self._refuse(share.source, share.line, cause)

    def _refuse(self, source: str, line: int | None, cause: str, *row: object) -> DeadLetter:
        letter = DeadLetter(
            service="ingest", source=source, line=line, cause=cause, doc_id=self._doc_id
        )
        return self.refusals.setdefault(digest(source, cause, *row), letter)


def _key(v: Extraction) -> _Key:
    return (
        v.start or 0,
        v.end or 0,
        v.attribute,
        v.value,
        v.subject or "",
        v.kind,
        str(v.path) if v.path else "",
    )


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))


def _words(one: Extraction) -> list[object]:
    return [one.attribute, one.value, one.start, one.end, *([one.subject] if one.subject else [])]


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
    return about + more if any(more) else about
