"""Text that differs only in case, width, spacing or punctuation."""

import re
import unicodedata
from functools import lru_cache

from veriroute.core.values.meaning import Meaning
from veriroute.messages.identity import normal_form

_TELLING = re.compile(
    r"""
      (?<=\d)[.,/:](?=\d)             # 1.10 and 11.0
    | (?<!\w)[-.](?=[$€£¥₹]?\d)       # -5 and .5
    | (?<=\w)-(?!\w)(?<![a-z]{4}-)    # A- and HER2-, but not a word that a line break has split
    | (?<=[a-z]{4})-$ | (?<=\()-(?=\)) | (?<=\+/)-
    | (?<=\w)\# | (?<=\b\w)\*(?!\S)   # C# and A*
    | (?<=\d)['’′]$                   # five feet and five inches
    | [%‰] | !(?==)
    """,
    re.VERBOSE,
)
_ADDRESS = re.compile(
    r"(?P<host>[^@/]+@[\w-]+(?:\.[\w-]+)+|(?:[a-z]+://|www\.)[^/]+|[\w.-]+\.(?:com|org|net|gov|edu))"
    r"(?P<path>/.*)?",
    re.IGNORECASE,
)
_MAY_HOLD_AN_ADDRESS = re.compile(r"@|://|www\.|\.(?:com|org|net|gov|edu)", re.IGNORECASE)
_POWER = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹⁻])(?<![⁰¹²³⁴-⁹])")
_DASHES = dict.fromkeys(map(ord, "−–‐‑"), "-")
_SPACE_BESIDE_NO_DIGIT = re.compile(r"(?<!\d) | (?!\d)")


class _Unpunctuated(dict[int, str]):
    """A table for `str.translate` that puts a space for punctuation."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        category = unicodedata.category(character)
        return self.setdefault(point, " " if category[0] == "P" or category == "Cf" else character)


_UNPUNCTUATED = _Unpunctuated()


@lru_cache(maxsize=1 << 14)
def words(value: str) -> str:
    """The normal form, with a space for punctuation that tells nothing."""
    if _MAY_HOLD_AN_ADDRESS.search(value):
        pieces = (_address(piece) or _words(piece) for piece in value.split())
        return " ".join(filter(None, pieces)) or normal_form(value)
    return _words(value) or normal_form(value)


def word_set(value: str) -> frozenset[str]:
    return frozenset(words(value).split())


def _words(value: str) -> str:
    if value.isascii() and value.replace(" ", "").isalnum():  # most values have no mark at all
        return " ".join(value.lower().split())
    form = normal_form(_POWER.sub("^", value)).translate(_DASHES)
    characters = list(form.translate(_UNPUNCTUATED))
    for mark in _TELLING.finditer(form):
        characters[mark.start()] = mark[0]
    return " ".join("".join(characters).split())


def _address(piece: str) -> str | None:
    """In an e-mail address or a URL every mark counts, and in a URL's path every capital too."""
    match = _ADDRESS.fullmatch(unicodedata.normalize("NFKC", piece).strip("<>()\"',;.").rstrip("/"))
    return match and (match["host"] + re.sub("(?=[A-Z])", "^", match["path"] or "")).casefold()


@lru_cache(maxsize=1 << 14)
def text_key(value: str) -> str:
    """Spaces count only between digits, where 1 23 is not 12 3."""
    return _SPACE_BESIDE_NO_DIGIT.sub("", words(value))


@lru_cache(maxsize=1 << 14)
def read_text(value: str, code: bool = False) -> Meaning:
    """The digits of a `code`, such as an account's, may be grouped in any way."""
    key = text_key(value).replace(" ", "") if code else text_key(value)
    return Meaning((key,))
