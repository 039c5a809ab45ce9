"""The shared sets' own measures, written apart from the product so that it cannot flatter them."""

import re
from collections import Counter, defaultdict
from contextlib import suppress


def letters(value):
    return re.sub(r"[\W_]", "", str(value).casefold())


def key(row):
    """A span by its place. Other values by their letters and digits, and a total as a number."""
    if row.get("start") is not None:
        return row["doc_id"], row["attribute"], row["start"], row["end"]
    value = letters(row["value"])
    if row["attribute"] == "total":
        with suppress(ValueError):
            value = float(re.sub(r"[^\d.-]", "", str(row["value"])))
    return row["doc_id"], row["attribute"], letters(row.get("subject") or ""), value


def filled_cells(output, prefix=""):
    """An object's cells by their letters and digits, or as numbers. `x` and `unknown` are empty.

    One card reader alone was asked for `examination`, which is left out.
    """
    cells = set()
    for name, value in output.items():
        if isinstance(value, dict) and name != "examination":
            cells |= filled_cells(value, f"{prefix}{name}.")
        elif value is not None and name != "examination":
            for one in value if isinstance(value, list) else [value]:
                cells |= cell_of(prefix + name, one)
    return cells


def cell_of(attribute, value):
    with suppress(ValueError):
        return {(attribute, float(str(value)))}
    return set() if letters(value) in ("", "x", "unknown") else {(attribute, letters(value))}


def author_words(authors):
    """A book's authors as the set of their words of three letters or more."""
    return set(re.findall(r"[^\W\d_]{3,}", str(authors or "").casefold())) - {"and"}


def cell_accuracy(output, truth):
    """The share of an object's cells that are right. Items are paired greedily."""
    right = total = 0.0
    (cells, lists), (true_cells, true_lists) = _flattened(output), _flattened(truth)
    for name in cells.keys() | true_cells.keys():
        right, total = right + (cells.get(name) == true_cells.get(name)), total + 1
    for name in lists.keys() | true_lists.keys():
        items, true_items = ([_flattened(i)[0] for i in own[name]] for own in (lists, true_lists))
        if longer := max(len(items), len(true_items)):
            weight = sum(map(len, true_items or items)) / len(true_items or items)
            right, total = right + weight * _paired(items, true_items), total + weight * longer
    return right / total if total else 1.0


def _paired(items, true_items):
    def alike(one, other):
        names = one.keys() | other.keys()
        return sum(one.get(name) == other.get(name) for name in names) / max(len(names), 1)

    pairs = [(-alike(a, b), i, j) for i, a in enumerate(items) for j, b in enumerate(true_items)]
    used, score = Counter(), 0.0
    for share, i, j in sorted(pairs):
        if not (used["own", i] or used["true", j]):
            used["own", i] = used["true", j] = 1
            score -= share
    return score


def _flattened(value, prefix=""):
    cells, lists = {}, defaultdict(list)
    for name, inner in value.items():
        if isinstance(inner, dict):
            own_cells, own_lists = _flattened(inner, f"{prefix}{name}.")
            cells |= own_cells
            lists |= own_lists
        elif isinstance(inner, list):
            lists[prefix + name] = [i if isinstance(i, dict) else {"": i} for i in inner]
        elif inner not in (None, ""):
            is_number = isinstance(inner, int | float) and not isinstance(inner, bool)
            cells[prefix + name] = round(inner, 6) if is_number else letters(inner)
    return cells, lists
