"""Makes one answer of several by one system: samples vote, and parts add up."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from veriroute.inputs.fields import as_number
from veriroute.messages.identity import normal_form
from veriroute.messages.values import Extraction, JsonPath

Answer = list[Extraction]
Item = dict[JsonPath, Extraction]  # its cells, by their paths within it

_LOOK_AHEAD = 5  # unmatched items, among which a changed one is looked for


class _Section(NamedTuple):
    """A field, or an outermost list."""

    subject: str | None
    path: JsonPath
    is_list: bool


Sections = dict[_Section, list[Item]]


def added(parts: Sequence[Answer]) -> Answer:
    """Lists follow each other, and a value in one part outweighs "none" in another.

    A list that only repeats an earlier part's adds nothing, nor does a name that is listed again.
    """
    if len(parts) == 1:
        return parts[0]
    whole: Sections = {}
    for section, given in _by_section(map(sections_of, parts)).items():
        filled = {tuple(map(_content, items)): items for items in given if _is_filled(items)}
        whole[section] = []
        for items in list(filled.values()) or given[:1]:
            names = {
                _content(item) for item in whole[section] if _is_name(item) and section.is_list
            }
            whole[section] += [item for item in items if _content(item) not in names]
    return _flattened(whole)


def voted(samples: Sequence[Answer], *, may_drop: bool = True) -> Answer:
    """The commonest value of each field and cell, and the items that half of the samples have.

    Of equally common values the latest wins, as a retry should. Unless it `may_drop` values, a
    field is empty only if no sample fills it.
    """
    if len(samples) == 1:
        return samples[0]
    whole: Sections = {}
    for section, given in _by_section(map(sections_of, samples)).items():
        filled = [items for items in given if _is_filled(items)]
        if not filled or (may_drop and 2 * len(filled) < len(samples)):
            whole[section] = next((items for items in given if not _is_filled(items)), [])
        elif section.is_list or any(len(items) > 1 or items[0][()].end for items in filled):
            whole[section] = [
                _commonest(own) for own in _aligned(filled) if 2 * len(own) >= len(filled)
            ]
        else:
            whole[section] = [_commonest([items[0] for items in filled])]
    return _flattened(whole)


def sections_of(answer: Answer) -> Sections:
    """Each value of a field is an item of one cell."""
    sections: dict[_Section, dict[object, Item]] = defaultdict(dict)
    for number, value in enumerate(answer):
        path = value.path or (value.attribute,)
        depth = next((n for n, step in enumerate(path) if isinstance(step, int)), len(path))
        items = sections[_Section(value.subject, path[:depth], depth < len(path))]
        items.setdefault(path[depth : depth + 1] or number, {})[path[depth + 1 :]] = value
    return {section: list(items.values()) for section, items in sections.items()}


def repeats(one: Sections, other: Sections) -> bool:
    """Whether two answers are about the same words, and not about two parts of a document.

    Pages share their headings, so lists decide where both have some. A ledger's lines resemble
    those of its next page, so among several at least one must be the very same.
    """
    filled = [{section for section in own if _is_filled(own[section])} for own in (one, other)]
    lists = [section for section in filled[0] & filled[1] if section.is_list]
    if not lists:
        same = [s for s in filled[0] & filled[1] if _contents(one[s]) == _contents(other[s])]
        return 2 * len(same) >= max(map(len, filled)) > 0
    size = sum(min(len(one[section]), len(other[section])) for section in lists)
    equal = sum(len(_contents(one[section]) & _contents(other[section])) for section in lists)
    paired = sum(
        len(own) > 1 for section in lists for own in _aligned([one[section], other[section]])
    )
    return 2 * paired > size and (equal > 0 or size == 1)


def _aligned(lists: list[list[Item]]) -> list[list[Item]]:
    """Each item with its counterparts, in the order of the latest list and then of the others."""
    groups = [[item] for item in lists[-1]]
    for items in reversed(lists[:-1]):
        free: dict[Hashable, list[int]] = defaultdict(list)
        for index in reversed(range(len(groups))):
            free[_content(groups[index][-1])].append(index)
        places = [own.pop() if (own := free[_content(item)]) else None for item in items]
        unmatched = dict.fromkeys(sorted(set(range(len(groups))) - set(places)))
        after: dict[int, list[list[Item]]] = defaultdict(list)
        previous = -1
        for item, place in zip(items, places, strict=True):
            if place is None:
                near = islice(unmatched, _LOOK_AHEAD)
                place = next((n for n in near if _resembles(item, groups[n][-1])), None)
            if place is None:
                after[previous].append([item])
            else:
                unmatched.pop(previous := place, None)
                groups[place].insert(0, item)
        groups = after[-1] + [one for n, own in enumerate(groups) for one in (own, *after[n])]
    return groups


def _commonest(items: list[Item]) -> Item:
    """Each cell that half of the items have, with its commonest value."""
    cells: dict[JsonPath, list[Extraction]] = defaultdict(list)
    for item in reversed(items):
        for path, value in item.items():
            cells[path].append(value)
    return {path: _mode(own) for path, own in cells.items() if 2 * len(own) >= len(items)}


def _mode(values: list[Extraction]) -> Extraction:
    counts = Counter(map(_meaning, values))
    return max(values, key=lambda value: counts[_meaning(value)])


def _by_section(answers: Iterable[Sections]) -> dict[_Section, list[list[Item]]]:
    """One answer's "none" is left out where another has a list or an object under that name."""
    given: dict[_Section, list[list[Item]]] = defaultdict(list)
    for sections in answers:
        for section, items in sections.items():
            given[section].append(items)
    holders = {
        _Section(section.subject, section.path[:depth], False)
        for section in given
        for depth in range(1, len(section.path) + section.is_list)
    }
    return {s: own for s, own in given.items() if s not in holders or any(map(_is_filled, own))}


def _flattened(sections: Sections) -> Answer:
    return [
        replace(value, path=(*section.path, index, *path)) if section.is_list else value
        for section, items in sections.items()
        for index, item in enumerate(items)
        for path, value in item.items()
    ]


def _meaning(value: Extraction) -> Hashable:
    if value.kind == "null":
        return None
    is_number = value.kind == "number" and len(value.value) < 16  # a float would round a longer one
    return as_number(value.value) if is_number else normal_form(value.value), value.start, value.end


def _content(item: Item) -> frozenset[Hashable]:
    return frozenset((path, _meaning(cell)) for path, cell in item.items() if cell.kind != "null")


def _contents(items: list[Item]) -> set[frozenset[Hashable]]:
    return set(map(_content, items))


def _resembles(one: Item, other: Item) -> bool:
    first, second = _content(one), _content(other)
    return 2 * len(first & second) > max(len(first), len(second))


def _is_filled(items: list[Item]) -> bool:
    return any(cell.kind != "null" for item in items for cell in item.values())


def _is_name(item: Item) -> bool:
    return () in item and item[()].kind == "string" and not any(map(str.isdigit, item[()].value))
