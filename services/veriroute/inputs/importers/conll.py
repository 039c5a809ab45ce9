"""Imports CoNLL files: a token on each line with its tags, and a blank line per sentence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from veriroute.errors import VerirouteError
from veriroute.inputs.importers.conll_columns import ConllFile, TaggedWord
from veriroute.inputs.importers.draft import Draft, name_systems

# What labelling tools write for a span that was given no label.
_NO_LABEL = ("", "null", "none", "undefined", "nan")


@dataclass
class _Document:
    doc_id: str
    tokens: list[TaggedWord] = field(default_factory=list)

    def text(self) -> str:
        return "".join(f"{chr(10) if t.opens_sentence else ' '}{t.word}" for t in self.tokens)[1:]


def import_conll(
    gold: Path, runs: Sequence[Path], draft: Draft, encoding: str, tag_column: int | None = None
) -> None:
    """The gold gives the text. A document is a sentence, unless `-DOCSTART-` lines say more.

    `tag_column` counts from 1. A run with as many columns as the gold is read as the gold is.
    """
    systems, file = name_systems(runs), ConllFile(gold, encoding, draft.tell)
    if tag_column and tag_column > file.width:
        raise VerirouteError(f"{gold} has only {file.width} columns")
    columns = [tag_column - 1 - file.width] if tag_column else file.tag_columns(may_nest=True)
    written = list(file.words(columns))
    reference = _without_blanks(written, written)
    if not reference or any(token.word is None for token in reference):
        line = next((token.line for token in reference if token.word is None), 1)
        raise VerirouteError(f"{gold}, line {line}: expected a token and its tag")
    documents = _documents(reference)
    for document in documents:
        draft.document(document.doc_id, document.text())
    _write(None, reference, documents, draft)
    for system, path in systems.items():
        run = ConllFile(path, encoding, draft.tell)
        tokens = list(
            run.words(columns if run.width == file.width else run.tag_columns(may_nest=False))
        )
        tokens = _without_blanks(tokens, written if len(tokens) == len(written) else tokens)
        _check_alignment(path, tokens, gold, reference, draft)
        _write(system, tokens, documents, draft)


def _without_blanks(tokens: list[TaggedWord], spelled: list[TaggedWord]) -> list[TaggedWord]:
    """A token that is only white space is left out, as some systems leave it out."""
    kept, opens_sentence, opens_document = [], False, False
    for token, other in zip(tokens, spelled, strict=True):
        opens_sentence |= token.opens_sentence
        opens_document |= token.opens_document
        if other.word is None or other.word.strip():
            kept.append(
                token._replace(opens_sentence=opens_sentence, opens_document=opens_document)
            )
            opens_sentence = opens_document = False
    return kept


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


def _write(
    system: str | None, tagged: list[TaggedWord], documents: list[_Document], draft: Draft
) -> None:
    taken = 0
    for document in documents:
        tokens = document.tokens
        columns = zip(*(token.tags for token in tagged[taken : taken + len(tokens)]), strict=True)
        taken += len(tokens)
        found = [
            span for tags in columns for span in spans_of(tags, [t.opens_sentence for t in tokens])
        ]
        spans = [span for span in found if span[0].casefold() not in _NO_LABEL]
        if system is None and spans != found:
            draft.tell(
                f"document {document.doc_id} has a span without a label, so its gold is partial"
            )
            draft.partial(document.doc_id)
        elif not spans:
            draft.nothing(system, document.doc_id)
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
