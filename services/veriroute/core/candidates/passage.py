"""The piece of a document that an agent sees with a task."""

from collections.abc import Iterable
from typing import NamedTuple

from veriroute.core.candidates.mentions import Offsets, find_mentions
from veriroute.messages.candidates import Candidate

_WIDER_WITHOUT_A_MENTION = 10
_NEAR = 200


class Passage(NamedTuple):
    before: str
    marked: str
    after: str
    context_start: int


def passage_around(
    candidate: Candidate, text: str, context: int, cells: Iterable[str] = ()
) -> Passage:
    """A value without offsets is looked for near its subject, or the other `cells` of its item.

    If nothing is marked, the passage is the item's, or else the beginning of the text.
    """
    if candidate.start is not None and candidate.end is not None:
        return _marking((candidate.start, candidate.end), text, context)
    item = _longest_mention(cells, text)
    owner = item or _longest_mention([candidate.subject or ""], text)
    stretches = _stretches_near(owner, text) if owner else []
    if not item:  # a cell's value that stands far from its item is another item's
        stretches.append((0, len(text)))
    spellings = [candidate.printed or "", candidate.value, *candidate.spellings]
    for stretch in stretches:
        if found := _longest_mention(spellings, text, stretch):
            return _marking(found, text, context)
    if item:
        before, marked, after, first = _marking(item, text, context)
        return Passage("", "", before + marked + after, first)
    return Passage("", "", text[: context * _WIDER_WITHOUT_A_MENTION], 0)


def _marking(span: Offsets, text: str, context: int) -> Passage:
    start, end = span
    first = max(start - context, 0)
    return Passage(text[first:start], text[start:end], text[end : end + context], first)


def _stretches_near(span: Offsets, text: str) -> list[Offsets]:
    """Lists where to search: the rest of the line, the line, what follows, what precedes."""
    start, end = span
    low, high = max(start - _NEAR, 0), end + _NEAR
    line_start = text.rfind("\n", low, start) + 1 or low
    line_end = end + len(text[end:high].partition("\n")[0])
    return [(end, line_end), (line_start, line_end), (end, high), (low, start)]


def _longest_mention(
    values: Iterable[str], text: str, within: Offsets | None = None
) -> Offsets | None:
    """Finds the longest value's mention, since a short one may be a part, as Ann is of Ann Lee."""
    spans = find_mentions(filter(None, values), text, within).values()
    return max(spans, key=lambda span: (span[1] - span[0], -span[0]), default=None)
