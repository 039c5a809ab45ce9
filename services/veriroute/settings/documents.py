from pydantic import Field

from veriroute.settings.base import Section, Share


class DocumentSettings(Section):
    rules: list[str] = []
    """What must hold among a document's values, as in `"sum(lines.amount) == total"`."""
    max_error: float | None = Field(None, gt=0, lt=1)
    """Of the ready documents, at most this share has a wrong cell, with 95% confidence."""
    audit_share: Share = 0.05
    """Once `max_error` has been shown, the share of ready documents that is still checked whole."""
