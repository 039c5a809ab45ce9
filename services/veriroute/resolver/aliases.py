"""The aliases in all documents' logs, gathered where ingest can read them at once."""

from collections.abc import Container, Iterable

from veriroute.core.answers.aliases import aliases_in
from veriroute.messages.answers import Alias, Answer
from veriroute.service.state import State, Table, View

# Each shard has one row, "all", which holds its aliases by document.
ALIASES = Table("resolver", "aliases", dict[str, list[Alias]])


def note_aliases(state: State, doc_id: str, log: Iterable[Answer], trusted: Container[str]) -> None:
    own, known = aliases_in(log, trusted), state.get(ALIASES, "all") or {}
    if own != known.get(doc_id, []):
        known = {key: said for key, said in (known | {doc_id: own}).items() if said}
        state.put(ALIASES, "all", known or None)


def current_aliases(view: View) -> list[Alias]:
    return [one for shard in view.each(ALIASES, "all") for own in shard.values() for one in own]
