"""Output: each candidate's current outcome."""

from typing import ClassVar, Literal

from msgspec import Struct

from veriroute.messages.base import DocumentMessage

Basis = Literal["votes", "evidence", "trusted", "disputed", "outdated", "override", "gold"]


class FactVerdict(Struct, kw_only=True):
    agent: str
    verdict: bool | None
    score: float | None
    person: str | None


class Fact(Struct, kw_only=True):
    """`confidence` is the probability that the value is true, and `basis` says what decided it."""

    doc_id: str
    attribute: str
    value: str
    start: int | None
    end: int | None
    id: str
    confidence: float
    accepted: bool
    systems: list[str]
    verdicts: list[FactVerdict]
    basis: Basis
    calibrated: bool
    in_text: bool
    category: str
    model: int
    subject: str | None = None
    item: str | None = None
    normalized: str = ""
    known_id: str | None = None
    page: int | None = None
    box: tuple[float, float, float, float] | None = None


class Facts(DocumentMessage, kw_only=True):
    """All of a document's facts, accepted or not. It replaces the message before it."""

    TOPIC: ClassVar[str] = "facts"
    revision: str
    facts: list[Fact]
