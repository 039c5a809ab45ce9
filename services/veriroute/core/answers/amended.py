"""A scored document, in which answers find their places and to which they add what it lacks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import compress

from msgspec.structs import replace

from veriroute.core.answers.lines import Cells, Listing, cells_by_item, cells_of, position_of
from veriroute.core.answers.meanings import Meanings
from veriroute.core.candidates.mentions import add_context
from veriroute.core.candidates.merging import Slot
from veriroute.core.values.text import text_key
from veriroute.messages.answers import Line, Shown
from veriroute.messages.candidates import Candidate, Item, Scored
from veriroute.messages.identity import candidate_id, digest
from veriroute.messages.paths import names_of
from veriroute.messages.values import JsonPath

# The chance of a value or a line that no system gave, before its proposer's word is weighed.
_PROPOSED = 0.2
_CELL_OF_A_KNOWN_LINE = 0.8


def slot_of(place: Candidate | Shown, attribute: str, item: str | None) -> Slot:
    return Slot(attribute, text_key(place.subject) if place.subject else "", item)


class AmendedDocument:
    """Candidates are known by their index here. The message that it is made from is not changed."""

    def __init__(self, scored: Scored, text: str, meanings: Meanings, spans: bool) -> None:
        self._scored, self._text, self._meanings, self._spans = scored, text, meanings, spans
        tally = scored.tally
        self.candidates, self._priors = list(tally.candidates), list(scored.priors)
        self.items, self._exists = dict(tally.items), dict(scored.exists)
        self._unfound, self._blanks = list(tally.unfound), list(tally.blanks)
        self._found_gold: set[str] = set()
        self.slots: dict[Slot, list[int]] = defaultdict(list)
        for index, one in enumerate(self.candidates):
            self.slots[slot_of(one, one.attribute, one.item)].append(index)
        self._cells = cells_by_item(tally, scored.priors)
        self._listings: dict[tuple[str | None, JsonPath], Listing] = {}
        self._corrections: dict[object, dict[str, list[str]]] = defaultdict(dict)
        self._found: dict[object, str] = {}
        self._merged: dict[str, str] = {}

    def expect(self, shown: Shown) -> None:
        """A line is also known by the values that people gave it, which systems may come to."""
        cells = self._corrections[_identity(shown.lines[-1])]
        cells.setdefault(shown.attribute, []).append(shown.value or "")

    def item(self, lines: Sequence[Line], *, certain: bool = False) -> str | None:
        """Finds today's id of the innermost of these lines."""
        item = None
        for depth, line in enumerate(lines, 1):
            key = item, _identity(line), certain and depth == len(lines)
            found = self._found.get(key) or self._listing(item, line).find(
                line, self._known, key[2]
            )
            if found is None:
                return None
            item = self._found[key] = found
        return item

    def slot(self, shown: Shown) -> Slot | None:
        """Finds the slot of a shown value, or returns `None` if its line is gone."""
        item = self.item(shown.lines)
        if shown.lines and item is None:
            return None
        item = self._merged.get(item or "", item)
        return slot_of(shown, self._meanings.attribute(shown.attribute), item)

    def find(self, slot: Slot, shown: Shown) -> list[int]:
        """Finds a value's candidates by offsets, else by spelling, and only then by meaning."""
        own = [(index, self.candidates[index]) for index in self.slots.get(slot, ())]
        own = [(index, one) for index, one in own if one.repeat == shown.repeat]
        if shown.start is not None:
            if same := [i for i, c in own if (c.start, c.end) == (shown.start, shown.end)]:
                return same
            own = [(index, one) for index, one in own if one.start is None]
        keys = {c.match_key for _, c in own if shown.value in (c.value, *c.spellings)}
        if own and not keys:
            value = self._meanings.read(shown)
            keys = {one.match_key for _, one in own if _mean_the_same(one, value)}
        return [index for index, one in own if one.match_key in keys]

    def add(self, slot: Slot, shown: Shown, share: float = _PROPOSED) -> int:
        """Adds a value that no system gave, with a `share` of the chance that its rivals leave."""
        one = self._meanings.read(shown if self._spans else replace(shown, start=None, end=None))
        owners = (slot.subject, slot.item or "") if slot.subject or slot.item else ()
        name = one.value if one.start is not None else one.normalized or one.value
        one.id = candidate_id(
            self._scored.doc_id, slot.attribute, name, one.start, one.end, *owners
        )
        rivals = [self.candidates[index] for index in self.slots[slot]]
        if any(one.id == rival.id for rival in rivals):
            one.id = digest(one.id, one.value)
        one.item, one.path = slot.item, self._path(slot, rivals)
        one.field = rivals[0].field if rivals else self._new_field(slot, shown.single)
        if one.kind == "string":
            one.kind = next(
                (c.kind for c in self.candidates if c.attribute == one.attribute), one.kind
            )
        add_context([one], self._text)
        for gold in self._unfound:
            placed = slot_of(gold, gold.attribute, gold.item) == slot
            if placed and _mean_the_same(gold, one) and _may_be_one_mention(gold, one):
                self._found_gold.add(gold.id)
                one.id = gold.id
        taken = sum(self._priors[i] for i in self.slots[slot]) if one.field is not None else 0.0
        left = self._exists.get(slot.item or "", 1.0) - taken
        self.slots[slot].append(len(self.candidates))
        self.candidates.append(one)
        self._priors.append(round(share * max(left, share**2), 6))
        return len(self.candidates) - 1

    def add_line(self, lines: Sequence[Line], *, with_cells: bool) -> str | None:
        """Adds an item that no system lists. It returns `None` if the parent item is gone."""
        parent, line = self.item(lines[:-1]), lines[-1]
        if lines[:-1] and parent is None:
            return None
        path = (*self._list_path(parent, line), position_of(line))
        item = digest(parent, path, sorted(line.cells.items()))
        self._listing(parent, line).add(item, position_of(line), self._known(line))
        self._make_room(path)
        self.items[item], self._exists[item] = Item(systems=[], path=path), _PROPOSED
        self._found[parent, _identity(line), False] = item
        for name, value in line.cells.items() if with_cells else ():
            cell = Shown(attribute=name, value=value, single=True)
            self.add(Slot(self._meanings.attribute(name), "", item), cell, _CELL_OF_A_KNOWN_LINE)
        return item

    def merge(self, item: str, into: str) -> None:
        """The line that stays gains the other's values as options, and the answers on them."""
        into = self._merged.get(into, into)
        self._merged = {k: into if v == item else v for k, v in self._merged.items() if k != into}
        self._merged[item] = into
        for index, one in enumerate(list(self.candidates)):
            slot = slot_of(one, one.attribute, into)
            shown = Shown(attribute=one.attribute, subject=one.subject, value=one.value)
            shown.kind, shown.single = one.kind, one.field is not None
            if one.item == item and not self.find(slot, shown):
                self.add(slot, shown, min(self._priors[index] / self._exists[item], 1))

    def respell(self, index: int, shown: Shown) -> None:
        one = self.candidates[index]
        if one.start is None and not one.preferred and shown.value not in (None, one.value):
            own = self._meanings.read(shown)
            # A system's spelling keeps the meaning that the system's conventions gave it.
            meant = one if own.value in one.spellings else own
            self.candidates[index] = replace(
                one,
                value=own.value,
                key=one.match_key,
                normalized=meant.normalized or meant.value,
                verbatim=meant.verbatim,
                spellings=sorted({one.value, *one.spellings} - {own.value}),
            )

    def allow_several(self, slot: Slot) -> None:
        for index in self.slots[slot]:
            self.candidates[index] = replace(self.candidates[index], field=None)

    def finished(self, but: Collection[int] = ()) -> Scored:
        """Returns the amended message, or the original one if nothing has changed."""
        scored, tally = self._scored, self._scored.tally
        kept = [index not in but for index in range(len(self.candidates))]
        candidates = list(compress(self.candidates, kept))
        if candidates == tally.candidates and self.items == tally.items:
            return scored
        gold = self._found_gold.intersection(one.id for one in candidates)
        amended = replace(
            tally,
            candidates=candidates,
            items=self.items,
            blanks=self._blanks,
            gold=None if tally.gold is None else sorted({*tally.gold, *gold}),
            unfound=[one for one in self._unfound if one.id not in gold],
        )
        added = [0.0] * (len(candidates) - len(tally.candidates))
        return replace(
            scored,
            tally=amended,
            priors=list(compress(self._priors, kept)),
            exists=self._exists,
            affinities={agent: own + added for agent, own in scored.affinities.items()},
        )

    def _known(self, line: Line) -> Cells:
        cells: dict[str, list[str]] = defaultdict(list)
        for own in (cells_of(line), self._corrections.get(_identity(line), {})):
            for name, spellings in own.items():
                cells[self._meanings.attribute(name)] += spellings
        return cells

    def _listing(self, parent: str | None, line: Line) -> Listing:
        key = parent, _steps_within(line.path)
        if key not in self._listings:
            self._listings[key] = listing = Listing(self._forms)
            path = self._list_path(parent, line)
            for item, own in self.items.items():
                if own.path[:-1] == path and item in self._cells:
                    doubtful = self._exists[item] < 0.5
                    listing.add(item, int(own.path[-1]), self._cells[item], doubtful=doubtful)
        return self._listings[key]

    def _forms(self, attribute: str, spelling: str) -> Iterable[str]:
        return text_key(spelling), f"\0{self._meanings.key(attribute, spelling)}"

    def _list_path(self, parent: str | None, line: Line) -> JsonPath:
        return (*(self.items[parent].path if parent else ()), *_steps_within(line.path))

    def _make_room(self, path: JsonPath) -> None:
        """Moves the later lines of a list down by one."""
        owner, depth = path[:-1], len(path) - 1

        def moved(own: JsonPath) -> JsonPath:
            step = own[depth] if own[:depth] == owner and len(own) > depth else None
            if not isinstance(step, int) or step < int(path[-1]):
                return own
            return (*owner, step + 1, *own[depth + 1 :])

        self.items = {key: replace(one, path=moved(one.path)) for key, one in self.items.items()}
        self.candidates = [replace(one, path=moved(one.path)) for one in self.candidates]
        self._unfound = [replace(one, path=moved(one.path)) for one in self._unfound]
        self._blanks = list(map(moved, self._blanks))

    def _path(self, slot: Slot, rivals: Sequence[Candidate]) -> JsonPath:
        if rivals:
            paths = [one.path for one in rivals]
            places = [path[-1] for path in paths if path and isinstance(path[-1], int)]
            return (*paths[0][:-1], max(places) + 1) if places else paths[0]
        owner = self.items[slot.item].path if slot.item else ()
        name = slot.attribute.removeprefix(f"{names_of(owner)}.") if owner else slot.attribute
        nested = owner or any(one.path for one in self.candidates) or self._blanks
        return (*owner, *name.split(".")) if nested else ()

    def _new_field(self, slot: Slot, single: bool) -> int | None:
        if not (single or self._meanings.is_single(slot.attribute)):
            return None
        fields = (one.field for one in (*self.candidates, *self._unfound))
        return 1 + max((field for field in fields if field is not None), default=-1)


def _identity(line: Line) -> object:
    return line.path, *sorted(line.cells.items())


def _steps_within(path: JsonPath) -> JsonPath:
    """The steps from the item that holds a line, or from the document, to the line's list."""
    outer = [at for at, step in enumerate(path[:-2], 1) if isinstance(step, int)]
    return path[max(outer, default=0) : -1]


def _mean_the_same(one: Candidate, other: Candidate) -> bool:
    standard = (one.normalized or one.value) == (other.normalized or other.value)
    return one.repeat == other.repeat and (standard or one.match_key == other.match_key)


def _may_be_one_mention(one: Candidate, other: Candidate) -> bool:
    return None in (one.start, other.start) or one.start == other.start
