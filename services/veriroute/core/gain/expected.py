"""The worth of asking an agent: the fall in expected loss at the acceptance threshold.

At threshold t, accepting a false value loses t and rejecting a true one loses 1 − t. An answer is
therefore worth something only if it flips a decision, and then by how far past t it takes the
confidence. That goes for the candidate itself and for those linked to it.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from veriroute.core.arrays import Floats, group_max
from veriroute.core.belief.belief import Belief
from veriroute.core.belief.links import signals, told
from veriroute.core.belief.rivals import Rivals
from veriroute.core.logistic import log_odds

# Linked candidates asked in one window would each be credited with settling the other.
_RUNNER_UP = 0.5
_STRONG_LINK = 1.0


def expected_gains(belief: Belief, true_yes: Floats | float, false_yes: Floats | float) -> Floats:
    """Per candidate, for an agent with these chances of a "yes" on a true and on a false value."""
    confidence = belief.confidence
    everyone = np.arange(len(confidence))
    gains = np.zeros(len(confidence))
    linked = bool(belief.links.weights) and belief.links.steer
    for if_true, if_false in ((true_yes, false_yes), (1 - true_yes, 1 - false_yes)):
        chance = confidence * if_true + (1 - confidence) * if_false
        answered = _updated(confidence, if_true, if_false)
        if belief.rivals:
            worth = _choice_worth(belief, belief.rivals, answered)
        else:
            worth = _flip_worth(belief, everyone, answered)
        if linked:
            worth += _linked_worth(belief, _updated(belief.own, if_true, if_false))
        gains += chance * worth
    gains[belief.settled] = 0
    if belief.rivals:
        ranks = gains + 1e-9 * confidence
        gains[ranks < group_max(belief.rivals.field, ranks)] *= _RUNNER_UP
    return _stagger(belief, gains) if linked else gains


def _threshold(belief: Belief) -> float:
    """One that was set out of reach, for want of labels, would make every answer worthless."""
    least = belief.settings.ensemble.min_precision
    return belief.scored.threshold if least is None else min(belief.scored.threshold, least, 0.95)


def _choice_worth(belief: Belief, rivals: Rivals, answered: Floats) -> Floats:
    """A field takes the candidate, its strongest rival or nothing, and a "no" helps the rival."""
    before, threshold = belief.confidence, _threshold(belief)
    rival = rivals.strongest_rival(before)
    options = np.stack([before, rival, np.full(len(before), threshold)])
    rival_after = rival * (1 - answered) / np.maximum(1 - before, 1e-12)
    after = np.stack([answered, np.minimum(rival_after, 1), options[2]])
    worth: Floats = after.max(axis=0) - after[options.argmax(axis=0), np.arange(len(before))]
    return worth


def _updated(prior: Floats, if_true: Floats | float, if_false: Floats | float) -> Floats:
    return prior * if_true / np.maximum(prior * if_true + (1 - prior) * if_false, 1e-12)


def _flip_worth(belief: Belief, indices: NDArray[np.intp], confidence: Floats) -> Floats:
    threshold = _threshold(belief)
    past, was_above = confidence - threshold, belief.confidence[indices] >= threshold
    return np.maximum(np.where(was_above, -past, past), 0) * ~belief.settled[indices]


def _linked_worth(belief: Belief, answered: Floats) -> Floats:
    pairs, before = belief.pairs, signals(belief.prior, belief.own)
    change = signals(belief.prior, answered) - before
    effects = belief.links.effects(pairs, change, pairs.dilution(told(before), more=1))
    moved = expit(log_odds(belief.confidence)[pairs.target] + effects)
    worth = _flip_worth(belief, pairs.target, moved)
    return np.bincount(pairs.source, worth, pairs.count).astype(float)


def _stagger(belief: Belief, gains: Floats) -> Floats:
    """Let the best of strongly linked candidates go first. The rest compete again afterwards."""
    pairs = belief.pairs
    confirmed = signals(belief.prior, np.ones(pairs.count))
    strong = np.abs(belief.links.effects(pairs, confirmed, np.ones(1))) > _STRONG_LINK
    rank = np.argsort(np.argsort(gains, kind="stable"))
    behind = np.zeros(pairs.count, dtype=bool)
    behind[pairs.target[strong & (rank[pairs.source] > rank[pairs.target])]] = True
    return np.where(behind, gains * _RUNNER_UP, gains)
