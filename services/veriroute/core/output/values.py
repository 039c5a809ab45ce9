"""Each distinct fact once, with the documents that hold it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from msgspec import Struct, to_builtins

from veriroute.core.output.selection import DocumentFacts, Selection
from veriroute.core.values.text import read_text, text_key
from veriroute.messages.candidates import Tally
from veriroute.messages.facts import Fact
from veriroute.messages.identity import attribute_name, digest
from veriroute.messages.profile import ValueType

_SUREST = 0.999999  # only a person's word makes a value certain

_Spelling = tuple[str | None, str, str, str, str | None]


class DistinctValue(Struct, kw_only=True):
    """`confidence` is the chance that at least one of the `documents` holds it."""

    id: str
    subject: str | None
    attribute: str
    value: str
    normalized: str
    known_id: str | None
    confidence: float
    documents: list[str]
    systems: list[str]


def types_in(tally: Tally) -> dict[str, ValueType]:
    return {one.id: one.type for one in tally.all_values}


def accepted_values(
    facts: Iterable[Fact], types: Mapping[str, ValueType]
) -> Iterator[tuple[str, Fact]]:
    """Each accepted fact with the id of its value, which is the same in every document."""
    for fact in (fact for fact in facts if fact.accepted):
        kind, meaning = types[fact.id], fact.normalized
        if kind in ("text", "code"):
            (meaning,) = read_text(meaning, kind == "code").parts
        yield digest(text_key(fact.subject or ""), attribute_name(fact.attribute), meaning), fact


@dataclass
class _Mentions:
    """`surest` has the best confidence for each set of sources that gave the value together."""

    spellings: Counter[_Spelling] = field(default_factory=Counter)
    documents: set[str] = field(default_factory=set)
    systems: set[str] = field(default_factory=set)
    surest: dict[frozenset[str], float] = field(default_factory=dict)

    def add(self, fact: Fact, tally: Tally) -> None:
        spelling = fact.subject, fact.attribute, fact.value, fact.normalized, fact.known_id
        self.spellings[spelling] += 1
        self.documents.add(fact.doc_id)
        self.systems.update(fact.systems)
        profiles = ((name, tally.systems.get(name)) for name in fact.systems)
        sources = frozenset((own and own.group) or name for name, own in profiles)
        self.surest[sources] = max(self.surest.get(sources, 0.0), fact.confidence)

    def confidence(self) -> float:
        """A system that errs once errs again, so only documents with other sources add to it."""
        counted, doubt = set[str](), 1.0
        for sources in sorted(self.surest, key=lambda own: (-self.surest[own], sorted(own))):
            if counted.isdisjoint(sources):
                counted |= sources
                doubt *= 1 - self.surest[sources]
        return min(round(1 - doubt, 6), _SUREST) if doubt else 1.0

    def value(self, value_id: str) -> DistinctValue:
        usual = min(self.spellings, key=lambda one: (-self.spellings[one], str(one)))
        return DistinctValue(
            id=value_id,
            subject=usual[0],
            attribute=usual[1],
            value=usual[2],
            normalized=usual[3],
            known_id=usual[4],
            confidence=self.confidence(),
            documents=sorted(self.documents),
            systems=sorted(self.systems),
        )


def value_rows(
    documents: Iterable[DocumentFacts], selection: Selection
) -> Iterator[Mapping[str, object]]:
    """In an export of changes, all documents are given, and their `changes` are by value."""
    found, touched, old = defaultdict[str, _Mentions](_Mentions), set[str](), set[str]()
    for document in documents:
        touched.update(document.changes)
        old.update(key for key, change in document.changes.items() if change != "accepted")
        for value_id, fact in accepted_values(document.facts, types_in(document.tally)):
            if selection.names(fact.attribute):
                found[value_id].add(fact, document.tally)
                if value_id not in document.changes:
                    old.add(value_id)
    values = (own.value(key) for key, own in found.items() if key in touched or not selection.since)
    for value in sorted(values, key=lambda one: (one.subject or "", one.attribute, one.value)):
        if selection.since:
            yield {"change": "changed" if value.id in old else "accepted"} | to_builtins(value)
        elif value.confidence >= selection.min_confidence:
            yield to_builtins(value)
    yield from ({"change": "withdrawn", "id": key} for key in sorted(touched - found.keys()))
