"""Aligns the systems' lists of objects by content, so that each item's cells can be fused."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from veriroute.core.candidates.matching import Content, match_contents
from veriroute.core.candidates.order import usual_order
from veriroute.messages.candidates import Item
from veriroute.messages.identity import digest
from veriroute.messages.values import Extraction, JsonPath

Rows = Mapping[str, Sequence[Extraction]]


@dataclass
class _Listed:
    """An element of one author's list. `place` is its position in that list."""

    content: Content
    place: int
    rows: list[Extraction]


@dataclass
class _Aligned:
    """The authors' elements that are one item."""

    members: dict[str, _Listed] = field(default_factory=dict)

    def content(self, but: str | None = None) -> Content:
        """The commonest value of each cell."""
        members = [one for author, one in self.members.items() if author != but]
        cells = Counter(cell for one in members or self.members.values() for cell in one.content)
        commonest: dict[str, str] = {}
        for attribute, value in sorted(cells, key=lambda cell: (-cells[cell], cell)):
            commonest.setdefault(attribute, value)
        return tuple(sorted(commonest.items()))


class Alignment:
    """Matches the authors' items, whatever their order. The `gold` author never defines an item.

    `key` gives a value's match key, or `None` if it says that there is no value. `is_text` tells
    the attributes whose values may be nearly equal.
    """

    def __init__(
        self,
        rows: Rows,
        gold: str,
        key: Callable[[Extraction], str | None],
        is_text: Callable[[str], bool],
    ) -> None:
        self.items: dict[str, Item] = {}
        self._gold, self._key, self._is_text = gold, key, is_text
        self._places: dict[tuple[str, JsonPath], tuple[str, JsonPath]] = {}
        self._align(rows, 0, None, ())

    def place_of(self, author: str, value: Extraction) -> tuple[str | None, JsonPath] | None:
        """The value's item, and its path in the fused document. `None` in an item of blanks."""
        path = value.path
        end = max(_item_ends(path), default=0)
        if not end:
            return None, path
        found = self._places.get((author, path[:end]))
        return found and (found[0], (*found[1], *path[end:]))

    def _align(self, rows: Rows, depth: int, parent: str | None, prefix: JsonPath) -> None:
        """Aligns the lists that begin past the first `depth` steps of these rows' paths."""
        lists: dict[JsonPath, dict[str, dict[JsonPath, list[Extraction]]]] = defaultdict(dict)
        for author, own in rows.items():
            for row in own:
                if end := next((end for end in _item_ends(row.path) if end > depth), 0):
                    elements = lists[row.path[depth : end - 1]].setdefault(author, {})
                    elements.setdefault(row.path[:end], []).append(row)
        for name, authors in lists.items():
            end, twins = depth + len(name) + 1, Counter[Content]()
            aligned = self._join({author: self._listed(own) for author, own in authors.items()})
            order = usual_order(_as_listed_by(author, aligned) for author in authors)
            for one, position in zip(aligned, np.argsort(order).tolist(), strict=True):
                content, path = one.content(self._gold), (*prefix, *name, position)
                item = digest(parent, name, content, twins[content])
                twins[content] += 1
                systems = sorted(set(one.members) - {self._gold})
                self.items[item] = Item(systems=systems, path=path)
                for author, member in one.members.items():
                    self._places[author, member.rows[0].path[:end]] = item, path
                self._align({a: member.rows for a, member in one.members.items()}, end, item, path)

    def _listed(self, elements: dict[JsonPath, list[Extraction]]) -> list[_Listed]:
        listed = []
        for position, path in enumerate(sorted(elements, key=lambda path: path[-1])):
            cells = defaultdict(set)
            for row in elements[path]:
                if (key := self._key(row)) is not None:
                    cells[row.attribute].add(key)
            content = tuple(sorted((name, "\n".join(sorted(keys))) for name, keys in cells.items()))
            if content:
                listed.append(_Listed(content, position, elements[path]))
        return sorted(listed, key=lambda one: one.content)

    def _join(self, lists: dict[str, list[_Listed]]) -> list[_Aligned]:
        """Each list in turn is matched with the items so far, the most typical list first."""
        contents = {author: [one.content for one in own] for author, own in lists.items()}
        seen = Counter(c for a, own in contents.items() if a != self._gold for c in set(own))

        def turn(author: str) -> tuple[bool, float, list[Content]]:
            own = contents[author]
            return author == self._gold, -sum(seen[one] - 1.5 for one in own), own

        aligned: list[_Aligned] = []
        for author in sorted(lists, key=turn):
            known = [one.content() for one in aligned]
            matches = match_contents(contents[author], known, self._is_text)
            for element, match in zip(lists[author], matches, strict=True):
                if match is None:
                    aligned.append(_Aligned({author: element}))
                else:
                    aligned[match].members[author] = element
        return aligned


def _as_listed_by(author: str, aligned: Sequence[_Aligned]) -> list[int]:
    own = (at for at, one in enumerate(aligned) if author in one.members)
    return sorted(own, key=lambda at: aligned[at].members[author].place)


@lru_cache(maxsize=1 << 16)
def _item_ends(path: JsonPath) -> list[int]:
    """Returns the length of each prefix of a path that leads to an item."""
    return [at for at, step in enumerate(path[:-1], 1) if isinstance(step, int)]
