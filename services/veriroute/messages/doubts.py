"""What agents could be asked about a document."""

from typing import ClassVar

from veriroute.messages.base import DocumentMessage, Part
from veriroute.messages.candidates import Candidate


class Doubt(Part, kw_only=True):
    """A candidate that agents could be asked about.

    `weights` holds the worth of asking each agent that may be asked, and `heard` the agents whose
    verdicts it already reflects. If the truth is `known`, asking only tests an untrusted agent.
    `cells` has the likeliest values of the rest of its item, by attribute.

    An agent that is asked choices gets all that share a `question`, which is the id of the first,
    and its weight is that of them all. A candidate without a value stands for an empty field.
    The people in `not_for` may not be asked. An agent that was heard can be asked `again`, for
    another person's opinion, until it has answered more than so many tasks. Until a model can
    tell whether one is in doubt it is `unmodelled`, and a trusted agent audits in its place.
    """

    candidate: Candidate
    confidence: float
    accepted: bool
    weights: dict[str, float] = {}
    heard: list[str] = []
    known: bool = False
    cells: dict[str, str] = {}
    question: str | None = None
    not_for: list[str] = []
    again: dict[str, int] = {}
    unmodelled: bool = False


class Doubts(DocumentMessage, kw_only=True):
    """A document's entry in the backlog. It replaces the entry before it.

    `moved` has the new ids of candidates that had others.
    """

    TOPIC: ClassVar[str] = "doubts"
    revision: str
    category: str = ""
    title: str = ""
    received_at: float = 0.0
    model: int = 0
    calibrated: bool = True
    on_probation: list[str] = []
    doubts: list[Doubt] = []
    moved: dict[str, str] = {}
    deleted: bool = False
