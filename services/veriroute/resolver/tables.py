"""The resolver's state. Others may read it through a `View`."""

from veriroute.core.belief.estimate import AuditResult, Estimate, Totals, estimate
from veriroute.resolver.case import Case as Case
from veriroute.service.state import Ranking, Table, View

OWNER = "resolver"

CASES = Table(OWNER, "cases", Case)  # by document
SHELVED = Table(OWNER, "shelved", Case)  # documents that have left, and may return
TOTALS = Table(OWNER, "totals", Totals)  # one row per shard, "all"
UNMATCHED = Table(OWNER, "unmatched", list[str])  # by document, its rows that count for nothing
AUDITS = Table(OWNER, "audits", list[AuditResult])  # by document
ECHOES = Ranking(OWNER, "echoes")  # erased documents, by when their last facts are repeated


def current_totals(view: View) -> Totals:
    totals = Totals()
    for shard in view.each(TOTALS, "all"):
        totals.add(shard)
    return totals


def current_estimate(view: View, width: float | None = None) -> Estimate:
    audits = [result for _, results in view.scan(AUDITS) for result in results]
    return estimate(current_totals(view), audits, width)
