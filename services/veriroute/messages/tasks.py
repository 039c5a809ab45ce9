"""The conversation between the assigner and an agent: offer, claim, grant, verdict."""

from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from veriroute.messages.base import AgentMessage, Name, Probability

MAX_CLAIM = 1000
MAX_LEASE_SECONDS = 90 * 86400

Seconds = Annotated[float, Meta(gt=0, le=MAX_LEASE_SECONDS)]


class Task(Struct, kw_only=True):
    """Is `value` a correct `attribute` here? It tells nothing of confidence or of other answers.

    `before + marked + after` is a passage of the document, starting at `context_start`. `marked`
    is the value as the text spells it, and is empty if the text does not contain the value. All
    three are empty for a document without text. The value belongs to its `subject`, or to the item
    whose other `cells` are given, or else to the document.
    """

    id: str
    doc_id: str
    title: str
    category: str
    attribute: str
    description: str
    value: str
    start: int | None
    end: int | None
    before: str
    marked: str
    after: str
    context_start: int
    expires_at: float
    subject: str | None = None
    cells: dict[str, str] = {}


class Offer(AgentMessage, kw_only=True):
    """A task that the agent may claim. It may have moved on since, so claim before working."""

    TOPIC: ClassVar[str] = "tasks"
    task: Task


class Claim(AgentMessage, kw_only=True):
    """Ask for leases on these `tasks` or, with none named, on the best `count` on offer.

    A repeat of a `request` gets the same tasks, and is charged once.
    """

    TOPIC: ClassVar[str] = "verdicts"
    request: Name
    tasks: Annotated[list[str], Meta(max_length=MAX_CLAIM)] = []
    count: Annotated[int, Meta(ge=1, le=MAX_CLAIM)] = 1
    lease: Seconds | None = None
    person: str | None = None


class Grant(AgentMessage, kw_only=True):
    """The reply to a claim: the tasks now leased to the claimant, perhaps none."""

    TOPIC: ClassVar[str] = "grants"
    request: str
    tasks: list[Task]


class Extension(AgentMessage, kw_only=True):
    """Keep a live lease for longer."""

    TOPIC: ClassVar[str] = "verdicts"
    task: Name
    lease: Seconds | None = None


class Release(AgentMessage, kw_only=True):
    """Hand back a task that was not worked on. It is not charged, and takes no verdict."""

    TOPIC: ClassVar[str] = "verdicts"
    task: Name


class Verdict(AgentMessage, kw_only=True):
    """Yes, no, or `None` to abstain. A later `given_at` revises the task's earlier verdict."""

    TOPIC: ClassVar[str] = "verdicts"
    task: Name
    verdict: bool | None
    score: Probability | None = None
    person: str | None = None
    given_at: float = 0.0
    tokens: Annotated[int, Meta(ge=0, lt=2**31)] = 0
