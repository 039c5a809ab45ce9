"""What an export is made from, and which part of it is wanted."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from veriroute.messages.candidates import Tally
from veriroute.messages.facts import Fact
from veriroute.messages.identity import attribute_name
from veriroute.resolver.tables import CASES
from veriroute.runtime.home import Home

REVIEW_BELOW = 0.9


@dataclass(frozen=True)
class DocumentFacts:
    """`text` is called only by the formats that need it, and gives `None` if the text is gone."""

    tally: Tally
    facts: list[Fact]
    text: Callable[[], str | None]


def documents_in(home: Home, doc_id: str | None = None) -> Iterator[DocumentFacts]:
    view = home.view
    cases = (case for _, case in view.scan(CASES)) if doc_id is None else view.each(CASES, doc_id)
    for case in cases:
        tally = case.scored.tally
        yield DocumentFacts(tally, case.facts(), partial(home.texts.read, tally.revision))


@dataclass(frozen=True)
class Selection:
    """`everything` adds the rejected facts. The last two shape an export by document."""

    everything: bool = False
    min_confidence: float = 0.0
    categories: Collection[str] = ()
    attributes: Collection[str] = ()
    normalized: bool = False
    review_below: float = REVIEW_BELOW

    def covers(self, tally: Tally) -> bool:
        return not self.categories or tally.category in self.categories

    def names(self, attribute: str) -> bool:
        """An object or a list stands for all that it holds: `items` for `items.qty`."""
        return not self.attributes or f"{attribute_name(attribute)}.".startswith(self._prefixes)

    def keeps(self, fact: Fact) -> bool:
        return (self.everything or fact.accepted) and fact.confidence >= self.min_confidence

    def facts_of(self, document: DocumentFacts) -> list[Fact]:
        return [fact for fact in document.facts if self.keeps(fact) and self.names(fact.attribute)]

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return tuple(f"{attribute_name(name)}." for name in self.attributes)
