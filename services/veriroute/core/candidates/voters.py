"""A tally with its systems renamed or left out."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from msgspec.structs import replace

from veriroute.messages.candidates import Tally

Value = TypeVar("Value")


def with_systems(tally: Tally, rename: Callable[[str], str | None]) -> Tally:
    """Renames a tally's systems. `None` drops a system's votes, but its candidates stay."""

    def listed(systems: list[str]) -> list[str]:
        return list(filter(None, map(rename, systems)))

    def keyed(own: Mapping[str, Value]) -> dict[str, Value]:
        return {name: value for system, value in own.items() if (name := rename(system))}

    return replace(
        tally,
        voters=listed(tally.voters),
        candidates=[
            replace(c, systems=listed(c.systems), nulls=listed(c.nulls), scores=keyed(c.scores))
            for c in tally.candidates
        ],
        items={
            key: replace(item, systems=listed(item.systems)) for key, item in tally.items.items()
        },
        systems=keyed(tally.systems),
        ignored_by={attribute: listed(own) for attribute, own in tally.ignored_by.items()},
    )
