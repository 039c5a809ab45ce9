"""The case of a rule that is a Python function."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from veriroute.core.rules.case import Changes, Judge, outcome_of, picked
from veriroute.core.rules.evaluation import UNANSWERABLE
from veriroute.core.rules.figures import RuleOutcome
from veriroute.core.rules.grid import Choice, Grid, GridRow
from veriroute.settings.documents import RuleFunction


class _Object(dict[str, Any]):
    """A dict that notes which of its cells are read."""

    def __init__(self, read: set[Choice]) -> None:
        self.choices: dict[str, list[Choice]] = defaultdict(list)
        self._read = read

    def __getitem__(self, key: str) -> Any:
        self._read.update(self.choices.get(key, ()))
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        self._read.update(self.choices.get(key, ()))
        return super().get(key, default)

    def values(self) -> Any:
        return [self[key] for key in self]


class FunctionCase:
    """A Python function of the whole document. Its choices are those that it reads."""

    def __init__(self, function: RuleFunction, position: int, grid: Grid) -> None:
        name = getattr(function, "__name__", "")
        self.rule = f"{position}: {name}" if name.isidentifier() else f"{position}"
        self._function, self.row, self._rows = function, grid.document, list(grid.all_rows())
        self.cost = sum(len(row.cells) + 1 for row in self._rows)
        read: set[Choice] = set()
        self._call({}, read)
        # It may have stopped at the first line, so a cell that it reads counts in every line.
        names = {name for row in self._rows for name, cell in row.cells.items() if cell in read}
        cells = (cell for row in self._rows for name, cell in row.cells.items() if name in names)
        self.choices: Sequence[Choice] = [
            *cells,
            *(r.exists for r in self._rows if r.exists in read),
        ]

    def judge(self) -> Judge:
        return lambda changes: self._call(changes, set())

    def complaint(self) -> str:
        described = (self._function.__doc__ or "").strip().partition("\n")[0].rstrip(".")
        return f"rule {self.rule} is broken" + (f" ({described})" if described else "")

    def _call(self, changes: Changes, read: set[Choice]) -> RuleOutcome | None:
        objects = {self.row: _Object(read)}

        def holder(row: GridRow, name: str) -> tuple[_Object, str]:
            *steps, key = name.removeprefix(f"{row.name}.").split(".")
            inner = objects[row]
            for step in steps:
                if not isinstance(dict.get(inner, step), _Object):
                    inner[step] = _Object(read)
                inner = dict.__getitem__(inner, step)
            return inner, key

        for row in self._rows:
            if row.parent in objects and row.parent:
                inner, key = holder(row.parent, row.name)
                inner.choices[key] += [row.exists, *filter(None, [row.cells.get(row.name)])]
                elements = inner.setdefault(key, [])
                if not (picked(row.exists, changes) and isinstance(elements, list)):
                    continue
                if row.name in row.cells:
                    elements.append(picked(row.cells[row.name], changes))
                    continue
                elements.append(objects.setdefault(row, _Object(read)))
            for name, cell in row.cells.items() if row in objects else ():
                inner, key = holder(row, name)
                inner[key], inner.choices[key] = picked(cell, changes), [cell]
        try:
            return outcome_of(self._function(objects[self.row]))
        except UNANSWERABLE:
            return None
