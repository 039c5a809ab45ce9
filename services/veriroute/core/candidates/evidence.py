"""Collected verdicts, as evidence on a document's candidates."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from veriroute.core.candidates.merging import Candidates, Placed
from veriroute.messages.candidates import Candidate, Snapshot
from veriroute.messages.evidence import Evidence
from veriroute.messages.identity import digest
from veriroute.messages.values import CollectedVerdict

Judgement = tuple[CollectedVerdict, Placed]


def place_verdicts(verdicts: Sequence[CollectedVerdict], found: Candidates) -> list[Judgement]:
    """Each with its slot, but for those whose slot there is no telling."""
    if not verdicts:
        return []
    by_id = {candidate.id: candidate for candidate in found.all()}
    items: dict[tuple[str, str], set[str | None]] = {}
    for slot, meanings in found.slots.items():
        for key in meanings:
            items.setdefault((slot.attribute, key), set()).add(slot.item)
    return [
        (verdict, placed)
        for verdict in verdicts
        for placed in _places(verdict, by_id.get(verdict.candidate or ""), items, found)
    ]


def last_words(judgements: Sequence[Judgement], found: Candidates) -> list[Judgement]:
    """Each agent's and person's on each mention, oldest first."""
    latest: dict[object, Judgement] = {}
    for verdict, placed in reversed(judgements):
        about = placed.slot, found.key_of(placed), placed.value.start, placed.value.end
        latest.setdefault((verdict.agent, verdict.person, about), (verdict, placed))
    return list(reversed(latest.values()))


def _places(
    verdict: CollectedVerdict,
    named: Candidate | None,
    items: dict[tuple[str, str], set[str | None]],
    found: Candidates,
) -> Iterator[Placed]:
    """None if it is about a cell, and there is no telling in which item."""
    if named and not verdict.correction:
        same = replace(verdict, attribute=named.attribute, value=named.value, kind=named.kind)
        same = replace(same, start=named.start, end=named.end, subject=named.subject)
        yield Placed.of(same, named.item, named.path)
    elif named and named.attribute == verdict.attribute:
        yield Placed.of(replace(verdict, subject=named.subject), named.item, named.path)
    elif named and named.item and verdict.attribute.startswith(row := _row_of(named)):
        path = (*named.path[:-1], *verdict.attribute.removeprefix(row).split("."))
        yield Placed.of(replace(verdict, subject=named.subject), named.item, path)
    elif verdict.attribute:
        placed = Placed.of(verdict, None, ())
        holders = items.get((verdict.attribute, found.key_of(placed)))
        if holders and len(holders) == 1:
            yield Placed.of(verdict, next(iter(holders)), ())
        elif not any(slot.item for slot in found.slots if slot.attribute == verdict.attribute):
            yield placed


def _row_of(cell: Candidate) -> str:
    """What the attributes of the other cells of its item begin with."""
    return cell.attribute.removesuffix(str(cell.path[-1])) if cell.path else cell.attribute


def evidence_of(judgements: Sequence[Judgement], found: Candidates) -> list[Evidence]:
    standing: dict[tuple[str, str, str | None], CollectedVerdict] = {}
    for item, placed in judgements:
        for candidate in found.matching(placed):
            key = candidate.id, item.agent, item.person
            earlier = standing.get(key)
            # A value is true if any of its mentions is, so a verdict on another mention of it
            # does not revise a "yes".
            if earlier and earlier.verdict and None not in (earlier.start, item.start):
                continue
            standing[key] = item
    return [
        Evidence(candidate=key, agent=agent, verdict=item.verdict, score=item.score, person=person)
        for (key, agent, person), item in standing.items()
    ]


def empty_field(doc_id: str, attribute: str) -> Candidate:
    """What is asked about where no system gave a value."""
    return Candidate(id=digest(doc_id, attribute), attribute=attribute, value="")


def on_empty_fields(snapshot: Snapshot, attributes: Iterable[str]) -> Iterator[Evidence]:
    """The verdicts that name one by its id, to say that it has no value."""
    ids = {empty_field(snapshot.doc_id, name).id for name in attributes if snapshot.collected}
    for one in snapshot.collected:
        if one.candidate in ids and not one.attribute:
            yield Evidence(
                candidate=one.candidate, agent=one.agent, verdict=one.verdict, person=one.person
            )


def unmatched(
    verdicts: Iterable[CollectedVerdict],
    judgements: Iterable[Judgement],
    found: Candidates,
    on_empty: Iterable[Evidence],
) -> list[CollectedVerdict]:
    """The verdicts on neither a candidate nor an empty field."""
    matched = {id(verdict) for verdict, placed in judgements if found.matching(placed)}
    empty = {evidence.candidate for evidence in on_empty}
    return [
        one
        for one in verdicts
        if id(one) not in matched and not (one.candidate in empty and not one.attribute)
    ]
