"""Two models' losses on the same held-out labels."""

from collections.abc import Sequence

import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.examples import Example, sample_weights
from veriroute.core.text.source import FeatureSource
from veriroute.core.training.bundle import Bundle
from veriroute.core.training.card import ModelComparison
from veriroute.core.training.fit import gold_f1
from veriroute.settings import Settings

_ENOUGH_RANDOM_LABELS = 50


def compare_fairly(
    bundles: Sequence[Bundle],
    examples: Sequence[Example],
    features: FeatureSource,
    settings: Settings,
) -> tuple[ModelComparison, list[float | None]]:
    """Two models on the labels that neither trained on, and each one's F1 on such gold."""
    fair = [e for e in examples if all(bundle.is_fair_on(e) for bundle in bundles)]
    priors = [bundle.honest_priors(fair, features, settings) for bundle in bundles]
    f1 = [gold_f1(fair, own, b.card.threshold) for own, b in zip(priors, bundles, strict=True)]
    return compare(fair, *priors), f1


def compare(
    examples: Sequence[Example], incumbent: Sequence[Floats], challenger: Sequence[Floats]
) -> ModelComparison:
    """Brier scores, with the standard error of their difference taken over documents."""
    rows = []
    for example, weights, *priors in zip(
        examples, _weights(examples), incumbent, challenger, strict=True
    ):
        if (used := weights > 0).any():
            losses = (weights[used] @ (own[used] - example.truth[used]) ** 2 for own in priors)
            rows.append((used.sum(), weights.sum(), *losses))
    if not rows:
        return ModelComparison(labels=0, incumbent=0.0, challenger=0.0, standard_error=0.0)
    labels, mass, old, new = np.array(rows).T
    residuals = new - old - mass * (new - old).sum() / mass.sum()
    return ModelComparison(
        labels=int(labels.sum()),
        incumbent=float(old.sum() / mass.sum()),
        challenger=float(new.sum() / mass.sum()),
        standard_error=float(np.sqrt(residuals @ residuals) / mass.sum()),
    )


def _weights(examples: Sequence[Example]) -> list[Floats]:
    """Weighs gold by 1 and audits by 1/probability or, while those are few, every known label."""
    weights = sample_weights(examples)
    if sum(map(np.count_nonzero, weights)) < _ENOUGH_RANDOM_LABELS:
        return [example.known.astype(float) for example in examples]
    return weights
