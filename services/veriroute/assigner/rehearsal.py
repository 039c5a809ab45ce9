"""One window of the assigner for one agent, in memory, for documents that are all at hand."""

from collections.abc import Iterable, Sequence

from veriroute.assigner.dispatcher import Dispatcher
from veriroute.assigner.tables import ANSWERED, TOPICS, Account, Assignment, offers_to
from veriroute.assigner.updates import update
from veriroute.assigner.window import Window
from veriroute.messages.doubts import Doubts
from veriroute.service import Turn
from veriroute.service.state import State, Store, View
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts


def next_tasks(
    documents: Iterable[Doubts],
    settings: Settings,
    texts: Texts,
    account: Account,
    answered: Iterable[str],
) -> list[Assignment]:
    """The `settings` have the one agent. Its `account` and the `answered` topics are its past."""
    (agent,), nothing = settings.agents, _Empty()
    dispatcher = Dispatcher(Turn(State(nothing), View(nothing), 0.0, True), settings, texts, dict)
    dispatcher.ledger.accounts[agent] = account
    for topic in answered:
        dispatcher.state.put(TOPICS, topic, ANSWERED)
    for document in documents:
        update(dispatcher, document)
    dispatcher.backlog.reindex()
    Window(dispatcher).close()
    return list(dispatcher.listed(offers_to(agent)))


class _Empty:
    """Nothing is ever committed, so the turn's own writes are the whole state."""

    def read(self, table: str, keys: Sequence[str]) -> list[bytes | None]:
        return [None] * len(keys)

    def scan(self, table: str, after: str, limit: int) -> list[tuple[str, bytes]]:
        return []

    def lowest(self, ranking: str, skip: int, limit: int) -> list[tuple[str, float]]:
        return []

    def shards(self, owner: str) -> int:
        return 1

    def store(self, owner: str, shard: int) -> Store:
        return self
