"""The doubts of one window that repeat each other. The first that is met stands for them all."""

from collections import defaultdict

from veriroute.assigner.backlog import Waiting
from veriroute.assigner.tables import ANSWERED, TOPICS
from veriroute.messages.doubts import Doubt
from veriroute.service.state import State

_CARRIED_OVER = 0.25  # of another document's gain, once a model has learned from the answer


class Topics:
    def __init__(self, state: State) -> None:
        self._state = state
        self._doubts: dict[str, dict[str, Doubt]] = defaultdict(dict)

    @property
    def any_repeated(self) -> bool:
        return any(len(own) > 1 for own in self._doubts.values())

    def is_first(self, waiting: Waiting) -> bool:
        doubt, doc_id = waiting.doubt, waiting.entry.latest.doc_id
        if doubt.topic is None:
            return True
        own = self._doubts[doubt.topic]
        own.setdefault(doc_id, doubt)
        return next(iter(own.values())) is doubt

    def worth(self, waiting: Waiting, agent: str) -> float:
        """Returns what a first answer may gain in other documents. An alias's weight has that."""
        doubt = waiting.doubt
        if doubt.topic is None or doubt.alike or self._state.get(TOPICS, doubt.topic) == ANSWERED:
            return 0.0
        others = (one for one in self._doubts[doubt.topic].values() if one is not doubt)
        return _CARRIED_OVER * sum(one.weights.get(agent, 0.0) for one in others)
