"""Imports CoNLL files: a token on each line with its tags, and a blank line per sentence."""

from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from pathlib import Path

from veriroute.errors import VerirouteError
from veriroute.inputs.importers.conll_columns import ConllFile, TaggedWord
from veriroute.inputs.importers.draft import Draft, name_systems

# What labelling tools write for a span that was given no label.
_NO_LABEL = ("", "null", "none", "undefined", "nan")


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
    written = file.words(columns)
    reference = _without_blanks(written, written)
    if not reference or any(token.word is None for token in reference):
        line = next((token.line for token in reference if token.word is None), 1)
        raise VerirouteError(f"{gold}, line {line}: expected a token and its tag")
    tagged: dict[str | None, list[TaggedWord]] = {None: reference}
    for system, path in systems.items():
        run = ConllFile(path, encoding, draft.tell)
        tokens = run.words(columns if run.width == file.width else run.tag_columns(may_nest=False))
        tagged[system] = _without_blanks(tokens, written if len(tokens) == len(written) else tokens)
        _check_alignment(path, tagged[system], gold, reference, draft)
    is_marked, taken = reference[0].document != reference[-1].document, 0
    documents = groupby(reference, lambda token: token.document if is_marked else token.sentence)
    for number, (_, group) in enumerate(documents):
        part = slice(taken, taken := taken + len(list(group)))
        own = {system: tokens[part] for system, tokens in tagged.items()}
        _write(f"{'d' if is_marked else 's'}{number:04}", own, draft)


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


def _without_blanks(tokens: list[TaggedWord], spelled: list[TaggedWord]) -> list[TaggedWord]:
    """A token that is only white space is left out, as some systems leave it out."""
    pairs = zip(tokens, spelled, strict=True)
    return [token for token, other in pairs if other.word is None or other.word.strip()]


def _openings(tokens: list[TaggedWord]) -> list[bool]:
    return [True, *(one.sentence != other.sentence for one, other in pairwise(tokens))]


def _write(doc_id: str, tagged: dict[str | None, list[TaggedWord]], draft: Draft) -> None:
    opens = _openings(tagged[None])
    words = [" \n"[new] + (t.word or "") for new, t in zip(opens, tagged[None], strict=True)]
    text, starts = "".join(words)[1:], list(accumulate(map(len, words), initial=0))
    draft.document(doc_id, text)
    for system, tokens in tagged.items():
        columns = zip(*(token.tags for token in tokens), strict=True)
        found = [span for tags in columns for span in spans_of(tags, opens)]
        spans = [(name, starts[first], starts[last + 1] - 1) for name, first, last in found]
        named = [(a, text[s:e], s, e) for a, s, e in spans if a.casefold() not in _NO_LABEL]
        is_partial = system is None and len(named) < len(spans)
        if is_partial:
            draft.tell(f"document {doc_id} has a span without a label, so its gold is partial")
        draft.report(system, doc_id, named, is_partial=is_partial)


def _check_alignment(
    run: Path, tokens: list[TaggedWord], gold: Path, reference: list[TaggedWord], draft: Draft
) -> None:
    """Systems may respell tokens. Another count, or a sentence out of step, is another text."""
    pairs = list(enumerate(zip(tokens, reference, strict=False)))
    differing = [
        index
        for index, (own, other) in pairs
        if own.word is not None and own.word.casefold() != (other.word or "").casefold()
    ]
    # A file of tags alone has only its blank lines to show that it is in step.
    breaks = differing or [index for index, (own, _) in pairs if own.word is None]
    opens, expected = _openings(tokens), _openings(reference)
    astray = [index for index in breaks if opens[index] > expected[index]]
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
                f"on line {tokens[differing[0]].line}; they are aligned by position"
            )
        return
    for at in (astray or differing)[:1]:
        cause += f"; compare its line {tokens[at].line} with the gold's line {reference[at].line}"
    raise VerirouteError(f"{run} does not match {gold}: {cause}")
