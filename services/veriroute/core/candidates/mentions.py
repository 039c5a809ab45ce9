"""Where a value that came without offsets stands in its text.

Fusion, the encoder, reviewers and exports all ask here, so they see the same mention.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

from ahocorasick import Automaton

from veriroute.messages.candidates import Candidate

Offsets = tuple[int, int]

CONTEXT = 12
# Longer values would bloat the automaton, and a plain search for them takes long strides.
_SHORT = 64
_LONGEST_NUMBER = 40
_NUMERALS = re.compile(r"\d+(?:[.,]\d+)*")
_NUMBER = re.compile(
    r"\d+(?:[.,]\d+)?|\d{1,3}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?|\d{1,3}(?:\.\d{3})+(?:,\d+)?"
)
_DECIMALS = re.compile(r"[.,](\d{1,2}|\d{4,})$")


def find_mentions(
    values: Iterable[str], text: str, within: Offsets | None = None
) -> dict[str, Offsets]:
    """Each value's first mention as a whole word, else anywhere, else in another spelling.

    Spellings may differ in width, case, white space and punctuation. A part of a longer number is
    no mention. One pass serves all values.
    """
    values, (low, high) = set(values), within or (0, len(text))
    part = text[low:high]
    found = _first(values, part, text, lambda start, end: (low + start, low + end))
    if missing := values.difference(found):
        table = {ord(character): _fold(character) for character in set(part).union(*missing)}
        ends = list(accumulate(map(len, map(table.__getitem__, map(ord, part)))))

        def unfolded(start: int, end: int) -> Offsets:
            return low + bisect_right(ends, start), low + bisect_left(ends, end) + 1

        bare = {value: value.translate(table) for value in missing}
        respelled = _first(set(bare.values()), part.translate(table), text, unfolded)
        for value in missing:
            span = respelled.get(bare[value])
            if span and not _is_another_amount(value, text[slice(*span)]):
                found[value] = span
    return found


def nearest_mention(value: str, text: str, near: int) -> int | None:
    """The start of the exact mention that is closest to a place. One right there always counts."""
    if text.startswith(value, near):
        return near
    spans = (found.span() for found in re.finditer(re.escape(value), text))
    starts = (start for start, end in spans if not cuts_a_number(text, start, end))
    return min(starts, key=lambda at: abs(at - near), default=None)


def add_context(candidates: Sequence[Candidate], text: str) -> None:
    """Gives each candidate the characters around it, or flags it if the text does not have it."""
    mentions = find_mentions((c.printed or c.value for c in candidates if c.start is None), text)
    for candidate in candidates:
        start, end = candidate.start, candidate.end
        if start is None or end is None:
            if (mention := mentions.get(candidate.printed or candidate.value)) is None:
                candidate.in_text = False
                continue
            start, end = mention
        candidate.before = text[max(start - CONTEXT, 0) : start]
        candidate.after = text[end : end + CONTEXT]


@lru_cache(maxsize=1 << 10)
def folded(text: str) -> str:
    """Removes differences of width, case, white space and punctuation from a text."""
    return "".join(map(_fold, text))


@lru_cache(maxsize=1 << 14)
def _fold(character: str) -> str:
    """Decomposed, so that each character folds by itself and offsets can be traced back."""
    parts = unicodedata.normalize("NFKD", character).casefold()
    return "".join(p for p in parts if not (p.isspace() or unicodedata.category(p)[0] == "P"))


def _first(
    values: set[str], searched: str, text: str, place: Callable[[int, int], Offsets]
) -> dict[str, Offsets]:
    """`place` leads from offsets in what is `searched` to those in the `text`."""
    anywhere: dict[str, Offsets] = {}
    whole: dict[str, Offsets] = {}
    for value, stop in _occurrences(values, searched):
        if value in whole:
            continue
        start, end = span = place(stop - len(value), stop)
        if cuts_a_number(text, start, end):
            continue
        anywhere.setdefault(value, span)
        if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
            whole[value] = span
            if len(whole) == len(values):
                break
    return anywhere | whole


def cuts_a_number(text: str, start: int, end: int) -> bool:
    """Tells whether a span is part of a number, as 240 is of 1,240 but 2 is not of 1,2,3."""
    return (text[start].isdecimal() and _is_inside_a_number(text, start)) or (
        text[end - 1].isdecimal() and _is_inside_a_number(text, end)
    )


def _is_inside_a_number(text: str, at: int) -> bool:
    before, after = text[at - 1 : at], text[at : at + 1]
    if before not in (".", ",") and after not in (".", ","):
        return before.isdecimal() and after.isdecimal()
    nearby = _NUMERALS.finditer(text, max(at - _LONGEST_NUMBER, 0), at + _LONGEST_NUMBER)
    return any(one.start() < at < one.end() and _NUMBER.fullmatch(one[0]) for one in nearby)


def _is_another_amount(value: str, spelling: str) -> bool:
    """Without its punctuation, 12.5 would be 125 or 1.25."""
    numbers = _NUMBER.fullmatch(value) and _NUMBER.fullmatch(spelling)
    return bool(numbers) and _DECIMALS.findall(value) != _DECIMALS.findall(spelling)


def _occurrences(values: set[str], text: str) -> Iterator[tuple[str, int]]:
    """Values with the ends of their mentions: every one of a short value, the first of a long."""
    automaton = Automaton()
    for value in filter(None, values):
        if len(value) <= _SHORT:
            automaton.add_word(value, value)
        elif (start := text.find(value)) >= 0:
            yield value, start + len(value)
    if len(automaton):
        automaton.make_automaton()
        yield from ((value, last + 1) for last, value in automaton.iter(text))
