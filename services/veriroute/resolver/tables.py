"""The resolver's state. Others may read it through a `View`."""

from veriroute.core.belief.estimate import AuditResult, Estimate, Totals, estimate
from veriroute.core.belief.facts import facts_of
from veriroute.messages.base import Part
from veriroute.messages.candidates import Scored
from veriroute.messages.evidence import Evidence
from veriroute.messages.facts import Basis, Fact
from veriroute.service.state import Ranking, Table, View

OWNER = "resolver"


class Case(Part, kw_only=True):
    """A document's priors, its valid verdicts, and the outcome per candidate."""

    scored: Scored
    judged: list[Evidence] = []
    confidences: list[float] = []
    accepted: list[bool] = []
    bases: list[Basis] = []
    totals: Totals | None = None
    labels_sent: str = ""

    def facts(self) -> list[Fact]:
        return facts_of(self.scored, self.judged, self.confidences, self.accepted, self.bases)


CASES = Table(OWNER, "cases", Case)  # by document
TOTALS = Table(OWNER, "totals", Totals)  # one row per shard, "all"
AUDITS = Table(OWNER, "audits", AuditResult)  # by task
DISPUTED = Ranking(OWNER, "disputed")  # documents with a disputed fact, by arrival


def current_totals(view: View) -> Totals:
    totals = Totals()
    for shard in view.each(TOTALS, "all"):
        totals.add(shard)
    return totals


def current_estimate(view: View, width: float | None = None) -> Estimate:
    return estimate(current_totals(view), [result for _, result in view.scan(AUDITS)], width)
