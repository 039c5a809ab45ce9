"""The fusion methods, each fitted on some folds of the gold and tried on the other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from msgspec.structs import asdict, replace

from veriroute.core.answers.matching import unscored
from veriroute.core.arrays import Flags, Floats, numbered
from veriroute.core.belief.facts import facts_of
from veriroute.core.belief.links import Links
from veriroute.core.examples import Example
from veriroute.core.fusion.fit import fit_ensemble
from veriroute.core.fusion.weighting import VOTES
from veriroute.core.quality.checked import UNREVIEWED, CheckedDocument
from veriroute.core.reliability.rates import AgentRates
from veriroute.core.resolution import resolve
from veriroute.core.training.fit import Training
from veriroute.errors import VerirouteError
from veriroute.evaluation.scores import AnswerKey, Score
from veriroute.messages.candidates import Scored, Tally
from veriroute.scorer.features import FeatureCache
from veriroute.settings import Settings
from veriroute.telemetry.progress import progress


@dataclass(frozen=True)
class Outcome:
    """A method's decision on each candidate, made without its document's labels."""

    accepted: Flags
    confidence: Floats


@dataclass(frozen=True)
class Fusion:
    """`reads_text` is whether `auto` kept the encoder in any fold."""

    key: AnswerKey
    folds: int
    outcomes: dict[str, Outcome]
    reads_text: bool

    @property
    def methods(self) -> dict[str, Score]:
        return {name: self.key.score(one.accepted) for name, one in self.outcomes.items()}

    @property
    def unlabelled(self) -> list[str]:
        """The attributes that are left out, since the gold never labels them."""
        tallies = (example.tally for example in self.key.examples)
        return sorted({tally.as_written(name) for tally in tallies for name in tally.unlabelled})

    @property
    def systems(self) -> dict[str, Score]:
        return {system: self.key.score(votes) for system, votes in self.key.votes.items()}

    def documents(self) -> Iterator[CheckedDocument]:
        """With their gold, and what `auto` accepted without it."""
        examples = self.key.examples
        ends = np.cumsum([len(example.truth) for example in examples])
        for one, own in zip(examples, np.split(self.outcomes["auto"].accepted, ends), strict=False):
            truth = one.truth.tolist(), (one.truth == 1).tolist()
            facts = facts_of(unscored(one.tally), [], *truth, ["gold"] * len(own))
            yield CheckedDocument(one.tally, facts, held_out={f.id for f in compress(facts, own)})


# From training examples and unlabelled tallies to an outcome for each tally.
Method = Callable[[Sequence[Example], Sequence[Tally]], list[Outcome]]


def evaluate_fusion(
    examples: Sequence[Example],
    features: FeatureCache,
    settings: Settings,
    folds: int = 2,
    only: str | None = None,
) -> Fusion:
    """The documents are sorted by id and dealt to the folds in turn. No verdict is used.

    `only` names one method, or "rough" for a quick stand-in for `auto`, with no trees or text.
    """
    require_reviewed(examples)
    labelled = [_without_verdicts(example.gold_only()) for example in examples if example.complete]
    labelled.sort(key=lambda example: example.tally.doc_id)
    if len(labelled) < folds:
        raise VerirouteError(
            f"{folds} folds need {folds} labelled documents, and gold.jsonl has {len(labelled)}"
        )
    key = AnswerKey(labelled)
    if not (key.gold and key.candidates):
        raise VerirouteError(
            f"the labelled documents have {key.gold:,} gold values and {len(key.candidates):,} "
            "candidates, so there is nothing to score; `veriroute check` shows each file's coverage"
        )
    assigner = settings.assigner.model_copy(update={"objective": "gain"})
    settings = settings.model_copy(update={"agents": {}, "assigner": assigner})
    encoders = []

    def by_ensemble(name: str | None, rough: bool = False) -> Method:
        def outcomes(training: Sequence[Example], tallies: Sequence[Tally]) -> list[Outcome]:
            ensemble = fit_ensemble(training, settings, name, rough).ensemble
            fused = ensemble.fuse(tallies, settings)
            return _outcomes([Scored(**asdict(one)) for one in fused], Links(), settings)

        return outcomes

    def as_run(training: Sequence[Example], tallies: Sequence[Tally]) -> list[Outcome]:
        bundle = Training(training, features, settings).fit()
        encoders.append(bundle.scorer.encoder)
        scored = bundle.score(tallies, features, settings)
        return _outcomes(scored, bundle.links, settings)

    votes = {name: by_ensemble(name) for name in VOTES}
    methods = {"best_single": _best_single, **votes, "auto": as_run}
    if only == "rough":
        methods = {only: by_ensemble(None, rough=True)}
    outcomes = {
        name: cross_validate(methods[name], labelled, folds)
        for name in ([only] if only else progress(methods, "Comparing methods"))
    }
    return Fusion(key, folds, outcomes, any(encoders))


def require_reviewed(examples: Sequence[Example]) -> None:
    if any(example.tally.unreviewed for example in examples):
        raise VerirouteError(UNREVIEWED)


def _outcomes(scored: Sequence[Scored], links: Links, settings: Settings) -> list[Outcome]:
    beliefs = (resolve(one, [], "", links, AgentRates(), settings).belief for one in scored)
    return [Outcome(belief.accepted, belief.confidence) for belief in beliefs]


def cross_validate(method: Method, examples: Sequence[Example], folds: int) -> Outcome:
    outcomes: dict[int, Outcome] = {}
    for fold in range(folds):
        tested = range(fold, len(examples), folds)
        training = [example for index, example in enumerate(examples) if index not in tested]
        tallies = [replace(examples[index].tally, gold=None, unfound=[]) for index in tested]
        outcomes |= zip(tested, method(training, tallies), strict=True)
    ordered = [outcomes[index] for index in range(len(examples))]
    return Outcome(
        np.concatenate([outcome.accepted for outcome in ordered]),
        np.concatenate([outcome.confidence for outcome in ordered]),
    )


def _without_verdicts(example: Example) -> Example:
    """A true value that only an agent proposed is, to the systems, unfound."""
    tally, voted = example.tally, [bool(c.systems) for c in example.tally.candidates]
    rows = list(zip(tally.candidates, example.truth, strict=True))
    candidates = [candidate for candidate, _ in rows if candidate.systems]
    proposed = [candidate for candidate, true in rows if true and not candidate.systems]
    tally = replace(tally, candidates=candidates, unfound=tally.unfound + proposed)
    return Example(tally, example.truth[np.array(voted, dtype=bool)], [])


def _best_single(training: Sequence[Example], tallies: Sequence[Tally]) -> list[Outcome]:
    """The paper's baseline: in each category, the system with the best F1 in training."""
    key = AnswerKey(training)
    overall = max(key.votes, key=lambda system: key.score(key.votes[system]).f1, default=None)
    best = dict(_best_by_category(key))
    votes = (
        np.array([best.get(t.category, overall) in c.systems for c in t.candidates], dtype=bool)
        for t in tallies
    )
    return [Outcome(own, own.astype(float)) for own in votes]


def _best_by_category(key: AnswerKey) -> Iterator[tuple[str, str]]:
    categories = [example.tally.category for example in key.examples]
    names, group = list(dict.fromkeys(categories)), numbered(categories)[key.document]
    counts = {system: key.counts(votes, group, len(names)) for system, votes in key.votes.items()}
    for number, name in enumerate(names):
        f1 = {system: Score.of(*own[number]).f1 for system, own in counts.items()}
        if any(f1.values()):
            yield name, max(f1, key=f1.__getitem__)
