"""Everything that a run records, and all that the checker may read."""

from msgspec import Struct

from veriroute.messages.answers import Answer
from veriroute.messages.facts import Fact
from veriroute.messages.tasks import Grant, Task, Verdict

# A document, a system, an attribute, and a span's start and end.
Vote = tuple[str, str, str, int, int]
# A document, an attribute, a span's start and end, and whether an operator accepted it.
Ruling = tuple[str, str, int, int, bool]


class AgentHistory(Struct, kw_only=True):
    """`verdicts` and `released` are what Kafka has from the agent.

    The people `noted` each verdict that Kafka acknowledged. `paid` and `answered` are the
    assigner's own counts at the end.
    """

    capacity: int
    offers: list[Task]
    grants: list[Grant]
    verdicts: list[Verdict]
    noted: list[Verdict]
    released: set[str]
    paid: int
    answered: int


class History(Struct, kw_only=True):
    """`states` lists each task's states as they were seen, after every fault and at the end.

    `rulings` are those that the gateway acknowledged. `sent` are the answers that reached the
    resolver's topic, and `log` those that it holds. `extractions` and `verdicts` are the totals
    that `status` gave.
    """

    format: int = 2
    seed: int
    faults: list[str]
    exits: list[str]
    settled: bool
    votes: set[Vote]
    agents: dict[str, AgentHistory]
    states: dict[str, list[str]]
    rulings: set[Ruling]
    sent: list[Answer]
    log: list[Answer]
    facts: list[Fact]
    extractions: int
    verdicts: int
    dead_letters: list[str]
