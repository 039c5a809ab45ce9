"""The resolver's state. Others may read it through a `View`."""

from veriroute.examples import by_candidate
from veriroute.messages.base import Part
from veriroute.messages.candidates import Audit, Candidate, Evidence, Scored
from veriroute.messages.facts import Basis, Fact, FactVerdict
from veriroute.state import Ranking, Table

OWNER = "resolver"


class Totals(Part, kw_only=True):
    """Counts of facts. `unsure` ones are not settled, and `*_mass` sums their confidences."""

    documents: int = 0
    labelled: int = 0
    uncalibrated: int = 0
    candidates: int = 0
    accepted: int = 0
    disputed: int = 0
    verdicts: int = 0
    unfound: int = 0
    unsure_accepted: int = 0
    unsure_accepted_mass: float = 0.0
    unsure_rejected: int = 0
    unsure_rejected_mass: float = 0.0

    def add(self, other: "Totals", sign: int = 1) -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(self, name) + sign * getattr(other, name))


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
        """One per candidate, then the gold that no system found."""
        tally = self.scored.tally
        verdicts = by_candidate([*tally.collected, *self.judged])

        def fact(candidate: Candidate, confidence: float, accepted: bool, basis: Basis) -> Fact:
            return Fact(
                doc_id=tally.doc_id,
                attribute=tally.as_written(candidate.attribute),
                value=candidate.value,
                start=candidate.start,
                end=candidate.end,
                id=candidate.id,
                confidence=confidence,
                accepted=accepted,
                systems=candidate.systems,
                verdicts=[
                    FactVerdict(agent=v.agent, verdict=v.verdict, score=v.score, person=v.person)
                    for v in verdicts.get(candidate.id, ())
                ],
                basis=basis,
                calibrated=self.scored.calibrated or basis in ("gold", "trusted", "override"),
                in_text=candidate.in_text,
                category=tally.category,
                model=self.scored.model,
            )

        found = map(fact, tally.candidates, self.confidences, self.accepted, self.bases)
        return [*found, *(fact(candidate, 1.0, True, "gold") for candidate in tally.unfound)]


class AuditResult(Part, kw_only=True):
    audit: Audit
    truth: bool
    at: float


CASES = Table(OWNER, "cases", Case)  # by document
TOTALS = Table(OWNER, "totals", Totals)  # one row per shard, "all"
AUDITS = Table(OWNER, "audits", AuditResult)  # by task
DISPUTED = Ranking(OWNER, "disputed")  # documents with a disputed fact, by arrival
