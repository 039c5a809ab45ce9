"""From priors and verdicts to confidences. Always computed whole, so repeats and undo are safe."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import expit

from veriroute.core.arrays import Floats
from veriroute.core.belief.facts import facts_of
from veriroute.core.belief.links import Links, Pairs, signals, told
from veriroute.core.belief.rivals import Rivals
from veriroute.core.belief.trust import is_trusted, opinions, settled_truth
from veriroute.core.examples import by_candidate
from veriroute.core.logistic import LEAST_PROBABILITY, log_odds, uncertain
from veriroute.core.reliability.weighing import weight_of_answers
from veriroute.messages.candidates import Scored
from veriroute.messages.evidence import Evidence
from veriroute.messages.facts import Basis, Fact
from veriroute.settings import Settings

_ONE_OPINION = 0.9  # the least confidence in a trusted verdict that awaits a second


class Belief:
    """What is believed of each of a document's candidates.

    `own` reflects a candidate's prior and its own verdicts; `confidence` adds what the verdicts on
    related candidates say, and its `rivals`. Gold, an override or the trusted majority makes a
    candidate `settled`, but it is `unconfirmed` while its attribute needs more opinions.
    """

    def __init__(
        self, scored: Scored, judged: Sequence[Evidence], links: Links, settings: Settings
    ) -> None:
        self.scored, self._judged = scored, judged
        self.links = links
        self.settings = settings
        self.candidates = scored.tally.candidates
        self.verdicts = by_candidate([*scored.tally.collected, *judged])
        self.prior = np.array(scored.priors)
        self.own = self.prior.copy()
        self.settled = np.zeros(len(self.prior), dtype=bool)
        self.unconfirmed = self.settled.copy()
        self.basis: list[Basis] = ["votes"] * len(self.prior)
        self.rivals = Rivals(scored.tally) if Rivals.any_in(scored.tally) else None
        if self.verdicts or scored.tally.gold is not None:
            self._weigh_verdicts()
            if self.rivals:
                self._keep_one_confirmed(self.rivals)
        self.confidence = self._with_links()
        barred = np.array([candidate.barred for candidate in self.candidates], dtype=bool)
        self.confidence[barred & ~self.settled] = LEAST_PROBABILITY
        self.accepted = np.where(
            self.settled, self.confidence == 1, self.confidence >= scored.threshold
        )
        if self.rivals:
            self._compete(self.rivals)

    def facts(self) -> list[Fact]:
        outcomes = self.confidence.round(6).tolist(), self.accepted.tolist(), self.basis
        return facts_of(self.scored, self._judged, *outcomes)

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs.of(self.candidates)

    def _weigh_verdicts(self) -> None:
        for index, gold in enumerate(self.scored.tally.gold_truth()):
            candidate = self.candidates[index]
            verdicts = self.verdicts.get(candidate.id, [])
            if verdicts and (ruling := settled_truth(verdicts, ())) is not None:
                self._settle(index, ruling, "override")
            elif gold is not None:
                self._settle(index, gold, "gold")
            elif not verdicts:
                continue
            else:
                self._weigh_opinions(index, verdicts)

    def _weigh_opinions(self, index: int, verdicts: Sequence[Evidence]) -> None:
        trusted = self.settings.trusted
        truth, given = settled_truth(verdicts, trusted), len(opinions(verdicts, trusted))
        needed = self.settings.attribute(self.candidates[index].attribute).opinions
        if truth is not None and given >= needed:
            self._settle(index, truth, "trusted")
            return
        self.unconfirmed[index] = given > 0 and needed > 1
        self._add_evidence(index, verdicts)
        if truth is not None:
            low, high = (_ONE_OPINION, 1) if truth else (0, 1 - _ONE_OPINION)
            self.own[index], self.basis[index] = np.clip(self.own[index], low, high), "evidence"

    def _settle(self, index: int, truth: bool, basis: Basis) -> None:
        self.own[index], self.settled[index], self.basis[index] = truth, True, basis

    def _add_evidence(self, index: int, verdicts: Sequence[Evidence]) -> None:
        if weight := weight_of_answers(self._telling(index, verdicts), self.scored, index):
            self.own[index] = uncertain(expit(log_odds(self.prior[index]) + weight))
        if answers := [item for item in verdicts if item.verdict is not None and not item.override]:
            disputed = any(is_trusted(item, self.settings.trusted) for item in answers)
            self.basis[index] = "disputed" if disputed else "evidence"

    def _telling(self, index: int, verdicts: Sequence[Evidence]) -> Sequence[Evidence]:
        """To pass over a field's value adds nothing to having picked its rival."""
        if self.candidates[index].field is None:
            return verdicts
        return [v for v in verdicts if v.verdict or not v.mention or v.task not in self._with_pick]

    @cached_property
    def _with_pick(self) -> set[str | None]:
        return {item.task for item in self._judged if item.verdict}

    def _with_links(self) -> Floats:
        if not self.links.weights or self.settled.all() or (self.own == self.prior).all():
            return self.own.copy()
        moves, pairs = signals(self.prior, self.own), self.pairs
        effects = self.links.effects(pairs, moves, pairs.dilution(told(moves)))
        shift = np.bincount(pairs.target, effects, pairs.count)
        unmoved = self.settled | (shift == 0)
        return np.where(unmoved, self.own, uncertain(expit(log_odds(self.own) + shift)))

    def _compete(self, rivals: Rivals) -> None:
        joint = rivals.joint(self.prior, self.confidence)
        target = self.settings.ensemble
        lenient = target.min_precision is None and target.beta >= 1
        accepted = rivals.accepted(joint, self.own < self.prior, self.scored.threshold, lenient)
        free = rivals.bound & ~self.settled
        self.confidence = np.where(free, uncertain(joint.confidence), self.confidence)
        self.accepted = np.where(free, accepted, self.accepted)

    def _keep_one_confirmed(self, rivals: Rivals) -> None:
        """Where a field has several, the last ruling or word stands, or else they are disputed."""
        confirmed = defaultdict(list)
        for index in np.flatnonzero(self.settled & (self.own == 1)).tolist():
            confirmed[rivals.field[index]].append(index)
        for indices in (own for own in confirmed.values() if len(set(rivals.value[own])) > 1):
            ruled = [index for index in indices if self.basis[index] == "override"]
            last = max(ruled, key=self._ruled_at) if ruled else self._last_word(indices)
            for index in indices:
                if last is not None and rivals.value[index] != rivals.value[last]:
                    self._settle(index, False, self.basis[last])
                elif last is None and self.basis[index] == "trusted":
                    self.settled[index], self.basis[index] = False, "disputed"

    def _last_word(self, indices: Sequence[int]) -> int | None:
        """If one person confirmed them all, and so has changed their mind."""
        said = [
            (item, index)
            for index in indices
            for item in opinions(
                self.verdicts.get(self.candidates[index].id, []), self.settings.trusted
            )
            if item.verdict
        ]
        times = {item.recency for item, _ in said}
        alone = len({item.voice for item, _ in said}) == 1 and len(times) > 1
        if not alone or any(self.basis[index] != "trusted" for index in indices):
            return None
        return max(said, key=lambda pair: pair[0].recency)[1]

    def _ruled_at(self, index: int) -> float:
        return max(item.at for item in self.verdicts[self.candidates[index].id] if item.override)
