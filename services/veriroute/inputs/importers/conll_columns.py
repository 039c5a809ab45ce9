"""Which lines of a CoNLL file are tokens, and which columns hold the word and its tags."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from veriroute.errors import VerirouteError
from veriroute.inputs.formats.lines import BrokenFileError, Lines, Unreadable

_TAG = re.compile(r"[OoBI]|[BIMESLUbimeslu][-_].*")
_TAG_OR_GAP = re.compile(f"{_TAG.pattern}|_")
_GAP = re.compile(r"[ \t]+")
_MAX_TITLE_LINES = 5
_MAX_COLUMNS = 100
_PHRASES = {"NP", "VP", "PP", "ADVP", "ADJP", "SBAR", "PRT", "INTJ", "CONJP", "LST", "UCP"}


class TaggedWord(NamedTuple):
    """`word` is `None` in a file of tags alone. It has several `tags` where entities nest."""

    line: int
    sentence: int
    document: int
    cells: list[str]
    word: str | None = None
    tags: tuple[str, ...] = ()


class ConllFile:
    """Columns are counted from the end, as negative numbers, since a token may hold a space."""

    def __init__(self, path: Path, encoding: str, tell: Callable[[str], None]) -> None:
        self.path, self._tell = path, tell
        lines = list(_lines(path, encoding))
        widths = Counter(len(_cells(line)) for line in lines if line.strip() and line[0] != "#")
        self.width = max(widths, key=lambda width: (widths[width], -width), default=2)
        if self.width > _MAX_COLUMNS:
            raise VerirouteError(f"{path}: the lines have more than {_MAX_COLUMNS} columns")
        self._has_tabs = 2 * sum("\t" in line for line in lines) > widths.total()
        self._tokens = list(self._token_lines(lines))
        self._word = self._word_column()
        self._tagged = [c for c in range(self._word + 1 - self.width, 0) if self._holds_tags(c)]

    def tag_columns(self, *, may_nest: bool) -> list[int]:
        """Chooses the columns of entity tags: usually the last, and two if entities nest."""
        columns = [c for c in self._tagged if not self._holds_phrases(c)] or self._tagged[-1:]
        if len(columns) < 2 or not may_nest:
            return columns[-1:] or [-1]
        if len(columns) == 2 and self._inside(columns[1]) <= self._inside(columns[0]):
            return columns
        chosen = -1 if -1 in columns else columns[0]
        numbers = ", ".join(str(self.width + column + 1) for column in columns)
        self._tell(
            f"{self.path}: columns {numbers} hold tags, and {self.width + chosen + 1} is read; "
            "--tag-column chooses another"
        )
        return [chosen]

    def words(self, columns: Sequence[int]) -> list[TaggedWord]:
        has_prefixes = [c in self._tagged or "O" not in self._column(c) for c in columns]
        words: list[TaggedWord] = []
        for token in self._tokens:
            cells, place = token.cells, f"{self.path}, line {token.line}"
            tags = list(zip([_at(cells, c) for c in columns], has_prefixes, strict=True))
            bad = [tag for tag, prefixed in tags if prefixed and not _TAG_OR_GAP.fullmatch(tag)]
            is_heading = not all(has_prefixes) and (
                len(cells) != self.width or tags[0][0].lower() in ("tag", "label")
            )
            if not words and token.line <= _MAX_TITLE_LINES and (bad or is_heading):
                self._tell(f"{place}: no tag, so it is taken for a title")
            elif bad:
                raise VerirouteError(
                    f"{place}: {bad[0][:40]!r} is not a BIO or BIOES tag, such as O or B-person; "
                    "put the tag last, after a tab or a space"
                )
            else:
                is_spaced = len(cells) > self.width == 2 and not self._has_tabs
                word = " ".join(cells[:-1]) if is_spaced else _at(cells, self._word)
                tidy = tuple(sys.intern(_prefixed(*tag)) for tag in tags)
                is_alone = len(cells) < 2 or self.width < 2
                words.append(token._replace(cells=[], word=None if is_alone else word, tags=tidy))
        return words

    def _token_lines(self, lines: list[str]) -> Iterator[TaggedWord]:
        sentence, document, opens_sentence = 0, 0, True
        for number, line in enumerate(lines, 1):
            cells = _cells(line)
            if not cells or cells[0] == "-DOCSTART-":
                sentence, document, opens_sentence = sentence + 1, document + bool(cells), True
            elif not self._is_comment(line, cells, opens_sentence):
                if len(cells) == self.width - 1 and line[0] in " \t":
                    cells.insert(0, "")
                yield TaggedWord(number, sentence, document, cells)
                opens_sentence = False

    def _is_comment(self, line: str, cells: list[str], opens_sentence: bool) -> bool:
        """`#` and a hashtag are tokens, on a line that is laid out as the others."""
        if line[0] != "#":
            return False
        is_other = len(cells) != self.width or (
            self._has_tabs and "\t" not in line and not _TAG.fullmatch(cells[-1])
        )
        if re.match(r"# *\S+ +=( |$)", line):
            return is_other or "\t" not in line
        return opens_sentence and (
            is_other or (cells[0] == "#" and cells[-1].islower() and not _TAG.fullmatch(cells[-1]))
        )

    def _word_column(self) -> int:
        """Returns the words' column: 1 if the first column only numbers the tokens."""
        tokens = [token for token in self._tokens if len(token.cells) == self.width]
        numbers = [(t, int(t.cells[0])) for t in tokens if re.fullmatch(r"[0-9]{1,9}", t.cells[0])]
        steps = [
            b == a + 1 or (b < 2 and one.sentence != other.sentence)
            for (one, a), (other, b) in pairwise(numbers)
        ]
        counts = len(numbers) >= max(0.8 * len(tokens), len(tokens) - 1 - len(tokens) // 5, 1)
        return int(self.width > 2 and counts and sum(steps) >= 0.8 * len(steps)) - (self.width == 1)

    def _column(self, column: int) -> Counter[str]:
        return Counter(_at(token.cells, column) for token in self._tokens)

    def _holds_tags(self, column: int) -> bool:
        cells = self._column(column)
        tags = sum(count for cell, count in cells.items() if _TAG.fullmatch(cell))
        others = cells.total() - tags - cells["_"]
        # A heading does not count against a column in which every token is outside.
        is_outside = (
            others == 1
            and _at(self._tokens[0].cells, column) != "O"
            and self._tokens[0].cells[0].isupper()
        )
        return tags > 0 and (others <= tags - cells["O"] or is_outside)

    def _holds_phrases(self, column: int) -> bool:
        labels = {cell[2:] for cell in self._column(column) if cell[1:2] == "-"}
        return "NP" in labels and labels - {"X-"} <= _PHRASES

    def _inside(self, column: int) -> set[int]:
        return {token.line for token in self._tokens if _at(token.cells, column) not in ("O", "_")}


def _at(cells: list[str], column: int) -> str:
    return cells[column] if -len(cells) <= column < len(cells) else ""


def _prefixed(tag: str, has_prefix: bool) -> str:
    if tag in ("O", "_", ""):
        return "O"
    if not has_prefix:
        return f"I-{tag}"
    return f"{tag}-entity" if tag in "BI" else tag


def _cells(line: str) -> list[str]:
    """With tabs between the columns, a token may hold a space, or be one."""
    if not line.strip(" \t"):
        return []
    if "\t" in line:
        first, *cells = (cell.strip(" ") for cell in line.rstrip(" \t").split("\t"))
        if cells and " " not in cells[-1]:
            return [first, *filter(None, cells)] if not first.isdigit() else [first, *cells]
    return _GAP.split(line.strip(" \t"))


def _lines(path: Path, encoding: str) -> Iterator[str]:
    with closing(Lines(path, encoding)) as lines:
        try:
            while line := lines.read():
                if isinstance(line, Unreadable):
                    raise BrokenFileError(line.cause)
                yield line.rstrip("\r\n")
        except BrokenFileError as error:
            raise VerirouteError(f"{path}, line {lines.number}: {error}") from None
