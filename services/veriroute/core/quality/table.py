"""Precision, recall and F1 for each attribute and each system, and two systems side by side."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np
from msgspec import Struct

from veriroute.core.arrays import Flags, Floats, Ints
from veriroute.core.belief.estimate import Interval
from veriroute.core.quality.checked import Checked
from veriroute.core.quality.intervals import AuditSample, GoldSample, Resampler
from veriroute.errors import VerirouteError

Basis = Literal["gold", "audits"]


class NoComparisonError(VerirouteError):
    pass


class QualityRow(Struct, kw_only=True):
    """The fused values of an `attribute`, or a `system`'s own, or those of a system there.

    `checked` counts the audits, or the candidates in gold, that it rests on. With none it has no
    intervals. On audits, recall is among the values that some system found or someone typed.
    """

    attribute: str | None
    system: str | None
    basis: Basis
    checked: int
    precision: Interval | None = None
    recall: Interval | None = None
    f1: Interval | None = None


class Comparison(Struct, kw_only=True):
    """`difference` is the first's F1 less the second's, on the `documents` that both read.

    While its interval holds 0, nobody is `better`, and about so many `more` audits, or labelled
    documents, would tell them apart if the difference stays. That is `None` if no number would.
    """

    first: str
    second: str
    documents: int
    basis: Basis
    checked: int
    difference: Interval
    better: str | None
    more: int | None


def quality_table(checked: Checked, crossed: bool = False) -> list[QualityRow]:
    """With `crossed`, each system on each attribute too."""
    return list(_Measure(checked).rows(crossed))


def compared(checked: Checked, first: str, second: str) -> Comparison:
    for name in (first, second):
        if name not in checked.systems:
            known = ", ".join(checked.systems[:30])
            raise NoComparisonError(f"there is no system {name!r}; choose from {known}")
    rows = checked.read_by(first) & checked.read_by(second)
    group = 2 * checked.given_by(first) + checked.given_by(second)
    measure = _Measure(checked)
    basis, count = measure.basis(rows)
    if not count:
        raise NoComparisonError(
            f"no gold and no audit is on a document that {first} and {second} read"
        )
    rows = rows & measure.gold if basis == "gold" else rows
    difference = measure.sample(basis, rows, group, 4).interval(_f1_difference)
    documents = len(np.unique(checked.document[rows]))
    better = first if difference.low > 0 else second if difference.high < 0 else None
    more: int | None = 0
    if better is None:
        more = _more(difference, documents if basis == "gold" else count)
        if basis == "audits" and not checked.is_sample:  # to settle every fact ends all doubt
            more = min(more or len(rows), int((rows & ~checked.settled).sum())) or None
    return Comparison(
        first=first,
        second=second,
        documents=documents,
        basis=basis,
        checked=count,
        difference=difference,
        better=better,
        more=more,
    )


class _Measure:
    def __init__(self, checked: Checked) -> None:
        self._checked, self._resampler = checked, Resampler(checked)
        self.gold: Flags = checked.in_gold & checked.settled

    def rows(self, crossed: bool) -> Iterator[QualityRow]:
        checked = self._checked
        attributes = {name: checked.attribute == name for name in sorted(set(checked.attribute))}
        for name, rows in attributes.items():
            yield self._fused(name, rows)
        for system in checked.systems:
            read, given = checked.read_by(system), checked.given_by(system)
            for attribute, rows in [(None, read), *(attributes.items() if crossed else ())]:
                if (rows & given).any():
                    yield self._row(attribute, system, rows & read, given, *self.basis(rows & read))

    def basis(self, rows: Flags, gold_counts: bool = True) -> tuple[Basis, int]:
        """Chooses gold or audits, whichever has checked more of these rows."""
        audits, gold = int(self._checked.audited(rows).sum()), int((rows & self.gold).sum())
        return ("gold", gold) if gold_counts and gold > audits else ("audits", audits)

    def sample(
        self, basis: Basis, rows: Flags, group: Ints, groups: int, then: Ints | None = None
    ) -> GoldSample | AuditSample:
        if basis == "gold":
            return GoldSample(self._resampler, rows & self.gold, group, groups)
        then = group[self._checked.audits.row] if then is None else then
        return AuditSample(self._resampler, rows, group, groups, then)

    def _fused(self, attribute: str, rows: Flags) -> QualityRow:
        """Gold measures the fusion only through a model that has not seen it."""
        checked, held_out = self._checked, self._checked.held_out
        basis, count = self.basis(rows, gold_counts=held_out is not None)
        given = held_out if basis == "gold" and held_out is not None else checked.accepted
        return self._row(attribute, None, rows, given, basis, count)

    def _row(
        self,
        attribute: str | None,
        system: str | None,
        rows: Flags,
        given: Flags,
        basis: Basis,
        count: int,
    ) -> QualityRow:
        row = QualityRow(attribute=attribute, system=system, basis=basis, checked=count)
        if count:
            then = None if system else 1 * self._checked.audits.accepted
            sample = self.sample(basis, rows, 1 * given, 2, then)
            row.precision = sample.interval(_precision) if sample.sizes[1] else None
            row.recall, row.f1 = sample.interval(_recall), sample.interval(_f1)
        return row


def _share(part: Floats, whole: Floats) -> Floats:
    shares: Floats = np.minimum(part / np.maximum(whole, 1e-9), 1)
    return shares


def _precision(true: Floats, sizes: Floats) -> Floats:
    """Group 1 has the values that are given, and group 0 the rest."""
    return _share(true[1], sizes[1])


def _recall(true: Floats, _: Floats) -> Floats:
    return _share(true[1], true.sum(axis=0))


def _f1(true: Floats, sizes: Floats) -> Floats:
    return _share(2 * true[1], sizes[1] + true.sum(axis=0))


def _f1_difference(true: Floats, sizes: Floats) -> Floats:
    """Group 2 has the first system's values alone, group 1 the second's, and group 3 both's."""
    first, second = (
        _share(2 * (true[own] + true[3]), sizes[own] + sizes[3] + true.sum(axis=0))
        for own in (2, 1)
    )
    return first - second


def _more(difference: Interval, done: int) -> int | None:
    """An interval narrows as the root of the number of observations."""
    value = difference.value
    if not value:
        return None
    margin = value - difference.low if value > 0 else difference.high - value
    return max(math.ceil(done * ((margin / value) ** 2 - 1)), 1)
