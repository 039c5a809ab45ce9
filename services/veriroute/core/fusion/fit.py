"""Fitting: cross-validate a method, calibrate it and place its threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.candidates.voters import with_systems
from veriroute.core.examples import DRAWN, Example, folds_of, sample_weights
from veriroute.core.fusion.agreement import agreement
from veriroute.core.fusion.blend import fit_blend
from veriroute.core.fusion.calibration import Calibration, fit_calibration, labels_missing
from veriroute.core.fusion.labelled import Labelled
from veriroute.core.fusion.model import PROPOSED, Ensemble, within_fields
from veriroute.core.fusion.stacking import fit_stacker
from veriroute.core.fusion.vote import Vote
from veriroute.core.fusion.weighting import VOTES, fit_vote
from veriroute.core.threshold import choose_threshold
from veriroute.messages.identity import unit_interval
from veriroute.settings import Settings

# Past this many candidates a sample of the documents is fitted, which bounds time and memory.
# Both grow with the systems too, so with more than usual the sample is smaller in proportion.
MAX_CANDIDATES = 60_000
_USUAL_SYSTEMS = 12


@dataclass(frozen=True)
class EnsembleFit:
    """`held_out` has each example's priors from a fit that did not see it."""

    ensemble: Ensemble
    held_out: list[Floats]
    labels_missing: int = 0


def fit_ensemble(
    examples: Sequence[Example], settings: Settings, method: str | None = None
) -> EnsembleFit:
    """`method` overrides the setting. With no label at all, the result is the untrained model."""
    chosen, folds = _sample(examples), folds_of(examples)
    fitting = _Fitting(
        [_as_served(examples[i]) for i in chosen], [folds[i] for i in chosen], settings
    )
    fit = fitting.fit(method or settings.ensemble.method)
    held_out = dict(zip(chosen, fit.held_out, strict=True))
    others = [index for index in range(len(examples)) if index not in held_out]
    held_out |= zip(others, fit.ensemble.predict([examples[i].tally for i in others]), strict=True)
    return replace(fit, held_out=[held_out[index] for index in range(len(examples))])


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


class _Fitting:
    def __init__(self, examples: Sequence[Example], folds: list[int], settings: Settings) -> None:
        self._examples, self._settings = examples, settings
        self._labelled = Labelled.of(examples)
        self._splits = self._labelled.splits(folds)

    def fit(self, method: str) -> EnsembleFit:
        labelled, table, settings = self._labelled, self._labelled.table, self._settings
        if not labelled.known.any():
            return EnsembleFit(Ensemble(), Ensemble().predict(table.tallies))
        vote, scores = self._vote(method)
        stacker, blend, prior = None, None, Calibration()
        if method not in VOTES:
            agreed, margins = agreement(table), scores
            stacker, stacked = fit_stacker(labelled, self._splits, margins, agreed, settings.seed)
            blend = fit_blend(labelled, agreed, stacked, margins, whole_way=method == "stack")
            scores, prior = (
                blend(table, agreed, stacked, margins),
                Calibration(below=1.0, above=1.0),
            )
        drawn = labelled.origin == DRAWN
        calibration = fit_calibration(scores[drawn], labelled.truth[drawn], prior)
        chances = within_fields(table, calibration(scores))
        # A score of 0 is the vote's own decision, and for a blend the untrained one.
        threshold = float(calibration(np.zeros(1))[0])
        if blend or settings.ensemble.min_precision is not None:
            threshold = choose_threshold(
                table.per_tally(chances, 0), self._examples, settings, threshold
            )
        weights = table.rows_of(sample_weights(self._examples))
        missing = labels_missing(chances, labelled.truth, weights, table.document)
        ensemble = Ensemble(
            method=method,
            vote=vote,
            calibration=calibration,
            threshold=threshold,
            calibrated=not missing,
            stacker=stacker,
            blend=blend,
            trained=bool(labelled.known.sum() >= settings.trainer.min_labels / 2),
        )
        return EnsembleFit(ensemble, table.per_tally(chances, PROPOSED * threshold), missing)

    def _vote(self, method: str) -> tuple[Vote, Floats]:
        """The vote, and its out-of-fold margins."""
        table = self._labelled.table
        margins = np.zeros(len(table))
        for training, rows in self._splits:
            margins[rows] = fit_vote(training, method, self._settings).margins(table)[rows]
        return fit_vote(self._labelled, method, self._settings), margins
