"""The documents that a profile is inferred from. They depend on the ids alone, not on any order."""

from collections.abc import Iterable, Iterator
from itertools import islice

from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import unit_interval

SAMPLE_DOCUMENTS = 1000
_SAMPLE_VALUES = 30_000
_FEWEST_DOCUMENTS = 10


def sample_order(doc_id: str) -> float:
    return unit_interval("profile", doc_id)


def sample_of(ordered: Iterable[Snapshot], most_values: int = _SAMPLE_VALUES) -> Iterator[Snapshot]:
    """The first of some snapshots in `sample_order`: enough to learn from, and quick to read."""
    values = 0
    for count, snapshot in enumerate(islice(ordered, SAMPLE_DOCUMENTS), 1):
        yield snapshot
        values += sum(map(len, snapshot.reports.values()))
        if values >= most_values and (count >= _FEWEST_DOCUMENTS or values >= _SAMPLE_VALUES):
            return
