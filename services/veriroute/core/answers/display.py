"""A document as it is put before someone, and what they point at as it goes into an answer."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from msgspec.structs import replace

from veriroute.core.answers.anchors import anchored, mention_at, mentions_of
from veriroute.core.answers.lines import Listing, cells_of, position_of
from veriroute.core.candidates.passage import passage_around
from veriroute.errors import BadAnswerError
from veriroute.messages.answers import Anchor, Line, Shown
from veriroute.messages.candidates import Candidate
from veriroute.messages.paths import BARE_LIST, names_of
from veriroute.messages.values import JsonPath


class Display:
    """A document's text, and its `lines` by item id, as a reviewer sees them."""

    def __init__(self, text: str, lines: Mapping[str, Line]) -> None:
        self.text, self.lines = text, lines
        self._mentions: dict[str, list[Anchor]] = {}
        self._added: list[JsonPath] = []
        self._listings: dict[JsonPath, Listing] = {}

    def value(self, candidate: Candidate) -> Shown:
        lines = self._lines_to(candidate.item)
        return Shown(
            attribute=candidate.attribute,
            subject=candidate.subject,
            start=candidate.start,
            end=candidate.end,
            value=candidate.value or None,
            kind=candidate.kind,
            spellings=candidate.spellings,
            repeat=candidate.repeat,
            single=candidate.field is not None or not candidate.value,
            lines=lines,
            anchor=self.anchor(candidate, lines),
        )

    def line(self, item: str) -> Shown:
        return self.showing(self._lines_to(item))

    def missing_line(
        self, cells: Mapping[str, str], before: str | None, inside: str | None
    ) -> Shown:
        """A line that the document lacks. It goes `before` an item, or else ends its list."""
        lines = self._lines_to(before or inside)
        if before:
            path = lines.pop().path
        else:
            owner = self._list_of(cells, lines[-1].path if lines else ())
            path = (*owner, 1 + max(map(position_of, self._members(owner).values()), default=-1))
        # The lines that were added before it have moved the rest down.
        ahead = sum(one[:-1] == path[:-1] and one[-1:] <= path[-1:] for one in self._added)
        self._added.append(path)
        path = (*path[:-1], int(path[-1]) + ahead)
        name = names_of(path)
        if stray := [one for one in cells if not one.startswith(f"{name}.")]:
            raise BadAnswerError(f"{stray[0]} is no cell of {name}")
        # A doubtful line that is like it is the very line that the person misses.
        doubtful = [key for key, one in self._members(path[:-1]).items() if one.doubtful]
        line = self._with_alike(Line(path=path, cells=dict(cells)), doubtful)
        return self.showing([*lines, line])

    def is_a_cell(self, attribute: str) -> bool:
        return attribute.startswith(tuple(f"{names_of(path)}." for path in self._lists))

    def anchor(self, candidate: Candidate, lines: Iterable[Line] = ()) -> Anchor | None:
        """The mention that a reviewer is shown, if the text has one."""
        cells = [v for line in lines for k, v in line.cells.items() if k != candidate.attribute]
        _, words, _, start = passage_around(candidate, self.text, 0, cells)
        if not words.strip():
            return None
        if words not in self._mentions:
            self._mentions[words] = mentions_of(words, self.text)
        return anchored(mention_at(self.text, start, start + len(words)), self._mentions[words])

    def showing(self, lines: list[Line]) -> Shown:
        cells = lines[-1].cells
        name = max(cells, key=lambda name: len(cells[name]), default=None)
        longest = Candidate(id="", attribute=name, value=cells[name]) if name else None
        return Shown(
            attribute=names_of(lines[-1].path) or BARE_LIST,
            lines=lines,
            anchor=self.anchor(longest) if longest else None,
        )

    def _lines_to(self, item: str | None) -> list[Line]:
        if item is None:
            return []
        if item not in self.lines:
            raise BadAnswerError(f"the document has no item {item!r}, or has it no longer")
        return [self._with_alike(self.lines[one], [one]) for one in self._ancestry(item)]

    def _ancestry(self, item: str) -> Iterator[str]:
        path = self.lines[item].path
        for end in range(1, len(path)):
            if isinstance(path[end - 1], int):
                members = self._members(path[: end - 1])
                yield from (key for key, line in members.items() if line.path == path[:end])
        yield item

    def _with_alike(self, line: Line, but: Collection[str]) -> Line:
        owner = line.path[:-1]
        if owner not in self._listings:
            self._listings[owner] = Listing()
            for key, member in self._members(owner).items():
                self._listings[owner].add(key, position_of(member), cells_of(member))
        alike = self._listings[owner].alike(line, lambda item: item not in but)
        return replace(line, alike=[self.lines[item] for item in alike])

    def _list_of(self, cells: Collection[str], inside: JsonPath) -> JsonPath:
        """The innermost list that all the cells belong to, which may be a new one."""
        owners = [p for p in self._lists if all(c.startswith(f"{names_of(p)}.") for c in cells)]
        longest = max(owners, key=lambda path: len(names_of(path)), default=None)
        name = names_of(longest or ())
        if longest is None or name == names_of(inside):
            name = min((cell.rpartition(".")[0] for cell in cells), key=len)
        if not name.removeprefix(names_of(inside)):
            raise BadAnswerError("name each cell with its list, as in `items.amount`")
        if longest and not inside and any(isinstance(step, int) for step in longest):
            raise BadAnswerError(f"{name} is inside a line, so name that line as the `item`")
        steps = name.removeprefix(f"{names_of(inside)}." if inside else "").split(".")
        return longest if longest and not inside else (*inside, *steps)

    def _members(self, owner: JsonPath) -> Mapping[str, Line]:
        return self._lists.get(owner, {})

    @cached_property
    def _lists(self) -> dict[JsonPath, dict[str, Line]]:
        lists: dict[JsonPath, dict[str, Line]] = defaultdict(dict)
        for key, line in self.lines.items():
            lists[line.path[:-1]][key] = line
        return dict(lists)
