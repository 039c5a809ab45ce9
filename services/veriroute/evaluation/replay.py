"""A labelled document, treated as if it were not, and the agents who answer about it.

A trusted agent answers from gold, and corrects what it is asked as a choice. An untrusted one gives
its recorded verdict or, with none, one drawn from its rates.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from msgspec.structs import asdict, replace

from veriroute.core.answers.display import Display
from veriroute.core.answers.lines import lines_of
from veriroute.core.candidates.overlaps import overlaps
from veriroute.core.documents.gold import is_wholly_right
from veriroute.core.documents.readiness import Assessment
from veriroute.core.examples import Example
from veriroute.core.gain.documents import routed_doubts
from veriroute.core.resolution import resolve
from veriroute.core.training.bundle import Bundle
from veriroute.messages.answers import SAYS_OF_A_VALUE, Answer, Remark
from veriroute.messages.candidates import Candidate, Fused, Scored
from veriroute.messages.documents import Certificate
from veriroute.messages.doubts import Doubt
from veriroute.messages.identity import unit_interval
from veriroute.settings import Settings


class ReplayedDocument:
    """`gains` has a row for each of the router's doubts, and a column for each agent."""

    def __init__(
        self,
        example: Example,
        unseen: Fused,
        bundle: Bundle,
        certificate: Certificate,
        settings: Settings,
    ) -> None:
        self.example, self._bundle, self._settings = example, bundle, settings
        self._certificate = certificate
        self._recorded = {(item.candidate, item.agent): item for item in example.evidence}
        self._answers, self._asked = list[Answer](), Counter[tuple[str, str]]()
        # Gold cannot say whether two spellings are the same everywhere, so nobody is asked that.
        attributes = {k: replace(own, meetings=[]) for k, own in unseen.tally.attributes.items()}
        tally = replace(unseen.tally, gold=None, unfound=[], attributes=attributes)
        rates = bundle.scorer.rates.on(tally, np.array(unseen.priors), settings)[0]
        self._scored = Scored(**asdict(replace(unseen, tally=tally, trained=True)), rates=rates)
        self._display = Display("", lines_of(tally, unseen.priors))
        self.resolve()

    def resolve(self) -> None:
        bundle, agents = self._bundle, self._settings.agents
        models = bundle.links, bundle.scorer.rates
        self.belief = resolve(self._scored, self._answers, "", *models, self._settings).belief
        self._rows = {one.id: row for row, one in enumerate(self.belief.candidates)}
        # The values that were typed are gold that no system found.
        typed = len(self._rows) - len(self.example.truth)
        self.truth = np.append(self.example.truth, np.ones(typed))
        assessment = Assessment(self.belief, bundle.documents)
        self.is_ready = assessment.readiness(self._certificate).ready
        self.is_right = is_wholly_right(self.belief, self.example)
        doubts = routed_doubts(assessment, self._certificate, None).doubts
        self._doubts = [doubt for doubt in doubts if not doubt.known]
        gains = [self._gain(doubt, name) for doubt in self._doubts for name in agents]
        self.gains = np.reshape(gains, (len(self._doubts), len(agents)))

    def ask(self, row: int, name: str) -> None:
        agent, doubt, tally = self._settings.agents[name], self._doubts[row], self._scored.tally
        asked = [doubt.candidate]
        if agent.asks == "choice":
            asked = [one.candidate for one in self._doubts if one.question == doubt.question]
        remarks = [self._verdict(self._rows[one.id], name) for one in asked if one.id in self._rows]
        if agent.asks == "choice" and agent.trusted:
            missed = {one.id: one for own in asked for one in self._missed_at(own)}
            remarks += [Remark(about=self._display.value(c), says="typed") for c in missed.values()]
        number = str(len(self._answers))
        answer = Answer(
            doc_id=tally.doc_id,
            id=number,
            source="task",
            agent=name,
            person=number if agent.trusted else None,  # as many people as second opinions take
            revision=tally.revision,
            remarks=remarks or [Remark(about=self._display.value(doubt.candidate), says="empty")],
        )
        self._answers.append(answer)
        self._asked[doubt.candidate.id, name] += 1

    def _gain(self, doubt: Doubt, agent: str) -> float:
        """A choice's gain stands at its first candidate. No agent is asked for ever."""
        one, settings = doubt.candidate, self._settings
        if settings.agents[agent].asks == "choice" and doubt.question != one.id:
            return 0.0
        if self._asked[one.id, agent] >= settings.attribute(one.attribute).opinions:
            return 0.0
        return doubt.weights.get(agent, 0.0)

    def _missed_at(self, asked: Candidate) -> Iterator[Candidate]:
        """The unfound gold that is in its field or overlaps it."""
        yield from self._overlapping.get(asked.id, ())
        for one in (one for one in self.example.tally.unfound if one.field is not None):
            fills_it = not asked.value and one.attribute == asked.attribute
            if one.field == asked.field or fills_it:
                yield one

    @cached_property
    def _overlapping(self) -> dict[str, list[Candidate]]:
        found, unfound = self.example.tally.candidates, self.example.tally.unfound
        missed: dict[str, list[Candidate]] = {}
        for own, other in np.transpose(overlaps([*found, *unfound])).tolist():
            if own < len(found) <= other:
                missed.setdefault(found[own].id, []).append(unfound[other - len(found)])
        return missed

    def _verdict(self, row: int, agent: str) -> Remark:
        candidate = self.belief.candidates[row]
        verdict: bool | None = bool(self.truth[row])
        score = None
        if agent not in self._settings.trusted:
            rates = self.belief.scored.rates[agent]
            chance = (rates.true_yes if verdict else rates.false_yes)[row]
            verdict = unit_interval(self._settings.seed, agent, candidate.id) < chance
            if recorded := self._recorded.get((candidate.id, agent)):
                verdict, score = recorded.verdict, recorded.score
        return Remark(
            about=self._display.value(candidate), says=SAYS_OF_A_VALUE[verdict], score=score
        )
