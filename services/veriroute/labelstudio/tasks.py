"""Tasks in Label Studio's import format, for the labelling configs beside this file."""

from html import escape
from importlib.resources import files
from typing import Literal

from msgspec import Struct

from veriroute.exchange.wording import (
    CANNOT_TELL,
    NO_LINE,
    NONE,
    SAME,
    answers_to,
    description_of,
    option_count,
    option_lines,
    places_of,
    question_of,
)
from veriroute.messages.tasks import Asks, Mention, Task

HOLDER = "Label Studio"

_KEYS = {NONE: "0", CANNOT_TELL: "u", NO_LINE: "l", SAME: "s"}


class Data(Struct, kw_only=True):
    """Label Studio shows what the config names, and hands all of it back in its export.

    `answers` and `places` become boxes to tick. They are only numbers and fixed words, since
    Label Studio would look in a user's text for `$variables`.
    """

    question: str
    description: str
    passage: str
    doc_id: str
    answers: list[dict[str, str]]
    places: list[dict[str, str]]
    veriroute_task: str
    veriroute_options: int | None
    veriroute_format: Literal[1] = 1


def labelling_config(asks: Asks = "yes-no") -> bytes:
    return (files("veriroute.labelstudio") / f"{asks}.xml").read_bytes()


def import_item(task: Task) -> dict[str, Data]:
    owner, options = f" of “{task.subject}”" if task.subject else "", option_count(task)
    claim = f"{task.attribute}{owner} = “{task.value}”"
    repeated = (option for option in task.options if len(option.mentions) > 1)
    return {
        "data": Data(
            question=claim if options is None else question_of(task),
            description=description_of(task),
            passage="<br>".join(filter(None, (_options(task), _passage(task), _places(task)))),
            doc_id=task.doc_id,
            answers=[
                {"value": answer, "hotkey": _KEYS.get(answer, str(number))}
                for number, answer in enumerate(
                    answers_to(options) + [NO_LINE] * bool(task.item) + [SAME] * bool(task.alike), 1
                )
            ],
            places=[{"value": one.id} for option in repeated for one in option.mentions],
            veriroute_task=task.id,
            veriroute_options=options,
        )
    }


def _options(task: Task) -> str:
    return "".join(f"<div><b>{escape(line)}</b></div>" for line in option_lines(task))


def _passage(task: Task) -> str:
    title = f"<p><b>{escape(task.title)}</b></p>" if task.title else ""
    if task.cells:
        cells = (f"{escape(name)}: <b>{escape(value)}</b>" for name, value in task.cells.items())
        title += f"<p>In the item with {'; '.join(cells)}</p>"
    if not (task.before or task.marked or task.after):
        return f"{title}<p><i>There is no text. See document {escape(task.doc_id)}.</i></p>"
    what = "option 1" if task.options else "this value"
    absent = f"<p><i>The text does not contain {what}.</i></p>" * bool(
        task.value and not (task.marked or task.ocr)
    )
    return f'{title}{absent}<p style="white-space: pre-wrap">{_marked(task)}</p>'


def _places(task: Task) -> str:
    return "".join(f"<p><b>{one.id}</b> …{_marked(one)}…</p>" for one in places_of(task))


def _marked(place: Task | Mention) -> str:
    """The highlight is markup, not offsets, so it cannot matter what a browser counts them in."""
    marked = f"<mark>{escape(place.marked)}</mark>" if place.marked else ""
    return f"{escape(place.before)}{marked}{escape(place.after)}"
