"""Spellings that only say that there is no value."""

import re
from functools import lru_cache

from veriroute.messages.identity import normal_form

LONGEST_PLACEHOLDER = 60

_PLAIN = re.compile(
    r"[-_?.]+|[\[(<\"']?(?:n\s?/\s?a|n\.a\.?|#n/a|null|undefined|unspecified|no (?:value|data|"
    r"information)(?: \w+)?|(?:not|none) (?:explicitly )?(?:applicable|available|disclosed|found|"
    r"given|known|listed|mentioned|present|provided|specified|stated)"
    r"(?: (?:in|on) (?:the |this )?\w+)?|該当なし|記載なし)[\])>\"']?\.?"
)
_DOUBTFUL = re.compile(r"(?:na|nan|nil|none|unknown|missing|empty|なし|不明|[–—]+)\.?")


@lru_cache(maxsize=1 << 14)
def is_placeholder(value: str) -> bool:
    """Tells whether a spelling is never a value, as N/A is not."""
    return len(value) <= LONGEST_PLACEHOLDER and bool(_PLAIN.fullmatch(normal_form(value)))


def may_be_placeholder(value: str) -> bool:
    """Tells whether a spelling may be null or a value: NA is Namibia, and a form prints a dash."""
    return bool(_DOUBTFUL.fullmatch(normal_form(value)))


def is_printed(word: str, text: str) -> bool:
    """Whether the text has that very word, other than in a phrase such as "None of"."""
    return bool(re.search(rf"(?<![^\W\u3040-\u9fff]){re.escape(word)}(?![a-zA-Z]| of\b)", text))
