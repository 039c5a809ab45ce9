"""The resolver's state. Others may read it through a `View`."""

from veriroute.core.belief.estimate import AuditResult, Estimate, Totals, estimate
from veriroute.messages.values import CollectedVerdict
from veriroute.resolver.case import Case as Case
from veriroute.service.state import Ranking, Table, View

OWNER = "resolver"

CASES = Table(OWNER, "cases", Case)  # by document
SHELVED = Table(OWNER, "shelved", Case)  # documents that have left, and may return
TOTALS = Table(OWNER, "totals", Totals)  # one row per shard, "all"
DETACHED = Table(OWNER, "detached", int)  # one row per shard, "all"
UNMATCHED = Table(OWNER, "unmatched", list[CollectedVerdict])  # by document, if it has any
AUDITS = Table(OWNER, "audits", AuditResult)  # by answer
ECHOES = Ranking(OWNER, "echoes")  # erased documents, by when their last facts are repeated


def current_totals(view: View) -> Totals:
    totals = Totals()
    for shard in view.each(TOTALS, "all"):
        totals.add(shard)
    return totals


def detached_count(view: View) -> int:
    """The verdicts and rulings that have lost their place in an edit."""
    return sum(view.each(DETACHED, "all"))


def current_estimate(view: View, width: float | None = None) -> Estimate:
    return estimate(current_totals(view), [result for _, result in view.scan(AUDITS)], width)
