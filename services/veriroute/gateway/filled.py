"""A form as a person left it, read as verdicts on its tasks and remarks on the rest."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any

from fastapi import HTTPException
from msgspec import Meta
from msgspec.structs import replace

from veriroute.assigner.tables import Assignment
from veriroute.core.answers.corrections import Corrections
from veriroute.core.answers.matching import Matching
from veriroute.errors import BadAnswerError
from veriroute.gateway.routes import Body
from veriroute.messages.answers import SAYS_OF_A_VALUE, Line, Remark, Says, Shown
from veriroute.messages.base import Name, Offset
from veriroute.messages.paths import names_of
from veriroute.messages.tasks import MAX_CLAIM, MAX_PROPOSALS, Count, LineEdit, Proposal, Same
from veriroute.messages.values import Extraction, JsonPath

Tasks = Annotated[list[str], Meta(max_length=MAX_CLAIM)]


class StaleFormError(HTTPException):
    def __init__(self) -> None:
        super().__init__(409, "this document has changed since it was shown")


class TypedValue(Body, kw_only=True):
    """A span is placed at the mention that is nearest to `start`."""

    value: Name
    start: Offset | None = None
    insist: bool = False

    def proposal(self, **place: Any) -> Proposal:
        end = None if self.start is None else self.start + len(self.value)
        return Proposal(value=self.value, start=self.start, end=end, insist=self.insist, **place)


class FilledCell(Body, kw_only=True):
    """The facts that were shown as `right` and `wrong`. A `whole` cell with no value is empty.

    If the spellings that are `alike` are one value, `same` is the one to export.
    """

    id: str
    attribute: Name
    subject: Name | None = None
    item: Name | None = None
    single: bool = False
    whole: bool = False
    right: list[str] = []
    wrong: list[str] = []
    typed: Annotated[list[TypedValue], Meta(max_length=MAX_PROPOSALS)] = []
    same: Name | None = None
    tasks: Tasks = []

    @property
    def place(self) -> dict[str, Any]:
        return {"attribute": self.attribute, "subject": self.subject, "item": self.item}


class FilledLine(Body, kw_only=True):
    """An `added` line has an `item` of the sender's choice, by which its cells name it.

    It goes `before` a line or else ends its list, which is inside the line `holder` if any. Only
    rules need its `path`, which is where it now stands.
    """

    item: Name
    kept: bool
    added: bool = False
    before: Name | None = None
    holder: Name | None = None
    path: JsonPath = ()


class Filled(Body, kw_only=True):
    """Nothing is said of a cell or a line that is not listed, and the `skipped` tasks abstain.

    It replaces an earlier answer with its `id` and a lower `number`. `revision` and `rulings` are
    the form's.
    """

    id: Annotated[str, Meta(pattern="^[A-Za-z0-9_-]{8,64}$")]
    number: Annotated[int, Meta(ge=1, lt=2**31)] = 1
    doc_id: str
    revision: str
    rulings: Count = 0
    cells: list[FilledCell] = []
    lines: list[FilledLine] = []
    skipped: Tasks = []
    person: str | None = None

    @property
    def tasks(self) -> list[str]:
        return [*(task for cell in self.cells for task in cell.tasks), *self.skipped]


class FormReader:
    """`accepted` tells which of the document's lines stood when it was shown."""

    def __init__(self, filled: Filled, matching: Matching, accepted: Sequence[bool]) -> None:
        self._filled, self._meanings = filled, matching.meanings
        self._display = matching.display(accepted)
        self._corrections = Corrections(self._display, self._meanings)
        self._candidates = {one.id: one for one in matching.scored.tally.candidates}

    def misfits(self) -> dict[str, str]:
        """Why a typed value is probably a slip, by its cell."""
        causes = {}
        for cell in self._filled.cells:
            for typed in (one for one in cell.typed if not one.insist and one.start is None):
                try:
                    self._meanings.check(Shown(attribute=cell.attribute, value=typed.value))
                except BadAnswerError as error:
                    causes[cell.id] = str(error)
        return causes

    def values(self) -> Iterator[Extraction]:
        """The document as it is filled in."""
        lines = {line.item: line.path for line in self._filled.lines}
        for cell in self._filled.cells:
            line = lines.get(cell.item or "", ())
            steps = cell.attribute.removeprefix(f"{names_of(line)}.").split(".")
            path = (*line, *steps) if line else ()
            chosen = map(self._shown, cell.right[:1] if cell.single else cell.right)
            for one in (*chosen, *(Shown(attribute="", value=typed.value) for typed in cell.typed)):
                value = one.value or ""
                yield Extraction(attribute=cell.attribute, path=path, value=value, kind=one.kind)

    def verdict(self, task: Assignment) -> dict[str, Any]:
        """The fields of the task's verdict."""
        cell = self._cell_of.get(task.id)
        if cell is None:
            return {"verdict": None}
        mentions = task.members or {"1.1": task.candidate}
        right = {mention for mention, one in mentions.items() if one in cell.right}
        picked = sorted({mention.partition(".")[0] for mention in right})
        values = [typed.proposal() for typed in cell.typed]
        if task.whole and not picked:  # alone, that would say that the field is empty
            same = [one for one in self._filled.cells if one.place == cell.place]
            values = [typed.proposal() for one in same for typed in one.typed]
            values += [Proposal(value=self._shown(one).value, insist=True) for one in cell.right]
        said: dict[str, Any] = {"verdict": bool(picked), "values": values}
        if cell.same and task.alike:
            said["same"] = Same(preferred=cell.same)
            # A yes or no on one spelling follows the choice of its twin.
            chosen = {self._shown(one).value for one in cell.right}
            if not task.members and task.shown["1.1"].value in task.alike:
                said["verdict"] = not chosen.isdisjoint(task.alike)
        if not task.members:
            return said
        unticked = [m for m in task.members if m.partition(".")[0] in picked and m not in right]
        return said | {"picked": picked, "unticked": unticked}

    def remarks(self, asked: Collection[str]) -> Iterator[Remark]:
        """All but what the verdicts say of the `asked` candidates."""
        # A line that is added may be one that was left out, and then its addition must stand.
        for line in sorted(self._filled.lines, key=lambda line: line.added):
            if line.added:
                yield from self._added(line)
            elif line.item not in self._display.lines:
                raise StaleFormError
            else:
                says: Says = "present" if line.kept else "absent"
                yield Remark(about=self._display.line(line.item), says=says)
        apart = {line.item for line in self._filled.lines if line.added or not line.kept}
        for cell in (cell for cell in self._filled.cells if cell.item not in apart):
            yield from self._on(cell, asked)

    def _on(self, cell: FilledCell, asked: Collection[str]) -> Iterator[Remark]:
        has_a_value = bool(cell.right or cell.typed)
        # A field's one value rules the others out, whether or not the person looked at them.
        wrong = [] if cell.single and has_a_value else cell.wrong
        for one in (one for one in (*wrong, *cell.right) if one not in asked):
            yield Remark(about=self._shown(one), says=SAYS_OF_A_VALUE[one in cell.right])
        for typed in cell.typed if not cell.tasks else ():
            remark = self._corrections.value(typed.proposal(**cell.place))
            if cell.whole:
                remark.about.single = cell.single
            yield remark
        if cell.whole and not has_a_value:
            yield _empty(cell, self._display.line(cell.item).lines if cell.item else [])

    def _added(self, line: FilledLine) -> Iterator[Remark]:
        cells = [cell for cell in self._filled.cells if cell.item == line.item]
        typed = {cell.attribute: cell.typed[0].value for cell in cells if cell.typed}
        if line.kept and typed:
            edit = LineEdit(says="missing", item=line.holder, before=line.before, insist=True)
            remarks = list(self._corrections.line(replace(edit, cells=dict(typed))))
            yield from remarks
            yield from (_empty(cell, remarks[0].about.lines) for cell in cells if not cell.typed)

    def _shown(self, fact_id: str) -> Shown:
        if fact_id not in self._candidates:
            raise StaleFormError
        return self._display.value(self._candidates[fact_id])

    @cached_property
    def _cell_of(self) -> dict[str, FilledCell]:
        return {task: cell for cell in self._filled.cells for task in cell.tasks}


def _empty(cell: FilledCell, lines: list[Line]) -> Remark:
    field = Shown(attribute=cell.attribute, subject=cell.subject, single=True, lines=lines)
    return Remark(about=field, says="empty")
