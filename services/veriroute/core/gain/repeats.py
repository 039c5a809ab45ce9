"""Questions that many documents would each ask: a repeated fact, two spellings, or free text."""

from collections import defaultdict
from collections.abc import Iterator

from veriroute.core.belief.belief import Belief
from veriroute.core.values.text import text_key
from veriroute.messages.candidates import Candidate, Tally
from veriroute.messages.doubts import Doubt, Doubts
from veriroute.messages.identity import attribute_name, digest

_WORTH_OF_A_FIELD = 0.25  # of an error, for each field that an alias would respell


def topic_of(one: Candidate) -> str:
    """A triple has the same topic in every document that repeats it."""
    return digest(text_key(one.subject or ""), attribute_name(one.attribute), one.match_key)


def note_repeats(document: Doubts, belief: Belief) -> None:
    """Gives doubts their `topic` and `share`, and asks people about spellings that keep meeting."""
    tally, settings = belief.scored.tally, belief.settings
    free = {name for name, own in tally.attributes.items() if own.free_text}
    fields = defaultdict(list)
    for doubt in (doubt for doubt in document.doubts if not doubt.known):
        one, attribute = doubt.candidate, attribute_name(doubt.candidate.attribute)
        if one.subject:
            doubt.topic = topic_of(one)
        if attribute in free and "weight" not in settings.attribute(attribute).model_fields_set:
            doubt.share = len(free) / len(tally.attributes)
        if one.field is not None:
            fields[attribute, one.field].append(doubt)
    people = {
        name for name, own in settings.agents.items() if own.trusted and own.kind == "external"
    }
    for (attribute, _), rivals in fields.items() if people else ():
        if meeting := max(_meetings(attribute, rivals, tally), key=lambda m: m[0], default=None):
            count, pair = meeting
            topic = digest(attribute, sorted(one.candidate.match_key for one in pair))
            for doubt in rivals:
                doubt.topic, doubt.alike = topic, [one.candidate.value for one in pair]
                for agent in people & doubt.weights.keys():
                    if doubt is pair[0] or settings.agents[agent].asks == "choice":
                        doubt.weights[agent] += _WORTH_OF_A_FIELD * count


def _meetings(
    attribute: str, rivals: list[Doubt], tally: Tally
) -> Iterator[tuple[int, list[Doubt]]]:
    """Yields the pairs of rivals that may be aliases, each with the spelling to suggest first."""
    by_key = {doubt.candidate.match_key: doubt for doubt in rivals}
    profile = tally.attributes.get(attribute)
    for first, second, count in profile.meetings if profile else ():
        if first in by_key and second in by_key:
            pair = sorted((by_key[first], by_key[second]), key=_suggested, reverse=True)
            if pair[1].candidate.known_id is None:
                yield count, pair


def _suggested(doubt: Doubt) -> tuple[bool, bool, int]:
    one = doubt.candidate
    return one.known_id is not None, one.preferred, len(one.value)
