"""A simulated agent that answers from recorded verdicts."""

from collections.abc import Iterable, Iterator, Sequence

from veriroute.agents.builtin import BuiltinAgent
from veriroute.messages.identity import candidate_id
from veriroute.messages.tasks import Task, Verdict
from veriroute.messages.values import CollectedVerdict

_Answer = tuple[bool | None, float | None]


class ReplayAgent(BuiltinAgent):
    """`recorded` pairs document ids with verdicts. A task with none is an abstention."""

    def __init__(self, agent: str, recorded: Iterable[tuple[str, CollectedVerdict]]) -> None:
        super().__init__(agent)
        self._answers: dict[str, _Answer] = {}
        self._by_any_mention: dict[str, _Answer] = {}
        for doc_id, row in recorded:
            answer = (row.verdict, row.score)
            exact = candidate_id(doc_id, row.attribute, row.value, row.start, row.end)
            self._answers[exact] = answer
            # A value without offsets is true if any mention of it is.
            value = candidate_id(doc_id, row.attribute, row.value, None, None)
            if row.verdict or self._by_any_mention.get(value, (None,))[0] is None:
                self._by_any_mention[value] = answer

    def answer(self, tasks: Sequence[Task], now: float) -> Iterator[Verdict]:
        for task in tasks:
            exact = candidate_id(task.doc_id, task.attribute, task.value, task.start, task.end)
            value = candidate_id(task.doc_id, task.attribute, task.value, None, None)
            verdict, score = (
                self._answers.get(exact)
                or (self._by_any_mention if task.start is None else self._answers).get(value)
                or (None, None)
            )
            yield Verdict(
                agent=self.agent, task=task.id, verdict=verdict, score=score, given_at=now
            )
