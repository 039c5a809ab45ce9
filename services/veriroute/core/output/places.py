"""A document's accepted values, put back into the shape that the systems gave."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec import Raw

from veriroute.core.candidates.layout import is_empty_object, ordered_keys
from veriroute.core.candidates.wording import is_undisputed
from veriroute.core.output.selection import DocumentFacts, Selection
from veriroute.core.values.conforming import Form, conforming, is_valid
from veriroute.core.values.numbers import JSON_NUMBER
from veriroute.core.values.reading import AMOUNTS
from veriroute.messages.candidates import Candidate, Tally
from veriroute.messages.facts import Fact
from veriroute.messages.identity import normal_form
from veriroute.messages.paths import names_of
from veriroute.messages.values import JsonPath

Review = Literal["disagree", "unsure", "unconfirmed", "outdated"]
_OPEN = ("votes", "evidence")
# A number stays the JSON text that a system wrote, so that no digit of it changes.
Scalar = str | bool | Raw


class OutputCell(NamedTuple):
    value: Scalar | None
    confidence: float | None


_ABSENT = OutputCell(None, None)


class _Value(NamedTuple):
    fact: Fact
    candidate: Candidate
    position: int | None


@dataclass
class Node:
    """A node of the fused document. Where systems disagree on its shape, it has several parts.

    `empty` stands in when it has none, with the chance of that if there were candidates. It
    `is_unusual` if it has no value, and most systems have no such key.
    """

    cells: list[OutputCell] = field(default_factory=list)
    members: dict[str, "Node"] = field(default_factory=dict)
    positions: dict[int, "Node"] = field(default_factory=dict)
    is_list: bool = False
    is_object: bool = False
    is_subject: bool = False
    is_unusual: bool = False
    empty: OutputCell = _ABSENT
    review: Review | None = None

    def child(self, step: str | int) -> "Node":
        if isinstance(step, str):
            return self.members.setdefault(step, Node())
        self.is_list = True
        return self.positions.setdefault(step, Node())

    def elements(self) -> list["Node"]:
        return [self.positions[position] for position in sorted(self.positions)]

    def has_values(self) -> bool:
        return bool(self.cells or self.positions) or any(
            map(Node.has_values, self.members.values())
        )


def places_of(document: DocumentFacts, selection: Selection) -> Node:
    tally, root = document.tally, Node()
    slots, nulls = _slots(document, selection), defaultdict(set)
    for path in tally.blanks:
        nulls[path[:-1]].add(path[-1])
    # Values first: only they make an item or a subject exist.
    for (subject, path), rivals in slots.items():
        if kept := [one for one in rivals if selection.keeps(one.fact)]:
            place = root.child(subject) if subject else root
            place.is_subject |= bool(subject)
            for step in path:
                place = place.child(step)
            place.cells += _cells(
                kept, nulls[path] - {v.position for v in rivals}, document, selection
            )
            place.is_list |= _holds_many(rivals)
    for (subject, path), rivals in slots.items():
        # What few systems gave, and the schema or the usual shape has no room for, leaves no gap.
        if all(c.barred and 2 * len(c.systems) < len(tally.voters) for _, c, _ in rivals):
            continue
        if owner := root.members.get(subject) if subject else root:
            place, reached = _nearest(owner, path)
            place.review = place.review or _review(rivals, tally, selection)
            if reached and not place.cells:
                place.is_list |= _holds_many(rivals)
                place.empty = OutputCell(None, round(_chance_of_none(rivals, tally), 6))
    for path in tally.blanks:
        if selection.names(names_of(path)):
            place, reached = _nearest(root, path)
            place.is_object = reached and is_empty_object(tally.key_order, path)
    _sort_keys(root, (), tally.key_order)
    return root


def _sort_keys(node: Node, path: JsonPath, key_order: dict[str, list[str]]) -> None:
    ranks = {key: rank for rank, key in enumerate(ordered_keys(key_order, path))}
    node.members = dict(sorted(node.members.items(), key=lambda m: ranks.get(m[0], len(ranks))))
    for name, member in node.members.items():
        member.is_unusual = name not in ranks and not member.cells
        if member.members or member.positions:
            _sort_keys(member, path if member.is_subject else (*path, name), key_order)
    for position, element in node.positions.items():
        _sort_keys(element, (*path, position), key_order)


def _slots(
    document: DocumentFacts, selection: Selection
) -> dict[tuple[str, JsonPath], list[_Value]]:
    """Groups the facts by subject and path. A plain list's values share one path, in order."""
    candidates = {one.id: one for one in document.tally.all_values}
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


