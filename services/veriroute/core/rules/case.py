"""A case is a rule applied to one document or item. It judges combinations of values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from veriroute.core.rules.figures import RuleOutcome
from veriroute.core.rules.grid import Choice, GridRow, Value

Changes = Mapping[Choice, int]  # the choices that do not take their leading option
Judge = Callable[[Changes], RuleOutcome | None]


class RuleCase(Protocol):
    """A rule applied to one `row`. `rule` is its name, and `cost` counts the cells it reads."""

    rule: str
    row: GridRow
    choices: Sequence[Choice]
    cost: int

    def judge(self) -> Judge:
        """Judges changes to the options that lead now. `None` is an unknown outcome."""

    def complaint(self) -> str:
        """What is wrong with the leading options, as a clause."""


def picked(choice: Choice | None, changes: Changes) -> Value:
    """Returns a choice's leading option, unless `changes` has another. `None` is an empty cell."""
    if choice is None:
        return None
    return choice.options[changes[choice] if choice in changes else choice.leader()]


def outcome_of(result: Value) -> RuleOutcome | None:
    if result is None or isinstance(result, RuleOutcome):
        return result
    return RuleOutcome(bool(result))
