"""Values that someone types, and what they say of lines, as the remarks of an answer."""

import json
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from veriroute.core.answers.display import Display
from veriroute.core.answers.meanings import Meanings
from veriroute.core.candidates.mentions import nearest_mention
from veriroute.errors import BadAnswerError
from veriroute.messages.answers import Line, Remark, Shown
from veriroute.messages.limits import MAX_NAME_CHARACTERS, MAX_VALUE_CHARACTERS
from veriroute.messages.paths import names_of
from veriroute.messages.tasks import LineEdit, Proposal, Typed
from veriroute.messages.values import JsonKind

_KINDS: dict[type, JsonKind] = {str: "string", bool: "boolean"}


class Corrections:
    """Turns corrections into remarks. What they omit is taken from the place that was `asked`.

    A correction that does not fit raises `BadAnswerError`.
    """

    def __init__(self, display: Display, meanings: Meanings, asked: Shown | None = None) -> None:
        self._display, self._meanings, self._asked = display, meanings, asked

    def remarks(self, values: Iterable[Proposal], lines: Iterable[LineEdit]) -> list[Remark]:
        return [*(one for edit in lines for one in self.line(edit)), *map(self.value, values)]

    def value(self, proposal: Proposal) -> Remark:
        place = self._place(proposal)
        if proposal.value is None:
            return Remark(about=replace(place, single=True), says="empty")
        value = spelled(proposal.value)
        if (start := self._start(proposal, value, place)) is not None:
            place = replace(place, start=start, end=start + len(value))
        return self._typed(place, proposal.value, proposal.insist)

    def line(self, edit: LineEdit) -> Iterator[Remark]:
        if bool(edit.cells) != (edit.says == "missing"):
            raise BadAnswerError("`cells` go with a line that is `missing`, and it needs some")
        if bool(edit.same_as) != (edit.says == "same"):
            raise BadAnswerError("`same_as` goes with a line that is the `same`, and it needs one")
        if edit.cells:
            cells = {name: spelled(value) for name, value in edit.cells.items()}
            line = self._display.missing_line(cells, edit.before, edit.item)
            yield Remark(about=line, says="missing")
            for name, value in edit.cells.items():
                cell = Shown(attribute=_checked(name), single=True, lines=line.lines)
                yield self._typed(cell, value, edit.insist)
            return
        line, other = self._line(edit.item), None
        if edit.same_as:
            other = self._display.line(edit.same_as).lines[-1]
            own = line.lines[-1].path
            if own == other.path or own[:-1] != other.path[:-1]:
                raise BadAnswerError("`same_as` must be another line of the same list")
        yield Remark(about=line, says=edit.says, same_as=other)

    def alias(self, attribute: str, spellings: Iterable[str]) -> Remark:
        """The first spelling is the preferred one."""
        spellings = list(dict.fromkeys(one.strip() for one in spellings))
        if not all(0 < len(one) <= MAX_VALUE_CHARACTERS for one in spellings):
            raise BadAnswerError(f"a spelling has 1 to {MAX_VALUE_CHARACTERS:,} characters")
        self._meanings.check_alias(_checked(attribute), spellings)
        attribute = self._meanings.attribute(attribute)
        shown = Shown(attribute=attribute, value=spellings[0], spellings=spellings[1:])
        return Remark(about=shown, says="alias")

    def _line(self, item: str | None) -> Shown:
        if item:
            return self._display.line(item)
        if self._asked and self._asked.lines:
            return self._display.showing(self._asked.lines)
        raise BadAnswerError("say which line, by its `item`")

    def _place(self, proposal: Proposal) -> Shown:
        asked, meanings = self._asked, self._meanings
        written = proposal.attribute or (asked.attribute if asked else "")
        attribute = meanings.attribute(_checked(written))
        is_asked = bool(asked and meanings.attribute(asked.attribute) == attribute)
        lines = self._lines(proposal, attribute, is_asked)
        return Shown(
            attribute=written,
            subject=proposal.subject or (asked.subject if asked else None),
            single=asked.single if asked and is_asked else meanings.is_single(attribute),
            lines=lines,
        )

    def _lines(self, proposal: Proposal, attribute: str, is_asked: bool) -> list[Line]:
        """Another cell of the task's line is filled if it is empty, and never overwritten."""
        lines = self._asked.lines if self._asked else []
        if proposal.item:
            lines = self._display.line(proposal.item).lines
            if not _holds(lines[-1], attribute):
                raise BadAnswerError(f"{attribute} is no cell of {names_of(lines[-1].path)}")
        elif not (lines and _holds(lines[-1], attribute)):
            if self._display.is_a_cell(attribute):
                raise BadAnswerError(_which_line(attribute))
            return []
        elif not is_asked and attribute in map(self._meanings.attribute, lines[-1].cells):
            raise BadAnswerError(_which_line(attribute))
        return lines

    def _start(self, proposal: Proposal, value: str, place: Shown) -> int | None:
        """Locates a typed value, whose offsets an edit may have moved, if its rivals are spans."""
        asked, start = self._asked, proposal.start
        if (start is None) != (proposal.end is None):
            raise BadAnswerError("give both `start` and `end`, or neither")
        if asked and asked.start is None and (place.lines or place.attribute == asked.attribute):
            return None
        near = asked.start if asked and start is None else start
        return None if near is None else nearest_mention(value, self._display.text, near)

    def _typed(self, place: Shown, typed: Typed, insist: bool) -> Remark:
        value = spelled(typed)
        if not value.strip():
            raise BadAnswerError(f"{place.attribute}: the value is blank")
        if len(value) > MAX_VALUE_CHARACTERS:
            raise BadAnswerError(f"a value has at most {MAX_VALUE_CHARACTERS:,} characters")
        shown = replace(place, value=value, kind=_KINDS.get(type(typed), "number"))
        if not insist and place.start is None:
            self._meanings.check(shown)
        shown.anchor = self._display.anchor(self._meanings.read(shown), shown.lines)
        return Remark(about=shown, says="typed")


def spelled(value: Typed) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _which_line(attribute: str) -> str:
    return (
        f"{attribute} is a cell of a list: name its `item` to correct that line, or give the "
        "whole line as `missing` to add one"
    )


def _holds(line: Line, attribute: str) -> bool:
    return attribute.startswith(f"{names_of(line.path)}.")


def _checked(attribute: str) -> str:
    if not (attribute.strip() and attribute.isprintable()) or len(attribute) > MAX_NAME_CHARACTERS:
        raise BadAnswerError(f"`attribute` needs 1 to {MAX_NAME_CHARACTERS} printable characters")
    return attribute
