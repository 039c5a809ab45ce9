"""A text as the encoder sees it: tokens in passages, and which tokens a span covers.

Passages depend on the text alone, so a span's features never depend on the other candidates.
"""

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

PASSAGE_TOKENS = 128

_SENTENCE_ENDS = frozenset(".!?。．！？।؟")


class Passages:
    def __init__(self, text: str, tokenizer: Tokenizer) -> None:
        self._collapsed, self._kept = _collapse_white_space(text)
        encoding = tokenizer.encode(self._collapsed, add_special_tokens=False)
        self.ids = np.array(encoding.ids, dtype=np.int64)
        offsets = np.array(encoding.offsets, dtype=np.int64).reshape(-1, 2)
        self._starts, self._ends = np.maximum.accumulate(offsets).T.copy()
        self.bounds = self._cut()

    def tokens(self, start: int, end: int) -> range:
        """The tokens that overlap these code points of the text. White space may have none."""
        start, end = np.searchsorted(self._kept, [start, end])
        first = np.searchsorted(self._ends, start, side="right")
        return range(first, np.searchsorted(self._starts, end))

    def holding(self, tokens: range) -> range:
        """The passages that hold these tokens. Passage i runs from `bounds[i]` to the next."""
        first, last = np.searchsorted(self.bounds, [tokens[0], tokens[-1]], side="right")
        return range(first - 1, last)

    def _cut(self) -> NDArray[np.intp]:
        bounds, count = [0], len(self.ids)
        while count - bounds[-1] > PASSAGE_TOKENS:
            latest = min(bounds[-1] + PASSAGE_TOKENS, count - PASSAGE_TOKENS // 4)
            choices = range(latest, bounds[-1] + PASSAGE_TOKENS // 2, -1)
            bounds.append(max(choices, key=self._fitness_of_cut))
        return np.array([*bounds, count])

    def _fitness_of_cut(self, token: int) -> int:
        """Best after a sentence, then between words. Of equals, the latest is taken."""
        end = self._ends[token - 1]
        last, following = self._collapsed[end - 1 : end], self._collapsed[end : end + 1]
        ends_word = following == " "
        return ends_word + 2 * (last in _SENTENCE_ENDS and (ends_word or not last.isascii()))


def _collapse_white_space(text: str) -> tuple[str, NDArray[np.intp]]:
    """The text with each run of white space as one space, and where each character came from.

    Control characters count as white space. SentencePiece tokenizers drop them, and shift every
    offset if one comes first.
    """
    codes = np.frombuffer(text.encode("utf-32-le"), dtype="<u4")
    blank = np.char.isspace(codes.view("<U1")) | (codes < 0x20) | ((codes >= 0x7F) & (codes < 0xA0))
    kept = np.flatnonzero(~(blank & np.r_[False, blank[:-1]]))
    return np.where(blank, ord(" "), codes)[kept].astype("<u4").tobytes().decode("utf-32-le"), kept
