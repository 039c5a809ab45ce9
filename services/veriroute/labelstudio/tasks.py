"""Tasks in Label Studio's import format, for the labelling config beside this file."""

from html import escape
from importlib.resources import files
from typing import Literal

from msgspec import Struct

from veriroute.messages.tasks import Task


class Data(Struct, kw_only=True):
    """Label Studio shows what the config names, and hands all of it back in its export."""

    question: str
    description: str
    passage: str
    doc_id: str
    veriroute_task: str
    veriroute_format: Literal[1] = 1


def labelling_config() -> bytes:
    return (files("veriroute.labelstudio") / "config.xml").read_bytes()


def import_item(task: Task) -> dict[str, Data]:
    owner = f" of “{task.subject}”" if task.subject else ""
    return {
        "data": Data(
            question=f"{task.attribute}{owner} = “{task.value}”",
            description=task.description,
            passage=_passage(task),
            doc_id=task.doc_id,
            veriroute_task=task.id,
        )
    }


def _passage(task: Task) -> str:
    """The highlight is markup, not offsets, so it cannot matter what a browser counts them in."""
    title = f"<p><b>{escape(task.title)}</b></p>" if task.title else ""
    if task.cells:
        cells = (f"{escape(name)}: <b>{escape(value)}</b>" for name, value in task.cells.items())
        title += f"<p>In the item with {'; '.join(cells)}</p>"
    if not (task.before or task.marked or task.after):
        return f"{title}<p><i>There is no text. See document {escape(task.doc_id)}.</i></p>"
    absent = "" if task.marked else "<p><i>The text does not contain this value.</i></p>"
    marked = f"<mark>{escape(task.marked)}</mark>" if task.marked else ""
    text = f"{escape(task.before)}{marked}{escape(task.after)}"
    return f'{title}{absent}<p style="white-space: pre-wrap">{text}</p>'
