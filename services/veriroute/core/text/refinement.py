"""Fits the refiner, and keeps it only if cross-validation shows that the text earns its cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats
from scipy.special import expit

from veriroute.core.arrays import Floats
from veriroute.core.examples import Example, sample_weights
from veriroute.core.fusion.selection import selection_shift
from veriroute.core.logistic import fit_logistic, log_loss
from veriroute.core.text.pooling import Singles, Span, SpanFeatures, span_of
from veriroute.core.text.refiner import FEATURES, Refiner, features_of, kinds_of
from veriroute.core.text.typer import Typer

_FEWEST_VALUES = 3  # of an attribute, for the typer to learn it
_LEAST_GAIN = 0.02  # as a share of the log loss
_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Encoded:
    """An example with its features, its fold, and the ensemble's out-of-fold priors."""

    example: Example
    rows: SpanFeatures
    priors: Floats
    fold: int


@dataclass(frozen=True)
class TextTrial:
    """`refiners[fold]` did not see that fold. `gain` is the share of log loss that text removed."""

    refiner: Refiner
    refiners: dict[int, Refiner]
    gain: float
    earned: bool


def try_text(encoded: Sequence[Encoded], encoder: str, seed: int) -> TextTrial | None:
    """`None` if there is too little to learn from. The refiners' thresholds are left at 0."""
    attributes = _learnable_attributes([item.example for item in encoded])
    if not attributes:
        return None
    typer, span_folds = _typer_for(encoded, attributes, seed)
    maps = {fold: typer.fit(span_folds != fold) for fold in {item.fold for item in encoded}}
    table = _Table(encoded, attributes, maps)
    if len(np.unique(table.folds[table.standing > 0])) < 2:
        return None

    def refiner(typer_map: Singles, weights: Floats) -> Refiner:
        return Refiner(
            encoder=encoder,
            attributes=attributes,
            typer=typer_map.astype("<f4").tobytes(),
            weights=weights[:FEATURES].tolist(),
            intercepts=weights[FEATURES:].tolist(),
            threshold=0,
        )

    weights = {fold: table.fit(table.folds != fold) for fold in maps}
    without_text = {fold: table.fit(table.folds != fold, text=False) for fold in maps}
    return TextTrial(
        refiner(typer.fit(span_folds >= 0), table.fit(table.folds >= 0)),
        {fold: refiner(maps[fold], weights[fold]) for fold in maps},
        *_compare(table.losses(without_text), table.losses(weights)),
    )


def _compare(before: Floats, after: Floats) -> tuple[float, bool]:
    """A paired t-test over documents, since a document's candidates err together."""
    gains = before - after
    margin = stats.t.ppf(_CONFIDENCE, len(gains) - 1) * stats.sem(gains)
    gain = float(gains.sum() / before.sum())
    return gain, bool(gain >= _LEAST_GAIN and gains.mean() > margin)


def _learnable_attributes(examples: Sequence[Example]) -> list[str]:
    counts: Counter[str] = Counter()
    for example in examples:
        tally = example.tally
        counts.update(tally.candidates[i].attribute for i in np.flatnonzero(example.truth == 1))
        counts.update(value.attribute for value in tally.unfound)
    return sorted(attribute for attribute, count in counts.items() if count >= _FEWEST_VALUES)


def _typer_for(
    encoded: Sequence[Encoded], attributes: Sequence[str], seed: int
) -> tuple[Typer, NDArray[np.intp]]:
    """A typer over the distinct spans of known truth, and their folds."""
    column = {attribute: index for index, attribute in enumerate(attributes)}
    rows: list[SpanFeatures] = []
    folds, weights, true_cells = [], [], []
    for item in encoded:
        tally, seen = item.example.tally, dict[Span, int]()
        truth = np.r_[item.example.truth, np.ones(len(tally.unfound))]
        for index, candidate in enumerate(tally.all_values):
            if np.isnan(truth[index]):
                continue
            span = seen.setdefault(span_of(candidate), len(rows))
            if span == len(rows):
                rows.append(item.rows[index])
                folds.append(item.fold)
                weights.append(0.0)
            # The votes already reject most false spans, so the plausible ones count for more.
            weight = 1 if truth[index] else min(1, 0.1 + 4 * item.priors[index])
            weights[span] = max(weights[span], weight)
            if truth[index] and candidate.attribute in column:
                true_cells.append((span, column[candidate.attribute]))
    values = np.zeros((len(rows), len(attributes)))
    values[tuple(np.transpose(true_cells))] = 1
    return Typer(np.array(rows), values, np.array(weights), seed), np.array(folds)


class _Table:
    """The candidates of known truth, with features from typers that did not see their folds."""

    def __init__(
        self, encoded: Sequence[Encoded], attributes: Sequence[str], maps: dict[int, Singles]
    ) -> None:
        standings, parts = sample_weights([item.example for item in encoded]), []
        for document, (item, standing) in enumerate(zip(encoded, standings, strict=True)):
            tally, truth = item.example.tally, item.example.truth
            kinds = kinds_of(tally.candidates, attributes)
            features = features_of(tally, item.rows, item.priors, kinds, maps[item.fold])
            place = np.tile([document, item.fold], (len(kinds), 1))
            used = item.example.known & (kinds >= 0)
            parts.append(
                [
                    part[used]
                    for part in (features, kinds, truth, standing, place, item.example.origin)
                ]
            )
        features, kinds, self._truth, self.standing, place, origin = map(
            np.concatenate, zip(*parts, strict=True)
        )
        self._documents, self.folds = place.T
        self._offset = features[:, 0] + selection_shift(features[:, 0], self._truth, origin)
        membership = sparse.eye_array(len(attributes), format="csr")[kinds]
        self._inputs = sparse.hstack([sparse.csr_array(features), membership], format="csr")
        self._basis = self._news()

    def _news(self) -> Floats:
        """Combinations of the inputs: the prior, a constant, and what is new in each other feature.

        Taking out what the prior and the attribute predict of a feature leaves the ensemble's
        calibration alone, and needs no weight per attribute.
        """
        size = self._inputs.shape[1]
        given, text = np.r_[0, FEATURES:size], np.arange(1, FEATURES)
        doubt = expit(self._offset) * expit(-self._offset)
        moments = ((self._inputs.T * doubt) @ self._inputs).toarray() / max(doubt.sum(), 1e-9)
        basis = np.zeros((size, FEATURES + 1))
        basis[0, 0], basis[FEATURES:, 1], basis[text, text + 1] = 1, 1, 1
        basis[given, 2:] = -np.linalg.lstsq(moments[given][:, given], moments[given][:, text])[0]
        spread = np.einsum("ij,ik,kj->j", basis[:, 2:], moments, basis[:, 2:])
        basis[:, 2:] /= np.sqrt(np.maximum(spread, 1e-6))
        return basis

    def fit(self, chosen: NDArray[np.bool_], text: bool = True) -> Floats:
        basis = self._basis if text else self._basis[:, :2]
        spread = np.r_[0.1, 0.1, np.full(FEATURES - 1, 0.3)][: basis.shape[1]]
        inputs = self._inputs[chosen] @ basis
        return basis @ fit_logistic(inputs, self._truth[chosen], spread, self._offset[chosen])

    def losses(self, weights: dict[int, Floats]) -> Floats:
        """The held-out log loss of each document that counts."""
        scores = self._offset.copy()
        for fold, own in weights.items():
            scores[self.folds == fold] += self._inputs[self.folds == fold] @ own
        losses = np.bincount(self._documents, self.standing * log_loss(scores, self._truth))
        counted: Floats = losses[np.unique(self._documents[self.standing > 0])]
        return counted
