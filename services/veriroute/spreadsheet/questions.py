"""Tasks as a workbook, a row each. Every cell is text, so `007` and `=1+1` stay as they are."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

from rich.cells import cell_len

from veriroute.exchange.wording import (
    CANNOT_TELL,
    INSIST,
    NO,
    NO_LINE,
    NONE,
    SAME,
    YES,
    answers_to,
    description_of,
    option_count,
    option_lines,
    places_of,
    question_of,
)
from veriroute.messages.tasks import Mention, Task
from veriroute.queries.export.writers import workbook_into, write_text
from veriroute.spreadsheet.row_ids import RowId, seal_of

VALUE, ANSWER, RIGHT_VALUE, WRONG_PLACES = "Value", "Answer", "Right value", "Wrong places"
CONTEXT, PLACES, ORIGINAL, ID = "Context", "Places", "Original", "ID"

_WIDTHS = {"Document": 16, ORIGINAL: 10, "Question": 28, VALUE: 28, ANSWER: 14, RIGHT_VALUE: 20}
_WIDTHS |= {CONTEXT: 70, WRONG_PLACES: 16, ID: 32}
# A cell holds 32,767 characters, and a row shows about 27 lines.
_LONGEST_TEXT, _LONGEST_SIDE, _PLACE_SIDE, _PLACES_IN_A_CELL = 1500, 600, 30, 12
_LINE_HEIGHT, _TALLEST = 15, 409
_HELP = f"""\
Fill in the yellow cells of the sheet Questions, save the file as .xlsx, and send it back.
{ANSWER}: choose from the list. For a single value, {YES} or {NO}. For numbered values, the number \
of the right one, or {NONE}. If several are right, type their numbers, as in 1, 3.
A value that is cut short, runs too long or belongs to something else is not right.
{RIGHT_VALUE}: after {NO} or {NONE}, type the right value as the document spells it, if it has one.
A value that does not look like the others, such as a total with a letter in it, is refused. To \
keep it all the same, begin it with {INSIST}.
{SAME}: the two spellings in the question are one value, in every document. The first is kept, \
unless you type another as the {RIGHT_VALUE}. For numbered values, 2=1 keeps that of 2.
{NO_LINE}: the document does not have the item that the question describes.
{WRONG_PLACES}: if a value that you picked is wrong at some of its {PLACES}, type them, as in 1.2.
Choose {CANNOT_TELL} if the context is not enough. A row that you leave empty stays open.
You may sort, filter and delete whole rows. Leave the columns {VALUE} and {ID} as they are."""

# Plain text and marked text take turns, starting with plain.
_Runs = list[str]


def write_questions(tasks: Sequence[Task], out: BinaryIO, links: Mapping[str, str] = {}) -> None:
    """In reading order, which also keeps tests of known truth from standing out.

    `links` lead to the originals, by document.
    """
    tasks = sorted(tasks, key=_reading_order)
    rows = list(map(_row, tasks))
    for task, row in zip(tasks, rows, strict=True):
        if task.doc_id in links:
            row[ORIGINAL] = [f"Page {task.page}" if task.page else "Open"]
    used = {name for row in rows for name in row}
    names = [name for name in _WIDTHS if name in used and name != ID]
    names += [*sorted(used - _WIDTHS.keys()), ID]
    with workbook_into(out) as book:
        page, plain = book.add_worksheet("Questions"), {"num_format": "@", "valign": "top"}
        shown = book.add_format(plain | {"text_wrap": True})
        passage = book.add_format({"valign": "top", "text_wrap": True})
        to_fill = book.add_format(plain | {"text_wrap": True, "bg_color": "#FFF6CC", "border": 4})
        styles = dict.fromkeys((ANSWER, RIGHT_VALUE, WRONG_PLACES), to_fill)
        styles[ID] = book.add_format(plain | {"font_color": "#777777"})
        marked = book.add_format({"bold": True, "font_color": "#B00020"})
        linked = book.add_format(plain | {"font_color": "#0645AD", "underline": 1})
        for column, name in enumerate(names):
            page.set_column(column, column, _width(name))
            write_text(page, 0, column, name, book.add_format({"bold": True}))
        # LibreOffice does not fit rows on opening. Any row can show any values, even once sorted.
        least = max(_lines(VALUE, row[VALUE]) for row in rows)
        for number, row in enumerate(rows, 1):
            lines = max(least, *(_lines(name, runs) for name, runs in row.items() if name != ID))
            page.set_row(number, min(_LINE_HEIGHT * (lines + 0.5), _TALLEST))
            for column, name in enumerate(names):
                runs = row.get(name, [""])
                # Excel shows a long cell in the text format as ####.
                style = styles.get(name, shown if len("".join(runs)) < 256 else passage)
                _write_runs(page, (number, column), runs, style, marked)
            if link := links.get(tasks[number - 1].doc_id):
                page.write_url(number, names.index(ORIGINAL), link, linked, row[ORIGINAL][0])
        _offer_answers(page, tasks, names.index(ANSWER))
        page.freeze_panes(1, 0)
        page.autofilter(0, 0, len(rows), len(names) - 1)
        help_page = book.add_worksheet("How to answer")
        help_page.set_column(0, 0, 110)
        for number, line in enumerate(_HELP.splitlines()):
            help_page.set_row(number, 2.5 * _LINE_HEIGHT)
            write_text(help_page, number, 0, line, passage)


def _width(column: str) -> int:
    return _WIDTHS.get(column, _WIDTHS[CONTEXT])


def _lines(column: str, runs: _Runs) -> int:
    return sum(1 + cell_len(line) // _width(column) for line in "".join(runs).splitlines())


def _reading_order(task: Task) -> tuple[str, int, str]:
    return task.doc_id, task.context_start + len(task.before), task.attribute


def _row(task: Task) -> dict[str, _Runs]:
    value = "\n".join(map(_clipped, option_lines(task))) or _clipped(task.value)
    cells = "; ".join(f"{name}: {cell}" for name, cell in task.cells.items())
    question = question_of(task), description_of(task), cells and f"In the item with {cells}"
    row = {
        "Document": ["\n".join(filter(None, dict.fromkeys([task.title, task.doc_id])))],
        "Question": ["\n".join(map(_clipped, filter(None, question)))],
        VALUE: [value],
        ANSWER: [""],
        RIGHT_VALUE: [""],
        CONTEXT: _context(task),
        ID: [str(RowId(task.id, option_count(task), seal_of(value)))],
    }
    if any(len(option.mentions) > 1 for option in task.options):
        row[WRONG_PLACES] = [""]
    for number, place in enumerate(places_of(task)):
        cell = number // _PLACES_IN_A_CELL
        runs = row.setdefault(f"{PLACES} {cell + 1}" if cell else PLACES, [""])
        before, marked, after = _around(place, _PLACE_SIDE)
        runs[-1] += f"{place.id}: …{' '.join(before.splitlines())}"
        runs += [marked, f"{' '.join(after.splitlines())}…\n"]
    return row


def _context(task: Task) -> _Runs:
    if not (task.before or task.marked or task.after):
        return ["(The document has no text.)"]
    runs = _around(task, _LONGEST_SIDE)
    if task.value and not (task.marked or task.ocr):
        runs[0] = f"(The text does not contain “{_clipped(task.value)}”.)\n{runs[0]}"
    return runs


def _around(place: Task | Mention, side: int) -> _Runs:
    """Gaps are closed and many lines joined, or a table or a receipt would not fit in its row."""
    before, after = (re.sub(r"[^\S\n]{2,}", " ", text) for text in (place.before, place.after))
    before, after = before[-side:], after[:side]
    if (before + after).count("\n") > _PLACES_IN_A_CELL:
        before, after = (" ¦ ".join(filter(str.strip, t.splitlines())) for t in (before, after))
    return [before, f"«{_clipped(place.marked)}»" if place.marked else "", after]


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}… (cut short here)"


def _write_runs(page: Any, at: tuple[int, int], runs: _Runs, style: Any, marked: Any) -> None:
    parts = [p for n, run in enumerate(runs) if run for p in ([marked, run] if n % 2 else [run])]
    if len(parts) > 2:  # XlsxWriter takes no fewer
        page.write_rich_string(*at, *parts, style)
    elif text := "".join(runs):
        write_text(page, *at, text, style)
    else:
        page.write_blank(*at, None, style)


def _offer_answers(page: Any, tasks: Sequence[Task], column: int) -> None:
    """One list for all the rows, since sorting moves a cell and leaves its list behind."""
    counts = sorted(set(map(option_count, tasks)), key=lambda count: -(count or 0))
    answers = list(dict.fromkeys(answer for count in counts for answer in answers_to(count)))
    answers += [NO_LINE] * any(task.item for task in tasks)
    answers += [SAME] * any(task.alike for task in tasks)
    several = any(len(task.options) > 1 for task in tasks)  # 1, 3 and 2=1 are typed
    rule = {"validate": "list", "source": answers, "show_error": not several}
    page.data_validation(1, column, len(tasks), column, rule)
