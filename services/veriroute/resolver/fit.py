"""Learns the links, by revealing some labels and predicting the rest from them."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from veriroute.examples import Example, Floats
from veriroute.resolver.belief import log_odds
from veriroute.resolver.links import SIGNALS, Links, Pairs, Relation, signals, told

_REPEATS = 8
_PENALTY = 0.5
_MOST_CANDIDATES = 30_000


def fit_links(examples: Sequence[Example], priors: Sequence[Floats], seed: int) -> Links:
    """`priors` must be out of fold. With little gold the penalty keeps the links near nothing.

    Trusted verdicts are not used: the router picks them for their links, which would then feed
    on themselves and pile the budget into a few documents.
    """
    random = np.random.default_rng(seed)
    rows, offsets, truths, seen = [], [], [], 0
    for index in random.permutation(len(examples)):
        example, prior = examples[index], priors[index]
        if not example.complete or len(prior) < 2:
            continue
        pairs = Pairs.of(example.tally.candidates)
        # As in service, it is mostly the doubtful candidates whose truth comes to light.
        chance = 0.03 + 2 * prior * (1 - prior)
        for _ in range(_REPEATS):
            revealed = random.random(len(prior)) < chance
            features = _features(pairs, signals(prior, np.where(revealed, example.truth, prior)))
            useful = features.any(axis=1)
            rows.append(features[useful])
            offsets.append(log_odds(prior[useful]))
            truths.append(example.truth[useful])
        if (seen := seen + len(prior)) > _MOST_CANDIDATES:
            break
    if not sum(map(len, rows)):
        return Links()
    weights = _regress(np.vstack(rows), np.concatenate(offsets), np.concatenate(truths))
    return Links(weights=weights.reshape(len(Relation), SIGNALS).round(4).tolist())


def _features(pairs: Pairs, moves: Floats) -> Floats:
    features = np.zeros((pairs.count, len(Relation), SIGNALS))
    diluted = moves[pairs.source] * pairs.dilution(told(moves))[:, None]
    np.add.at(features, (pairs.target, pairs.relation), diluted)
    return features.reshape(pairs.count, -1)


def _regress(features: Floats, offsets: Floats, truth: Floats) -> Floats:
    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = offsets + features @ weights
        fit = (np.logaddexp(0, odds) - truth * odds).sum() / _REPEATS
        slope = features.T @ (expit(odds) - truth) / _REPEATS
        return fit + _PENALTY * weights @ weights / 2, slope + _PENALTY * weights

    weights: Floats = minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x
    return weights
