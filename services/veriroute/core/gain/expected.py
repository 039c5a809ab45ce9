"""The worth of asking an agent: the fall in expected loss at the acceptance threshold.

At threshold t, accepting a false value loses t and rejecting a true one loses 1 − t. An answer is
therefore worth something only if it flips a decision, and then by how far past t it takes the
confidence. That goes for the candidate itself and for those linked to it.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from veriroute.core.arrays import Floats, Ints, group_max, group_sum
from veriroute.core.belief.belief import Belief
from veriroute.core.belief.decisions import Decisions
from veriroute.core.belief.links import decidedness, signals
from veriroute.core.belief.misses import vacant_stretches
from veriroute.core.logistic import log_odds

# Linked candidates asked in one window would each be credited with settling the other.
_RUNNER_UP = 0.5
_STRONG_LINK = 1.0


def expected_gains(belief: Belief, true_yes: Floats | float, false_yes: Floats | float) -> Floats:
    """Returns each candidate's gain, given an agent's chances of a "yes" if it is true or false."""
    gains = np.zeros(len(belief.confidence))
    linked = bool(belief.links.weights) and belief.links.steer
    for if_true, if_false in ((true_yes, false_yes), (1 - true_yes, 1 - false_yes)):
        gains += _answer_gains(belief, if_true, if_false, linked)
    if belief.decisions:
        ranks = gains + 1e-9 * belief.confidence
        gains[ranks < group_max(belief.decisions.field, ranks)] *= _RUNNER_UP
    return _stagger(belief, gains) if linked else gains


def choice_gains(
    belief: Belief, question: Ints, true_yes: Floats | float, false_yes: Floats | float
) -> Floats:
    """For each candidate, the gain of its whole `question`. Losses add up, so gains do too.

    The strong links are within a question, so the rest are left out.
    """
    picked = _answer_gains(belief, true_yes, false_yes)
    passed_over = _answer_gains(belief, 1 - true_yes, 1 - false_yes)
    missed = belief.links.span_misses * vacant_stretches(belief.candidates, belief.confidence)
    if decisions := belief.decisions:
        # A field's pick rules out the rest, so a "no" is news only if it goes for all of them.
        in_field = np.array([one.field is not None for one in belief.candidates], dtype=bool)
        share = in_field / group_sum(decisions.field, 1.0 * ~belief.settled).clip(1)
        empty = np.maximum(1 - decisions.in_field(belief.confidence), 0)
        refusal = _refusal_worth(belief, decisions, empty, (1 - true_yes) / (1 - false_yes))
        picked /= group_sum(decisions.value, np.ones(len(picked)))
        passed_over = np.where(in_field, share * (1 - false_yes) * refusal, passed_over)
        # With no true value, a cell's item may be unreal.
        is_cell = np.array([one.item is not None for one in belief.candidates], dtype=bool)
        real = np.where(is_cell, group_max(decisions.item, belief.confidence), 1)
        missed += decisions.unknown * share * empty * real
    gains = picked + passed_over + missed * correction_worth(belief, true_yes - false_yes)
    return group_sum(question, gains * ~belief.settled)


def correction_worth(belief: Belief, discernment: Floats | float) -> Floats:
    """Returns a missed value's worth. `discernment` is the agent's true less its false yes rate."""
    worth: Floats = (1 - _threshold(belief)) * np.maximum(discernment, 0) ** 2
    return worth


def _refusal_worth(
    belief: Belief, decisions: Decisions, empty: Floats, ratio: Floats | float
) -> Floats:
    """Returns the worth of "none of these", times its chance relative to an empty field's."""
    before, threshold = belief.confidence, _threshold(belief)
    taken = before >= np.maximum(group_max(decisions.field, before), threshold)
    worth = threshold * (empty + decisions.in_field(before * ratio)) - before * ratio
    return group_max(decisions.field, np.maximum(worth, 0) * taken)


def _answer_gains(
    belief: Belief, if_true: Floats | float, if_false: Floats | float, linked: bool = False
) -> Floats:
    """The worth of one answer on each candidate, times its chance."""
    confidence = belief.confidence
    answered = _updated(confidence, if_true, if_false)
    if belief.decisions:
        worth = _choice_worth(belief, answered)
    else:
        worth = _flip_worth(belief, np.arange(len(confidence)), answered)
    if linked:
        worth += _linked_worth(belief, _updated(belief.own, if_true, if_false))
    return (confidence * if_true + (1 - confidence) * if_false) * worth * ~belief.settled


def _threshold(belief: Belief) -> float:
    """Caps a threshold that scarce labels have set near 1, which would make answers worthless."""
    least = belief.settings.ensemble.min_precision
    return belief.scored.threshold if least is None else min(belief.scored.threshold, least, 0.95)


def _choice_worth(belief: Belief, answered: Floats) -> Floats:
    """A field takes the candidate, its strongest rival or nothing, and a "no" helps the rival."""
    before, rival, threshold = belief.confidence, belief.strongest_rival, _threshold(belief)
    rival_after = np.minimum(rival * (1 - answered) / np.maximum(1 - before, 1e-12), 1)
    # What is taken now, at its probability after the answer.
    taken = np.where(rival >= threshold, rival_after, threshold)
    taken = np.where(before >= np.maximum(rival, threshold), answered, taken)
    worth: Floats = np.maximum(np.maximum(answered, rival_after), threshold) - taken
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
    effects = belief.links.effects(pairs, change, pairs.dilution(decidedness(before), more=1))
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
