"""A document's accepted values, put back into the shape that the systems gave."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal, NamedTuple

from msgspec import Raw

from veriroute.messages.candidates import Candidate
from veriroute.messages.facts import Fact
from veriroute.messages.identity import normal_form
from veriroute.messages.values import JsonPath
from veriroute.queries.export.selection import DocumentFacts, Selection

Review = Literal["disagree", "unsure"]
# A number stays the JSON text that a system wrote, so that no digit of it changes.
Scalar = str | bool | Raw

_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_NUMERIC = ("number", "money", "quantity")


class Cell(NamedTuple):
    value: Scalar | None
    confidence: float | None


_ABSENT = Cell(None, None)


class _Value(NamedTuple):
    fact: Fact
    candidate: Candidate
    position: int | None


@dataclass
class Node:
    """A node of the fused document. Where systems disagree on its shape, it has several parts.

    `empty` stands in when it has none, with the chance of that if there were candidates.
    """

    cells: list[Cell] = field(default_factory=list)
    members: dict[str, "Node"] = field(default_factory=dict)
    positions: dict[int, "Node"] = field(default_factory=dict)
    is_list: bool = False
    is_subject: bool = False
    empty: Cell = _ABSENT
    review: Review | None = None

    def child(self, step: str | int) -> "Node":
        if isinstance(step, str):
            return self.members.setdefault(step, Node())
        self.is_list = True
        return self.positions.setdefault(step, Node())

    def elements(self) -> list["Node"]:
        return [self.positions[position] for position in sorted(self.positions)]

    def mirror(self, pick: Callable[[Cell], object]) -> object:
        parts = [*map(pick, self.cells), *(element.mirror(pick) for element in self.elements())]
        if self.members:
            parts.append({name: member.mirror(pick) for name, member in self.members.items()})
        # A list that only some system saw, and that lost, does not wrap what won.
        if self.positions or len(parts) > 1 or (self.is_list and not self.members):
            return parts
        return parts[0] if parts else pick(self.empty)


def nested_row(document: DocumentFacts, selection: Selection) -> dict[str, object]:
    root = places_of(document, selection)
    return {
        **({"change": document.change} if document.change else {}),
        "doc_id": document.tally.doc_id,
        "output": root.mirror(attrgetter("value")) or {},
        "confidence": root.mirror(attrgetter("confidence")) or {},
    }


def places_of(document: DocumentFacts, selection: Selection) -> Node:
    tally, root = document.tally, Node()
    slots = _slots(document, selection)
    # Values first: only they make an item or a subject exist.
    for (subject, path), rivals in slots.items():
        if kept := [one for one in rivals if selection.keeps(one.fact)]:
            place = root.child(subject) if subject else root
            place.is_subject |= bool(subject)
            for step in path:
                place = place.child(step)
            place.cells += _distinct_cells(kept, selection.normalized)
            place.is_list |= _holds_many(rivals)
    for (subject, path), rivals in slots.items():
        if owner := root.members.get(subject) if subject else root:
            facts, (place, reached) = [one.fact for one in rivals], _nearest(owner, path)
            place.review = place.review or _review(facts, len(tally.voters), selection)
            if reached and not place.cells:
                place.is_list |= _holds_many(rivals)
                place.empty = Cell(None, round(max(1 - sum(f.confidence for f in facts), 0), 6))
    for path in tally.blanks:
        if selection.names(".".join(step for step in path if isinstance(step, str))):
            _nearest(root, path)
    return root


def _slots(
    document: DocumentFacts, selection: Selection
) -> dict[tuple[str, JsonPath], list[_Value]]:
    """By subject and path. The values of a plain list share their list's, and are in its order."""
    candidates = {one.id: one for one in (*document.tally.candidates, *document.tally.unfound)}
    subjects, slots = {"": ""}, defaultdict(list)
    for fact in document.facts:
        if selection.names(fact.attribute):
            subject = subjects.setdefault(normal_form(fact.subject or ""), fact.subject or "")
            *owner, last = path = candidates[fact.id].path or (fact.attribute,)
            slot, position = (tuple(owner), last) if isinstance(last, int) else (path, None)
            slots[subject, slot].append(_Value(fact, candidates[fact.id], position))
    return {slot: sorted(own, key=lambda one: one.position or 0) for slot, own in slots.items()}


def _nearest(place: Node, path: JsonPath) -> tuple[Node, bool]:
    """The place at a path or, if that leads through a rejected element, the element's list."""
    for step in path:
        if isinstance(step, int) and step not in place.positions:
            place.is_list |= not place.cells
            return place, False
        if place.cells or (isinstance(step, str) and place.positions):
            return place, False  # another shape won here
        place = place.child(step)
    return place, True


def _holds_many(rivals: Sequence[_Value]) -> bool:
    listed = any(one.position is not None for one in rivals)
    return listed or all(c.field is None and c.item is None for _, c, _ in rivals)


def _distinct_cells(values: Sequence[_Value], normalized: bool) -> list[Cell]:
    """A value that is mentioned several times is one value, as sure as its surest mention."""
    mentions = defaultdict(list)
    for value in values:
        mentions[value.candidate.match_key].append(value)
    surest = (max(own, key=lambda one: one.fact.confidence) for own in mentions.values())
    return [Cell(_typed(c, fact, normalized), fact.confidence) for fact, c, _ in surest]


def _typed(candidate: Candidate, fact: Fact, normalized: bool) -> Scalar:
    value, kind = fact.value, str(candidate.kind)
    if normalized and not candidate.verbatim:
        value, kind = fact.normalized, candidate.type if kind == "string" else kind
    if kind in _NUMERIC and _JSON_NUMBER.fullmatch(value):
        return Raw(value.encode())
    if kind == "boolean" and value in ("true", "false"):
        return value == "true"
    return value


def _review(facts: Sequence[Fact], voters: int, selection: Selection) -> Review | None:
    doubtful = [
        fact
        for fact in facts
        if fact.basis == "disputed"
        or (fact.confidence if selection.keeps(fact) else 1 - fact.confidence)
        < selection.review_below
    ]
    if any(len(fact.systems) < voters or fact.basis == "disputed" for fact in doubtful):
        return "disagree"
    # Where all systems agree, only labels can give a reason for doubt.
    return "unsure" if any(fact.calibrated for fact in doubtful) else None
