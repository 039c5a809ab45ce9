"""Whether there are enough people for the second opinions that the settings require."""

from collections.abc import Iterator

from msgspec import Struct

from veriroute.assigner.tables import Account, Ledger
from veriroute.messages.identity import attribute_name
from veriroute.settings import Settings


class Shortfall(Struct, kw_only=True):
    """An attribute that has fewer `known` trusted people than its `needed` opinions."""

    attribute: str
    needed: int
    known: int


def shortfalls(settings: Settings, ledger: Ledger) -> Iterator[Shortfall]:
    """People are known by name once they have claimed or answered. Any other agent is one."""
    for attribute, own in settings.attributes.items():
        people: set[tuple[str, str]] = set()
        for name, agent in settings.agents.items():
            handled = agent.attributes is None or attribute in map(attribute_name, agent.attributes)
            if agent.trusted and handled and agent.capacity != 0:
                named = ledger.accounts.get(name, Account()).people
                people.update([("person", one) for one in named] or [("agent", name)])
        if own.opinions > max(len(people), 1):
            yield Shortfall(attribute=attribute, needed=own.opinions, known=len(people))
