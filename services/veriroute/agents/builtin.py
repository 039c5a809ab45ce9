"""What the built-in agents share: they claim every offer, and answer every grant."""

from collections.abc import Iterable, Sequence

from veriroute.messages.base import Message
from veriroute.messages.identity import digest
from veriroute.messages.tasks import MAX_CLAIM, Claim, Grant, Offer, Release, Task, Verdict
from veriroute.service import Service, Turn


class BuiltinAgent(Service):
    """A service like any other, so it runs in both runtimes and survives a crash."""

    batch_size = MAX_CLAIM

    def __init__(self, agent: str) -> None:
        self.agent = agent
        self.name = f"agent.{agent}"
        self.topics = (Offer.topic_of(agent), Grant.topic_of(agent))

    def answer(self, tasks: Sequence[Task], now: float) -> Iterable[Verdict | Release]:
        raise NotImplementedError

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        offered = [message.task.id for message in messages if isinstance(message, Offer)]
        if offered:
            turn.send(Claim(agent=self.agent, request=digest(*offered), tasks=offered))
        granted = [task for m in messages if isinstance(m, Grant) for task in m.tasks]
        turn.outgoing.extend(self.answer(granted, turn.now))