def _cells(
    values: Sequence[_Value], nulls: set[str | int], document: DocumentFacts, selection: Selection
) -> list[OutputCell]:
    """A value that is mentioned several times is one value, as sure as its surest mention.

    `nulls` are the positions in its list at which most systems have no value.
    """
    mentions = defaultdict(list)
    for value in values:
        mentions[value.candidate.match_key].append(value)
    cells = [(at, _ABSENT) for at in nulls if isinstance(at, int)]
    for own in mentions.values():
        fact, candidate, position = max(own, key=lambda one: one.fact.confidence)
        scalar = _scalar(_form(candidate, document, selection.normalized))
        cells.append((position or 0, OutputCell(scalar, fact.confidence)))
    return [cell for _, cell in sorted(cells, key=lambda pair: pair[0])]


def _form(candidate: Candidate, document: DocumentFacts, normalized: bool) -> Form:
    """Gives a value its schema's type, if it has one. A string there is never normalized."""
    written: Form = candidate.value, candidate.kind
    standard = _standard(candidate) if normalized else written
    contract = document.contract
    place = contract.leaf_at(candidate.path or (candidate.attribute,)) if contract else None
    if place is None or place.is_open:
        return standard
    profile = document.tally.attributes.get(candidate.attribute)
    valid = conforming(candidate, place, profile.unit if profile else []) or written
    return standard if valid[1] == standard[1] != "string" and is_valid(standard, place) else valid


def _standard(candidate: Candidate) -> Form:
    value = candidate.normalized or candidate.value
    if candidate.verbatim:
        return candidate.value, candidate.kind
    if candidate.type == "boolean" and value in ("true", "false"):
        return value, "boolean"
    is_number = candidate.type in AMOUNTS or candidate.kind == "number"
    if is_number and JSON_NUMBER.fullmatch(value):
        return value, "number"
    return value, candidate.kind if value == candidate.value else "string"


def _scalar(form: Form) -> Scalar:
    value, kind = form
    if kind == "number" and JSON_NUMBER.fullmatch(value):
        return Raw(value.encode())
    return value == "true" if kind == "boolean" and value in ("true", "false") else value


def _chance_of_none(rivals: Sequence[_Value], tally: Tally) -> float:
    """Until someone has settled the field, it may have a value that nobody gave."""
    field, is_open = rivals[0].candidate.field, any(one.fact.basis in _OPEN for one in rivals)
    unknown = tally.unknown.get(field, 0.0) if is_open and field is not None else 0.0
    return max(1 - sum(one.fact.confidence for one in rivals), 0) * (1 - unknown)


def _review(rivals: Sequence[_Value], tally: Tally, selection: Selection) -> Review | None:
    facts, voters = [one.fact for one in rivals], len(tally.voters)
    if any(fact.basis == "outdated" for fact in facts):
        return "outdated"
    kept = [one.candidate for one in rivals if selection.keeps(one.fact)]
    if kept and is_undisputed(kept[0], (one.candidate for one in rivals), tally):
        facts = [fact for fact in facts if fact.basis == "disputed"]
    doubtful = [
        fact
        for fact in facts
        if fact.basis == "disputed"
        or (fact.confidence if selection.keeps(fact) else 1 - fact.confidence)
        < selection.review_below
    ]
    is_empty = rivals[0].candidate.field is not None and not kept
    if is_empty and _chance_of_none(rivals, tally) < selection.review_below:
        doubtful = facts
    profile = tally.attributes.get(rivals[0].candidate.attribute)
    if profile and profile.sole_system and any(fact.basis == "votes" for fact in doubtful):
        return "unconfirmed"
    if any(len(fact.systems) < voters or fact.basis == "disputed" for fact in doubtful):
        return "disagree"
    # Where all systems agree, only labels can give a reason for doubt.
    return "unsure" if any(fact.calibrated for fact in doubtful) else None
