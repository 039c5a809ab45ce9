"""Why a fact is as it is: its votes, its model, and what each verdict did to it."""

from msgspec import Struct
from msgspec.structs import replace

from veriroute.core.belief.belief import Belief
from veriroute.core.training.bundle import Bundle
from veriroute.messages.candidates import Candidate
from veriroute.messages.evidence import Evidence
from veriroute.messages.facts import Basis, Fact
from veriroute.messages.profile import ValueType
from veriroute.resolver.tables import Case
from veriroute.runtime.home import Home

_NOTICEABLE = 0.0005
_GROUNDS: dict[Basis, str] = {
    "votes": "on the systems' votes",
    "evidence": "on votes and verdicts",
    "trusted": "on a trusted verdict",
    "disputed": "while trusted verdicts conflict",
    "outdated": "on an answer from before the document changed, until it is asked again",
    "override": "by an operator's ruling",
    "gold": "by the gold",
}


class CastVote(Struct, kw_only=True):
    """`weight` is the system's share of the vote, or `None` if the model does not know it."""

    system: str
    voted: bool
    weight: float | None


class Step(Struct, kw_only=True):
    """One verdict, and the confidence around it. `reason` says why the agent was asked."""

    agent: str
    person: str | None
    verdict: bool | None
    score: float | None
    reason: str
    before: float
    after: float


class Explanation(Struct, kw_only=True):
    """The confidence starts at `prior`, and goes through the `steps`.

    Gold, or the verdicts on `related` candidates, then take it to that of the `fact`. `spellings`
    are the value's others, `rivals` the other values of its field and the spans that overlap it,
    and `cells` the likeliest values of the rest of its item. `grounds` says in words what decided.
    """

    fact: Fact
    grounds: str
    type: ValueType
    spellings: list[str]
    rivals: list[Fact]
    cells: dict[str, str]
    method: str
    threshold: float
    votes: list[CastVote]
    prior: float | None
    steps: list[Step]
    related: list[Fact]


def explain(home: Home, case: Case, candidate_id: str) -> Explanation | None:
    """`None` if the document has no such fact. An id from before an edit or upgrade is followed."""
    candidate_id = case.current_id(candidate_id)
    facts, scored, tally = case.facts(), case.scored, case.scored.tally
    index = next((i for i, fact in enumerate(facts) if fact.id == candidate_id), None)
    if index is None:
        return None
    bundle = Bundle.from_files(home.models.open_or_last_good(scored.model)[1])
    weights = bundle.ensemble.weights(tally.category)
    candidates = tally.all_values
    candidate = candidates[index]
    others = [pair for pair in zip(candidates, facts, strict=True) if pair[0] is not candidate]
    others.sort(key=lambda pair: pair[1].confidence)
    explanation = Explanation(
        fact=facts[index],
        grounds=_GROUNDS[facts[index].basis],
        type=candidate.type,
        spellings=candidate.spellings,
        rivals=[fact for other, fact in reversed(others) if _are_rivals(candidate, other)],
        cells={
            fact.attribute: fact.value
            for other, fact in others
            if candidate.item and other.item == candidate.item
            if other.attribute != candidate.attribute
        },
        method=bundle.card.method,
        threshold=scored.threshold,
        votes=[
            CastVote(
                system=system,
                voted=system in facts[index].systems,
                weight=weights.get(bundle.ensemble.system_changes.name(system, tally.received_at)),
            )
            for system in tally.voters
        ],
        prior=None,
        steps=[],
        related=[],
    )
    if index >= len(tally.candidates):  # gold that no system found
        return explanation

    unlabelled = replace(scored, tally=replace(tally, gold=None))

    def believed(evidence: list[Evidence]) -> Belief:
        return Belief(unlabelled, evidence, bundle.links, home.settings)

    said = (item for item in case.evidence if item.candidate == candidate_id and not item.implied)
    own = sorted(said, key=lambda item: item.at)
    path = [float(believed(own[:count]).own[index]) for count in range(len(own) + 1)]
    explanation.prior = path[0]
    explanation.steps = list(map(_step, own, path, path[1:]))
    fact, alone = facts[index], believed(own)
    moved = abs(fact.confidence - alone.confidence[index]) > _NOTICEABLE
    if tally.gold is None and (moved or fact.accepted != alone.accepted[index]):
        linked = {facts[i].id for i in alone.pairs.source[alone.pairs.target == index]}
        linked.update(rival.id for rival in explanation.rivals)
        linked.update(other.id for _, other in others if fact.item and other.item == fact.item)
        explanation.related = [one for one in facts if one.id in linked and one.basis != "votes"]
    if fact.item and not fact.accepted and path[-1] == 1:
        explanation.grounds = "since its line is not accepted, though the value was confirmed"
    elif not any(item.override and item.verdict == fact.accepted for item in own):
        explanation.grounds = _indirect_grounds(explanation) or explanation.grounds
    return explanation


def _are_rivals(one: Candidate, other: Candidate) -> bool:
    if one.field is not None and one.field == other.field:
        return True
    return max(one.start or 0, other.start or 0) < min(one.end or 0, other.end or 0)


def _indirect_grounds(explanation: Explanation) -> str | None:
    """What decided a fact that has no ruling of its own, if it was said of another."""
    fact, related = explanation.fact, explanation.related
    if fact.basis in ("gold", "disputed") or (fact.basis == "trusted" and explanation.steps):
        return None
    for rival in explanation.rivals:
        if rival.accepted != fact.accepted and (rival in related or fact.basis == "override"):
            said = "a ruling" if rival.basis == "override" else "a verdict"
            return f'after {said} on its rival "{rival.value}"'
    return "after verdicts on related candidates" if related else None


def _step(item: Evidence, before: float, after: float) -> Step:
    return Step(
        agent=item.agent,
        person=item.person,
        verdict=item.verdict,
        score=item.score,
        reason=item.reason or ("an override" if item.override else "given outside any task"),
        before=before,
        after=after,
    )
