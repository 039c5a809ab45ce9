"""Which facts have new ids, after an edit or a new reading of their document."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from veriroute.core.answers.anchors import anchored, follow, mention
from veriroute.core.answers.display import Display
from veriroute.core.answers.lines import lines_of
from veriroute.core.answers.matching import Matching
from veriroute.messages.answers import Anchor
from veriroute.messages.candidates import Candidate, Scored
from veriroute.settings import Settings

_MOST_MENTIONS = 500  # of one value, since each is compared with all the others


def moved_ids(old: Scored, new: Scored, settings: Settings) -> dict[str, str]:
    """A fact is followed as an answer on it would be. Several may become one."""
    present = {one.id: one for one in new.tally.candidates}
    edited = old.tally.revision != new.tally.revision
    moves: dict[str, str] = {}
    spans = edited and any(one.start is not None for one in present.values())
    gone = [
        one
        for one in old.tally.candidates
        if not (spans and one.start is not None)
        and not ((same := present.get(one.id)) and one.value in (same.value, *same.spellings))
    ]
    if gone:
        document = Matching(new, "", settings).document
        display = Display("", lines_of(old.tally, old.priors))
        for one in gone:
            shown = display.value(one)
            if (slot := document.slot(shown)) and len(found := document.find(slot, shown)) == 1:
                moves[one.id] = document.candidates[found[0]].id
    if spans:
        moves.update(_moved_spans(old.tally.candidates, new.tally.candidates))
    return {before: after for before, after in moves.items() if before != after}


def _moved_spans(old: Sequence[Candidate], new: Sequence[Candidate]) -> Iterator[tuple[str, str]]:
    today = _mentions(new)
    for value, then in _mentions(old).items():
        now = today.get(value, {})
        ids = {one.start: key for key, one in now.items()}
        for key, one in then.items() if max(len(then), len(now)) <= _MOST_MENTIONS else ():
            if found := follow(anchored(one, list(then.values())), list(now.values())):
                yield key, ids[found.start]


def _mentions(candidates: Sequence[Candidate]) -> dict[object, dict[str, Anchor]]:
    """Groups the anchors of the spans by value, and then by candidate id."""
    mentions: dict[object, dict[str, Anchor]] = defaultdict(dict)
    for one in candidates:
        if one.start is not None:
            value = one.attribute.casefold(), one.subject, "".join(one.value.split())
            mentions[value][one.id] = mention(one.value, one.start, one.before, one.after)
    return mentions
