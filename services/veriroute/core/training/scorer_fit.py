"""Fits the scorer on top of the ensemble's out-of-fold priors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.examples import Example, folds_of, sample_weights
from veriroute.core.reliability.affinity import Affinity, NetworkLayout, comparable, who_was_right
from veriroute.core.reliability.rates import fit_rates
from veriroute.core.text.pooling import SpanFeatures
from veriroute.core.text.refinement import Encoded, try_text
from veriroute.core.text.refiner import reach_of
from veriroute.core.text.source import FeatureSource
from veriroute.core.threshold import choose_threshold
from veriroute.core.training.scorer import Scorer
from veriroute.messages.identity import unit_interval
from veriroute.settings import Settings

_FEWEST_COMPARED = 100  # candidates; with fewer no gain could be shown, so nothing is encoded
_MOST_ENCODED = 30_000  # candidates whose features are in memory at once


@dataclass(frozen=True)
class ScorerFit:
    """`held_out` are the out-of-fold priors as the scorer would send them, with their threshold.

    `text_gain` is the share of held-out log loss that text removed, if text was tried.
    """

    scorer: Scorer
    held_out: list[Floats]
    threshold: float
    text_gain: float | None = None


def fit_scorer(
    examples: Sequence[Example],
    priors: list[Floats],
    threshold: float,
    features: FeatureSource,
    settings: Settings,
) -> ScorerFit:
    fit = ScorerFit(Scorer(), priors, threshold)
    if (
        features.trainable()
        and sum(map(np.count_nonzero, sample_weights(examples))) >= _FEWEST_COMPARED
    ):
        fit = _refined(fit, examples, features, settings)
    scorer = fit.scorer.with_rates(fit_rates(examples, fit.held_out, settings))
    if settings.assigner.objective == "affinity":
        scorer = replace(scorer, affinity=_affinity(examples, fit.held_out, features, settings))
    if scorer.encoder:
        features.share(scorer.encoder)
    return replace(fit, scorer=scorer)


def _refined(
    plain: ScorerFit, examples: Sequence[Example], features: FeatureSource, settings: Settings
) -> ScorerFit:
    version, folds, priors = features.export(), folds_of(examples), plain.held_out
    sample = _sample(
        examples, [i for i, e in enumerate(examples) if e.known.any() or e.tally.unfound]
    )
    encoded = [
        Encoded(examples[index], rows, priors[index], folds[index])
        for index, rows in _encode(examples, sample, features, version)
    ]
    trial = try_text(encoded, version, settings.seed)
    if trial is None or not trial.earned:
        return replace(plain, text_gain=trial.gain if trial else None)

    held_out = list(priors)
    for index, rows in _encode(examples, range(len(examples)), features, version):
        refiner = trial.refiners.get(folds[index], trial.refiner)
        held_out[index] = refiner.refine(examples[index].tally, rows, priors[index])
    trial.refiner.threshold = threshold = choose_threshold(
        held_out, examples, settings, plain.threshold
    )
    trial.refiner.reach = reach_of(np.concatenate(priors), np.concatenate(held_out), threshold)
    held_out = [
        np.where(trial.refiner.reaches(prior), refined, prior)
        for prior, refined in zip(priors, held_out, strict=True)
    ]
    return ScorerFit(Scorer(refiner=trial.refiner), held_out, threshold, trial.gain)


def _affinity(
    examples: Sequence[Example], priors: list[Floats], features: FeatureSource, settings: Settings
) -> Affinity | None:
    agents = sorted(settings.agents)
    right = [who_was_right(example, agents, settings.trusted) for example in examples]
    chosen = _sample(examples, [i for i, own in enumerate(right) if comparable(own).any()])
    version = features.export() if chosen and features.trainable() else None
    rows = None
    if version and (encoded := dict(_encode(examples, chosen, features, version))):
        chosen = list(encoded)
        rows = np.concatenate([encoded[i][: len(right[i])] for i in chosen])
    elif version or not chosen:
        return None
    answers = np.concatenate([right[i] for i in chosen])
    used, answered = comparable(answers), ~np.isnan(answers[comparable(answers)]).all(axis=0)
    attributes = [c.attribute for i in chosen for c in examples[i].tally.candidates]
    layout = NetworkLayout.of(np.array(agents)[answered].tolist(), attributes, version, rows)
    inputs = layout.inputs(attributes, rows, np.concatenate([priors[i] for i in chosen]))
    return Affinity(layout, features.train_network(inputs[used], answers[used][:, answered]))


def _sample(examples: Sequence[Example], indices: list[int]) -> list[int]:
    """As many as may be encoded, gold first, and the same ones at every refit."""
    indices.sort(key=lambda i: (not examples[i].complete, unit_interval(examples[i].tally.doc_id)))
    sizes = np.cumsum([len(examples[index].truth) for index in indices])
    return indices[: np.searchsorted(sizes, _MOST_ENCODED) + 1]


def _encode(
    examples: Sequence[Example], indices: Sequence[int], features: FeatureSource, version: str
) -> Iterator[tuple[int, SpanFeatures]]:
    """Those of the examples that have spans, and whose text is still there."""
    indices = [i for i in indices if examples[i].tally.candidates or examples[i].tally.unfound]
    encoded = features.of([examples[index].tally for index in indices], version, announce=True)
    for index, rows in zip(indices, encoded, strict=True):
        if rows is not None:
            yield index, rows
