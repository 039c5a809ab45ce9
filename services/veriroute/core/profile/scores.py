"""Systems' own scores, brought to one scale."""

from collections.abc import Sequence

import numpy as np

from veriroute.messages.profile import SystemProfile

_FEWEST = 20
_LEVELS = np.linspace(0, 1, 9)


def quantiles_of(scores: Sequence[float]) -> list[float]:
    """Returns the quantiles of a system's scores, or none if too few show their scale."""
    return np.quantile(scores, _LEVELS, method="nearest").tolist() if len(scores) >= _FEWEST else []


def rank_of(score: float, system: SystemProfile | None) -> float:
    """Ranks a score from 0 to 1. Without quantiles, it is read as a share or a percentage."""
    if system and (quantiles := system.scores):
        # Equal quantiles share their levels, so a score that never varies says nothing.
        rising = np.interp(score, quantiles, _LEVELS)
        falling = np.interp(-score, np.negative(quantiles[::-1]), _LEVELS[::-1])
        return round(float(rising + falling) / 2, 3)
    if score < 0:
        return round(float(np.exp(score)), 3)  # a log-probability
    return round(score if score <= 1 else min(score / 100, 1.0), 3)
