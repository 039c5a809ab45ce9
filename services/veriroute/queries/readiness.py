"""How many documents are ready, and what that promises."""

from msgspec import Struct

from veriroute.core.documents.certificate import promise_of
from veriroute.messages.documents import Certificate
from veriroute.resolver.tables import CERTIFIED, Certified, current_totals
from veriroute.runtime.home import Home


class ReadinessStatus(Struct, kw_only=True):
    """`checked` documents are settled whole by gold or people. `promise` says it all in words."""

    ready: int
    checked: int
    max_error: float | None
    certificate: Certificate | None
    promise: str


def readiness_status(home: Home) -> ReadinessStatus:
    totals, max_error = current_totals(home.view), home.settings.documents.max_error
    shown = (home.view.get(CERTIFIED, "all") or Certified()).shown_for(max_error)
    return ReadinessStatus(
        ready=totals.ready,
        checked=totals.checked,
        max_error=max_error,
        certificate=shown if max_error else None,
        promise=promise_of(shown, home.settings),
    )
