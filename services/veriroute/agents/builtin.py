"""What the built-in agents share: they claim every offer, and answer every grant."""

from collections.abc import Iterable, Sequence

from veriroute.messages.base import Message, Part
from veriroute.messages.identity import digest
from veriroute.messages.tasks import MAX_CLAIM, Claim, Grant, Offer, Release, Task, Verdict
from veriroute.service import Service, Turn
from veriroute.service.state import Table, View


class Trouble(Part, kw_only=True):
    """Why an agent does not answer, and whether that lasts until a person repairs it."""

    cause: str
    needs_repair: bool = False


def trouble_of(view: View, agent: str) -> Trouble | None:
    return view.get(_troubles_of(agent), "all")


def _troubles_of(agent: str) -> Table[Trouble]:
    return Table(f"agent.{agent}", "trouble", Trouble)


class BuiltinAgent(Service):
    """A service like any other, so it runs in both runtimes and survives a crash."""

    batch_size = MAX_CLAIM

    def __init__(self, agent: str) -> None:
        self.agent = agent
        self.name = f"agent.{agent}"
        self.topics = (Offer.topic_of(agent), Grant.topic_of(agent))
        self.trouble: Trouble | None = None  # a new process finds out afresh

    def answer(self, tasks: Sequence[Task], now: float) -> Iterable[Verdict | Release]:
        raise NotImplementedError

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        offered = [message.task.id for message in messages if isinstance(message, Offer)]
        if offered:
            turn.send(Claim(agent=self.agent, request=digest(*offered), tasks=offered))
        granted = [task for m in messages if isinstance(m, Grant) for task in m.tasks]
        turn.outgoing.extend(self.answer(granted, turn.now))

    def tick(self, turn: Turn) -> None:
        """One that has handed its tasks back gets no offers until it claims again."""
        if self.note_trouble(turn) and not self.trouble:
            turn.send(Claim(agent=self.agent, request=digest("repaired", str(turn.now))))

    def note_trouble(self, turn: Turn) -> bool:
        """Whether it has changed."""
        table = _troubles_of(self.agent)
        if changed := turn.state.get(table, "all") != self.trouble:
            turn.state.put(table, "all", self.trouble)
        return changed


class BrokenAgent(BuiltinAgent):
    """Stands in for one that could not start, so that its tasks go to the others uncharged."""

    def __init__(self, agent: str, cause: str) -> None:
        super().__init__(agent)
        self.trouble = Trouble(cause=cause, needs_repair=True)

    def answer(self, tasks: Sequence[Task], now: float) -> Iterable[Release]:
        return [Release(agent=self.agent, task=task.id, away=True) for task in tasks]
