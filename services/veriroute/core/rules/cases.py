"""All the cases of a document: its checksums, and the rules in the settings."""

from collections.abc import Iterator, Mapping, Sequence

from veriroute.core.rules.case import Changes, Judge, RuleCase, outcome_of, picked
from veriroute.core.rules.evaluation import Evaluator
from veriroute.core.rules.expressions import expression_cases
from veriroute.core.rules.functions import FunctionCase
from veriroute.core.rules.grid import Choice, Grid, GridRow
from veriroute.messages.profile import AttributeProfile
from veriroute.settings import Settings
from veriroute.settings.attributes import AttributeSettings
from veriroute.settings.checksums import checked


def checksums_of(settings: Settings, attributes: Mapping[str, AttributeProfile]) -> dict[str, str]:
    """Maps attributes to checksums. The settings cover the attributes that only a person gave."""
    described: list[tuple[str, AttributeProfile | AttributeSettings]] = [
        *attributes.items(),
        *settings.attributes.items(),
    ]
    return {name: own.checksum for name, own in described if own.checksum}


def has_rules(settings: Settings, attributes: Mapping[str, AttributeProfile]) -> bool:
    return bool(settings.documents.rules or checksums_of(settings, attributes))


def cases_of(
    grid: Grid, settings: Settings, attributes: Mapping[str, AttributeProfile]
) -> Iterator[RuleCase]:
    for name, checksum in checksums_of(settings, attributes).items():
        rows = grid.rows(grid.list_of([name]))
        yield from (ChecksumCase(name, checksum, row) for row in rows if name in row.cells)
    evaluate = Evaluator()
    for position, rule in enumerate(settings.documents.rules, 1):
        if isinstance(rule, str):
            yield from expression_cases(rule, grid, evaluate)
        else:
            yield FunctionCase(rule, position, grid)


class ChecksumCase:
    cost = 1

    def __init__(self, attribute: str, checksum: str, row: GridRow) -> None:
        self.rule, self.row = f"{checksum}({attribute})", row
        self.choices: Sequence[Choice] = [row.cells[attribute]]
        self._attribute, self._checksum = attribute, checksum

    def judge(self) -> Judge:
        return lambda changes: outcome_of(checked(self._checksum, self._text(changes)) is not None)

    def complaint(self) -> str:
        kind = self._checksum.rpartition(".")[2].upper()
        return f"{self._attribute} is {self._text({})}, which is not a valid {kind} number"

    def _text(self, changes: Changes) -> str:
        return str(picked(self.choices[0], changes))
