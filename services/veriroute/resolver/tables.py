"""The resolver's state. Others may read it through a `View`."""

from msgspec import field

from veriroute.core.belief.estimate import AuditResult, Estimate, Totals, estimate
from veriroute.messages.base import Part
from veriroute.messages.documents import Certificate, Trial
from veriroute.resolver.case import Case as Case
from veriroute.service.state import Ranking, Table, View

OWNER = "resolver"


class Certified(Part):
    """What has been shown of `max_error`. `basis` is a digest of the evidence."""

    basis: str = ""
    max_error: float | None = None
    certificate: Certificate = field(default_factory=Certificate)

    def shown_for(self, max_error: float | None) -> Certificate:
        """A certificate for another `max_error` shows nothing."""
        return self.certificate if self.max_error == max_error else Certificate()


CASES = Table(OWNER, "cases", Case)  # by document
SHELVED = Table(OWNER, "shelved", Case)  # documents that have left, and may return
TOTALS = Table(OWNER, "totals", Totals)  # one row per shard, "all"
UNMATCHED = Table(OWNER, "unmatched", list[str])  # by document, its rows that count for nothing
AUDITS = Table(OWNER, "audits", list[AuditResult])  # by document
TRIALS = Table(OWNER, "trials", Trial)  # by document, how its audit as a whole came out
CERTIFIED = Table(OWNER, "certified", Certified)  # one row per shard, "all"
ECHOES = Ranking(OWNER, "echoes")  # erased documents, by when their last facts are repeated


def current_totals(view: View) -> Totals:
    totals = Totals()
    for shard in view.each(TOTALS, "all"):
        totals.add(shard)
    return totals


def current_estimate(view: View, width: float | None = None) -> Estimate:
    audits = [result for _, results in view.scan(AUDITS) for result in results]
    return estimate(current_totals(view), audits, width)
