"""Once a deletion has passed through the services, clears what the store's files still hold."""

from collections.abc import Callable, Sequence

from veriroute.core.answers.aliases import digest_of
from veriroute.ingest.tables import ALL, PROGRESS
from veriroute.messages.base import Part
from veriroute.messages.candidates import Fused, Labels, Scored, Snapshot
from veriroute.messages.doubts import Doubts
from veriroute.messages.records import RECORDS, DeadLetter
from veriroute.resolver.aliases import current_aliases
from veriroute.runtime.backend import Backend
from veriroute.runtime.dead_letters import OWNER as LETTERS
from veriroute.runtime.dead_letters import REVIEW, Review, count_erasures
from veriroute.service import Service, Turn
from veriroute.service.state import Table, View

# In the order in which a deletion passes them, so that it cannot slip by while they are counted.
_STAGES = {
    "ingest": RECORDS,
    "ensemble": Snapshot.TOPIC,
    "scorer": Fused.TOPIC,
    "resolver": Scored.TOPIC,
    "assigner": Doubts.TOPIC,
    "trainer": Labels.TOPIC,
    LETTERS: DeadLetter.TOPIC,
}
_PAUSE_SECONDS = 10.0
_LONGEST_WAIT = 300.0


class Scrubs(Part):
    """The `erasures` that the last scrub covered, its time, and since when more have waited."""

    erasures: int = 0
    at: float = 0.0
    waiting_since: float | None = None


SCRUBS = Table("scrubber", "scrubs", Scrubs)


def is_scrubbed(view: View) -> bool:
    return (view.get(SCRUBS, ALL) or Scrubs()).erasures == count_erasures(view)


class Scrubber(Service):
    """A scrub rewrites the whole store, so one serves all the deletions of a while.

    `notices` are the topics of offers and grants, where the store holds those too. `scrub_index`
    does for the index of the facts what the backend does for its store.
    """

    name = SCRUBS.owner

    def __init__(
        self, backend: Backend, scrub_index: Callable[[], bool], notices: Sequence[str] = ()
    ) -> None:
        self._backend, self._scrub_index = backend, scrub_index
        self._queues = [*_STAGES.items(), *(("agents", topic) for topic in notices)]

    def tick(self, turn: Turn) -> None:
        done, erasures = turn.state.get(SCRUBS, ALL) or Scrubs(), count_erasures(turn.view)
        if erasures == done.erasures or (
            0 <= turn.now - done.at < _PAUSE_SECONDS and not turn.draining
        ):
            return
        if self._has_passed(erasures, turn) and self._scrub():
            done = Scrubs(erasures=erasures, at=turn.now)
        elif done.waiting_since is None:
            done.waiting_since = turn.now
        elif turn.now >= done.waiting_since + _LONGEST_WAIT:  # a busy stream is never at rest
            self._scrub()
            done.at = done.waiting_since = turn.now
        else:
            return
        turn.state.put(SCRUBS, ALL, done)

    def _scrub(self) -> bool:
        return self._backend.scrub() and self._scrub_index()

    def _has_passed(self, erasures: int, turn: Turn) -> bool:
        """A deleted document's alias has also spelled others, which must go round again."""
        view = turn.view
        if view.get(REVIEW, ALL) != Review(erasures=erasures) or not self._is_at_rest():
            return False
        spellings = digest_of(current_aliases(view))
        is_respelled = all(shard.spellings == spellings for shard in view.each(PROGRESS, ALL))
        return is_respelled and self._is_at_rest()

    def _is_at_rest(self) -> bool:
        return not any(self._backend.lag(service, [topic]) for service, topic in self._queues)
