"""Built-in agents whose answers are slow or paid for claim a few tasks at a time."""

from collections.abc import Sequence

from msgspec.structs import replace

from veriroute.agents.builtin import BuiltinAgent
from veriroute.messages.base import Message, Part
from veriroute.messages.candidates import Retrain
from veriroute.messages.tasks import Claim, Grant, Offer
from veriroute.service import Turn
from veriroute.service.state import Table

_ASK_AGAIN_SECONDS = 60.0


class Round(Part, kw_only=True):
    """The latest claim, whether its grant is `awaited`, and whether `more` may be on offer.

    `judge` is a digest of the settings that the agent's answers depend on.
    """

    number: int = 0
    asked_at: float = 0.0
    awaited: bool = False
    more: bool = False
    judge: str = ""

    @property
    def request(self) -> str:
        return f"round-{self.number}"


def _rounds_of(agent: str) -> Table[Round]:
    return Table(f"agent.{agent}", "round", Round)


class RoundsAgent(BuiltinAgent):
    """It claims a round when it has committed the last.

    So no lease runs while its task waits in line, and a crash repeats one round at most.
    """

    def __init__(self, agent: str, lease: float, judge: str) -> None:
        super().__init__(agent)
        self.lease = lease
        self._judge = judge
        self._rounds = _rounds_of(agent)
        self.rests_until = 0.0

    def round_size(self) -> int:
        raise NotImplementedError

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        stored = turn.state.get(self._rounds, "all") or Round()
        latest = replace(stored, judge=self._judge)
        if stored.judge not in ("", self._judge):
            turn.send(Retrain(afresh=[self.agent]))
        latest.more |= any(isinstance(message, Offer) for message in messages)
        for grant in messages:
            if isinstance(grant, Grant) and latest.awaited and grant.request == latest.request:
                latest.awaited = False
                if grant.tasks:
                    turn.outgoing.extend(self.answer(grant.tasks, turn.now))
                    latest.more = True
        overdue = turn.now >= latest.asked_at + _ASK_AGAIN_SECONDS
        if turn.now >= self.rests_until and (overdue if latest.awaited else latest.more):
            self._claim(latest, turn)
        self.note_trouble(turn)
        if latest != stored:
            turn.state.put(self._rounds, "all", latest)

    def tick(self, turn: Turn) -> None:
        """Come back from a rest, or ask again for a grant that never came."""
        self.handle([], turn)

    def _claim(self, latest: Round, turn: Turn) -> None:
        if not latest.awaited:
            latest.number += 1
            latest.awaited, latest.more = True, False
        latest.asked_at = turn.now
        count = self.round_size()
        turn.send(Claim(agent=self.agent, request=latest.request, count=count, lease=self.lease))
