"""Evaluates an expression with simpleeval, over amounts, dates and text."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from datetime import date, timedelta

from simpleeval import EvalWithCompoundTypes

from veriroute.core.rules.figures import Derivation, Figure
from veriroute.core.rules.grid import Value, day_of
from veriroute.core.values.text import text_key

# An empty cell, text where a number belongs, a division by zero.
UNANSWERABLE = (TypeError, ArithmeticError, LookupError)

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,11})(\.\d{1,9})?")


def _typed(value: Value) -> Value:
    """A literal, or a value that was read as a code, may be a number or a date."""
    if value is None:
        raise TypeError("the cell is empty")
    if isinstance(value, str):
        return Figure.printed(value) if _PLAIN_NUMBER.fullmatch(value) else day_of(value) or value
    return Figure(value) if type(value) in (int, float) else value


def number(value: Value) -> Figure:
    """A condition counts as 1 or 0."""
    if not isinstance(typed := _typed(value), int | float):
        raise TypeError("it is no number")
    return typed if isinstance(typed, Figure) else Figure(bool(typed))


def _add(left: Value, right: Value) -> Value:
    day, days = _typed(left), _typed(right)
    if isinstance(days, date):
        day, days = days, day
    return day + timedelta(number(days)) if isinstance(day, date) else number(left) + number(right)


def _subtract(left: Value, right: Value) -> Value:
    if isinstance(earlier := _typed(right), date):
        return Figure((_typed(left) - earlier) / timedelta(1))
    return _add(left, -number(right))


def _equal(left: Value, right: Value) -> Value:
    if isinstance(left, str) and isinstance(right, str):
        return text_key(left) == text_key(right)
    left, right = _typed(left), _typed(right)
    if type(left) is not type(right):
        raise TypeError("the two are of different types")
    return left == right


def _among(value: Value, others: Value) -> bool:
    if isinstance(others, str) and isinstance(value, str):
        return text_key(value) in text_key(others)
    return any(_equal(value, one) for one in others)


def _round(value: Value, places: Value = 0) -> Figure:
    return Figure(round(number(value), int(number(places))), derivation=Derivation.SUM)


def _on_typed(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *values: function(*map(_typed, values))


_OPERATORS = {
    ast.Add: _add,
    ast.Sub: _subtract,
    ast.Mult: lambda left, right: number(left) * number(right),
    ast.Div: lambda left, right: number(left) / number(right),
    ast.USub: lambda value: -number(value),
    ast.UAdd: number,
    ast.Not: _on_typed(operator.not_),
    ast.Eq: _equal,
    ast.NotEq: lambda left, right: _equal(left, right) != 1,
    ast.Lt: _on_typed(operator.lt),
    ast.LtE: _on_typed(operator.le),
    ast.Gt: _on_typed(operator.gt),
    ast.GtE: _on_typed(operator.ge),
    ast.In: _among,
    ast.NotIn: lambda value, others: not _among(value, others),
}
_FUNCTIONS = {
    "abs": lambda value: abs(number(value)),
    "min": _on_typed(min),
    "max": _on_typed(max),
    "round": _round,
}


class Evaluator:
    """Evaluates parsed expressions. An instance must not be shared between threads."""

    def __init__(self) -> None:
        self._simpleeval = EvalWithCompoundTypes(_OPERATORS, dict(_FUNCTIONS), {})

    def __call__(self, tree: ast.expr, values: Mapping[str, Value]) -> Value:
        """Returns `None` where the values leave the result unknown."""
        self._simpleeval.names = values
        try:
            return self._simpleeval.eval("", tree)
        except (*UNANSWERABLE, ValueError):  # as from rounding an infinite number
            return None
