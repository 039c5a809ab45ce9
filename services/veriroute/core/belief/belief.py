"""From priors and evidence to confidences."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np
from scipy.special import expit

from veriroute.core.arrays import Floats
from veriroute.core.belief.decisions import Decisions, Joint
from veriroute.core.belief.facts import facts_of
from veriroute.core.belief.links import Links, Pairs, decidedness, signals
from veriroute.core.belief.trust import Finding, by_candidate, decisive, findings
from veriroute.core.logistic import LEAST_PROBABILITY, log_odds, uncertain
from veriroute.core.reliability.weighing import weight_of_answers
from veriroute.core.rules.broken import broken_by
from veriroute.core.rules.cases import has_rules
from veriroute.core.rules.weighing import Weighing
from veriroute.messages.candidates import Scored
from veriroute.messages.evidence import Evidence
from veriroute.messages.facts import Basis, Fact
from veriroute.settings import Settings

_ONE_OPINION = 0.9  # the least confidence in a trusted verdict that awaits another


class Belief:
    """What is believed of each of a document's candidates.

    `own` reflects a candidate's prior and its own verdicts; `confidence` adds what the verdicts on
    related candidates say, and the other options of its decision. Gold, a ruling or the trusted
    majority makes a candidate `settled`. It is `unconfirmed` while its attribute needs more
    opinions, and `reopened` while an answer on it is outdated or set aside. `ruled` is how far
    the rules have moved its confidence.
    """

    def __init__(
        self, scored: Scored, evidence: Sequence[Evidence], links: Links, settings: Settings
    ) -> None:
        self.scored, self.evidence, self.links, self.settings = scored, evidence, links, settings
        self.candidates = scored.tally.candidates
        self.verdicts = by_candidate(evidence)
        self.prior = np.array(scored.priors)
        self.own = self.prior.copy()
        self.settled, self.unconfirmed, self.reopened = np.zeros((3, len(self.prior)), dtype=bool)
        self.basis: list[Basis] = ["votes"] * len(self.prior)
        found = findings(scored.tally, evidence, settings)
        for index, candidate in enumerate(self.candidates) if evidence or found else ():
            self._weigh(index, self.verdicts.get(candidate.id, ()), found.get(candidate.id))
        self.confidence = self._with_links()
        barred = np.array([candidate.barred for candidate in self.candidates], dtype=bool)
        self.confidence[barred & ~self.settled] = LEAST_PROBABILITY
        self.accepted = np.where(
            self.settled, self.confidence == 1, self.confidence >= scored.threshold
        )
        self.ruled = np.zeros(len(self.prior))
        self.decisions = Decisions(scored) if Decisions.any_in(scored.tally) else None
        if self.decisions:
            lines = {item: found[item].truth for item in found.keys() & scored.tally.items}
            self.joint = self._decide(self.decisions, lines)

    def facts(self) -> list[Fact]:
        outcomes = self.confidence.round(6).tolist(), self.accepted.tolist(), self.basis
        return facts_of(self.scored, self.evidence, *outcomes)

    @cached_property
    def broken(self) -> list[str]:
        """A sentence for each rule or checksum that the accepted values break."""
        tally = self.scored.tally
        values = [*compress(self.candidates, self.accepted), *tally.unfound]
        return broken_by(values, self.settings, tally.attributes)

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs.of(self.candidates)

    @cached_property
    def strongest_rival(self) -> Floats:
        """The confidence in the best other value of each candidate's field."""
        assert self.decisions
        return self.decisions.strongest_rival(self.confidence)

    def _weigh(self, index: int, verdicts: Sequence[Evidence], finding: Finding | None) -> None:
        if finding and finding.settled:
            self.own[index], self.basis[index] = bool(finding.truth), finding.basis
            self.settled[index] = True
            return
        if not verdicts:
            return
        current = [one for one in verdicts if not one.outdated]
        if weight := weight_of_answers(self._informative(index, current), self.scored, index):
            self.own[index] = uncertain(expit(log_odds(self.prior[index]) + weight))
        if any(one.verdict is not None for one in current):
            self.basis[index] = "evidence"
        if finding:
            self.basis[index] = finding.basis
        if finding and finding.truth is not None:
            low, high = (_ONE_OPINION, 1) if finding.truth else (0, 1 - _ONE_OPINION)
            self.own[index] = np.clip(self.own[index], low, high)
        opinions = decisive(current, self.settings)
        needed = self.settings.attribute(self.candidates[index].attribute).opinions
        self.unconfirmed[index] = bool(opinions) and needed > 1
        self.reopened[index] = not opinions and any(
            one.outdated and (one.override or one.agent in self.settings.trusted)
            for one in verdicts
        )

    def _informative(self, index: int, verdicts: Sequence[Evidence]) -> Sequence[Evidence]:
        """Drops a "no" from a task that picked a rival, since the pick already implies it."""
        field = self.candidates[index].field
        return [v for v in verdicts if v.verdict or (v.task, field) not in self._picks]

    @cached_property
    def _picks(self) -> set[tuple[str, int]]:
        return {
            (said.task, one.field)
            for one in self.candidates
            for said in self.verdicts.get(one.id, ())
            if said.verdict and said.task and one.field is not None
        }

    def _with_links(self) -> Floats:
        if not self.links.weights or self.settled.all() or (self.own == self.prior).all():
            return self.own.copy()
        moves, pairs = signals(self.prior, self.own), self.pairs
        effects = self.links.effects(pairs, moves, pairs.dilution(decidedness(moves)))
        shift = np.bincount(pairs.target, effects, pairs.count)
        unmoved = self.settled | (shift == 0)
        return np.where(unmoved, self.own, uncertain(expit(log_odds(self.own) + shift)))

    def _decide(self, decisions: Decisions, lines: dict[str, bool | None]) -> Joint:
        """`lines` has whether each item exists, where someone has said."""
        threshold, target = self.scored.threshold, self.settings.ensemble
        joint = decisions.joint(self.confidence, self.own > self.prior, lines)
        if has_rules(self.settings, self.scored.tally.attributes):
            answered, before = self.settled | self.unconfirmed, joint.confidence
            joint = Weighing(self.scored, self.settings, decisions, joint, answered, lines).joint()
            self.ruled = joint.confidence - before
        strict = target.min_precision is not None or target.beta < 1
        accepted, absent = decisions.accepted(joint, threshold, strict), joint.exists < 0.5
        # A cell that is known to be right is as likely as its line, if that is in doubt.
        awaiting = absent & self.settled & self.accepted
        for index in np.flatnonzero(awaiting):
            self.basis[index] = "evidence"
        free = (decisions.bound | (self.ruled != 0)) & ~self.settled | awaiting
        self.confidence = np.where(free, uncertain(joint.confidence), self.confidence)
        self.accepted = np.where(free, accepted, self.accepted)
        return joint
