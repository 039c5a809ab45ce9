"""Verdicts that count."""

from typing import ClassVar

from veriroute.messages.base import DocumentMessage, Part, Probability
from veriroute.messages.rates import Audit


class Evidence(Part, kw_only=True):
    """A verdict that counts. `task` is `None` if it was collected elsewhere or is an override.

    An override has the id of the `token` that sent it, which tells nameless operators apart. A
    choice is a verdict on each `mention` that it showed.
    """

    candidate: str
    agent: str
    verdict: bool | None
    score: Probability | None = None
    person: str | None = None
    at: float = 0.0
    task: str | None = None
    reason: str = ""
    audit: Audit | None = None
    override: bool = False
    token: str | None = None
    mention: str = ""

    @property
    def answer(self) -> str | None:
        """What a revision replaces."""
        return f"{self.task}/{self.mention}" if self.mention else self.task

    @property
    def voice(self) -> tuple[str, str]:
        """A name is one person under any agent, and an agent's nameless verdicts are one's."""
        return ("person", self.person) if self.person else ("agent", self.agent)

    @property
    def recency(self) -> tuple[bool, float]:
        """Nobody is asked about what they have volunteered, so that is their later word."""
        return self.task is None, self.at


class Judged(DocumentMessage, kw_only=True):
    """A verdict that the assigner found valid, or an override given after `seen` others."""

    TOPIC: ClassVar[str] = "evidence"
    evidence: Evidence
    seen: int = 0
