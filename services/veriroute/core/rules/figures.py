"""Numbers whose arithmetic and comparisons allow for the rounding on a printed page."""

import math
from collections.abc import Callable
from enum import IntEnum
from typing import Any

CENT = 0.01
_FLOAT_NOISE = 1e-14


class RuleOutcome(IntEnum):
    """A rule's result. BROKEN and KEPT equal False and True, so a condition can return them."""

    BROKEN = 0
    KEPT = 1
    ROUNDED = 2


class Derivation(IntEnum):
    """How a number came about. Each allows for more rounding than the one before."""

    PRINTED = 0
    SUM = 1
    PRODUCT = 2


class Figure(float):
    """A float that may be `slack` away from the number that it was rounded from.

    `unit` is its last decimal place, a cent at most.
    """

    __slots__ = ("derivation", "slack", "unit")
    slack: float
    unit: float
    derivation: Derivation

    def __new__(
        cls,
        value: float,
        slack: float = 0.0,
        unit: float = CENT,
        derivation: Derivation = Derivation.PRINTED,
    ) -> "Figure":
        figure = super().__new__(cls, value)
        figure.slack, figure.unit, figure.derivation = slack, unit, derivation
        return figure

    @classmethod
    def printed(cls, digits: str) -> "Figure":
        """A number such as 3 or 1.5 is taken as exact, and one such as 0.83 as rounded."""
        places = len(digits.partition(".")[2])
        unit = min(10.0**-places, CENT)
        return cls(float(digits), unit / 2 if places > 1 else 0.0, unit)

    def __add__(self, other: Any) -> "Figure":
        if not isinstance(other, int | float):
            return NotImplemented
        term = _figure(other)
        slack, unit = math.hypot(self.slack, term.slack), min(self.unit, term.unit)
        return Figure(
            float(self) + float(term),
            slack,
            unit,
            max(self.derivation, term.derivation, Derivation.SUM),
        )

    def __mul__(self, other: Any) -> "Figure":
        if not isinstance(other, int | float):
            return NotImplemented
        factor, own = _figure(other), float(self)
        slack = self.slack * abs(float(factor)) + factor.slack * abs(own)
        return Figure(own * float(factor), slack, min(self.unit, factor.unit), Derivation.PRODUCT)

    def __truediv__(self, other: Any) -> "Figure":
        divisor = _figure(other)
        inverse = 1 / float(divisor)
        return self * Figure(inverse, divisor.slack * inverse * inverse, divisor.unit)

    def __neg__(self) -> "Figure":
        return Figure(-float(self), self.slack, self.unit, self.derivation)

    def __abs__(self) -> "Figure":
        return -self if float(self) < 0 else self

    def __sub__(self, other: Any) -> "Figure":
        return self + -_figure(other)

    def __rsub__(self, other: Any) -> "Figure":
        return -self + _figure(other)

    def __rtruediv__(self, other: Any) -> "Figure":
        return _figure(other) / self

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        given = _figure(other)
        gap = abs(float(self) - float(given)) - _FLOAT_NOISE * abs(float(self)) - 1e-9
        unit, slack = max(self.unit, given.unit), self.slack + given.slack
        if not (self.derivation or given.derivation):
            return RuleOutcome(gap <= 0)
        if gap <= unit / 2:
            return RuleOutcome.KEPT
        # Where nothing has cents, as in yen, a product is rounded up or down to a whole number.
        is_whole = not slack and any(
            one.derivation == Derivation.PRODUCT and whole.is_integer()
            for one, whole in ((self, given), (given, self))
        )
        return (
            RuleOutcome.ROUNDED
            if gap <= max(slack, 0.99 if is_whole else unit)
            else RuleOutcome.BROKEN
        )

    def __ne__(self, other: Any) -> bool:
        return not (isinstance(other, int | float) and self == other)

    def __le__(self, other: Any) -> Any:
        return self._at_most(float.__le__, other)

    def __ge__(self, other: Any) -> Any:
        return self._at_most(float.__ge__, other)

    __radd__, __rmul__, __hash__ = __add__, __mul__, float.__hash__

    def _at_most(self, compare: Callable[[float, Any], bool], other: Any) -> Any:
        return compare(self, other) or self == other

    def __str__(self) -> str:
        places = max(2, round(-math.log10(self.unit)))
        return f"{float(self):,.{places}f}".removesuffix("." + "0" * places)


def _figure(number: float) -> Figure:
    """A plain number is exact."""
    if not isinstance(number, int | float):
        raise TypeError(f"{number!r} is no number")
    return number if isinstance(number, Figure) else Figure(number)
