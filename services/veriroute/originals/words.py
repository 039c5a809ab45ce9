"""Gathers characters, from a PDF or from OCR, into words and lines."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby

from veriroute.messages.pages import Word, box_around
from veriroute.messages.values import Box

# Some characters and their box in shares of the page. White space has no use for its box.
Piece = tuple[str, Box]

NOWHERE: Box = (0, 0, 0, 0)


def words_from(pieces: Iterable[Piece]) -> Iterator[Word]:
    """Joins pieces into words, and leaves out those that lie outside the page."""
    line, joined = 0, False
    for kind, group in groupby(pieces, lambda piece: _kind(piece[0][0])):
        texts, boxes = zip(*group, strict=True)
        if kind == "space":
            line, joined = line + ("\n" in texts), False
            continue
        left, top, right, bottom = (round(min(max(x, 0.0), 1.0), 4) for x in box_around(boxes))
        if left < right and top < bottom:
            # PDFium may give a character as two surrogates.
            text = "".join(texts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            yield Word(text, (left, top, right, bottom), line, joined)
            joined = True


def _kind(character: str) -> str:
    """Chinese and Japanese have no spaces, so a word ends where their letters do."""
    if character.isspace() or unicodedata.category(character) == "Cc":
        return "space"
    is_wide = character.isalpha() and unicodedata.east_asian_width(character) == "W"
    return "wide" if is_wide else "narrow"
