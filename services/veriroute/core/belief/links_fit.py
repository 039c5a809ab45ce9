"""Learns the links, by revealing some labels and predicting the rest from them."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from msgspec.structs import replace

from veriroute.core.arrays import Floats
from veriroute.core.belief.links import SIGNALS, Links, Pairs, Relation, decidedness, signals
from veriroute.core.belief.misses import USUAL_FIELD_MISSES, USUAL_SPAN_MISSES, vacant_stretches
from veriroute.core.candidates.overlaps import overlaps
from veriroute.core.examples import Example
from veriroute.core.fusion.selection import selection_shift
from veriroute.core.logistic import fit_logistic, log_odds

_REPEATS = 8
_SPREAD = 0.5  # narrow, since each label is counted once per repeat
_MOST_CANDIDATES = 30_000
_VERDICTS_REVEALED = 0.7
_ASSUMED = 10  # the usual rates of misses count for this many places


def fit_links(examples: Sequence[Example], priors: Sequence[Floats], seed: int) -> Links:
    """`priors` must be out of fold. With few labels the prior keeps the links near nothing.

    They are learned from gold, and from trusted verdicts only if there is none.
    """
    random = np.random.default_rng(seed)
    from_gold = any(example.complete for example in examples)
    rows, offsets, truths, origins, seen = [], [], [], [], 0
    for index in random.permutation(len(examples)):
        example, prior = examples[index], priors[index]
        if example.complete != from_gold or example.known.sum() < 2:
            continue
        pairs = Pairs.of(example.tally.candidates)
        # As in service, it is mostly the doubtful candidates whose truth comes to light.
        chance = 0.03 + 2 * prior * (1 - prior) if from_gold else _VERDICTS_REVEALED
        for _ in range(_REPEATS):
            revealed = example.known & (random.random(len(prior)) < chance)
            features = _features(pairs, signals(prior, np.where(revealed, example.truth, prior)))
            useful = features.any(axis=1) & example.known
            rows.append(features[useful])
            offsets.append(log_odds(prior[useful]))
            truths.append(example.truth[useful])
            origins.append(example.origin[useful])
        if (seen := seen + len(prior)) > _MOST_CANDIDATES:
            break
    if not sum(map(len, rows)):
        return _misses(examples)
    spread = np.full(len(Relation) * SIGNALS, _SPREAD)
    offset, truth = np.concatenate(offsets), np.concatenate(truths)
    offset += selection_shift(offset, truth, np.concatenate(origins))
    weights = fit_logistic(np.vstack(rows), truth, spread, offset)
    by_relation = weights.reshape(len(Relation), SIGNALS)
    return replace(_misses(examples), weights=by_relation.round(4).tolist(), steer=from_gold)


def _misses(examples: Sequence[Example]) -> Links:
    fields, spans = (
        _ASSUMED * np.array([usual, 1]) for usual in (USUAL_FIELD_MISSES, USUAL_SPAN_MISSES)
    )
    for example in (example.gold_only() for example in examples if example.complete):
        found, unfound = example.tally.candidates, example.tally.unfound
        filled = {c.field for c in compress(found, example.truth)}
        vacant = {c.field for c in found} - filled - {None}
        fields += len(vacant.intersection(c.field for c in unfound)), len(vacant)
        shares = vacant_stretches(found, example.truth)
        own, other = overlaps([*found, *unfound])
        beside = np.append(shares, np.zeros(len(unfound)))[other] > 1e-6
        spans += len(np.unique(own[beside & (own >= len(found))])), shares.sum()
    field, span = (round(min(float(missed / vacant), 1), 3) for missed, vacant in (fields, spans))
    return Links(field_misses=field, span_misses=span)


def _features(pairs: Pairs, moves: Floats) -> Floats:
    features = np.zeros((pairs.count, len(Relation), SIGNALS))
    diluted = moves[pairs.source] * pairs.dilution(decidedness(moves))[:, None]
    np.add.at(features, (pairs.target, pairs.relation), diluted)
    return features.reshape(pairs.count, -1)
