"""Checks a document's stored reports and gold against its text, and makes one answer of each."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from veriroute.core.candidates.mentions import find_mentions
from veriroute.core.profile.names import key_form
from veriroute.inputs.document import FileRows, in_force
from veriroute.inputs.fields import BadRowError
from veriroute.inputs.formats.json_text import parse_literal
from veriroute.inputs.gold import Truth, agreed
from veriroute.inputs.objects import flatten
from veriroute.inputs.spans import SpanText
from veriroute.inputs.stored import StoredRow, one_answer, unpack_row
from veriroute.inputs.validation import checked_attribute
from veriroute.messages.records import RowInfo
from veriroute.messages.values import Extraction
from veriroute.settings import Settings
from veriroute.settings.systems import ShapeSettings, SystemSettings

Refuse = Callable[[str, str, Extraction, BadRowError], None]

_UNSET = SystemSettings()


def rows_in(shares: list[FileRows]) -> list[StoredRow]:
    """A long answer comes in several records, which are one row again here."""
    rows: dict[tuple[str, int, RowInfo], StoredRow] = {}
    for share in in_force(shares):
        for info, values in map(unpack_row, share.packs):
            key = share.file, share.delivery, info
            rows.setdefault(key, StoredRow(share.source, info, [])).values += values
    return list(rows.values())


class ValuesCheck:
    """Checks one document. `refuse` gets each bad value with its system ("" for gold) and file."""

    def __init__(self, text: str, settings: Settings, refuse: Refuse) -> None:
        self.text = SpanText(text)
        self._whole, self._settings, self._refuse = text, settings, refuse
        self._is_refused: set[str] = set()

    def gold(self, shares: list[FileRows]) -> Truth | None:
        """Returns what the gold establishes, which is nothing if any of its rows is bad."""
        rows = self._valid("", shares, self._settings.ingest.gold, spanless=False)
        if "" in self._is_refused or any(row.info.failed for row in rows):
            return None
        for row in rows:
            self._drop_metadata(row, set())
        truth = agreed(rows)
        if self._settings.ingest.partial_gold:
            truth = truth._replace(is_complete=False)
        return truth if truth.true or truth.false or truth.is_complete else None

    def reports(
        self, reports: dict[str, list[FileRows]], gold: list[Extraction]
    ) -> dict[str, list[Extraction]]:
        """Returns each system's one answer. A system whose every call failed has none."""
        given = {system: self._settings.systems.get(system, _UNSET) for system in reports}
        rows = {s: self._valid(s, reports[s], own, own.ignore_offsets) for s, own in given.items()}
        every = [row for own in rows.values() for row in own]
        if doubtful := [row for row in every if row.info.doubtful]:
            sure = {v.attribute for row in every for v in row.values if not _is_doubtful(v, row)}
            sure.update(value.attribute for value in gold)
            for row in doubtful:
                self._drop_metadata(row, sure)
        self._decode_strings(every)
        return {
            system: one_answer(answered, given[system].answers)
            for system, own in rows.items()
            if (answered := [row for row in own if row.values or not row.info.failed])
        }

    def _valid(
        self, system: str, shares: list[FileRows], given: ShapeSettings, spanless: bool
    ) -> list[StoredRow]:
        rows = rows_in(shares)
        names = {old.casefold(): new for old, new in given.attributes.items()}
        for row in rows:
            unit, miscount = self.text.unit_of(row.values, row.info.unit, is_set=bool(given.unit))
            valid = []
            for value in row.values:
                if names:
                    _rename(value, names)
                if spanless and value.value:
                    value.start = value.end = None
                try:
                    if miscount and not value.value:
                        raise BadRowError(miscount)
                    if value.attribute and self.text.place(value, unit, row.info.unit):
                        checked_attribute(value.attribute)
                        valid.append(value)
                except BadRowError as error:
                    self._is_refused.add(system)
                    self._refuse(system, row.source, value, error)
                if spanless:
                    value.start = value.end = None
            row.values = self.text.joined(valid) if any(v.continues for v in valid) else valid
        return rows

    def _drop_metadata(self, row: StoredRow, sure: set[str]) -> None:
        """A doubtful key is an attribute if others have it too, or the text has its value."""
        if row.info.doubtful:
            row.values = [
                value
                for value in row.values
                if not _is_doubtful(value, row)
                or value.attribute in sure
                # A value of a character or two would be there by chance.
                or (
                    len(value.value) > 2
                    and value.value in find_mentions([value.value], self._whole)
                )
            ]

    def _decode_strings(self, rows: list[StoredRow]) -> None:
        """JSON in a string is a list or an object where another row or the schema has one."""
        if not (coded := [row for row in rows if any(map(_may_be_json, row.values))]):
            return
        names = {v.attribute + "." * _is_listed(v) for row in rows for v in row.values}
        for name in self._settings.declared:
            names.add(name + "." * (self._settings.attribute(name).single_valued is False))
        nested = {name[:at] for name in names for at, mark in enumerate(name) if mark == "."}
        nested = set(map(_last_key, nested))  # a system may have its own wrapper and key style
        for row in coded:
            row.values = [one for value in row.values for one in self._decoded(value, nested)]

    def _decoded(self, value: Extraction, nested: set[str]) -> Iterator[Extraction]:
        cells, path = [value], value.path or (value.attribute,)
        if _may_be_json(value) and _last_key(value.attribute) in nested and not _is_listed(value):
            inner = {value.attribute: parse_literal(value.value)}
            with suppress(BadRowError):
                cells = flatten(
                    inner, self._settings.declared, value.line, value.score, value.subject
                )
                for cell in cells:
                    checked_attribute(cell.attribute)
                    cell.path = (*path, *cell.path[1:]) if cell.path else value.path
        yield from cells


def _last_key(attribute: str) -> str:
    return key_form(attribute.rpartition(".")[2])


def _may_be_json(value: Extraction) -> bool:
    return value.value[0] in "[{" and value.kind == "string" and value.start is None


def _is_listed(value: Extraction) -> bool:
    return bool(value.path) and isinstance(value.path[-1], int)


def _is_doubtful(value: Extraction, row: StoredRow) -> bool:
    return (value.path[0] if value.path else value.attribute) in row.info.doubtful


def _rename(value: Extraction, names: Mapping[str, str]) -> None:
    """Renames a value by `names`, whose keys are lower case. A list's name renames its cells."""
    steps = [step for step in value.path if isinstance(step, str)] or [value.attribute]
    whole = names.get(value.attribute.casefold())
    new = (
        [names.get(step.casefold(), step) for step in steps] if whole is None else whole.split(".")
    )
    value.attribute = ".".join(new) if all(new) else ""
    if len(new) == len(steps):
        rest = iter(new)
        value.path = tuple(next(rest) if isinstance(step, str) else step for step in value.path)
    elif int not in map(type, value.path):
        value.path = tuple(new) if len(new) > 1 else ()
