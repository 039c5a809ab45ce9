"""Learns the links, by revealing some labels and predicting the rest from them."""

from collections.abc import Sequence

import numpy as np

from veriroute.examples import Example, Floats
from veriroute.logistic import fit_logistic, log_odds
from veriroute.resolver.links import SIGNALS, Links, Pairs, Relation, signals, told

_REPEATS = 8
_SPREAD = 0.5  # narrow, since each label is counted once per repeat
_MOST_CANDIDATES = 30_000


def fit_links(examples: Sequence[Example], priors: Sequence[Floats], seed: int) -> Links:
    """`priors` must be out of fold. With little gold the prior keeps the links near nothing.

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
    spread = np.full(len(Relation) * SIGNALS, _SPREAD)
    weights = fit_logistic(np.vstack(rows), np.concatenate(truths), spread, np.concatenate(offsets))
    return Links(weights=weights.reshape(len(Relation), SIGNALS).round(4).tolist())


def _features(pairs: Pairs, moves: Floats) -> Floats:
    features = np.zeros((pairs.count, len(Relation), SIGNALS))
    diluted = moves[pairs.source] * pairs.dilution(told(moves))[:, None]
    np.add.at(features, (pairs.target, pairs.relation), diluted)
    return features.reshape(pairs.count, -1)
