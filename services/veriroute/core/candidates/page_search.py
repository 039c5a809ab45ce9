"""Every place at which a value is printed on an original's pages, in any spelling."""

import re
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz.fuzz import partial_ratio_alignment

from veriroute.core.candidates.mentions import Offsets, cuts_a_number, folded
from veriroute.core.values.dates import possible_days
from veriroute.core.values.numbers import JSON_NUMBER, NUMERAL, plain, readings_of
from veriroute.core.values.reading import AMOUNTS
from veriroute.messages.candidates import Candidate
from veriroute.messages.pages import Page, Word, box_around, spaced
from veriroute.messages.values import Box

_NUMERALS = re.compile(NUMERAL), re.compile(r"\d+(?:[.,]\d+)*")  # a space may group, or part
_PART_OF_A_DATE = re.compile(r"\d[-/:]\d")
_DATE_TOKEN = re.compile(r"\d+(?:st|nd|rd|th|[年月日])?|[^\W\d]+")
_SEVERAL_WORDS = re.compile(r"\w\W? \w|[^\0-\xff]")
_DATE_TOKENS = 5  # as in 5 de marzo de 2026
_LONGEST_NUMERAL = 40
_LONG_CODE = 8  # so many digits are the same code however they are grouped
_FIRST_CJK = "\u2e80"  # from here on, words are not parted by spaces
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
_LONG, _NEARLY_EQUAL = 12, 85  # a text of so many characters is found if so many percent match


class Wanted(NamedTuple):
    """What a candidate may be printed as. An amount is only looked for as a number."""

    number: str | None
    days: frozenset[str]
    spellings: tuple[str, ...]
    is_text: bool

    @classmethod
    def of(cls, one: Candidate) -> "Wanted":
        essence = one.match_key.partition("|")[0] if one.type in AMOUNTS else one.value
        is_number = one.type in AMOUNTS or one.kind == "number" or "." in essence
        if is_number and JSON_NUMBER.fullmatch(essence) and "e" not in essence.lower():
            return cls(plain(Decimal(essence)).lstrip("-"), frozenset(), (), False)
        days = frozenset(possible_days(one.normalized or one.value))
        spellings = tuple(filter(folded, [one.value, *one.spellings]))
        return cls(None, days, spellings, not days and bool(_SEVERAL_WORDS.search(one.value)))


