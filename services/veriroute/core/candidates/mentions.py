"""Where a value that came without offsets stands in its text.

Fusion, the encoder, reviewers and exports all ask here, so they see the same mention.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from ahocorasick import Automaton

from veriroute.messages.candidates import Candidate

Offsets = tuple[int, int]

CONTEXT = 12
# Longer values would bloat the automaton, and a plain search for them takes long strides.
_SHORT = 64


def find_mentions(values: Iterable[str], text: str) -> dict[str, Offsets]:
    """Each value's first mention as a whole word, else anywhere, else in another spelling.

    Spellings may differ in width, case, white space and punctuation. One pass serves all values.
    """
    values = set(values)
    found = _exact(values, text)
    if missing := values.difference(found):
        table = {ord(character): _fold(character) for character in set(text).union(*missing)}
        folded = {value: value.translate(table) for value in missing}
        if respelled := _exact(set(folded.values()), text.translate(table), words=False):
            ends = np.cumsum([len(table[ord(character)]) for character in text])
            for value in missing:
                if span := respelled.get(folded[value]):
                    first, last = np.searchsorted(ends, [span[0], span[1] - 1], side="right")
                    found[value] = int(first), int(last) + 1
    return found


def find_mention(value: str, text: str) -> Offsets | None:
    return find_mentions([value], text).get(value)


def nearest_mention(value: str, text: str, near: int) -> int | None:
    """The start of the exact mention that is closest to a place."""
    starts = (text.rfind(value, 0, near + len(value)), text.find(value, near))
    return min((at for at in starts if at >= 0), key=lambda at: abs(at - near), default=None)


def add_context(candidates: Sequence[Candidate], text: str) -> None:
    """Give each the few characters around it, or flag it if the text does not have it."""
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


@lru_cache(maxsize=1 << 14)
def _fold(character: str) -> str:
    """Decomposed, so that each character folds by itself and offsets can be traced back."""
    parts = unicodedata.normalize("NFKD", character).casefold()
    return "".join(p for p in parts if not (p.isspace() or unicodedata.category(p)[0] == "P"))


def _exact(values: set[str], text: str, words: bool = True) -> dict[str, Offsets]:
    anywhere: dict[str, Offsets] = {}
    whole: dict[str, Offsets] = {}
    for value, end in _occurrences(values, text):
        if value not in whole:
            start = end - len(value)
            anywhere.setdefault(value, (start, end))
            if not (words and (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())):
                whole[value] = start, end
                if len(whole) == len(values):
                    break
    return anywhere | whole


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
