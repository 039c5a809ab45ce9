"""The rules that a document's values break, in words for whoever has to mend it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from veriroute.core.answers.meanings import Attributes, Meanings
from veriroute.core.rules.case import RuleCase
from veriroute.core.rules.cases import cases_of, has_rules
from veriroute.core.rules.figures import RuleOutcome
from veriroute.core.rules.grid import Grid, GridRow
from veriroute.core.values.placeholders import is_placeholder
from veriroute.messages.answers import Shown
from veriroute.messages.candidates import Candidate
from veriroute.messages.values import Extraction
from veriroute.settings import Settings

_NAMED = 5  # further lines that break one rule


def broken_by(values: Sequence[Candidate], settings: Settings, attributes: Attributes) -> list[str]:
    """A sentence for each rule or checksum that these values break, taken as a whole document."""
    if not has_rules(settings, attributes):
        return []
    grid, broken = Grid.of(values), defaultdict[str, list[RuleCase]](list)
    for case in cases_of(grid, settings, attributes):
        if case.judge()({}) is RuleOutcome.BROKEN:
            broken[case.rule].append(case)
    return [_sentence(cases, grid) for cases in broken.values()]


def broken_as_typed(
    cells: Iterable[Extraction], settings: Settings, attributes: Attributes, category: str = ""
) -> list[str]:
    """Describes the rules that hand-typed cells break. A cell of a line must have its `path`."""
    meanings = Meanings(attributes, settings, "", category=category)
    filled = [c for c in cells if c.kind != "null" and c.value and not is_placeholder(c.value)]
    places = Counter((one.attribute, one.path) for one in filled)
    values = []
    for one in filled:
        read = meanings.read(Shown(attribute=one.attribute, value=one.value, kind=one.kind))
        is_field = places[one.attribute, one.path] == 1 and isinstance(("", *one.path)[-1], str)
        values.append(replace(read, path=one.path, field=0 if is_field else None))
    return broken_by(values, settings, attributes)


def _sentence(cases: list[RuleCase], grid: Grid) -> str:
    first, *others = sorted(cases, key=lambda case: _numbers(case.row))
    if not first.row.parent or first.row.name in grid.listed:
        more = f", and {len(others):,} more of its values fail too" if others else ""
        sentence = f"{first.complaint()}{more}."
        return (
            sentence[0].upper() + sentence[1:]
            if sentence.startswith(("the ", "rule "))
            else sentence
        )
    lines = [_line(case.row, grid) for case in (first, *others[:_NAMED])]
    rest = f" and {len(others) - _NAMED:,} more" if others[_NAMED:] else ""
    more = (
        f" (also in line{'s' * (len(others) > 1)} {', '.join(lines[1:])}{rest})" if others else ""
    )
    return f"In line {lines[0]} of {first.row.name}, {first.complaint()}{more}."


def _numbers(row: GridRow) -> list[int]:
    return [step for step in row.path if isinstance(step, int)]


def _line(row: GridRow, grid: Grid) -> str:
    """Numbers a row among the document's lines, as in 3, or 2.1 within another line."""
    numbers = [
        1 + sum(_numbers(other) < _numbers(one) for other in grid.rows(one.name, one.parent))
        for one in row.ancestry()
        if one.parent
    ]
    return ".".join(map(str, reversed(numbers)))
