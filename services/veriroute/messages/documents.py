"""Whole documents: whether one may be used, and the evidence behind that."""

from typing import Any, ClassVar

from veriroute.messages.base import DocumentMessage, Part


class Readiness(Part, kw_only=True):
    """Whether a document may be used. `confidence` is the chance that it is wholly right.

    A document that is `ready` may be used with no further review. Otherwise `reasons` say why not.
    """

    ready: bool = False
    confidence: float = 0.0
    reasons: list[str] = []


class DocumentAudit(Part, kw_only=True):
    """How a document stood when it was drawn, to be checked whole.

    `values` is a digest of its accepted values. It was `finished` if no cell was in doubt.
    """

    confidence: float
    values: str
    finished: bool = True
    was_ready: bool = False


class Trial(Part, kw_only=True):
    """A document's `confidence`, and whether gold or an audit then found it wholly `right`."""

    confidence: float
    right: bool
    finished: bool = True
    was_ready: bool = False
    at: float = 0.0


class Certificate(Part, kw_only=True):
    """The confidences from which `max_error` has been shown to hold, if it has.

    The threshold `by_audits` applies to documents with no cell in doubt, since only those are
    drawn. About `missing` more audits would show it, if none of them finds an error. The evidence
    from before `drifted_at` no longer counts.
    """

    by_gold: float | None = None
    by_audits: float | None = None
    gold: int = 0
    audits: int = 0
    missing: int = 0
    drifted_at: float | None = None

    def threshold(self, finished: bool = True) -> float | None:
        shown = self.by_gold, self.by_audits if finished else None
        return min((one for one in shown if one is not None), default=None)


class ReadyDocument(DocumentMessage, kw_only=True):
    """A document that has become ready or has changed. One that no longer is has no `output`."""

    TOPIC: ClassVar[str] = "ready"

    ready: bool
    output: Any = None
    document_confidence: float | None = None
