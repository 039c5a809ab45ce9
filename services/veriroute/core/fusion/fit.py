"""Fitting: cross-validate a method, judge its calibration and place its threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import msgspec
import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.candidates.voters import with_systems
from veriroute.core.examples import DRAWN, FOLDS, Example, folds_of, sample_weights
from veriroute.core.fusion.calibration import is_calibrated, labels_missing
from veriroute.core.fusion.labelled import Labelled, Split
from veriroute.core.fusion.learning import learn
from veriroute.core.fusion.model import Chances, Ensemble, chances_of, marginals
from veriroute.core.fusion.options import Kind, Options
from veriroute.core.fusion.vote import Vote
from veriroute.core.fusion.weighting import VOTES, fit_vote
from veriroute.core.logistic import chance_of, fit_logistic, log_odds
from veriroute.core.threshold import choose_threshold
from veriroute.messages.identity import unit_interval
from veriroute.settings import Settings

# Past this many candidates a sample of the documents is fitted, which bounds time and memory.
# Both grow with the systems too, so with more than usual the sample is smaller in proportion.
MAX_CANDIDATES = 60_000
_USUAL_SYSTEMS = 12
_MOST_EVOLVED = 100  # systems, past which the trees see the precision-weighted vote instead


@dataclass(frozen=True)
class EnsembleFit:
    """`chances` are each example's from a fit that did not see it."""

    ensemble: Ensemble
    chances: list[Chances]
    labels_missing: int = 0

    @property
    def held_out(self) -> list[Floats]:
        return [own.priors for own in self.chances]


def fit_ensemble(
    examples: Sequence[Example], settings: Settings, method: str | None = None, rough: bool = False
) -> EnsembleFit:
    """`method` overrides the setting. With no label at all, the result is the untrained model.

    A `rough` fit has two folds and no trees, which saves three quarters of the time.
    """
    chosen, folds = _sample(examples), folds_of(examples, 2 if rough else FOLDS)
    served, method = [_as_served(examples[i]) for i in chosen], method or settings.ensemble.method
    fit = _fit(served, [folds[i] for i in chosen], method, settings, rough)
    held_out = dict(zip(chosen, fit.chances, strict=True))
    others = [index for index in range(len(examples)) if index not in held_out]
    held_out |= zip(others, fit.ensemble.decide([examples[i].tally for i in others]), strict=True)
    return replace(fit, chances=[held_out[index] for index in range(len(examples))])


def _sample(examples: Sequence[Example]) -> list[int]:
    """Gold and documents with verdicts take turns: a new system may be in the latter alone."""
    order = sorted(
        range(len(examples)), key=lambda i: unit_interval("fit", examples[i].tally.doc_id)
    )
    gold = [i for i in order if examples[i].complete]
    partial = [i for i in order if not examples[i].complete]
    partial.sort(key=lambda i: -examples[i].known.sum() / max(len(examples[i].truth), 1))
    chosen, size = [], 0.0
    for index in (i for pair in zip_longest(gold, partial) for i in pair if i is not None):
        if size < MAX_CANDIDATES:
            chosen.append(index)
            example = examples[index]
            size += len(example.truth) * max(1, len(example.tally.voters) / _USUAL_SYSTEMS)
    return sorted(chosen, key=lambda i: examples[i].tally.doc_id)


def _as_served(example: Example) -> Example:
    """A system that mostly ran on labelled documents is left out of as many of them."""
    tally = example.tally
    absent = {s for s, own in tally.systems.items() if unit_interval(s, tally.doc_id) >= own.reach}
    if not absent:
        return example
    return replace(example, tally=with_systems(tally, lambda s: None if s in absent else s))


def _fit(
    examples: Sequence[Example], folds: list[int], method: str, settings: Settings, rough: bool
) -> EnsembleFit:
    labelled = Labelled.of(examples)
    options, splits = labelled.options, labelled.splits(folds)
    if not labelled.known.any():
        return EnsembleFit(Ensemble(), list(Ensemble().decide(options.tallies)))
    if method in VOTES:
        learned, (vote, scores) = None, _calibrated_vote(labelled, splits, method, settings)
    else:
        vote = fit_vote(
            labelled, "ga" if len(options.systems) <= _MOST_EVOLVED else "weighted", settings
        )
        learned, scores = learn(labelled, splits, vote.margins(options), settings.seed, not rough)
    chances = marginals(options, scores)
    threshold = float(chance_of(np.array(vote.intercept)))  # the vote's own decision
    if learned:
        threshold = _as_many(options, chances)
    if learned or settings.ensemble.min_precision is not None:
        threshold = choose_threshold(options.per_tally(chances), examples, settings, threshold)
    weights = options.padded(options.rows_of(sample_weights(examples)))
    ensemble = Ensemble(
        method=method,
        vote=vote,
        threshold=threshold,
        calibrated=is_calibrated(chances, labelled.truth, weights, options.document),
        learned=learned,
        trained=bool(labelled.known.sum() >= settings.trainer.min_labels / 2),
    )
    missing = 0 if ensemble.calibrated else labels_missing(int(np.count_nonzero(weights)))
    return EnsembleFit(ensemble, chances_of(options, scores), missing)


def _calibrated_vote(
    labelled: Labelled, splits: Sequence[Split], method: str, settings: Settings
) -> tuple[Vote, Floats]:
    """One of the paper's votes with Platt's scaling, and its out-of-fold scores."""
    options, margins = labelled.options, np.zeros(len(labelled.options))
    for training, rows in splits:
        margins[rows] = fit_vote(training, method, settings).margins(options)[rows]
    vote = fit_vote(labelled, method, settings)
    drawn = labelled.known & (labelled.origin == DRAWN) & (options.kind != Kind.UNKNOWN)
    start = vote.slope * margins[drawn]
    design = np.column_stack([start, ~options.answered[drawn]])
    steeper, intercept = fit_logistic(design, labelled.truth[drawn], np.array([0.5, 1.3]), start)
    slope = vote.slope * max(1 + float(steeper), 0.05)
    vote = msgspec.structs.replace(vote, slope=slope, intercept=float(intercept))
    return vote, vote.scores(options, margins)


def _as_many(options: Options, chances: Floats) -> float:
    """The threshold that accepts as many spans as no labels would, so only their ranking changes.

    Of those that do, it is the nearest to where the doubtful spans have moved.
    """
    if not (found := ~options.answered).any():
        return 0.5
    before = options.padded(options.rows_of(Ensemble().predict(options.tallies)))[found]
    after = log_odds(chances[found])
    moved = np.average(after - log_odds(before), weights=(before * (1 - before)) ** 2)
    ranked, accepted = np.r_[np.inf, -np.sort(-after), -np.inf], np.sum(before >= 0.5)
    return float(
        chance_of(np.array(moved).clip(ranked[accepted + 1] + 1e-9, ranked[accepted] - 1e-9))
    )
