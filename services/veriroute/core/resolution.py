"""From a scored document and its answers to its decisions. Every way in comes through here."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from veriroute.core.answers.matching import Matched, Matching
from veriroute.core.answers.meanings import Attributes
from veriroute.core.belief.belief import Belief
from veriroute.core.belief.links import Links
from veriroute.core.reliability.rates import AgentRates
from veriroute.messages.answers import Answer
from veriroute.messages.candidates import Scored
from veriroute.settings import Settings


class Resolution(NamedTuple):
    matched: Matched
    belief: Belief


def resolve(
    scored: Scored,
    answers: Sequence[Answer],
    text: str,
    links: Links,
    rates: AgentRates,
    settings: Settings,
    attributes: Attributes | None = None,
) -> Resolution:
    """Works a document out whole, so that repeats, undoing and rescoring need no special care.

    `attributes` describes those that people may add and that the document has no value of.
    """
    matched = Matched(scored)
    if answers:
        matched = Matching(scored, text, settings, attributes).match(answers)
        matched.scored = replace(matched.scored)
        rates.apply(matched.scored, matched.evidence, settings)
    return Resolution(matched, Belief(matched.scored, matched.evidence, links, settings))
