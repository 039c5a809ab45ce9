"""Arithmetic rules that nearly all documents keep."""

import keyword
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from veriroute.core.rules.evaluation import Evaluator
from veriroute.core.rules.expressions import expression_cases
from veriroute.core.rules.figures import Figure, RuleOutcome
from veriroute.core.rules.grid import Grid

_FEWEST_DOCUMENTS = 5
_USUALLY_KEPT = 0.85  # the votes get some documents wrong
_MOST_ATTRIBUTES = 10  # of the document, and of each list
_MOST_CASES = 20  # of one document
_FIRST_BREAKS = 4  # after which a rule is given up as soon as it falls below a half

Documents = set[int]
Guess = tuple[str, Sequence[str]]  # a rule, and the attributes that it names


def suggested_rules(
    grids: Sequence[Grid], joined: Sequence[set[str]]
) -> Iterator[tuple[str, float]]:
    """Yields rules with the share of cases that keep them. The `joined` attributes have one."""
    having, lists = _amounts(grids)
    evaluate, taken = Evaluator(), [one for one in joined if len(one) > 1]
    for form, names in _guesses(lists):
        documents = set.intersection(*(having[name] for name in names))
        if len(documents) < _FEWEST_DOCUMENTS or any(one <= set(names) for one in taken):
            continue
        if form.startswith("sum") and any(len(one) == 2 and names[0] in one for one in taken):
            continue  # a column has one total
        rule = form.format(*map(_quoted, names))
        share = _share_kept(rule, [grids[at] for at in sorted(documents)], evaluate)
        if share >= _USUALLY_KEPT:
            taken.append(set(names))
            yield rule, round(share, 2)


def _amounts(grids: Sequence[Grid]) -> tuple[dict[str, Documents], dict[str, list[str]]]:
    """The documents that have each attribute, and each list's commonest ones that vary."""
    having, values, homes = defaultdict[str, Documents](set), defaultdict(set), {}
    for at, grid in enumerate(grids):
        for row in grid.all_rows():
            for name, cell in row.cells.items():
                if isinstance(cell.options[0], Figure) and "`" not in name:
                    having[name].add(at)
                    values[name].add(float(cell.options[0]))
                    homes[name] = row.name
    lists = defaultdict(list)
    for name in sorted(having, key=lambda name: (-len(having[name]), name)):
        if len(values[name]) > 1 and len(having[name]) >= _FEWEST_DOCUMENTS:
            lists[homes[name]].append(name)
    return having, {name: own[:_MOST_ATTRIBUTES] for name, own in sorted(lists.items())}


def _guesses(lists: dict[str, list[str]]) -> Iterator[Guess]:
    """Yields the rules that are worth trying, the simplest first."""
    sums = [
        (term, result, others)
        for name, terms in lists.items()
        for outer, others in lists.items()
        if name != outer and name.startswith(f"{outer}." if outer else "")
        for term in terms
        for result in others
    ]
    totalled = [(term, result) for term, result, _ in sums]
    yield from (("sum({}) == {}", names) for names in totalled)
    forms = ["{} * {} == {}", "{} + {} == {}", "{} * {} / 100 == {}"]
    for own in lists.values():
        for count, known in ((2, forms), (3, ["{} + {} + {} == {}"])):
            for parts in combinations(own, count):
                results = (result for result in own if result not in parts)
                yield from ((form, (*parts, result)) for result in results for form in known)
        for a, b, c, d in combinations(own, 4):
            yield from (
                ("{} + {} - {} == {}", o) for o in ((a, b, c, d), (a, c, b, d), (a, d, b, c))
            )
    for term, result, others in sums:
        yield from (("sum({}) + {} == {}", (term, one, result)) for one in others if one != result)


def _share_kept(rule: str, grids: Sequence[Grid], evaluate: Evaluator) -> float:
    kept = broken = 0
    for grid in grids:
        for case in islice(expression_cases(rule, grid, evaluate), _MOST_CASES):
            outcome = case.judge()({})
            kept, broken = kept + bool(outcome), broken + (outcome is RuleOutcome.BROKEN)
        if broken >= max(_FIRST_BREAKS, kept):
            return 0.0
    return kept / (kept + broken) if kept >= _FEWEST_DOCUMENTS else 0.0


def _quoted(name: str) -> str:
    is_plain = all(part.isidentifier() and not keyword.iskeyword(part) for part in name.split("."))
    return name if is_plain else f"`{name}`"
