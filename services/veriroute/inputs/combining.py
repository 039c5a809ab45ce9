"""Makes one answer of several by one system: samples vote, and parts add up."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from veriroute.inputs.fields import as_number
from veriroute.messages.identity import normal_form
from veriroute.messages.values import Extraction, JsonPath

Answer = list[Extraction]

_LOOK_AHEAD = 5  # unmatched items, among which a changed one is looked for
_LOOK_BACK = 50  # earlier lists, among which the one that is repeated is looked for


class _Section(NamedTuple):
    """A field, or an outermost list."""

    subject: str | None
    path: JsonPath
    is_list: bool


class _Item(NamedTuple):
    """A list's element or a field's value. Its `content` is what its filled cells mean."""

    cells: dict[JsonPath, Extraction]
    content: frozenset[Hashable]


_Items = list[_Item]
_Given = dict[_Section, list[_Items]]  # what each answer that has a section gives there


def added(parts: Sequence[Answer]) -> Answer:
    """Joins the parts of an answer. Lists follow each other, and a value outweighs "none"."""
    if len(parts) == 1:
        return parts[0]
    return _flattened({section: _joined(own) for section, own in _by_section(parts).items()})


def voted(samples: Sequence[Answer]) -> Answer:
    """The commonest value of each field and cell, and the items that half of the samples have.

    Of equally common values the latest wins, as a retry should.
    """
    if len(samples) == 1:
        return samples[0]
    given = _by_section(samples)
    return _flattened({one: _elected(one, own, len(samples)) for one, own in given.items()})


def merged(answers: Sequence[Answer]) -> Answer:
    """Combines answers that may be samples or parts. Lists that repeat vote, and others add up.

    Fields vote if the answers have the same lines or, without lines, if half of the fields agree.
    Pages without lines look like samples, so there a value is never outvoted by "none".
    """
    given = _by_section(answers)
    groups = {section: _repeats_among(own) for section, own in given.items() if section.is_list}
    lines = [own for own in groups.values() if own and () not in own[0][0][0].cells]
    has_pages = any(len(own) > 1 for own in lines)
    has_same_lines = not has_pages and any(len(own[0]) > 1 for own in lines)
    fields = [list(map(_contents, _filled(own))) for one, own in given.items() if not one.is_list]
    agreeing = sum(len(set(own)) < len(own) for own in fields)
    are_samples = has_same_lines or (not has_pages and 2 * agreeing >= sum(map(bool, fields)))
    whole = {}
    for section, own in given.items():
        if section.is_list:
            whole[section] = _joined([_elected(section, one, 0) for one in groups[section]] or own)
        elif are_samples:
            whole[section] = _elected(section, own, len(answers) if has_same_lines else 0)
        else:
            whole[section] = _joined(own)
    return _flattened(whole)


def _joined(parts: list[_Items]) -> _Items:
    """A part that only repeats an earlier one adds nothing, nor does a name listed again."""
    whole: _Items = []
    names: set[Hashable] = set()
    for items in list({_contents(own): own for own in _filled(parts)}.values()) or parts[:1]:
        whole += [item for item in items if item.content not in names]
        names.update(item.content for item in items if _is_name(item))
    return whole


def _elected(section: _Section, given: list[_Items], voters: int) -> _Items:
    """The section is empty unless half of the `voters` fill it."""
    filled = _filled(given)
    if not filled or 2 * len(filled) < voters:
        return next((items for items in given if not _filled([items])), [])
    if section.is_list or any(len(items) > 1 or items[0].cells[()].end for items in filled):
        return [_commonest(own) for own in _aligned(filled) if 2 * len(own) >= len(filled)]
    return [_commonest([items[0] for items in filled])]


def _repeats_among(lists: list[_Items]) -> list[list[_Items]]:
    filled = _filled(lists)
    if filled and all(len(items) == 1 and _is_changed(items[0], filled[0][0]) for items in filled):
        return [filled]
    groups: list[list[_Items]] = []
    for items in filled:
        longest = ((max(own[-_LOOK_BACK:], key=len), own) for own in reversed(groups[-_LOOK_BACK:]))
        if group := next((own for earlier, own in longest if _repeats(earlier, items)), None):
            group.append(items)
        else:
            groups.append([items])
    return groups


def _repeats(one: _Items, other: _Items) -> bool:
    """Most items of the shorter list have counterparts in the other.

    A ledger's lines resemble those of its next page, so one of them must be the very same.
    """
    if set(_contents(one)).isdisjoint(_contents(other)):
        return False
    return 2 * sum(len(own) > 1 for own in _aligned([one, other])) > min(len(one), len(other))


def _is_changed(one: _Item, other: _Item) -> bool:
    """Tells whether two items are the same but for one cell at most."""
    return len(one.content ^ other.content) <= 2 and _resembles(one, other)


def _aligned(lists: list[_Items]) -> list[_Items]:
    """Groups each item with its counterparts, in the order of the latest list first."""
    groups = [[item] for item in lists[-1]]
    for items in reversed(lists[:-1]):
        free: dict[Hashable, list[int]] = defaultdict(list)
        for index in reversed(range(len(groups))):
            free[groups[index][-1].content].append(index)
        places = [own.pop() if (own := free[item.content]) else None for item in items]
        unmatched = dict.fromkeys(sorted(set(range(len(groups))) - set(places)))
        after: dict[int, list[_Items]] = defaultdict(list)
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


def _commonest(items: _Items) -> _Item:
    """Makes an item of the cells that half of the items have, each with its commonest value."""
    cells: dict[JsonPath, list[Extraction]] = defaultdict(list)
    for item in reversed(items):
        for path, value in item.cells.items():
            cells[path].append(value)
    return _item({path: _mode(own) for path, own in cells.items() if 2 * len(own) >= len(items)})


def _mode(values: list[Extraction]) -> Extraction:
    counts = Counter(map(_meaning, values))
    return max(values, key=lambda value: counts[_meaning(value)])


def _by_section(answers: Sequence[Answer]) -> _Given:
    """One answer's "none" is left out where another has a list or an object under that name."""
    given: _Given = defaultdict(list)
    for answer in answers:
        sections: dict[_Section, dict[object, dict[JsonPath, Extraction]]] = defaultdict(dict)
        for number, value in enumerate(answer):
            path = value.path or (value.attribute,)
            depth = next((n for n, step in enumerate(path) if isinstance(step, int)), len(path))
            items = sections[_Section(value.subject, path[:depth], depth < len(path))]
            items.setdefault(path[depth : depth + 1] or number, {})[path[depth + 1 :]] = value
        for section, items in sections.items():
            given[section].append(list(map(_item, items.values())))
    holders = {
        _Section(section.subject, section.path[:depth], False)
        for section in given
        for depth in range(1, len(section.path) + section.is_list)
    }
    return {one: own for one, own in given.items() if one not in holders or _filled(own)}


def _flattened(sections: dict[_Section, _Items]) -> Answer:
    return [
        replace(value, path=(*section.path, index, *path)) if section.is_list else value
        for section, items in sections.items()
        for index, item in enumerate(items)
        for path, value in item.cells.items()
    ]


def _item(cells: dict[JsonPath, Extraction]) -> _Item:
    return _Item(cells, frozenset((p, _meaning(v)) for p, v in cells.items() if v.kind != "null"))


def _meaning(value: Extraction) -> Hashable:
    if value.kind == "null":
        return None
    is_number = value.kind == "number" and len(value.value) < 16  # a float would round a longer one
    return as_number(value.value) if is_number else normal_form(value.value), value.start, value.end


def _contents(items: _Items) -> tuple[Hashable, ...]:
    return tuple([item.content for item in items])


def _filled(lists: list[_Items]) -> list[_Items]:
    return [items for items in lists if any(item.content for item in items)]


def _resembles(one: _Item, other: _Item) -> bool:
    return 2 * len(one.content & other.content) > max(len(one.content), len(other.content))


def _is_name(item: _Item) -> bool:
    value = item.cells.get(())
    return value is not None and value.kind == "string" and not any(map(str.isdigit, value.value))
