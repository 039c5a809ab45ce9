"""A page of facts, in order of document and position, for a bounded amount of reading."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from veriroute.inputs.fields import BadRowError
from veriroute.messages.facts import Fact
from veriroute.messages.identity import attribute_name, normal_form
from veriroute.resolver.tables import CASES, DISPUTED, Case
from veriroute.service.state import View

Show = Literal["accepted", "rejected", "disputed", "all"]

# A request reads about so many candidates, with each document counted as ten more.
EFFORT = 50_000
_PER_DOCUMENT = 10
_MOST_DISPUTED = 10_000


class FactPage(msgspec.Struct):
    """Pass `next` as `cursor` until it is null. A search may give an empty page on the way."""

    facts: list[Fact]
    next: str | None


class _Place(NamedTuple):
    doc_id: str = ""
    start: int = -1
    name: str = ""

    @classmethod
    def of(cls, fact: Fact) -> "_Place":
        """Without offsets, a subject's values and an item's cells stay together."""
        name = f"{fact.subject or '':.40} {fact.item or ''} {fact.attribute:.40} {fact.id}"
        return cls(fact.doc_id, -1 if fact.start is None else fact.start, name)


@dataclass(frozen=True)
class Search:
    """`text` is the id of a fact or an item, or words that must all be found.

    They are looked for in every spelling of the value, its subject, attribute and document's name.
    """

    show: Show = "accepted"
    text: str = ""
    attribute: str | None = None
    doc_id: str | None = None

    def page(self, view: View, cursor: str | None, limit: int, effort: int = EFFORT) -> FactPage:
        after = _decode(cursor) if cursor else _Place()
        found: list[Fact] = []
        for case in self._cases(view, after.doc_id):
            facts = case.facts()
            for fact in sorted(self._matching(facts, case), key=_Place.of):
                if _Place.of(fact) > after:
                    if len(found) == limit:
                        return FactPage(found, _encode(_Place.of(found[-1])))
                    found.append(fact)
            if case.scored.doc_id != after.doc_id:
                effort -= _PER_DOCUMENT + len(facts)
            if effort <= 0 and self.doc_id is None:
                return FactPage(found, _encode(_Place(case.scored.doc_id, 2**31)))
        return FactPage(found, None)

    def _cases(self, view: View, first: str) -> Iterator[Case]:
        if self.doc_id is not None:
            yield from view.each(CASES, self.doc_id)
        elif self.show == "disputed":
            for doc_id, _ in sorted(view.lowest(DISPUTED, _MOST_DISPUTED)):
                if doc_id >= first:
                    yield from view.each(CASES, doc_id)
        else:
            if first:
                yield from view.each(CASES, first)
            yield from (case for _, case in view.scan(CASES, first))

    def _matching(self, facts: list[Fact], case: Case) -> Iterator[Fact]:
        words, tally = normal_form(self.text).split(), case.scored.tally
        wanted = case.current_id(words[0]) if len(words) == 1 else ""
        attribute = self.attribute and attribute_name(self.attribute)
        spellings = {one.id: one.spellings for one in tally.candidates} if words else {}
        for fact in filter(self._is_shown, facts):
            if attribute and attribute_name(fact.attribute) != attribute:
                continue
            if words and wanted not in (fact.id, fact.item):
                values = fact.value, fact.normalized, *spellings.get(fact.id, ())
                names = fact.subject or "", fact.attribute, fact.doc_id, tally.title
                spelled = normal_form(" ".join((*values, *names)))
                if not all(word in spelled for word in words):
                    continue
            yield fact

    def _is_shown(self, fact: Fact) -> bool:
        if self.show == "disputed":
            return fact.basis == "disputed"
        return self.show == "all" or fact.accepted == (self.show == "accepted")


def _encode(place: _Place) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(place)).decode()


def _decode(cursor: str) -> _Place:
    try:
        return msgspec.json.decode(base64.urlsafe_b64decode(cursor), type=_Place)
    except (ValueError, msgspec.DecodeError):
        raise BadRowError("`cursor` is not the `next` of an earlier page") from None
