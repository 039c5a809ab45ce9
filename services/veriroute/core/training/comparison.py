"""Two models' losses on the same held-out labels."""

from collections.abc import Sequence

import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.examples import Example
from veriroute.core.training.card import Comparison

_ENOUGH_RANDOM_LABELS = 50


def compare(
    examples: Sequence[Example], incumbent: Sequence[Floats], challenger: Sequence[Floats]
) -> Comparison:
    """Brier scores, with the standard error of their difference taken over documents."""
    rows = []
    for example, weights, *priors in zip(
        examples, _weights(examples), incumbent, challenger, strict=True
    ):
        if (used := weights > 0).any():
            losses = (weights[used] @ (own[used] - example.truth[used]) ** 2 for own in priors)
            rows.append((used.sum(), weights.sum(), *losses))
    if not rows:
        return Comparison(labels=0, incumbent=0.0, challenger=0.0, standard_error=0.0)
    labels, mass, old, new = np.array(rows).T
    residuals = new - old - mass * (new - old).sum() / mass.sum()
    return Comparison(
        labels=int(labels.sum()),
        incumbent=float(old.sum() / mass.sum()),
        challenger=float(new.sum() / mass.sum()),
        standard_error=float(np.sqrt(residuals @ residuals) / mass.sum()),
    )


def _weights(examples: Sequence[Example]) -> list[Floats]:
    """Gold, and audits by 1/probability. Only while those are too few, every known label."""
    audits = []
    for example in examples:
        drawn = {v.candidate: v.audit.probability for v in example.evidence if v.audit}
        chances = np.array([drawn.get(c.id, np.inf) for c in example.tally.candidates])
        audits.append(example.known / np.maximum(chances, 1e-9))
    count, mass = sum(np.count_nonzero(a) for a in audits), sum(a.sum() for a in audits)
    gold = sum(len(example.truth) for example in examples if example.complete)
    if gold + count < _ENOUGH_RANDOM_LABELS:
        return [example.known.astype(float) for example in examples]
    # An audit weighs as much as a gold label on average, as it is as much evidence.
    return [
        np.ones(len(own)) if example.complete else own * count / max(mass, 1e-9)
        for example, own in zip(examples, audits, strict=True)
    ]
