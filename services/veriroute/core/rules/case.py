"""A case is a rule applied to one document or item. It judges combinations of values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from veriroute.core.rules.figures import RuleOutcome
from veriroute.core.rules.grid import Choice, Row, Value

Changes = Mapping[Choice, int]  # the choices that do not take their leading option
Judge = Callable[[Changes], RuleOutcome | None]


class RuleCase(Protocol):
    """`rule` names what its rates are learned under. `cost` is that of judging it, in cells."""

    rule: str
    row: Row
    choices: Sequence[Choice]
    cost: int

    def judge(self) -> Judge:
        """Judges changes to the options that lead now. `None` is an unknown outcome."""

    def complaint(self) -> str:
        """What is wrong with the leading options, as a clause."""


def picked(choice: Choice | None, changes: Changes) -> Value:
    """Its leading option, unless the changes have another. A cell with no choice is empty."""
    if choice is None:
        return None
    return choice.options[changes[choice] if choice in changes else choice.leader()]


def outcome_of(result: Value) -> RuleOutcome | None:
    if result is None or isinstance(result, RuleOutcome):
        return result
    return RuleOutcome(bool(result))
