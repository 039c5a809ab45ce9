"""Fits a whole bundle. Each stage learns from the out-of-fold output of the stage before it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.belief.links_fit import fit_links
from veriroute.core.documents.gold import fit_documents
from veriroute.core.examples import Example
from veriroute.core.fusion.system_changes import SystemChanges
from veriroute.core.logistic import log_odds
from veriroute.core.reliability.rates import AgentRates, answers_on_known_truth, fit_rates
from veriroute.core.text.source import FeatureSource
from veriroute.core.training.bundle import Bundle, HeldOut, votes_digest
from veriroute.core.training.card import AgentRecord, Card
from veriroute.messages.candidates import Fused
from veriroute.messages.identity import digest
from veriroute.settings import Settings


def settings_digest(settings: Settings) -> str:
    """Digests the settings that would make a fit give another kind of model."""
    routed = sorted(settings.agents) if settings.assigner.objective == "affinity" else None
    scorer = settings.scorer.model_dump_json(exclude={"threads", "cache"})
    rules = settings.documents.model_dump_json(include={"rules"})
    ignored = sorted(name for name, own in settings.attributes.items() if not own.weight)
    return digest(settings.ensemble.model_dump_json(), scorer, routed, rules, ignored)


@dataclass(frozen=True)
class Training:
    """What a fit works from. `changed_at` holds the times at which agents changed behaviour."""

    examples: Sequence[Example]
    features: FeatureSource
    settings: Settings
    now: float = 0.0
    system_changes: SystemChanges = field(default_factory=SystemChanges)
    changed_at: Mapping[str, float] = field(default_factory=dict)

    def digest(self) -> str:
        """Digests the votes, labels and answers, whatever the order in which they arrived."""
        examples = (
            digest(
                votes_digest(example.tally),
                example.truth.tolist(),
                len(example.tally.unfound),
                sorted(
                    (v.candidate, v.agent, v.verdict) for _, v in answers_on_known_truth(example)
                ),
            )
            for example in self.examples
        )
        return digest(self.system_changes, dict(self.changed_at), *sorted(examples))

    def fit(self) -> Bundle:
        return self.cross_fit()[0]

    def cross_fit(self) -> tuple[Bundle, list[Fused]]:
        """The model, and each example as it was fused by a fit that left it out."""
        # Their libraries take seconds to load, and most runs fit nothing.
        from veriroute.core.fusion.fit import fit_ensemble
        from veriroute.core.training.scorer_fit import fit_scorer

        examples, settings = self.examples, self.settings
        renamed = [
            replace(example, tally=self.system_changes.apply(example.tally)) for example in examples
        ]
        fused = fit_ensemble(renamed, settings)
        ensemble = msgspec.structs.replace(fused.ensemble, system_changes=self.system_changes)
        scored = fit_scorer(examples, fused.held_out, ensemble.threshold, self.features, settings)
        priors = scored.held_out
        held_out = {
            votes_digest(example.tally): own.round(6).tolist()
            for example, own in zip(examples, priors, strict=True)
        }
        card = Card(
            method=ensemble.method,
            threshold=scored.threshold,
            calibrated=ensemble.calibrated,
            labels_missing=fused.labels_missing,
            documents=len(examples),
            labels=sum(int(example.known.sum()) for example in examples),
            f1=gold_f1(examples, priors, scored.threshold),
            system_weights=self._shares(ensemble.weights("")),
            trusted=sorted(settings.trusted),
            settings=settings_digest(settings),
        )
        links = fit_links(examples, priors, settings.seed)
        unseen = [
            ensemble.fused(example.tally, chances._replace(priors=own), scored.threshold)
            for example, chances, own in zip(examples, fused.chances, priors, strict=True)
        ]
        bundle = Bundle(
            ensemble,
            scored.scorer,
            links,
            fit_documents(examples, unseen, links, settings),
            HeldOut(priors=held_out, documents={digest(e.tally.doc_id) for e in examples}),
            card,
        )
        return self.with_fresh_rates(bundle, priors), unseen

    def with_fresh_rates(self, bundle: Bundle, priors: Sequence[Floats]) -> Bundle:
        """The same fusion, with the agents measured again against its honest `priors`."""
        rates = fit_rates(self.examples, priors, self.settings, self.changed_at)
        card = msgspec.structs.replace(
            bundle.card,
            trained_at=self.now,
            agents=self._records(rates, priors),
            data=self.digest(),
        )
        return replace(bundle, scorer=bundle.scorer.with_rates(rates), card=card)

    def _shares(self, weights: dict[str, float]) -> dict[str, float]:
        """Each system's share of the vote in its latest era."""
        systems = sorted({system for example in self.examples for system in example.tally.voters})
        latest = {
            system: weights.get(self.system_changes.name(system, np.inf), 0.0) for system in systems
        }
        return {system: weight / (sum(latest.values()) or 1) for system, weight in latest.items()}

    def _records(self, rates: AgentRates, priors: Sequence[Floats]) -> dict[str, AgentRecord]:
        right: dict[str, list[bool]] = defaultdict(list)
        spread: dict[str, list[float]] = defaultdict(list)
        for example, own in zip(self.examples, priors, strict=True):
            if not (answers := list(answers_on_known_truth(example))):
                continue
            spreads = {
                agent: log_odds(np.array(r.true_yes)) - log_odds(np.array(r.false_yes))
                for agent, r in rates.on(example.tally, own, self.settings, example.evidence)[
                    0
                ].items()
            }
            for index, item in answers:
                if item.agent in spreads and item.at >= self.changed_at.get(item.agent, -np.inf):
                    right[item.agent].append(item.verdict == example.truth[index])
                    spread[item.agent].append(spreads[item.agent][index])
        return {
            agent: AgentRecord(
                answers=len(right[agent]),
                accuracy=float(np.mean(right[agent])),
                weight=float(np.mean(spread[agent])),
            )
            for agent in sorted(right)
        }


def gold_f1(
    examples: Sequence[Example], priors: Sequence[Floats], threshold: float
) -> float | None:
    hits = total = 0.0
    for example, own in zip(examples, priors, strict=True):
        if example.complete:
            accepted, truth = own[example.in_gold] >= threshold, example.truth[example.in_gold]
            hits += truth[accepted].sum()
            total += accepted.sum() + truth.sum() + len(example.tally.unfound)
    return float(2 * hits / total) if total else None
