"""Finds a value that came without offsets in its document."""

import unicodedata

import numpy as np


def find_mention(value: str, text: str) -> tuple[int, int] | None:
    """The first exact mention, else the first that differs only in width, case or white space."""
    if (start := text.find(value)) >= 0:
        return start, start + len(value)
    folded = {character: _fold(character) for character in {*text, *value}}
    table = str.maketrans(folded)
    needle = value.translate(table)
    if not needle or (start := text.translate(table).find(needle)) < 0:
        return None
    ends = np.cumsum([len(folded[character]) for character in text])
    first, last = np.searchsorted(ends, [start, start + len(needle) - 1], side="right")
    return int(first), int(last) + 1


def _fold(character: str) -> str:
    # Decomposed, so that each character folds by itself and offsets can be traced back.
    return "".join(unicodedata.normalize("NFKD", character).casefold().split())
