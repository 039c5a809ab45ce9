"""The trainer's state. Others may read it through a `View`."""

from veriroute.core.training.drift import Readings
from veriroute.messages.base import Part
from veriroute.messages.candidates import Labels
from veriroute.service.state import Table

OWNER = "trainer"


class Journal(Part, kw_only=True):
    """What has happened since the last fit.

    `new` counts the changed labels, and `fitted` those of the last fit, by source: "gold",
    "trusted", or "agent/NAME" for an untrusted agent's answers on known truth. `trusted` are the
    agents that were so at the last fit.
    """

    new: dict[str, int] = {}
    fitted: dict[str, int] = {}
    candidates: int = 0
    first_new_at: float | None = None
    last_new_at: float = 0.0
    requested: bool = False
    settings: str = ""
    trusted: list[str] = []
    agent_changes: dict[str, float] = {}
    system_changes: dict[str, list[float]] = {}
    promoted: int = 0
    refused: int = 0
    failure: str = ""


JOURNAL = Table(OWNER, "journal", Journal)  # one row, "all"
LABELS = Table(OWNER, "labels", Labels)  # by document
TRACKS = Table(OWNER, "tracks", Readings)  # per agent, and per system and category
