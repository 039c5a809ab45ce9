"""A system that changes its behaviour counts as a new system from then on."""

from bisect import bisect_right
from typing import Literal, Self

import msgspec

from veriroute.core.candidates.voters import with_systems
from veriroute.core.model_files import Files, parse_file
from veriroute.messages.candidates import Tally

_FILE = "eras.json"


class SystemChanges(msgspec.Struct, frozen=True):
    """For each system that changed, the arrival times of the documents at which it did."""

    format: Literal[1] = 1
    changes: dict[str, list[float]] = {}

    def name(self, system: str, received_at: float) -> str:
        era = bisect_right(self.changes.get(system, ()), received_at)
        return f"{system} (era {era + 1})" if era else system

    def apply(self, tally: Tally) -> Tally:
        """The tally as the ensemble should see it."""
        if not self.changes:
            return tally
        return with_systems(tally, lambda system: self.name(system, tally.received_at))

    def to_files(self) -> dict[str, bytes]:
        return {_FILE: msgspec.json.encode(self)}

    @classmethod
    def from_files(cls, files: Files) -> Self:
        return parse_file(files, _FILE, cls) or cls()
