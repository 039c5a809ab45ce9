"""Where a document's values stand: the order of its keys, and the places in its plain lists."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from veriroute.core.candidates.merging import Candidates, Placed, Slot
from veriroute.core.candidates.order import usual_order
from veriroute.core.profile.names import GOLD
from veriroute.messages.paths import names_of
from veriroute.messages.values import JsonPath

Element = tuple[str | None, int]  # its key, or None for a null, and how many equal ones precede it
_EMPTY: Element = (None, 0)  # alone, it stands for an empty list


class Layout:
    """Collects each value without offsets, in the order in which its author gave them."""

    def __init__(self) -> None:
        self._repeats = Counter[tuple[str, Slot, str | None]]()
        self._lists: dict[Slot, dict[str, dict[Element, JsonPath]]] = defaultdict(dict)
        self._plain: dict[Slot, list[str]] = defaultdict(list)
        self._keys: dict[JsonPath, dict[str, dict[str, None]]] = defaultdict(dict)

    def note(self, author: str, placed: Placed, key: str | None) -> None:
        """Records a value, and numbers a list's repeats so that systems' second 200s match."""
        slot, path = placed.slot, placed.path or (placed.slot.attribute,)
        if isinstance(path[-1], int):
            placed.repeat = self._repeats[author, slot, key]
            self._repeats[author, slot, key] += 1
            self._lists[slot].setdefault(author, {})[key, placed.repeat] = path
        elif author != GOLD:
            self._plain[slot].append(author)
        if key is None and placed.value.value == "{}":
            self._keys[path].setdefault(author, {})
        for depth in reversed(range(len(path))):
            if isinstance(step := path[depth], str):
                own = self._keys[path[:depth]].setdefault(author, {})
                if step in own:
                    break
                own[step] = None

    def is_plain(self, slot: Slot, voters: int) -> bool:
        """Tells whether each of the `voters` gave one value in a slot, and none gave a list."""
        authors = self._plain.get(slot, [])
        return slot not in self._lists and len(authors) == len(set(authors)) == voters

    def number_lists(self, *groups: Candidates) -> list[JsonPath]:
        """Gives each list's candidates their paths. Returns those of the nulls that most have."""
        nulls = []
        for slot, authors in self._lists.items():
            meanings = {key: own for one in groups for key, own in one.slots.get(slot, {}).items()}
            start = min((next(iter(own.values()))[:-1] for own in authors.values()), key=str)
            lists = [sorted(own, key=lambda one: own[one][-1]) for own in authors.values()]
            lists = [[] if own == [_EMPTY] else own for own in lists]
            uses = Counter(element for own in lists for element in own)
            order = [
                None if key is None else Placed.numbered(key, repeat)
                for key, repeat in usual_order(lists)
                if key is not None or 2 * uses[key, repeat] > len(lists)
            ]
            order += sorted(meanings.keys() - set(order))
            for position, key in enumerate(order if meanings else ()):
                if key is None:
                    nulls.append((*start, position))
                for candidate in meanings.get(key or "", ()):
                    candidate.path = (*start, position)
        return nulls

    def key_order(self) -> dict[str, list[str]]:
        """The keys that most give to each object, as `ordered_keys` looks them up."""
        orders, alike = {}, defaultdict(list)
        for path, authors in self._keys.items():
            uses = Counter(key for own in authors.values() for key in own)
            usual = usual_order(map(list, authors.values()))
            orders[path] = [key for key in usual if 2 * uses[key] >= len(authors)]
            alike[names_of(path)].append(path)
        stored = {}
        for name, paths in sorted(alike.items()):
            shared = Counter(tuple(orders[path]) for path in sorted(paths, key=str))
            stored[name] = list(shared.most_common(1)[0][0])
            own = (path for path in paths if orders[path] != stored[name] or not orders[path])
            stored |= {repr(path): orders[path] for path in own}
        return stored


def ordered_keys(key_order: Mapping[str, list[str]], path: JsonPath) -> list[str]:
    """A list's items share one entry, unless one has keys of its own."""
    return key_order.get(repr(path), key_order.get(names_of(path), []))


def is_empty_object(key_order: Mapping[str, list[str]], path: JsonPath) -> bool:
    return key_order.get(repr(path)) == []
