"""Fitting: cross-validate the methods, keep one, calibrate it and place its threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest

import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.examples import Example, folds_of
from veriroute.core.fusion.calibration import Calibration, fit_calibration
from veriroute.core.fusion.model import PROPOSED, Ensemble
from veriroute.core.fusion.selection import choose_method
from veriroute.core.fusion.stacking import fit_stacker
from veriroute.core.fusion.table import Labelled
from veriroute.core.fusion.vote import Vote
from veriroute.core.fusion.weighting import VOTES, fit_vote
from veriroute.core.threshold import choose_threshold
from veriroute.messages.identity import unit_interval
from veriroute.settings import Settings

# Past this many candidates a sample of the documents is fitted, which bounds time and memory.
# Both grow with the systems too, so with more than usual the sample is smaller in proportion.
MAX_CANDIDATES = 60_000
_USUAL_SYSTEMS = 12
_FEW_LABELS = 10


@dataclass(frozen=True)
class EnsembleFit:
    """`held_out` has each example's priors from a fit that did not see it."""

    ensemble: Ensemble
    held_out: list[Floats]


def fit_ensemble(
    examples: Sequence[Example], settings: Settings, method: str | None = None
) -> EnsembleFit:
    """`method` overrides the setting. With no label at all, the result is the untrained vote."""
    chosen, folds = _sample(examples), folds_of(examples)
    fitting = _Fitting([examples[i] for i in chosen], [folds[i] for i in chosen], settings)
    fit = fitting.best(method or settings.ensemble.method)
    held_out = dict(zip(chosen, fit.held_out, strict=True))
    others = [index for index in range(len(examples)) if index not in held_out]
    held_out |= zip(others, fit.ensemble.predict([examples[i].tally for i in others]), strict=True)
    return EnsembleFit(fit.ensemble, [held_out[index] for index in range(len(examples))])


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


class _Fitting:
    def __init__(self, examples: Sequence[Example], folds: list[int], settings: Settings) -> None:
        self._examples, self._settings = examples, settings
        self._labelled = Labelled.of(examples)
        self._splits = self._labelled.splits(folds)
        self._vote = cache(self._cross_validated_vote)

    def best(self, method: str) -> EnsembleFit:
        labelled = self._labelled
        if not labelled.known.any():
            return EnsembleFit(Ensemble(), Ensemble().predict(labelled.table.tallies))
        if method != "auto":
            return self._fit(method)
        if not labelled.in_gold.any():
            return self._fit("stack")
        fits = {name: self._fit(name) for name in (*VOTES, "stack")}
        held_out = {name: labelled.table.rows_of(fit.held_out) for name, fit in fits.items()}
        return fits[choose_method(held_out, labelled)]

    def _fit(self, method: str) -> EnsembleFit:
        labelled, table, stacker = self._labelled, self._labelled.table, None
        vote, scores = self._vote("ga" if method == "stack" else method)
        prior, give, shift = Calibration(), 0.5, 1.0
        if method == "stack":
            stacker, scores = fit_stacker(labelled, self._splits, scores, self._settings.seed)
            prior, give = Calibration(below=1.0, above=1.0), 0.4
            # With no gold, verdicts have placed the boundary, and a few audits would only shake it.
            shift = 0.8 if labelled.in_gold.any() else 0.25
        # Labels that were sought where the model was in doubt make it look vaguer than it is.
        fair = labelled.in_gold | (labelled.audited & labelled.known)
        rows = fair if fair.sum() >= _FEW_LABELS else labelled.known
        calibration = fit_calibration(scores[rows], labelled.truth[rows], prior, give, shift)
        chances = calibration(scores)
        if stacker is None and labelled.in_gold.any():
            threshold = float(calibration(np.zeros(1))[0])  # the vote's own decision
        else:
            threshold = choose_threshold(
                table.per_tally(chances, 0), self._examples, self._settings
            )
        ensemble = Ensemble(method, vote, calibration, threshold, True, stacker)
        return EnsembleFit(ensemble, table.per_tally(chances, PROPOSED * threshold))

    def _cross_validated_vote(self, method: str) -> tuple[Vote, Floats]:
        table = self._labelled.table
        margins = np.zeros(len(table))
        for training, rows in self._splits:
            margins[rows] = fit_vote(training, method, self._settings).margins(table)[rows]
        return fit_vote(self._labelled, method, self._settings), margins
