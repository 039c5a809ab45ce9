"""The piece of a document that an agent sees with a task."""

from typing import NamedTuple

from veriroute.core.candidates.mentions import find_mention
from veriroute.messages.candidates import Candidate

_WIDER_WITHOUT_A_MENTION = 10


class Passage(NamedTuple):
    before: str
    marked: str
    after: str
    context_start: int


def passage_around(candidate: Candidate, text: str, context: int) -> Passage:
    """A value without offsets is shown at its first mention; one with none, before the text."""
    if candidate.start is not None and candidate.end is not None:
        start, end = candidate.start, candidate.end
    elif candidate.in_text and (mention := find_mention(candidate.value, text)):
        start, end = mention
    else:
        return Passage("", "", text[: context * _WIDER_WITHOUT_A_MENTION], 0)
    first = max(start - context, 0)
    return Passage(text[first:start], text[start:end], text[end : end + context], first)
