"""A document's priors, its log of answers, and what follows from the two."""

from collections import Counter

from msgspec import field
from msgspec.structs import replace

from veriroute.core.belief.estimate import Totals
from veriroute.core.belief.facts import facts_of
from veriroute.core.resolution import Resolution
from veriroute.messages.answers import Answer
from veriroute.messages.base import Part
from veriroute.messages.candidates import Scored
from veriroute.messages.documents import Readiness
from veriroute.messages.evidence import Evidence
from veriroute.messages.facts import Basis, Fact

_IDS_PER_CANDIDATE = 8  # a document that is edited for ever must not grow for ever


class Case(Part, kw_only=True):
    """A document's stored state. `answers` is its log, oldest first, and the rest follows from it.

    `scored` has the values and lines that people added, and `unamended` is what it was before, if
    they added any. `aliases` lead from facts' earlier ids to today's. A case that is `drawn` is to
    be audited whole, and `trials` counts the outcomes of that. `logged` is the number of its entry
    in the change log.
    """

    scored: Scored
    unamended: Scored | None = None
    answers: list[Answer] = []
    evidence: list[Evidence] = []
    rulings: list[Evidence] = []
    confidences: list[float] = []
    accepted: list[bool] = []
    bases: list[Basis] = []
    readiness: Readiness = field(default_factory=Readiness)
    drawn: bool = False
    trials: int = 0
    ready_sent: str = ""
    totals: Totals | None = None
    labels_sent: str = ""
    aliases: dict[str, str] = {}
    logged: int = 0

    @property
    def given(self) -> Scored:
        """Returns the document as the scorer sent it, without what people added."""
        return self.unamended or self.scored

    def facts(self) -> list[Fact]:
        return facts_of(self.scored, self.evidence, self.confidences, self.accepted, self.bases)

    def current_id(self, fact_id: str) -> str:
        """What a fact is called now, after any edits and upgrades."""
        return self.aliases.get(fact_id, fact_id)

    def rulings_on(self, fact_id: str) -> list[Evidence]:
        """Lists a fact's rulings, oldest first. The last one stands."""
        return [ruling for ruling in self.rulings if ruling.candidate == fact_id]

    def record(self, answer: Answer) -> None:
        """A task's answer takes the place of its earlier one."""
        self.answers = [*(one for one in self.answers if one.id != answer.id), answer]

    def repeats(self, answer: Answer) -> bool:
        """Tells whether an answer, or a revision of it, is logged, or the last ruling equals it."""
        if any(one.id == answer.id and one.number >= answer.number for one in self.answers):
            return True
        rulings = [one for one in self.answers if one.source == "ruling"]
        return any(
            replace(last, id=answer.id, at=answer.at, seen=answer.seen) == answer
            for last in rulings[-1:]
        )

    def take(self, given: Scored, resolution: Resolution) -> None:
        matched, belief = resolution
        self.scored, self.evidence, self.rulings = matched.scored, matched.evidence, matched.rulings
        self.unamended = None if matched.scored.tally is given.tally else given
        self.confidences = belief.confidence.round(6).tolist()
        self.accepted, self.bases = belief.accepted.tolist(), belief.basis

    def note_moves(self, moves: dict[str, str]) -> None:
        """Each fact answers to its first id and its latest few."""
        present = {one.id for one in self.scored.tally.candidates}
        aliases = {old: moves.get(new, new) for old, new in self.aliases.items()} | moves
        aliases = {
            old: new for old, new in aliases.items() if new in present and old not in present
        }
        left, seen = Counter(aliases.values()), set()
        self.aliases = {}
        for old, new in aliases.items():
            if new not in seen or left[new] < _IDS_PER_CANDIDATE:
                self.aliases[old] = new
            seen.add(new)
            left[new] -= 1


def overrules_unseen(ruling: Evidence, earlier: list[Evidence], seen: int) -> bool:
    """Tells whether a ruling reverses another operator's, which its author had not `seen`."""
    if len(earlier) <= seen or earlier[-1].verdict in (None, ruling.verdict):
        return False
    last = earlier[-1]
    if ruling.person or last.person:
        return ruling.person != last.person
    return last.token not in (None, ruling.token)
