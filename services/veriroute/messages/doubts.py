"""What agents could be asked about a document."""

from typing import ClassVar

from veriroute.messages.answers import Line
from veriroute.messages.base import DocumentMessage, Part
from veriroute.messages.candidates import Candidate
from veriroute.messages.documents import DocumentAudit


class Doubt(Part, kw_only=True):
    """A candidate that agents could be asked about.

    `weights` holds the worth of asking each agent that may be asked. If the truth is `known`,
    asking only tests an untrusted agent.

    An agent that is asked choices gets all that share a `question`, which is the id of the first,
    and its weight is that of them all. A candidate without a value stands for an empty field. The
    question is `whole` if it has every value that its field may still have.

    The people in `not_for` may not be asked, and the agents in `again` are asked for another
    person's opinion. Until a model can tell whether one is in doubt it is `unmodelled`, and a
    trusted agent audits in its place.

    Doubts with one `topic`, in any documents, are asked one at a time. Two spellings that are
    `alike` may be one value. Free text takes no more than its `share` of the questions.
    """

    candidate: Candidate
    confidence: float
    accepted: bool
    weights: dict[str, float] = {}
    known: bool = False
    question: str | None = None
    whole: bool = False
    not_for: list[str] = []
    again: list[str] = []
    unmodelled: bool = False
    topic: str | None = None
    alike: list[str] = []
    share: float | None = None

    def is_rationed(self, agent: str) -> bool:
        """A second opinion or a document's audit outweighs any error, and is never put off."""
        return self.share is not None and self.weights.get(agent, 0.0) < 1


class Doubts(DocumentMessage, kw_only=True):
    """A document's entry in the backlog. It replaces the entry before it.

    `moved` has the new ids of candidates that had others, and `heard` the tasks whose answers it
    reflects. `lines` are its items by id. In an `audit`, all of it is asked about.
    """

    TOPIC: ClassVar[str] = "doubts"
    revision: str
    category: str = ""
    title: str = ""
    ocr: bool = False
    received_at: float = 0.0
    model: int = 0
    calibrated: bool = True
    on_probation: list[str] = []
    doubts: list[Doubt] = []
    moved: dict[str, str] = {}
    heard: list[str] = []
    lines: dict[str, Line] = {}
    audit: DocumentAudit | None = None
    deleted: bool = False
