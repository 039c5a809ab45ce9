"""Gold that lists what the systems write as one text, such as a book's authors.

Were each of its elements a true value, the fullest answers would be false, and labels would teach
the model to prefer a part to the whole. So such a list counts as one text too.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from veriroute.core.profile.names import GOLD
from veriroute.core.profile.placeholders import Given
from veriroute.core.values.text import word_set
from veriroute.messages.candidates import Snapshot
from veriroute.messages.profile import AttributeProfile
from veriroute.messages.values import Extraction


def are_run_together(mentions: Sequence[Given]) -> bool:
    """Whether one answer holds two true values, in half of the places that have several."""
    true: dict[object, list[str]] = defaultdict(list)
    answers: dict[object, list[str]] = defaultdict(list)
    for one in (one for one in mentions if one.value.start is None):
        place = one.doc_id, one.value.subject, one.value.path
        (true if one.author == GOLD else answers)[place].append(one.value.value)
    held = [_holds_two(answers[place], own) for place, own in true.items() if len(own) > 1]
    return 2 * sum(held) >= len(held) > 0


def _holds_two(answers: Sequence[str], values: Sequence[str]) -> bool:
    """An answer that is itself one of the values, as "New York" is beside "York", shows nothing."""
    parts = set(map(word_set, values))
    wholes = set(map(word_set, answers)) - parts
    return any(sum(part <= whole for part in parts) > 1 for whole in wholes)


def with_gold_joined(snapshot: Snapshot, attributes: Mapping[str, AttributeProfile]) -> Snapshot:
    places: dict[object, list[Extraction]] = defaultdict(list)
    for number, one in enumerate(snapshot.gold or ()):
        is_part = attributes[one.attribute].run_together and one.kind != "null"
        places[(one.attribute, one.subject, one.path) if is_part else number].append(one)
    if all(len(parts) == 1 for parts in places.values()):
        return snapshot
    gold = [replace(own[0], value="; ".join(one.value for one in own)) for own in places.values()]
    return replace(snapshot, gold=gold)
