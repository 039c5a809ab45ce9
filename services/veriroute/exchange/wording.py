"""How a file puts a task to a person, and how what they enter becomes a verdict."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from veriroute.inputs.fields import BadRowError, check_length, quoted
from veriroute.messages.identity import normal_form
from veriroute.messages.limits import MAX_VALUE_CHARACTERS
from veriroute.messages.tasks import MAX_MENTIONS, LineEdit, Mention, Proposal, Same, Task, Verdict

YES, NO, NONE, CANNOT_TELL = "Yes", "No", "None of these", "Cannot tell"

NO_LINE = "No such line"
SAME = "Same"
INSIST = "!!"  # before a value that is meant, though it does not fit its attribute
_SEPARATORS = r"\s,;、+&/"


class Entry(NamedTuple):
    """What one person entered for one task. The default is an abstention."""

    verdict: bool | None = None
    picked: tuple[str, ...] | None = None
    unticked: tuple[str, ...] = ()
    value: str = ""
    no_line: bool = False
    same: Same | None = None

    def as_verdict(self, agent: str, task: str, at: float, person: str | None = None) -> Verdict:
        return Verdict(
            agent=agent,
            task=task,
            verdict=self.verdict,
            person=person,
            given_at=at,
            picked=None if self.picked is None else list(self.picked),
            unticked=list(self.unticked),
            values=[self._proposal()] if self.value else [],
            lines=[LineEdit(says="absent")] if self.no_line else [],
            same=self.same,
        )

    def _proposal(self) -> Proposal:
        insisted = self.value.removeprefix(INSIST).strip()
        return Proposal(value=insisted or self.value, insist=insisted != self.value)


def option_count(task: Task) -> int | None:
    """`None` for yes or no."""
    return len(task.options) if task.asks == "choice" else None


def answers_to(options: int | None) -> list[str]:
    if options is None:
        return [YES, NO, CANNOT_TELL]
    return [*map(str, range(1, options + 1)), NONE, CANNOT_TELL]


def question_of(task: Task) -> str:
    if task.alike:
        first, second = task.alike
        same = f"Are “{first}” and “{second}” the same? Then answer {SAME}: it holds everywhere."
        return f"{same} If not, {question_of(replace(task, alike=[]))}"
    attributes = dict.fromkeys(option.attribute for option in task.options) or [task.attribute]
    about = " or ".join(attributes) + (f" of “{task.subject}”" if task.subject else "")
    if task.asks != "choice":
        return f"{about}: is this value right?"
    if not task.options:
        return f"{about}: no value was found. Is there one?"
    if task.single:
        return f"{about}: which is right? If none is, give the value, unless there is no value."
    return f"{about}: which {'is' if len(task.options) == 1 else 'ones are'} right?"


def description_of(task: Task) -> str:
    described = {one.attribute: one.description for one in task.options}
    if len(described) < 2:
        return task.description
    return "\n".join(f"{name}: {words}" for name, words in described.items() if words)


def option_lines(task: Task) -> list[str]:
    mixed = len({option.attribute for option in task.options}) > 1
    return [
        f"[{option.id}] {option.value}" + (f" ({option.attribute})" if mixed else "")
        for option in task.options
    ]


def places_of(task: Task) -> Iterator[Mention]:
    """The mentions to show beside the task's own passage, which marks only the first."""
    mentions = [mention for option in task.options for mention in option.mentions]
    return (one for one in mentions if one.marked and len(mentions) > 1)


def read_entry(options: int | None, answer: str, places: str = "", value: str = "") -> Entry:
    """`answer` is one of `answers_to`, or several numbers. A `value` alone rejects the task's.

    With `SAME`, or with numbers joined as in 2=1, a `value` is the preferred spelling.
    """
    word, value = normal_form(answer).rstrip("."), value.strip()
    check_length("right value", value, MAX_VALUE_CHARACTERS)
    unticked = tuple(sorted(set(re.findall(f"[^{_SEPARATORS}]+", normal_form(places)))))
    if word == SAME.lower() or re.fullmatch(r"\d( ?= ?\d)+", word):
        return Entry(same=Same(options=tuple(re.findall(r"\d", word)), preferred=value or None))
    if word == CANNOT_TELL.lower():
        entry = Entry()
    elif word == NO_LINE.lower():
        entry = Entry(False, None if options is None else (), no_line=True)
    elif word in ("no", "n", "false", "none", NONE.lower()) or (value and not word):
        entry = Entry(False, None if options is None else (), value=value)
    elif word in ("yes", "y", "true") and options in (None, 1):
        entry = Entry(True, None if options is None else ("1",), unticked)
    else:
        # A spreadsheet may have turned "1,3" into the number 1.3.
        numbers = set(re.findall(f"[^.{_SEPARATORS}]+", word))
        if not numbers or not numbers <= set(map(str, range(1, (options or 0) + 1))):
            offered = ", ".join(answers_to(options))
            raise BadRowError(f"the answer {quoted(answer)} is not one of {offered}")
        entry = Entry(True, tuple(sorted(numbers)), unticked)
    if value != entry.value:
        rejection = NO if options is None else NONE
        raise BadRowError(f"a right value goes with {rejection!r}, not with {quoted(answer)}")
    owners = {place.partition(".")[0] if "." in place else "" for place in unticked}
    if not owners <= set(entry.picked or ()) or len(unticked) > MAX_MENTIONS:
        raise BadRowError(f"{quoted(places)} are not places of a picked option, such as 1.2")
    return entry
