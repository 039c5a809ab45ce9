"""Text that differs only in case, width, spacing or punctuation."""

import re
import unicodedata
from functools import lru_cache

from veriroute.core.values.meaning import Meaning
from veriroute.messages.identity import normal_form

# Punctuation that tells values apart: 1.10 and 11.0, -5 and 5, .5 and 5, A- and A, C# and C.
_TELLING = re.compile(r"(?<=\d)[.,/:](?=\d)|(?<!\w)[-.](?=\d)|(?<!\w\w\w)(?<=\w)-$|(?<=\w)#|%")
_DASHES = dict.fromkeys(map(ord, "−–‐‑"), "-")
_SPACE_BESIDE_NO_DIGIT = re.compile(r"(?<!\d) | (?!\d)")


class _Unpunctuated(dict[int, str]):
    """A table for `str.translate` that puts a space for punctuation."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        category = unicodedata.category(character)
        return self.setdefault(point, " " if category[0] == "P" or category == "Cf" else character)


_UNPUNCTUATED = _Unpunctuated()


def words(value: str) -> str:
    """The normal form, with a space for punctuation that tells nothing."""
    form = normal_form(value).translate(_DASHES)
    characters = list(form.translate(_UNPUNCTUATED))
    for mark in _TELLING.finditer(form):
        characters[mark.start()] = mark[0]
    return " ".join("".join(characters).split()) or form


@lru_cache(maxsize=1 << 14)
def text_key(value: str) -> str:
    """Spaces count only between digits, where 1 23 is not 12 3."""
    return _SPACE_BESIDE_NO_DIGIT.sub("", words(value))


@lru_cache(maxsize=1 << 14)
def read_text(value: str, code: bool = False) -> Meaning:
    """The digits of a `code`, such as an account's, may be grouped in any way."""
    key = text_key(value).replace(" ", "") if code else text_key(value)
    return Meaning((key,), " ".join(unicodedata.normalize("NFKC", value).split()))
