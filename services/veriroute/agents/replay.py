"""A simulated agent that answers from recorded verdicts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from veriroute.agents.builtin import BuiltinAgent
from veriroute.core.profile.attributes import infer_attributes
from veriroute.core.values.keys import Keys, subject_key
from veriroute.errors import VerirouteError
from veriroute.inputs.verdicts import read_verdicts
from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import attribute_name
from veriroute.messages.tasks import MAX_PROPOSALS, Mention, Option, Proposal, Task, Verdict
from veriroute.messages.values import CollectedVerdict, Extraction
from veriroute.settings import Settings

_Slot = tuple[str, str, str]


def recorded_verdicts(
    file: Path, agent: str, settings: Settings
) -> list[tuple[str, CollectedVerdict]]:
    """Reads an agent's own rows or, if the file has only one agent, all of them."""
    rows = list(read_verdicts(file, settings, agent))
    recorded = {row.agent for _, row in rows}
    if agent not in recorded and len(recorded) > 1:
        raise VerirouteError(
            f"{file} has verdicts of {', '.join(sorted(recorded))}, and none of {agent}; "
            "name the agent as one of them"
        )
    return [row for row in rows if row[1].agent == agent or len(recorded) == 1]


class ReplayAgent(BuiltinAgent):
    """`recorded` pairs document ids with verdicts. A task with none is an abstention.

    In a choice it picks what its rows call true, and offers its other true rows as corrections.
    """

    def __init__(
        self,
        agent: str,
        recorded: Iterable[tuple[str, CollectedVerdict]],
        settings: Settings | None = None,
    ) -> None:
        super().__init__(agent)
        self._settings = settings or Settings()
        self._rows: dict[_Slot, list[CollectedVerdict]] = defaultdict(list)
        self._true_spans: dict[str, list[CollectedVerdict]] = defaultdict(list)
        self._exact: dict[tuple[_Slot, str, int | None, int | None], CollectedVerdict] = {}
        everything: list[Extraction] = []
        for doc_id, row in recorded:
            self._rows[_slot(doc_id, row)].append(row)
            self._exact[_slot(doc_id, row), row.value, row.start, row.end] = row
            everything.append(replace(row, attribute=attribute_name(row.attribute)))
        for ((doc_id, _, _), *_), row in self._exact.items():
            if row.verdict and row.start is not None:
                self._true_spans[doc_id].append(row)
        as_one = Snapshot(doc_id=agent, revision="", reports={agent: everything})
        self._profiles = infer_attributes([as_one], self._settings)

    def answer(self, tasks: Sequence[Task], now: float) -> Iterator[Verdict]:
        for task in tasks:
            verdict = Verdict(agent=self.agent, task=task.id, verdict=None, given_at=now)
            if task.asks == "choice":
                self._choose(task, verdict)
            elif row := self._recorded_on(task, task, task):
                verdict.verdict, verdict.score = row.verdict, row.score
            yield verdict

    def _choose(self, task: Task, verdict: Verdict) -> None:
        rows = {m.id: self._recorded_on(task, o, m) for o in task.options for m in o.mentions}
        true = {mention for mention, row in rows.items() if row and row.verdict}
        picked = [o for o in task.options if any(m.id in true for m in o.mentions)]
        if task.single and task.item and len(picked) > 1:
            return  # the rows do not say which item each belongs to
        picked = picked[:1] if task.single else picked
        if task.single:
            others = [] if picked or task.item else self._true_values(task)[-1:]
        else:
            others = [row for row in self._overlapping(task) if row not in rows.values()]
        if others or any(row and row.verdict is not None for row in rows.values()):
            verdict.verdict, verdict.picked = bool(picked), [option.id for option in picked]
            verdict.unticked = [m.id for o in picked for m in o.mentions if m.id not in true]
            verdict.values = [
                Proposal(
                    value=row.value,
                    start=row.start,
                    end=row.end,
                    attribute=row.attribute,
                    insist=True,
                )
                for row in others[:MAX_PROPOSALS]
            ]

    def _true_values(self, task: Task) -> list[CollectedVerdict]:
        slot = _slot(task.doc_id, _asked(task, task))
        rows = self._rows.get(slot, [])
        return [r for r in rows if r.verdict and self._exact[slot, r.value, r.start, r.end] is r]

    def _overlapping(self, task: Task) -> Iterator[CollectedVerdict]:
        spans = [(m.start or 0, m.end or 0) for option in task.options for m in option.mentions]
        subject = subject_key(_asked(task, task))
        for row in self._true_spans.get(task.doc_id, ()):
            start, end = row.start or 0, row.end or 0
            if (
                any(start < high and low < end for low, high in spans)
                and subject_key(row) == subject
            ):
                yield row

    def _recorded_on(
        self, task: Task, option: Task | Option, at: Task | Mention
    ) -> CollectedVerdict | None:
        asked = _asked(task, option)
        slot = _slot(task.doc_id, asked)
        value = at.marked if isinstance(at, Mention) and at.start is not None else option.value
        if row := self._exact.get((slot, value, at.start, at.end)):
            return row
        rows = self._rows.get(slot, [])[::-1]
        if not rows:
            return None
        name = attribute_name(rows[0].attribute)
        votes = [(self.agent, row) for row in rows]
        keys = Keys(votes, self._profiles[name], self._settings.attribute(name), "")
        alike = [r for r in rows if None in (r.start, at.start) and keys.key(r) == keys.key(asked)]
        # A value without offsets is true if any mention of it is.
        return max(alike, key=lambda row: (row.start is None, bool(row.verdict)), default=None)


def _asked(task: Task, option: Task | Option) -> Extraction:
    return Extraction(attribute=option.attribute, value=option.value, subject=task.subject)


def _slot(doc_id: str, value: Extraction) -> _Slot:
    return doc_id, attribute_name(value.attribute).casefold(), subject_key(value)