class PageSearch:
    def __init__(self, page: Page) -> None:
        self._words = page.words
        pieces = list(spaced(page.words))
        self._text, self._ends = "".join(pieces), array("I", accumulate(map(len, pieces)))
        # Each folded character, and its offset in the text.
        letters = [(f, at) for at, character in enumerate(self._text) for f in folded(character)]
        self._folded = "".join(letter for letter, _ in letters)
        self._offsets = array("I", (at for _, at in letters))

    def exact(self, wanted: Wanted) -> list[Box]:
        spans = set(self._numbers.get(wanted.number, ())) if wanted.number else set()
        spans.update(span for day in wanted.days for span in self._dates.get(day, ()))
        for spelling in wanted.spellings:
            letters, at = folded(spelling), -1
            while (at := self._folded.find(letters, at + 1)) >= 0:
                if self._stands_alone(*(span := self._unfolded(at, at + len(letters))), spelling):
                    spans.add(span)
        outermost, covered_to = [], 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= covered_to:
                outermost.append(self._box(start, end))
                covered_to = end
        return outermost

    def wrapped(self, wanted: Wanted) -> list[Box]:
        """A cell's text may go on underneath, while the reading order goes on to the right."""
        return [box for spelling in wanted.spellings for box in self._wrapped(folded(spelling))]

    def near(self, wanted: Wanted) -> list[Box]:
        """Finds a long text despite a misreading in it, whether the system's or the OCR's."""
        spelling = folded(wanted.spellings[0]) if wanted.is_text and wanted.spellings else ""
        if not _LONG <= len(spelling) <= len(self._folded):
            return []
        found = partial_ratio_alignment(spelling, self._folded, score_cutoff=_NEARLY_EQUAL)
        return [self._box(*self._unfolded(found.dest_start, found.dest_end))] if found else []

    @cached_property
    def _numbers(self) -> dict[str, set[Offsets]]:
        spans = defaultdict(set)
        for found in (found for pattern in _NUMERALS for found in pattern.finditer(self._text)):
            start, end = found.span()
            around = self._text[max(start - 2, 0) : end + 2]
            if end - start < _LONGEST_NUMERAL and not _PART_OF_A_DATE.search(around):
                for number in readings_of(found[0]).values():
                    spans[plain(number)].add(found.span())
        return spans

    @cached_property
    def _dates(self) -> dict[str, set[Offsets]]:
        spans, tokens = defaultdict(set), list(_DATE_TOKEN.finditer(self._text))
        years = set()  # in "Sep 18, 2026 - Oct 18" the year does not begin another date
        for index, last in enumerate(tokens):
            firsts = tokens[max(index - _DATE_TOKENS + 1, 0) : max(index - 1, 0)]
            for first in reversed(firsts) if last[0][0].isdecimal() else ():
                span = first.start(), last.end()
                if first not in years and (days := possible_days(self._text[slice(*span)])):
                    for day in days:
                        spans[day].add(span)
                    if len(last[0]) == 4:
                        years.add(last)
                    break
        return spans

    @cached_property
    def _by_initial(self) -> dict[str, list[tuple[str, Word]]]:
        words = defaultdict(list)
        for word in self._words:
            letters = folded(word.text)
            words[letters[:1]].append((letters, word))
        return words

    def _wrapped(self, spelling: str) -> Iterator[Box]:
        for letters, first in self._by_initial.get(spelling[0], ()):
            if len(letters) < len(spelling) >= _LONG and spelling.startswith(letters):
                run, rest = [first], spelling[len(letters) :]
                while rest and (step := self._continuation(run, rest)):
                    run.append(step[1])
                    rest = rest[len(step[0]) :]
                if not rest and run[-1].line != first.line:
                    yield box_around(word.box for word in run)

    def _continuation(self, run: list[Word], rest: str) -> tuple[str, Word] | None:
        last, (left, _, right, _) = run[-1], box_around(word.box for word in run)
        height = last.box[3] - last.box[1]
        for letters, word in self._by_initial.get(rest[0], ()):
            if rest.startswith(letters):
                is_next = word.line == last.line and word.box[0] - last.box[0] > 0
                is_next = is_next and word.box[0] - last.box[2] < 3 * height
                is_below = height / 2 < word.box[1] - last.box[1] < 2 * height
                if is_next or (is_below and word.box[0] < right and word.box[2] > left):
                    return letters, word
        return None

    def _unfolded(self, start: int, end: int) -> Offsets:
        return self._offsets[start], self._offsets[end - 1] + 1

    def _stands_alone(self, start: int, end: int, spelling: str) -> bool:
        """A short value inside a word, or with its digits grouped otherwise, is there by chance."""
        text = self._text
        if cuts_a_number(text, start, end):
            return False
        edges = text[start - 1 : start + 1], text[end - 1 : end + 1]
        cuts_a_word = any(len(e) == 2 and e.isalpha() and max(e) < _FIRST_CJK for e in edges)
        letters = folded(spelling)
        if letters.isdecimal() and len(letters) < _LONG_CODE:
            return _digit_groups(spelling) == _digit_groups(text[start:end])
        return len(letters) >= _LONG or not cuts_a_word

    def _box(self, start: int, end: int) -> Box:
        """Within a word, characters are taken to be equally wide."""
        boxes = []
        for index in range(bisect_right(self._ends, start), bisect_right(self._ends, end - 1) + 1):
            word, stop = self._words[index], self._ends[index]
            (left, top, right, bottom), length = word.box, len(word.text)
            if right - left > bottom - top and not _RIGHT_TO_LEFT.search(word.text):
                width = (right - left) / length
                left += width * max(start - (stop - length), 0)
                right -= width * max(stop - end, 0)
            boxes.append((round(left, 4), top, round(right, 4), bottom))
        return box_around(boxes)


def _digit_groups(text: str) -> list[int]:
    return list(map(len, re.findall(r"\d+", text)))
