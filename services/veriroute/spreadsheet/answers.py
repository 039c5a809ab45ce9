"""A workbook that someone has filled in, read as verdicts."""

import calendar
import re
import time
import zipfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from veriroute.errors import VerirouteError
from veriroute.exchange.wording import Entry, read_entry
from veriroute.inputs.fields import BadRowError
from veriroute.inputs.formats.headers import NO_HEADER, bare
from veriroute.inputs.formats.json_text import Numeral
from veriroute.inputs.formats.lines import BrokenFileError
from veriroute.inputs.formats.workbooks import workbook_rows
from veriroute.messages.tasks import Verdict
from veriroute.spreadsheet.questions import ANSWER, CONTEXT, ID, RIGHT_VALUE, VALUE, WRONG_PLACES
from veriroute.spreadsheet.row_ids import RowId, seal_of

_NEEDED = (VALUE, ANSWER, RIGHT_VALUE, ID)
_MODIFIED = re.compile(rb":modified\b[^<>]{0,200}>([^<>]{1,40})<")


class ReadRows(NamedTuple):
    """`verdicts` are by their row, and `refusals` name each row that could not be read, and why."""

    verdicts: dict[str, Verdict]
    unanswered: int
    refusals: list[str]


def read_answers(file: Path, agent: str) -> ReadRows:
    """The answers date from when the file was saved, so an older copy revises none."""
    rows = _rows(file)
    saved_at = min(_saved_at(file), time.time())
    given: dict[str, dict[Entry, int]] = {}
    unanswered, refusals = 0, []
    for number, row in rows:
        entered = any(_text(row, name) for name in (ANSWER, RIGHT_VALUE, WRONG_PLACES))
        if not entered and _has_own_value(row):
            unanswered += bool(_text(row, ID))
            continue
        try:
            task, entry = _entry(row)
            given.setdefault(task, {}).setdefault(entry, number)
        except BadRowError as error:
            refusals.append(f"row {number}: {error}")
    verdicts = {}
    for task, entries in given.items():
        (entry, number), *others = entries.items()
        if others:
            refusals.append(f"row {number}: row {others[0][1]} answers the same question otherwise")
        else:
            verdicts[f"row {number}"] = entry.as_verdict(agent, task, saved_at)
    return ReadRows(verdicts, unanswered, refusals)


def _saved_at(file: Path) -> float:
    """As the program that saved it noted, since copying or mailing a file renews its own time."""
    with zipfile.ZipFile(file) as book, suppress(KeyError, ValueError, zipfile.BadZipFile):
        if b">LibreOffice" in book.read("docProps/app.xml"):
            # Its note gives the local time as UTC, but its archive is dated rightly.
            return calendar.timegm(book.getinfo("docProps/app.xml").date_time)
        if noted := _MODIFIED.search(book.read("docProps/core.xml")):
            return datetime.fromisoformat(noted[1].decode()).timestamp()
    return file.stat().st_mtime  # some programs note nothing


def _rows(file: Path) -> list[tuple[int, dict[str, Any]]]:
    needed = f"keep the header row, with the columns {', '.join(_NEEDED)}"
    try:
        rows = [
            (number, {bare(name): cell for name, cell in row.items()})
            for number, row in workbook_rows(file, ())
            if isinstance(row, dict)
        ]
    except BrokenFileError as error:
        cause = needed if str(error) == NO_HEADER else f"{error}. Import it as saved in .xlsx"
        raise VerirouteError(f"{file}: {cause}") from None
    if missing := [name for name in _NEEDED if rows and bare(name) not in rows[0][1]]:
        raise VerirouteError(f"{file} has no column {missing[0]!r}; {needed}")
    return rows


def _text(row: dict[str, Any], column: str) -> str:
    cell = row.get(bare(column))
    return "" if cell is None else str(cell).strip()


def _has_own_value(row: dict[str, Any]) -> bool:
    row_id = _text(row, ID).lower()
    return not row_id.startswith("q") or row_id.endswith(seal_of(_text(row, VALUE)))


def _entry(row: dict[str, Any]) -> tuple[str, Entry]:
    row_id = RowId.parse(_text(row, ID))
    if not _has_own_value(row):
        raise BadRowError(
            f"its {VALUE} is not the one exported with its {ID}. Type a correction under "
            f"{RIGHT_VALUE!r}, and sort only whole rows"
        )
    # Pasting brings another cell's format along, under which 007 is stored as 7 and 1.10 as 1.1.
    for column in (RIGHT_VALUE, WRONG_PLACES):
        number = _text(row, column)
        if isinstance(row.get(bare(column)), int | Numeral) and not (
            column == RIGHT_VALUE and _stands_in(_text(row, CONTEXT), number)
        ):
            raise BadRowError(
                f"{column!r} was saved as the number {number}, which may have lost digits; "
                "type it again with ' in front"
            )
    entered = (_text(row, column) for column in (ANSWER, WRONG_PLACES, RIGHT_VALUE))
    return row_id.task, read_entry(row_id.options, *entered)


def _stands_in(context: str, number: str) -> bool:
    return bool(re.search(rf"(?<![\d.,]){re.escape(number)}(?![.,]?\d)", context))
