"""Gives names to the places in a list where the position matters."""

from collections import Counter
from collections.abc import Sequence

from veriroute.core.shapes.tree import Tree, UsualShape
from veriroute.messages.paths import ELEMENT, column_name


def name_positions(shape: UsualShape) -> bool:
    """The cells of a tuple or a table become fields, and a value among objects an item.

    Gives whether anything was named.
    """
    named = False
    lists = [tree for tree in shape.trees if tree.elements]
    for step in (*shape.names, *range(shape.schema.width + 1 if shape.schema else bool(lists))):
        if shape.child(step).trees:
            named |= name_positions(shape.child(step))
    if shape.schema and shape.schema.width:
        for tree in lists:
            _as_columns(tree)
        return bool(lists) or named
    if _are_tables([tree for tree in lists if tree.filled]):
        for row in (row for tree in lists for row in tree.filled if row.kind == "array"):
            _as_columns(row)
        named = True
    for tree in lists:
        kinds = {one.kind for one in tree.filled}
        for element in tree.filled if "scalar" in kinds and len(kinds) > 1 else ():
            if element.kind == "scalar":
                element.members, element.values = {ELEMENT: Tree(element.values)}, []
                named = True
    return named


def _are_tables(lists: Sequence[Tree]) -> bool:
    """Whether most of the lists have rows of one and the same width."""
    widths = Counter[int]()
    for tree in lists:
        rows = {len(row.elements) if _is_a_row(row) else 0 for row in tree.filled}
        widths[rows.pop() if len(rows) == 1 else 0] += 1
    return any(width > 1 and 2 * count > len(lists) for width, count in widths.items())


def _is_a_row(tree: Tree) -> bool:
    return all(one.kind in ("scalar", None) for one in tree.elements.values())


def _as_columns(row: Tree) -> None:
    row.members |= {column_name(index): cell for index, cell in row.elements.items()}
    row.elements = {}
