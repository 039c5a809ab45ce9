"""Finds the words that an answer rested on again, after the text has been edited.

A mention is known by the characters around it. Where several look alike they keep their order, as
long as none was added or lost. Otherwise there is no telling, and the mention is not found.
"""

import re
from collections.abc import Sequence
from itertools import islice

from rapidfuzz.distance import Prefix

from veriroute.core.candidates.mentions import CONTEXT, cuts_a_number
from veriroute.messages.answers import Anchor

# The share of its surroundings that a mention must keep, and that a text's only mention must.
_ALIKE, _ALIKE_IF_ALONE = 0.5, 0.125
_MOST_MENTIONS = 500
_WINDOW = 16 * CONTEXT  # room for the white space, which does not count
_EDGE = "\0"


def mention(words: str, start: int, before: str, after: str) -> Anchor:
    """Makes an anchor. The surroundings `before` and `after` may be of any length."""
    return Anchor(
        words=words,
        start=start,
        before=(_EDGE * (start == len(before)) + _squeezed(before))[-CONTEXT:],
        after=(_squeezed(after) + _EDGE * (len(after) < CONTEXT))[:CONTEXT],
    )


def mention_at(text: str, start: int, end: int) -> Anchor:
    before, after = text[max(start - _WINDOW, 0) : start], text[end : end + _WINDOW]
    return mention(text[start:end], start, before, after)


def mentions_of(words: str, text: str) -> list[Anchor]:
    """A mention may have another letter case, or other white space, as when a line is wrapped."""
    pattern = r"\s*".join(map(re.escape, words.split()))
    spans = (one.span() for one in re.finditer(pattern, text, re.IGNORECASE))
    whole = (span for span in spans if not cuts_a_number(text, *span))
    return [mention_at(text, *span) for span in islice(whole, _MOST_MENTIONS)]


def anchored(own: Anchor, mentions: Sequence[Anchor]) -> Anchor:
    """Adds to a mention what distinguishes it from the other `mentions` of its words."""
    others = [(one.start, _likeness(own, one)) for one in mentions if one.start != own.start]
    peers = [start for start, likeness in others if likeness >= _ALIKE]
    return Anchor(
        words=own.words,
        start=own.start,
        before=own.before,
        after=own.after,
        mentions=len(others) + 1,
        peers=len(peers) + 1,
        rank=sum(start < own.start for start in peers),
        rival=max((likeness for _, likeness in others), default=0.0),
    )


def follow(anchor: Anchor, mentions: Sequence[Anchor]) -> Anchor | None:
    """Finds which of today's `mentions` of the same words an anchor has become."""
    scores = [_likeness(anchor, one) for one in mentions]
    if anchor.mentions == len(mentions) == 1:
        stands = scores[0] >= _ALIKE_IF_ALONE or mentions[0].start == anchor.start
        return mentions[0] if stands else None
    best = max(scores, default=0.0)
    if best >= _ALIKE and best > anchor.rival and scores.count(best) == 1:
        return mentions[scores.index(best)]
    peers = [one for one, score in zip(mentions, scores, strict=True) if score >= _ALIKE]
    return peers[anchor.rank] if len(peers) == anchor.peers else None


def is_untouched(anchor: Anchor, today: Anchor) -> bool:
    return _likeness(anchor, today) == 1


def _likeness(one: Anchor, other: Anchor) -> float:
    behind = _agreement(one.before[::-1], other.before[::-1])
    return (behind + _agreement(one.after, other.after)) / 2


def _agreement(one: str, other: str) -> float:
    """How far two stretches of text agree, going away from the mention."""
    shorter = min(len(one), len(other))
    return Prefix.similarity(one, other) / shorter if shorter else float(one == other)


def _squeezed(text: str) -> str:
    return "".join(text.casefold().split())
