"""A document's outcomes as the facts that users see."""

from collections.abc import Sequence

from veriroute.core.belief.trust import by_candidate
from veriroute.messages.candidates import Candidate, Scored
from veriroute.messages.evidence import Evidence
from veriroute.messages.facts import Basis, Fact, FactVerdict


def facts_of(
    scored: Scored,
    evidence: Sequence[Evidence],
    confidences: Sequence[float],
    accepted: Sequence[bool],
    bases: Sequence[Basis],
) -> list[Fact]:
    """Makes a fact of each candidate, and then of each gold value that no system found."""
    tally = scored.tally
    verdicts = by_candidate(one for one in evidence if not one.implied)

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
            calibrated=basis in ("gold", "trusted", "override")
            or (scored.calibrated and candidate.attribute not in tally.unlabelled),
            in_text=candidate.in_text,
            category=tally.category,
            model=scored.model,
            subject=candidate.subject,
            item=candidate.item,
            known_id=candidate.known_id,
            page=candidate.page,
            box=candidate.box,
            normalized=candidate.value if candidate.normalized is None else candidate.normalized,
        )

    found = map(fact, tally.candidates, confidences, accepted, bases)
    return [*found, *(fact(candidate, 1.0, True, "gold") for candidate in tally.unfound)]
