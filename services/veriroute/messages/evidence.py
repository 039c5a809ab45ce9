"""Verdicts that count."""

from typing import ClassVar

from veriroute.messages.base import DocumentMessage, Part, Probability
from veriroute.messages.rates import Audit


class Evidence(Part, kw_only=True):
    """A verdict that counts. `task` is `None` if it was collected elsewhere or is an override.

    An override has the id of the `token` that sent it, which tells nameless operators apart.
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


class Judged(DocumentMessage, kw_only=True):
    """A verdict that the assigner found valid, or an override given after `seen` others."""

    TOPIC: ClassVar[str] = "evidence"
    evidence: Evidence
    seen: int = 0
