"""What a service is: plain logic from messages, state and the time to new state and messages."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from veriroute.messages.base import Message
from veriroute.service.state import State, View


@dataclass
class Turn:
    """One unit of work. Its state, messages and input position commit together, or not at all.

    `draining` is set when all earlier work is done and nobody will wait for the clock: the
    service should do now whatever it would otherwise leave for a window or a grace time.
    """

    state: State
    view: View
    now: float
    draining: bool = False
    outgoing: list[Message] = field(default_factory=list)

    def send(self, message: Message) -> None:
        self.outgoing.append(message)


class Service:
    """A turn may be thrown away and repeated, so keep nothing on `self` but caches.

    Raise `VerirouteError` or `OSError` to stop with the input kept. Any other exception marks the
    message that caused it as poison, and it becomes a dead letter.
    """

    name: str
    topics: Sequence[str] = ()
    batch_size = 200

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        """Take the next messages of one shard, in order."""

    def tick(self, turn: Turn) -> None:
        """Do a bounded piece of whatever is due, even on a silent stream.

        A tick that writes or sends anything is soon followed by another, so one with nothing to do
        must do neither.
        """
