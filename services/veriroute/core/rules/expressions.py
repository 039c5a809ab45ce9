"""The cases of a rule that is written as an expression."""

import ast
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from veriroute.core.rules.case import Changes, Judge, RuleCase, outcome_of, picked
from veriroute.core.rules.evaluation import UNANSWERABLE, Evaluator, number
from veriroute.core.rules.figures import CENT, Derivation, Figure
from veriroute.core.rules.grid import Choice, Grid, GridRow, Value
from veriroute.settings.expressions import Expression, parse_rule

MAX_TERMS = 200_000  # of one rule in one document, where each line has a sum of its own


def expression_cases(text: str, grid: Grid, evaluate: Evaluator) -> Iterator[RuleCase]:
    rule, terms = parse_rule(text), 0
    lists = {name: grid.list_of(term.names) for name, term in rule.sums.items()}
    for row in grid.rows(grid.list_of(rule.names)):
        sums = {name: grid.rows(own, row) for name, own in lists.items()}
        if (terms := terms + sum(map(len, sums.values()))) > MAX_TERMS:
            return
        yield ExpressionCase(text, row, sums, evaluate)


class _Sum:
    """A sum over rows. A change to it is worked out from the rows that the change touches."""

    def __init__(self, term: Expression, rows: Sequence[GridRow], evaluate: Evaluator) -> None:
        self._term, self._evaluate = term, evaluate
        self._cells = {row: {name: row.cell(name) for name in term.names} for row in rows}
        self.touched: dict[Choice, list[GridRow]] = defaultdict(list)
        for row, cells in list(self._cells.items()):
            # No list has these cells, so the sum is of no items.
            if not row.parent and None in cells.values():
                del self._cells[row]
                continue
            for choice in (row.exists, *filter(None, cells.values())):
                self.touched[choice].append(row)

    def adder(self) -> Callable[[Changes], Figure | None]:
        terms = {row: self._of(row, {}) for row in self._cells}
        known = [one for one in terms.values() if one is not None]
        total, unknown = sum(map(float, known)), len(terms) - len(known)
        # The roundings of many terms partly cancel, so their slack grows as a square root.
        unit = min((one.unit for one in known), default=CENT)
        slack = math.hypot(*(one.slack for one in known))
        derivation = max([Derivation.SUM, *(one.derivation for one in known)])

        def add(changes: Changes) -> Figure | None:
            rows = {row for choice in changes for row in self.touched.get(choice, ())}
            old, new = [terms[row] for row in rows], [self._of(row, changes) for row in rows]
            if None in new or old.count(None) < unknown:
                return None
            moved = sum(float(one or 0) for one in new) - sum(float(one or 0) for one in old)
            return Figure(total + moved, slack, unit, derivation)

        return add

    def is_empty_in_a_row(self) -> bool:
        """Whether a row that probably exists leaves the sum unknown for lack of a cell."""
        lacking = (row for row, cells in self._cells.items() if None in cells.values())
        return any(self._of(row, {}) is None for row in lacking)

    def _of(self, row: GridRow, changes: Changes) -> Figure | None:
        if not picked(row.exists, changes):
            return Figure(0)
        values = {name: picked(cell, changes) for name, cell in self._cells[row].items()}
        try:
            return number(self._evaluate(self._term.tree, values))
        except UNANSWERABLE:
            return None


class ExpressionCase:
    def __init__(
        self, text: str, row: GridRow, sums: Mapping[str, Sequence[GridRow]], evaluate: Evaluator
    ) -> None:
        self.rule, self.row, self._evaluate = text, row, evaluate
        self._rule = rule = parse_rule(text)
        self._cells = {name: row.cell(name) for name in rule.names}
        self._sums = {name: _Sum(rule.sums[name], rows, evaluate) for name, rows in sums.items()}
        touched = [pair for one in self._sums.values() for pair in one.touched.items()]
        cells = filter(None, self._cells.values())
        self.choices: Sequence[Choice] = list(dict.fromkeys([*cells, *(c for c, _ in touched)]))
        self.cost = max((len(rows) for _, rows in touched), default=1)

    def judge(self) -> Judge:
        # Otherwise a row with an empty cell would be dropped in order to complete the sum.
        if any(one.is_empty_in_a_row() for one in self._sums.values()):
            return lambda changes: None
        values = self._values()
        return lambda changes: outcome_of(self._evaluate(self._rule.tree, values(changes)))

    def complaint(self) -> str:
        tree, values = self._rule.tree, self._values()({})
        if isinstance(tree, ast.Compare) and [type(one) for one in tree.ops] == [ast.Eq]:
            sides = [tree.left, *tree.comparators]
            if not any(isinstance(side, ast.Constant) for side in sides):
                said = (f"{self._words(one)} is {self._evaluate(one, values)}" for one in sides)
                return ", but ".join(said)
        said = (
            f"{self._words(ast.Name(name))} is {'empty' if value is None else value}"
            for name, value in values.items()
        )
        return f"{' and '.join(said)}, which breaks the rule {self.rule}"

    def _values(self) -> Callable[[Changes], dict[str, Value]]:
        adders = {name: one.adder() for name, one in self._sums.items()}
        return lambda changes: {
            **{name: picked(cell, changes) for name, cell in self._cells.items()},
            **{name: add(changes) for name, add in adders.items()},
        }

    def _words(self, tree: ast.expr) -> str:
        """Within a line, its cells go by their own names."""
        text = ast.unparse(tree).replace(" * ", " × ")
        for name in self._sums:
            term = name[4:-1].replace(" * ", " × ")
            text = text.replace(f"sum({term})", f"the sum of {term}")
        return text.replace(f"{self.row.name}.", "") if self.row.name else text
