"""Everything that a run records, and all that the checker may read."""

from msgspec import Struct

from veriroute.messages.evidence import Evidence
from veriroute.messages.facts import Fact
from veriroute.messages.tasks import Grant, Task, Verdict

# A document, a system, an attribute, and a span's start and end.
Vote = tuple[str, str, str, int, int]


class AgentHistory(Struct, kw_only=True):
    """`acknowledged` and `released` are what Kafka took from the agent.

    `paid` and `answered` are the assigner's own counts at the end.
    """

    capacity: int
    offers: list[Task]
    grants: list[Grant]
    acknowledged: list[Verdict]
    released: set[str]
    paid: int
    answered: int


class History(Struct, kw_only=True):
    """`states` lists each task's states as they were seen, after every fault and at the end.

    `judged` is what the assigner passed on to the resolver. `extractions` and `verdicts` are the
    totals that `status` gave.
    """

    format: int = 1
    seed: int
    faults: list[str]
    exits: list[str]
    settled: bool
    votes: set[Vote]
    agents: dict[str, AgentHistory]
    states: dict[str, list[str]]
    judged: list[Evidence]
    facts: list[Fact]
    extractions: int
    verdicts: int
    dead_letters: list[str]
