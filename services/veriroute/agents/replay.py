"""A simulated agent that answers from recorded verdicts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from veriroute.agents.builtin import BuiltinAgent
from veriroute.core.profile.attributes import infer_attributes
from veriroute.core.values.keys import Keys, subject_key
from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import attribute_name
from veriroute.messages.tasks import Task, Verdict
from veriroute.messages.values import CollectedVerdict, Extraction
from veriroute.settings import Settings


class ReplayAgent(BuiltinAgent):
    """`recorded` pairs document ids with verdicts. A task with none is an abstention."""

    def __init__(
        self,
        agent: str,
        recorded: Iterable[tuple[str, CollectedVerdict]],
        settings: Settings | None = None,
    ) -> None:
        super().__init__(agent)
        self._settings = settings or Settings()
        self._rows: dict[tuple[str, str, str], list[CollectedVerdict]] = defaultdict(list)
        everything: list[Extraction] = []
        for doc_id, row in recorded:
            self._rows[_slot(doc_id, row)].append(row)
            everything.append(replace(row, attribute=attribute_name(row.attribute)))
        as_one = Snapshot(doc_id=agent, revision="", reports={agent: everything})
        self._profiles = infer_attributes([as_one], self._settings)

    def answer(self, tasks: Sequence[Task], now: float) -> Iterator[Verdict]:
        for task in tasks:
            row = self._recorded_on(task)
            verdict, score = (row.verdict, row.score) if row else (None, None)
            yield Verdict(
                agent=self.agent, task=task.id, verdict=verdict, score=score, given_at=now
            )

    def _recorded_on(self, task: Task) -> CollectedVerdict | None:
        asked = Extraction(attribute=task.attribute, value=task.value, subject=task.subject)
        rows = self._rows.get(_slot(task.doc_id, asked), [])[::-1]
        for row in rows:
            if (row.value, row.start, row.end) == (task.value, task.start, task.end):
                return row
        if not rows:
            return None
        name = attribute_name(rows[0].attribute)
        votes = [(self.agent, row) for row in rows]
        keys = Keys(votes, self._profiles[name], self._settings.attribute(name), "")
        alike = [
            r for r in rows if None in (r.start, task.start) and keys.key(r) == keys.key(asked)
        ]
        # A value without offsets is true if any mention of it is.
        return max(alike, key=lambda row: (row.start is None, bool(row.verdict)), default=None)


def _slot(doc_id: str, value: Extraction) -> tuple[str, str, str]:
    return doc_id, attribute_name(value.attribute).casefold(), subject_key(value)
