"""From priors and verdicts to confidences. Always computed whole, so repeats and undo are safe."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import expit

from veriroute.core.arrays import Floats
from veriroute.core.belief.facts import facts_of
from veriroute.core.belief.links import Links, Pairs, signals, told
from veriroute.core.belief.trust import is_trusted, settled_truth
from veriroute.core.examples import by_candidate
from veriroute.core.logistic import LEAST_PROBABILITY, log_odds, uncertain
from veriroute.core.reliability.weighing import weight_of_answers
from veriroute.messages.candidates import Scored
from veriroute.messages.evidence import Evidence
from veriroute.messages.facts import Basis, Fact
from veriroute.messages.identity import normal_form
from veriroute.settings import Settings


class Belief:
    """What is believed of each of a document's candidates.

    `own` reflects a candidate's prior and its own verdicts; `confidence` adds what the verdicts on
    related candidates say. Gold, an override or the trusted majority makes a candidate `settled`.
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
        self.basis: list[Basis] = ["votes"] * len(self.prior)
        if self.verdicts or scored.tally.gold is not None:
            self._weigh_verdicts()
        self.confidence = self._with_links()
        self.accepted = np.where(
            self.settled, self.confidence == 1, self.confidence >= scored.threshold
        )
        self._keep_single_values()

    def facts(self) -> list[Fact]:
        outcomes = self.confidence.round(6).tolist(), self.accepted.tolist(), self.basis
        return facts_of(self.scored, self._judged, *outcomes)

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs.of(self.candidates)

    def _weigh_verdicts(self) -> None:
        gold, trusted = self.scored.tally.gold, self.settings.trusted
        true_ids = set(gold or ())
        for index, candidate in enumerate(self.candidates):
            verdicts = self.verdicts.get(candidate.id, [])
            if verdicts and (ruling := settled_truth(verdicts, ())) is not None:
                self._settle(index, ruling, "override")
            elif gold is not None:
                self._settle(index, candidate.id in true_ids, "gold")
            elif not verdicts:
                continue
            elif (truth := settled_truth(verdicts, trusted)) is not None:
                self._settle(index, truth, "trusted")
            else:
                self._add_evidence(index, verdicts)

    def _settle(self, index: int, truth: bool, basis: Basis) -> None:
        self.own[index], self.settled[index], self.basis[index] = truth, True, basis

    def _add_evidence(self, index: int, verdicts: Sequence[Evidence]) -> None:
        if weight := weight_of_answers(verdicts, self.scored, index):
            self.own[index] = uncertain(expit(log_odds(self.prior[index]) + weight))
        if answers := [item for item in verdicts if item.verdict is not None and not item.override]:
            disputed = any(is_trusted(item, self.settings.trusted) for item in answers)
            self.basis[index] = "disputed" if disputed else "evidence"

    def _with_links(self) -> Floats:
        if not self.links.weights or self.settled.all() or (self.own == self.prior).all():
            return self.own.copy()
        moves, pairs = signals(self.prior, self.own), self.pairs
        effects = self.links.effects(pairs, moves, pairs.dilution(told(moves)))
        shift = np.bincount(pairs.target, effects, pairs.count)
        unmoved = self.settled | (shift == 0)
        return np.where(unmoved, self.own, uncertain(expit(log_odds(self.own) + shift)))

    def _keep_single_values(self) -> None:
        """Values of a single-valued attribute share one probability, and the best alone stands."""
        single = {name for name, entry in self.settings.attributes.items() if entry.single_valued}
        if not single:
            return
        values: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, candidate in enumerate(self.candidates):
            if candidate.attribute in single:
                values[candidate.attribute][normal_form(candidate.value)].append(index)
        for mentions in (list(rivals.values()) for rivals in values.values()):
            chances = np.array([self.confidence[indices].max() for indices in mentions])
            confirmed = any((self.settled[i] & self.accepted[i]).any() for i in mentions)
            best, total = chances.argmax(), max(chances.sum(), 1.0)
            for position, indices in enumerate(mentions):
                unsettled = [index for index in indices if not self.settled[index]]
                if position != best:
                    self.accepted[unsettled] = False
                if not confirmed:
                    self.confidence[unsettled] /= total
                elif position != best:
                    self.confidence[unsettled] = LEAST_PROBABILITY
            self.accepted[mentions[best]] &= (
                self.settled | (self.confidence >= self.scored.threshold)
            )[mentions[best]]
