"""Text that differs only in case, width, spacing or punctuation, and text that means "none"."""

import re
import unicodedata
from functools import lru_cache

from veriroute.core.values.meaning import Meaning
from veriroute.messages.identity import normal_form

# Punctuation that tells values apart: 1.10 and 11.0, -5 and 5, .5 and 5, A- and A, C# and C.
_TELLING = re.compile(r"(?<=\d)[.,/:](?=\d)|(?<!\w)[-.](?=\d)|(?<!\w\w\w)(?<=\w)-$|(?<=\w)#|%")
_DASHES = dict.fromkeys(map(ord, "−–‐‑"), "-")
_SPACE_BESIDE_NO_DIGIT = re.compile(r"(?<!\d) | (?!\d)")

_NO_VALUE = re.compile(
    r"[-–—_?.]+|[\[(<\"']?(?:n\s?/\s?a|n\.a\.?|#n/a|null|undefined|unspecified|no (?:value|data|"
    r"information)(?: \w+)?|(?:not|none) (?:explicitly )?(?:applicable|available|disclosed|found|"
    r"given|known|listed|mentioned|present|provided|specified|stated)"
    r"(?: (?:in|on) (?:the |this )?\w+)?|該当なし|記載なし)[\])>\"']?\.?"
)
# Each of these is also a name or an answer: NA is Namibia, and Nan a province.
_PERHAPS_NO_VALUE = re.compile(r"(?:na|nan|nil|none|unknown|missing|empty|なし|不明)\.?")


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


def is_placeholder(value: str, text: str) -> bool:
    """Whether it only says that there is no value. Words that may be one count if the text does."""
    if len(value) > 60:
        return False
    form = normal_form(value)
    if _PERHAPS_NO_VALUE.fullmatch(form):
        return not re.search(rf"(?<![^\W\u3040-\u9fff]){re.escape(value)}(?![a-zA-Z]| of\b)", text)
    return bool(_NO_VALUE.fullmatch(form))
