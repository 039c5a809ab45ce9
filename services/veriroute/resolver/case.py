"""A document's priors, the decisions on it, and how those follow their candidates."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from veriroute.core.belief.estimate import Totals
from veriroute.core.belief.facts import facts_of
from veriroute.core.candidates.successors import Trace, successors, traces_of
from veriroute.messages.base import Part
from veriroute.messages.candidates import Candidate, Scored
from veriroute.messages.evidence import Evidence
from veriroute.messages.facts import Basis, Fact
from veriroute.messages.identity import digest

# A document that is edited for ever must not grow for ever.
_IDS_PER_CANDIDATE = 8
_UNDECIDED_LOST = 2000


class Case(Part, kw_only=True):
    """`judged` has the valid verdicts and every ruling, and the lists after it the outcomes.

    `lost` are candidates that are gone and may return, and `aliases` lead from earlier ids to
    those of present or lost ones. `detached` is this case's part in its shard's count, and
    `logged` the number of its entry in the change log.
    """

    scored: Scored
    judged: list[Evidence] = []
    confidences: list[float] = []
    accepted: list[bool] = []
    bases: list[Basis] = []
    totals: Totals | None = None
    labels_sent: str = ""
    lost: list[Trace] = []
    aliases: dict[str, str] = {}
    detached: int = 0
    logged: int = 0

    def facts(self) -> list[Fact]:
        return facts_of(self.scored, self.judged, self.confidences, self.accepted, self.bases)

    def current_id(self, fact_id: str) -> str:
        """What a fact is called now, after any edits and upgrades."""
        return self.aliases.get(fact_id, fact_id)

    def rulings(self, fact_id: str) -> list[Evidence]:
        """Oldest first. The last one stands."""
        own = (item for item in self.judged if item.override and item.candidate == fact_id)
        return sorted(own, key=lambda item: item.at)

    def record(self, evidence: Evidence) -> None:
        """A task's verdict replaces its earlier one. Rulings add up, unless one is a repeat."""
        evidence = replace(evidence, candidate=self.current_id(evidence.candidate))
        if evidence.override:
            earlier = self.rulings(evidence.candidate)
            # After a ruling on a rival, the same words are a new decision.
            newest = [item for item in self.judged if item.override][-1:]
            repeats = [replace(last, at=evidence.at) for last in earlier[-1:] if last in newest]
            if evidence not in (*earlier, *repeats):
                self.judged.append(evidence)
            return
        revised = [item for item in self.judged if item.task and item.answer == evidence.answer]
        for item in revised:
            evidence.candidate = item.candidate
            self.judged.remove(item)
        self.judged.append(evidence)

    def count_detached(self) -> int:
        """The decisions whose place an edit has left in doubt, until it has been judged again."""
        tally = self.scored.tally
        decisions = {(v.candidate, v.task) for v in self.judged if v.verdict is not None}
        counts = Counter(candidate for candidate, _ in decisions)
        lost = [t for t in self.lost if t.id in counts and t.revision != tally.revision]
        if not lost:
            return 0
        undecided = {(t.attribute, t.forms[0]) for t in traces_of(tally) if t.id not in counts}
        return sum(counts[t.id] for t in lost if (t.attribute, t.forms[0]) in undecided)

    def rescore(self, scored: Scored) -> dict[str, str]:
        """Take a new tally, and move the decisions along. Returns the ids that changed."""
        old, new = self.scored.tally, scored.tally
        self.scored = scored
        if old.revision == new.revision and _ids(old.candidates) == _ids(new.candidates):
            return {}
        earlier, now = [*self.lost, *traces_of(old)], traces_of(new)
        moves, present = successors(earlier, now), {trace.id for trace in now}
        lost = [trace for trace in earlier if trace.id not in moves]
        for trace in lost:
            if trace.id in present:  # another mention has slid into its place
                moves[trace.id] = digest(trace.id, trace.revision)
                trace.id = moves[trace.id]
        moves = {before: after for before, after in moves.items() if before != after}
        self.judged = [
            replace(item, candidate=moves.get(item.candidate, item.candidate))
            for item in self.judged
        ]
        decided = {item.candidate for item in self.judged}
        excess = len(lost) - max(_UNDECIDED_LOST, len(old.candidates))
        self.lost = [t for n, t in enumerate(lost) if n >= excess or t.id in decided]
        self._note_aliases(moves, present)
        return moves

    def _note_aliases(self, moves: dict[str, str], present: set[str]) -> None:
        """Each candidate keeps its first id and its latest few."""
        known = present.union(trace.id for trace in self.lost)
        aliases = {old: moves.get(new, new) for old, new in self.aliases.items()} | moves
        aliases = {old: new for old, new in aliases.items() if new in known and old not in known}
        left, seen = Counter(aliases.values()), set()
        self.aliases = {}
        for old, new in aliases.items():
            if new not in seen or left[new] < _IDS_PER_CANDIDATE:
                self.aliases[old] = new
            seen.add(new)
            left[new] -= 1


def _ids(candidates: Sequence[Candidate]) -> list[str]:
    return [candidate.id for candidate in candidates]
