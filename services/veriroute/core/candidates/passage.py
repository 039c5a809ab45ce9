"""The piece of a document that an agent sees with a task."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from veriroute.core.candidates.mentions import Offsets, find_mentions
from veriroute.messages.candidates import Candidate

_WIDER_WITHOUT_A_MENTION = 10
_AROUND_AN_OWNER = 200


class Passage(NamedTuple):
    before: str
    marked: str
    after: str
    context_start: int


def passage_around(
    candidate: Candidate, text: str, context: int, cells: Iterable[str] = ()
) -> Passage:
    """A value without offsets is shown where its subject, or the other `cells` of its item, are.

    Failing that it is shown at its first mention, and one with none, before the text.
    """
    if candidate.start is not None and candidate.end is not None:
        span: Offsets | None = candidate.start, candidate.end
    else:
        span = _mention(candidate, text, [candidate.subject or "", *cells])
    if span is None:
        return Passage("", "", text[: context * _WIDER_WITHOUT_A_MENTION], 0)
    start, end = span
    first = max(start - context, 0)
    return Passage(text[first:start], text[start:end], text[end : end + context], first)


def _mention(candidate: Candidate, text: str, owners: Sequence[str]) -> Offsets | None:
    stretches = [(0, len(text))]
    if anchor := _longest_mention(owners, text):
        start, end = anchor
        low, high = max(start - _AROUND_AN_OWNER, 0), end + _AROUND_AN_OWNER
        line_start = text.rfind("\n", low, start) + 1 or low
        line_end = end + len(text[end:high].partition("\n")[0])
        stretches = [(end, line_end), (line_start, line_end), (end, high), *stretches]
    spellings = [candidate.printed or "", candidate.value, *candidate.spellings]
    for low, high in stretches:
        if found := _longest_mention(spellings, text[low:high]):
            return low + found[0], low + found[1]
    return None


def _longest_mention(values: Iterable[str], text: str) -> Offsets | None:
    """The longest is the least likely to be a part of something else, as 108 is of 108.50."""
    spans = find_mentions(filter(None, values), text).values()
    return max(spans, key=lambda span: (span[1] - span[0], -span[0]), default=None)
