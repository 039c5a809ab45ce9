"""A home remembers whom it has trusted, so that their decisions outlast a change of staff."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from veriroute.service.state import View
from veriroute.settings import Settings
from veriroute.storage.blobs import Blobs
from veriroute.storage.models import Loaded, Models

_REGISTER = "trusted.json"


class Withdrawal(NamedTuple):
    """Of the facts that an agent had `settled`, so many are `reversed` without its trust."""

    settled: int
    reversed: int


def once_trusted(blobs: Blobs) -> set[str]:
    stored = blobs.read(_REGISTER)
    return set() if stored is None else set(json.loads(stored)["agents"])


def register_trust(blobs: Blobs, agents: Iterable[str]) -> None:
    blobs.write(_REGISTER, json.dumps({"format": 1, "agents": sorted(agents)}).encode())


def withdrawal_of(agent: str, view: View, models: Models, settings: Settings) -> Withdrawal:
    """`settings` no longer trust the agent."""
    from veriroute.core.belief.belief import Belief  # most services start without the methods
    from veriroute.core.belief.links import Links
    from veriroute.resolver.tables import CASES

    links, settled, changed = Loaded(models, Links.from_files), 0, 0
    for _, case in view.scan(CASES):
        if any(item.agent == agent for item in case.evidence):
            belief = Belief(
                case.scored,
                [e for e in case.evidence if not (e.implied and e.agent == agent)],
                links[case.scored.model],
                settings,
            )
            for index, basis in enumerate(case.bases):
                if basis == "trusted" and not belief.settled[index]:
                    settled += 1
                    changed += bool(belief.accepted[index]) != case.accepted[index]
    return Withdrawal(settled, changed)
