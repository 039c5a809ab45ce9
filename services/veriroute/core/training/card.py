"""A model's card: what it was trained on, how it did, and why it did or did not go live."""

from typing import Literal

from msgspec import Struct

from veriroute.core.model_files import Files, parse_file

CARD_FILE = "card.json"


class AgentRecord(Struct, kw_only=True):
    """An untrusted agent on known truth, since it last changed.

    `weight` is the mean distance in log-odds between its "yes" and its "no". 0 means ignored.
    """

    answers: int
    accuracy: float | None
    weight: float


class ModelComparison(Struct, kw_only=True):
    """Two models' Brier scores on the same held-out labels. Lower is better."""

    labels: int
    incumbent: float
    challenger: float
    standard_error: float

    @property
    def no_worse(self) -> bool:
        return self.challenger <= self.incumbent + self.standard_error


class Card(Struct, kw_only=True):
    """`f1` is on held-out gold. `data` and `settings` are digests of what went into the fit.

    `labels_missing` is about how many more random labels it would take to be `calibrated`. A model
    that only measures the agents anew has the `fusion` of an earlier one.
    """

    format: Literal[1] = 1
    trained_at: float = 0.0
    method: str = "agreement"
    threshold: float = 0.5
    calibrated: bool = False
    labels_missing: int = 0
    documents: int = 0
    labels: int = 0
    f1: float | None = None
    agents: dict[str, AgentRecord] = {}
    system_weights: dict[str, float] = {}
    trusted: list[str] = []
    data: str = ""
    settings: str = ""
    rival: int | None = None
    comparison: ModelComparison | None = None
    note: str = ""
    fusion: int | None = None

    def fusion_of(self, own_version: int) -> int:
        return own_version if self.fusion is None else self.fusion

    @classmethod
    def from_files(cls, files: Files) -> "Card":
        return parse_file(files, CARD_FILE, cls) or cls()
