"""Reconciles a document's reports with its schema, or else with each other."""

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from veriroute.core.profile.names import GOLD, authored, key_form
from veriroute.core.shapes.fitting import Fitting
from veriroute.core.shapes.tables import name_positions
from veriroute.core.shapes.tree import Tree, UsualShape
from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import attribute_name
from veriroute.messages.paths import names_of
from veriroute.messages.values import Extraction, JsonPath
from veriroute.settings import Settings

Source = tuple[str, str | None]  # an author, and the subject that it speaks of


class Met(NamedTuple):
    """A snapshot whose reports have one shape.

    `moves` has the old and the new attribute of each value that moved. `strays` are the attributes
    that the usual shape has no room for.
    """

    snapshot: Snapshot
    moves: set[tuple[str, str]]
    strays: set[str]


def shapes_met(snapshot: Snapshot, settings: Settings) -> Met:
    """The most typical object sets the shape, and each of the others is fitted to it in turn.

    So objects that are all alike stay as they are, unless a schema says otherwise.
    """
    given: dict[Source, list[Extraction]] = defaultdict(list)
    for author, values in authored(snapshot):
        for value in values:
            if value.start is None:
                given[author, value.subject].append(value)
    contract = settings.contract(snapshot.category)
    if contract is None and _are_alike(given.values()):
        return Met(snapshot, set(), set())
    trees = {source: Tree.of(values) for source, values in given.items()}
    shape, fitting = UsualShape(contract.root if contract else None), Fitting()
    outlines = {
        source: {_outline(value) for value in values if value.kind != "null"}
        for source, values in given.items()
    }
    for source in _most_typical_first(outlines, None if contract else shape):
        trees[source] = fitting.fit(trees[source], shape)
        shape.add(trees[source])
    if not (name_positions(shape) | fitting.changed):
        return Met(snapshot, set(), set())
    return _rewritten(snapshot, trees, fitting.strays)


def _are_alike(reports: Collection[list[Extraction]]) -> bool:
    """A short cut for the usual case: rows, flat objects, or objects that have the same places."""
    if not any(value.path for own in reports for value in own):
        names = {value.attribute for own in reports for value in own}
        return len(set(map(key_form, names))) == len(names)
    first, *others = (frozenset(map(_outline, own)) for own in reports)
    return all(one == first for one in others) and _is_one_shape(first)


@lru_cache(maxsize=256)
def _is_one_shape(paths: frozenset[JsonPath]) -> bool:
    """Each place is a value, an object or a list throughout, and no list holds lists."""
    kinds: dict[JsonPath, set[type | None]] = defaultdict(set)
    for path in paths:
        for depth in range(len(path) + 1):
            kinds[path[:depth]].add(type(path[depth]) if depth < len(path) else None)
    names = {step for path in paths for step in path if isinstance(step, str)}
    return (
        all(len(own) == 1 and (place[-1:], own) != ((0,), {int}) for place, own in kinds.items())
        and len(set(map(key_form, names))) == len(names)
        and not any("." in name for name in names)
    )


def _most_typical_first(
    outlines: dict[Source, set[JsonPath]], shape: UsualShape | None
) -> list[Source]:
    """Orders the authors, gold last, and gives `shape` the places that most systems have."""
    systems = {source: own for source, own in outlines.items() if source[0] != GOLD}
    uses = Counter(path for own in systems.values() for path in own)
    if shape is not None:
        for path, count in sorted(uses.items(), key=str):
            if 2 * count > len(systems):
                shape.expect(path)

    def rank(source: Source) -> tuple[object, ...]:
        own = outlines[source]
        shared = sum(uses[path] - 1 for path in own)
        return source[0] == GOLD, -shared, -fmean(map(len, own or [()])), source[0], source[1] or ""

    return sorted(outlines, key=rank)


def _outline(value: Extraction) -> JsonPath:
    return _unnumbered(value.path) if value.path else (value.attribute,)


@lru_cache(maxsize=1 << 14)
def _unnumbered(path: JsonPath) -> JsonPath:
    return tuple(0 if isinstance(step, int) else step for step in path)


def _rewritten(snapshot: Snapshot, trees: dict[Source, Tree], stray_trees: list[Tree]) -> Met:
    astray = {id(value) for tree in stray_trees for _, value in tree.leaves()}
    values = {author: [v for v in own if v.start is not None] for author, own in authored(snapshot)}
    moves, strays = set(), set()
    for (author, _), tree in trees.items():
        for path, value in tree.leaves():
            is_stray, old = id(value) in astray, value.path or (value.attribute,)
            if path != old:
                name = attribute_name(names_of(path))
                moves.add((value.attribute, name))
                value = replace(value, attribute=name, path=path if len(path) > 1 else ())
            values[author].append(value)
            if is_stray:
                strays.add(value.attribute)
    gold = values.pop(GOLD)
    met = replace(snapshot, reports=values, gold=None if snapshot.gold is None else gold)
    return Met(met, moves, strays)
