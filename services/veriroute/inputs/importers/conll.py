"""Imports CoNLL files: a token on each line with its tag last, and a blank line per sentence."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from veriroute.errors import VerirouteError
from veriroute.inputs.formats.lines import BrokenFileError, Lines, Unreadable
from veriroute.inputs.importers.draft import Draft, name_systems

_TAG = re.compile(r"[Oo]|[BIMESLUbimeslu][-_].+")
_GAP = re.compile(r"[ \t]+")
_MAX_TITLE_LINES = 5


class TaggedWord(NamedTuple):
    """`word` is `None` in a file of tags alone."""

    word: str | None
    tag: str
    line: int
    opens_sentence: bool
    opens_document: bool


@dataclass
class _Document:
    doc_id: str
    tokens: list[TaggedWord] = field(default_factory=list)

    def text(self) -> str:
        return "".join(f"{chr(10) if t.opens_sentence else ' '}{t.word}" for t in self.tokens)[1:]


def import_conll(gold: Path, runs: Sequence[Path], draft: Draft, encoding: str) -> None:
    """The gold gives the text. A document is a sentence, unless `-DOCSTART-` lines say more."""
    systems = name_systems(runs)
    reference = list(read_tokens(gold, encoding, draft))
    if not reference or any(token.word is None for token in reference):
        line = next((token.line for token in reference if token.word is None), 1)
        raise VerirouteError(f"{gold}, line {line}: expected a token and its tag")
    documents = _documents(reference)
    for document in documents:
        draft.document(document.doc_id, document.text())
    _write(None, [token.tag for token in reference], documents, draft)
    for system, run in systems.items():
        tokens = list(read_tokens(run, encoding, draft))
        _check_alignment(run, tokens, gold, reference, draft)
        _write(system, [token.tag for token in tokens], documents, draft)


def read_tokens(path: Path, encoding: str, draft: Draft) -> Iterator[TaggedWord]:
    opens_sentence, opens_document, started = True, False, False
    with closing(Lines(path, encoding)) as lines:
        try:
            while line := lines.read():
                if isinstance(line, Unreadable):
                    raise BrokenFileError(line.cause)
                cells = _cells(line)
                if not cells or cells[0] == "-DOCSTART-":
                    opens_sentence, opens_document = True, opens_document or bool(cells)
                elif _TAG.fullmatch(cells[-1]):
                    word = cells[0] if len(cells) > 1 else None
                    tag = sys.intern(cells[-1])
                    yield TaggedWord(word, tag, lines.number, opens_sentence, opens_document)
                    opens_sentence, opens_document, started = False, False, True
                elif opens_sentence and line.startswith("#"):
                    continue
                elif not started and lines.number <= _MAX_TITLE_LINES:
                    draft.tell(f"{path}, line {lines.number}: no tag, so it is taken for a title")
                else:
                    raise BrokenFileError(
                        f"{cells[-1][:40]!r} is not a BIO or BIOES tag, such as O or B-person; "
                        "put the tag last, after a tab or a space"
                    )
        except BrokenFileError as error:
            raise VerirouteError(f"{path}, line {lines.number}: {error}") from None


def _cells(line: str) -> list[str]:
    """With tabs between the columns, a token may hold a space."""
    line = line.strip(" \t\r\n")
    if "\t" in line and (cells := [cell.strip(" ") for cell in line.split("\t")]):
        return cells if _TAG.fullmatch(cells[-1]) else _GAP.split(line)
    return _GAP.split(line) if line else []


def spans_of(tags: Sequence[str], opens_sentence: Sequence[bool]) -> list[tuple[str, int, int]]:
    """Each span's label, first token and last token. A stray `I-` or `E-` opens a span."""
    spans: list[tuple[str, int, int]] = []
    open_label = None
    for index, tag in enumerate(tags):
        prefix, label = tag[0].upper(), tag[2:]
        if prefix in "IMEL" and label == open_label and not opens_sentence[index]:
            spans[-1] = label, spans[-1][1], index
        elif prefix != "O":
            spans.append((label, index, index))
        open_label = label if prefix in "BIM" else None
    return spans


def _documents(tokens: list[TaggedWord]) -> list[_Document]:
    marked = any(token.opens_document for token in tokens[1:])
    documents: list[_Document] = []
    for token in tokens:
        if not documents or (token.opens_document if marked else token.opens_sentence):
            documents.append(_Document(f"{'d' if marked else 's'}{len(documents):04}"))
        documents[-1].tokens.append(token)
    return documents


def _write(system: str | None, tags: list[str], documents: list[_Document], draft: Draft) -> None:
    taken = 0
    for document in documents:
        tokens = document.tokens
        spans = spans_of(tags[taken : taken + len(tokens)], [t.opens_sentence for t in tokens])
        taken += len(tokens)
        if not spans:
            draft.nothing(system, document.doc_id)
            continue
        text = document.text()
        starts = list(accumulate((len(token.word or "") + 1 for token in tokens), initial=0))
        for label, first, last in spans:
            start, end = starts[first], starts[last + 1] - 1
            draft.value(system, document.doc_id, label, text[start:end], start, end)


def _check_alignment(
    run: Path, tokens: list[TaggedWord], gold: Path, reference: list[TaggedWord], draft: Draft
) -> None:
    """Systems may respell tokens. Another count, or a sentence out of step, is another text."""
    pairs = list(zip(tokens, reference, strict=False))
    differing = [
        (own, other)
        for own, other in pairs
        if own.word is not None and own.word.casefold() != (other.word or "").casefold()
    ]
    # A file of tags alone has only its blank lines to show that it is in step.
    breaks = differing or [pair for pair in pairs if pair[0].word is None]
    astray = [(own, other) for own, other in breaks if own.opens_sentence > other.opens_sentence]
    if len(tokens) != len(reference):
        cause = f"it has {len(tokens):,} tokens and the gold {len(reference):,}"
    elif astray:
        cause = "its sentences begin at other tokens"
    elif 2 * len(differing) > len(tokens):
        cause = f"{len(differing):,} of its {len(tokens):,} tokens are other words"
    else:
        if differing:
            draft.tell(
                f"{run}: {len(differing):,} tokens are spelled otherwise than in the gold, first "
                f"on line {differing[0][0].line}; they are aligned by position"
            )
        return
    if parting := astray or differing:
        own, other = parting[0]
        cause += f"; compare its line {own.line} with the gold's line {other.line}"
    raise VerirouteError(f"{run} does not match {gold}: {cause}")
