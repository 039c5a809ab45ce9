"""Fits the scorer on top of the ensemble's out-of-fold priors."""

from collections.abc import Sequence
from dataclasses import dataclass

from veriroute.examples import Example, Floats
from veriroute.scorer.features import Features
from veriroute.scorer.model import Scorer
from veriroute.scorer.rates import fit_rates
from veriroute.settings import Settings


@dataclass(frozen=True)
class ScorerFit:
    """`held_out` are the out-of-fold priors as the scorer would send them, with their threshold."""

    scorer: Scorer
    held_out: list[Floats]
    threshold: float


def fit_scorer(
    examples: Sequence[Example],
    priors: list[Floats],
    threshold: float,
    features: Features,
    settings: Settings,
) -> ScorerFit:
    return ScorerFit(Scorer(fit_rates(examples, priors, settings)), priors, threshold)
