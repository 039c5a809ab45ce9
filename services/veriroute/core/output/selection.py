"""What an export is made from, and which part of it is wanted."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import msgspec

from veriroute.messages.candidates import Tally
from veriroute.messages.documents import Readiness
from veriroute.messages.facts import Fact
from veriroute.messages.identity import attribute_name, digest
from veriroute.settings.contract import Contract

REVIEW_BELOW = 0.9

Change = Literal["accepted", "changed", "withdrawn"]


@dataclass(frozen=True)
class DocumentFacts:
    """`text` is called only by the formats that need it, and gives `None` if the text is gone.

    In an export of changes it has a `change` as a whole, and `changes` by the id of a fact.
    """

    tally: Tally
    facts: list[Fact]
    text: Callable[[], str | None]
    change: Change | None = None
    changes: Mapping[str, Change] = field(default_factory=dict)
    contract: Contract | None = None
    readiness: Readiness = field(default_factory=Readiness)


@dataclass(frozen=True)
class Selection:
    """`everything` adds the rejected facts. `since` is the cursor of an export of changes.

    `normalized` and `review_below` shape an export by document. `ready` keeps only the documents
    that are.
    """

    everything: bool = False
    min_confidence: float = 0.0
    categories: Collection[str] = ()
    attributes: Collection[str] = ()
    normalized: bool = False
    review_below: float = REVIEW_BELOW
    since: str | None = None
    ready: bool = False

    def covers(self, document: DocumentFacts) -> bool:
        in_category = not self.categories or document.tally.category in self.categories
        return in_category and (document.readiness.ready or not self.ready)

    def names(self, attribute: str) -> bool:
        """An object or a list stands for all that it holds: `items` for `items.qty`."""
        return not self.attributes or f"{attribute_name(attribute)}.".startswith(self._prefixes)

    def keeps(self, fact: Fact) -> bool:
        return (self.everything or fact.accepted) and fact.confidence >= self.min_confidence

    def facts_of(self, document: DocumentFacts) -> list[Fact]:
        return [fact for fact in document.facts if self.keeps(fact) and self.names(fact.attribute)]

    def rows_of(self, document: DocumentFacts) -> Iterable[Fact | dict[str, object]]:
        """A withdrawn fact that is no longer a candidate has only its ids."""
        if document.change is None:
            return self.facts_of(document)
        facts, doc_id = {fact.id: fact for fact in document.facts}, document.tally.doc_id
        return (
            {"change": change} | msgspec.to_builtins(facts.get(i, {"doc_id": doc_id, "id": i}))
            for i, change in document.changes.items()
        )

    def scope(self, doc_id: str | None) -> str:
        """Digests the filters, which must stay the same between exports of changes."""
        return digest(
            sorted(set(self.categories)),
            sorted(set(self._prefixes)),
            doc_id or "",
            *["ready"] * self.ready,
        )[:8]

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return tuple(f"{attribute_name(name)}." for name in self.attributes)
