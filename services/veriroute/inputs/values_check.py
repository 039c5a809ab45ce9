"""Checks a document's stored reports and gold against its text."""

from collections.abc import Callable

from veriroute.inputs.document import FileRows, in_force
from veriroute.inputs.fields import BadRowError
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
from veriroute.messages.limits import MAX_VALUE_CHARACTERS
from veriroute.messages.values import UNSTATED
from veriroute.settings import Settings
from veriroute.settings.systems import ShapeSettings

Refuse = Callable[[str, FileRows, PackedRow, BadRowError], None]


class ValuesCheck:
    """`refuse` hears of each bad row, with its system, or "" for gold."""

    def __init__(self, text: str, settings: Settings, refuse: Refuse) -> None:
        self.text = SpanText(text)
        self._whole, self._settings, self._refuse = text, settings, refuse
        self._is_refused: set[str] = set()

    def gold(self, shares: list[FileRows]) -> tuple[list[PackedRow] | None, bool]:
        """The true values, and whether all others are false. With a bad row, nothing is known."""
        given, is_complete = self._settings.ingest.gold, True
        if (rows := self._if_plain(shares, given)) is None:
            filed = self._valid("", shares, given)
            if "" in self._is_refused or any(
                r.attribute == UNSTATED and not r.hints for _, r in filed
            ):
                return None, False
            kept = [(share.file, row) for share, row in filed if not self._is_metadata(row)]
            rows, is_complete = (
                agreed(kept) if any(r.hints for _, r in kept) else ([r for _, r in kept], True)
            )
        is_complete &= not self._settings.ingest.partial_gold
        return rows if rows or is_complete else None, is_complete

    def reports(
        self, reports: dict[str, list[FileRows]], gold: list[PackedRow]
    ) -> dict[str, list[PackedRow]]:
        """A system whose every call failed has none."""
        found, hinted = {}, []
        for system, shares in reports.items():
            given = self._settings.systems.get(system)
            if (rows := self._if_plain(shares, given)) is None:
                rows = [
                    row
                    for _, row in self._valid(system, shares, given)
                    if row.attribute != UNSTATED
                ]
                hinted.append(system)
            found[system] = rows
        every = (gold, *found.values()) if hinted else ()
        sure = {row.attribute for rows in every for row in rows if "doubtful" not in row.hints}
        for system in hinted:
            found[system] = [
                r for r in found[system] if r.attribute in sure or not self._is_metadata(r)
            ]
            if not found[system] and only_failed(in_force(reports[system])):
                del found[system]
        return found

    def _is_metadata(self, row: PackedRow) -> bool:
        return "doubtful" in row.hints and not stands_in(row.value, self._whole)

    def _if_plain(
        self, shares: list[FileRows], given: ShapeSettings | None
    ) -> list[PackedRow] | None:
        """A short cut for the commonest rows, where `_valid` would find nothing to do."""
        if given and (given.attributes or getattr(given, "ignore_offsets", False)):
            return None
        rows = (
            rows_of(shares[0])
            if len(shares) == 1
            else [r for s in in_force(shares) for r in rows_of(s)]
        )
        text = self._whole
        try:
            for row in rows:
                value, start, end = row.value, row.start, row.end
                if (
                    row.hints
                    or row.path
                    or len(value) > MAX_VALUE_CHARACTERS
                    or value.strip() != value
                ):
                    return None
                if value == UNSTATED or not (
                    start is end is None
                    or (
                        start is not None
                        and end == start + len(value)
                        and text.startswith(value, start)
                    )
                ):
                    return None
                checked_attribute(row.attribute)
        except BadRowError:
            return None
        return rows

    def _valid(
        self, system: str, shares: list[FileRows], given: ShapeSettings | None
    ) -> list[Filed]:
        """With the marks among them."""
        filed = [(share, row) for share in in_force(shares) for row in rows_of(share)]
        names = {old.casefold(): new for old, new in given.attributes.items()} if given else {}
        spanless = getattr(given, "ignore_offsets", False)
        try:
            unit, miscount = self.text.unit_of([row for _, row in filed]), None
        except BadOffsetsError as error:
            unit, miscount = None, str(error)
        valid = []
        for share, row in filed:
            try:
                if miscount and row.value == UNSTATED != row.attribute:
                    raise BadRowError(miscount)
                if row.attribute == UNSTATED or self._mend(row, names, spanless, unit):
                    valid.append((share, row))
            except BadRowError as error:
                self._is_refused.add(system)
                self._refuse(system, share, row, error)
        number_items(valid)
        if not any("continues" in row.hints for _, row in valid):
            return valid
        places = {id(row): share for share, row in valid}
        return [(places[id(row)], row) for row in self.text.joined([row for _, row in valid])]

    def _mend(
        self, row: PackedRow, names: dict[str, str], spanless: bool, unit: str | None
    ) -> bool:
        """Whether anything is left of the row."""
        if names:
            rename(row, names)
        if spanless and row.value != UNSTATED:
            row.start = row.end = None
        if not (row.attribute and self.text.place(row, unit)):
            return False
        if spanless:
            row.start = row.end = None
        return bool(checked_attribute(row.attribute))
