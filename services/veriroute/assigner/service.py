"""The assigner service: doubts and agents' messages in; offers, grants and answers out."""

from collections.abc import Callable, Sequence
from functools import partial

from veriroute.assigner.cbc import Cbc
from veriroute.assigner.claims import grant
from veriroute.assigner.dispatcher import Dispatcher
from veriroute.assigner.expiry import expire
from veriroute.assigner.judging import judge
from veriroute.assigner.tables import BACKLOG, OWNER, TASKS
from veriroute.assigner.updates import update
from veriroute.assigner.window import Window
from veriroute.core.answers.meanings import Attributes
from veriroute.messages.base import Message
from veriroute.messages.doubts import Doubts
from veriroute.messages.tasks import Claim, Extension, Release, Verdict
from veriroute.service import Service, Turn
from veriroute.service.state import View
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts


class Assigner(Service):
    """`progress` tells the share of the known documents that have been resolved."""

    name = OWNER

    def __init__(
        self,
        settings: Settings,
        texts: Texts,
        progress: Callable[[View], float] = lambda _: 1.0,
        cbc: Callable[[float], Cbc] = Cbc,
        missing_audits: Callable[[View], int] = lambda _: 0,
        attributes: Callable[[View], Attributes] = lambda _: {},
    ) -> None:
        self.topics = [Doubts.TOPIC, *map(Verdict.topic_of, settings.agents)]
        self._settings = settings
        self._texts = texts
        self._progress = progress
        self._cbc = cbc
        self._missing_audits = missing_audits
        self._attributes = attributes

    def _dispatcher(self, turn: Turn) -> Dispatcher:
        return Dispatcher(turn, self._settings, self._texts, partial(self._attributes, turn.view))

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        turn.state.prefetch(BACKLOG, (m.doc_id for m in messages if isinstance(m, Doubts)))
        turn.state.prefetch(TASKS, (m.task for m in messages if isinstance(m, Verdict)))
        dispatcher = self._dispatcher(turn)
        for message in messages:
            match message:
                case Doubts():
                    update(dispatcher, message)
                case Claim():
                    grant(dispatcher, message)
                case Verdict():
                    judge(dispatcher, message)
                case Extension():
                    dispatcher.extend(message)
                case Release():
                    dispatcher.release(message)
        if dispatcher.ledger.window_ends is None:
            dispatcher.ledger.window_ends = turn.now + self._settings.assigner.window
        dispatcher.save()

    def tick(self, turn: Turn) -> None:
        dispatcher = self._dispatcher(turn)
        ledger, length = dispatcher.ledger, self._settings.assigner.window
        if ledger.window_ends is None:
            return
        expired = expire(dispatcher)
        # The second test catches a window that was shortened, or a clock that was set back.
        due = turn.now >= ledger.window_ends or turn.now + length < ledger.window_ends
        if due or turn.draining:
            dispatcher.backlog.reindex()
            dispatcher.capacity.progress = self._progress(turn.view)
            ledger.window += 1
            ledger.window_ends = turn.now + length
            Window(dispatcher, self._cbc).close(self._missing_audits(turn.view))
        if expired or turn.outgoing or (due and not turn.draining):
            dispatcher.save()
