"""Built-in agents whose answers are slow or paid for claim a few tasks at a time."""

from collections.abc import Sequence

from veriroute.agents.builtin import BuiltinAgent
from veriroute.messages.base import Message, Part
from veriroute.messages.tasks import Claim, Grant, Offer, Verdict
from veriroute.service import Turn
from veriroute.service.state import Table

_ASK_AGAIN_SECONDS = 60.0


class Round(Part, kw_only=True):
    """The latest claim, whether its grant is `awaited`, and whether `more` may be on offer."""

    number: int = 0
    asked_at: float = 0.0
    awaited: bool = False
    more: bool = False

    @property
    def request(self) -> str:
        return f"round-{self.number}"


class RoundsAgent(BuiltinAgent):
    """It claims a round when it has committed the last.

    So no lease runs while its task waits in line, and a crash repeats one round at most.
    """

    def __init__(self, agent: str, lease: float) -> None:
        super().__init__(agent)
        self.lease = lease
        self._rounds = Table(self.name, "round", Round)

    def round_size(self) -> int:
        raise NotImplementedError

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        latest = turn.state.get(self._rounds, "all") or Round()
        latest.more |= any(isinstance(message, Offer) for message in messages)
        stalled = False
        for grant in messages:
            if isinstance(grant, Grant) and latest.awaited and grant.request == latest.request:
                latest.awaited = False
                if grant.tasks:
                    answers = list(self.answer(grant.tasks, turn.now))
                    turn.outgoing.extend(answers)
                    latest.more = True
                    stalled = not any(isinstance(answer, Verdict) for answer in answers)
        if latest.more and not latest.awaited and not stalled:
            self._claim(latest, turn)
        turn.state.put(self._rounds, "all", latest)

    def tick(self, turn: Turn) -> None:
        """Take up the offers that a stall left, or ask again for a grant that never came."""
        latest = turn.state.get(self._rounds, "all") or Round()
        if (latest.awaited or latest.more) and turn.now >= latest.asked_at + _ASK_AGAIN_SECONDS:
            self._claim(latest, turn)
            turn.state.put(self._rounds, "all", latest)

    def _claim(self, latest: Round, turn: Turn) -> None:
        if not latest.awaited:
            latest.number += 1
            latest.awaited, latest.more = True, False
        latest.asked_at = turn.now
        count = self.round_size()
        turn.send(Claim(agent=self.agent, request=latest.request, count=count, lease=self.lease))
