"""Span features: each passage is encoded once, and every span in it is pooled from its tokens.

A span's row holds the mean state of its tokens, the state before it and the state after it. A span
that runs over several passages is pooled from the first and the last.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, tee
from typing import Self

import numpy as np
from numpy.typing import NDArray

from veriroute.core.candidates.mentions import find_mentions
from veriroute.core.text.encoder import Encoder, PassageTokens, States, Tokens
from veriroute.core.text.passages import PASSAGE_TOKENS, Passages
from veriroute.messages.candidates import Candidate

SpanFeatures = NDArray[np.int8]
Singles = NDArray[np.float32]
Span = tuple[int, int] | str  # offsets, or a value to look for

_PART_WEIGHTS = (1.5, 1.0, 1.0)
PARTS = len(_PART_WEIGHTS)


def span_of(candidate: Candidate) -> Span:
    if candidate.start is None or candidate.end is None:
        return candidate.printed or candidate.value
    return candidate.start, candidate.end


@dataclass
class _Piece:
    """The tokens of one span that lie in one passage."""

    span: Span
    start: int
    stop: int
    ends_span: bool = True


@dataclass(frozen=True)
class _Holder(PassageTokens):
    pieces: list[_Piece]

    @classmethod
    def of(cls, tokens: Tokens, pieces: list[_Piece]) -> Self:
        wanted = np.zeros(len(tokens) + 2, dtype=bool)
        for piece in pieces:
            wanted[piece.start : piece.stop + 2] = True
        return cls(tokens, wanted, pieces)


def pool_spans(
    encoder: Encoder, documents: Sequence[tuple[str, Mapping[Span, bool]]]
) -> Iterator[dict[Span, SpanFeatures]]:
    """For each text, the rows of the spans that are marked as needed.

    Only their passages are encoded. The other spans in those get rows too, so that no passage is
    encoded twice. Later texts are encoded while the caller works on the earlier ones.
    """
    wanted, encoding = tee(_needed(_holders(encoder, *one), one[1]) for one in documents)
    encoded = encoder.encode(chain.from_iterable(encoding))
    for holders in wanted:
        yield dict(_rows(zip(holders, encoded, strict=False)))


def standardising(rows: SpanFeatures) -> tuple[Singles, Singles]:
    """A centre and a scale under which rows have a length near 1."""
    weights = np.repeat(_PART_WEIGHTS, rows.shape[1] // PARTS)
    scale = weights / np.linalg.norm(weights) / np.maximum(rows.std(axis=0, dtype=np.float32), 1)
    return rows.mean(axis=0, dtype=np.float32), scale.astype(np.float32)


def _rows(encoded: Iterable[tuple[_Holder, States]]) -> Iterator[tuple[Span, SpanFeatures]]:
    begun: dict[Span, States] = {}
    for holder, states in encoded:
        for piece in holder.pieces:
            around = states[piece.start : piece.stop + 2]
            if piece.span in begun:
                around = np.concatenate([begun.pop(piece.span), around[1:]])
            if piece.ends_span:
                yield piece.span, _pooled(around)
            else:
                begun[piece.span] = around[:-1]


def _pooled(around: States) -> SpanFeatures:
    own = around[1:-1] if len(around) > 2 else around
    states = np.concatenate([own.mean(axis=0), around[0], around[-1]])
    # A few dimensions are fifty times the rest, and on a linear scale would take every bit.
    row: SpanFeatures = np.clip(np.rint(25 * np.arcsinh(2 * states)), -127, 127).astype(np.int8)
    return row


def _needed(holders: list[_Holder], needed: Mapping[Span, bool]) -> list[_Holder]:
    """A span that also lies in a passage that is left out is left out whole."""
    keep = [any(needed[piece.span] for piece in holder.pieces) for holder in holders]
    lost = {p.span for one, kept in zip(holders, keep, strict=True) if not kept for p in one.pieces}
    return [
        _Holder.of(holder.tokens, [piece for piece in holder.pieces if piece.span not in lost])
        for holder in compress(holders, keep)
    ]


def _holders(encoder: Encoder, text: str, spans: Collection[Span]) -> list[_Holder]:
    """The passages with a span, in order. A value that the text lacks is a passage by itself."""
    cut = Passages(text, encoder.tokenizer)
    pieces: dict[int, list[_Piece]] = defaultdict(list)
    alone, mentions = [], find_mentions((span for span in spans if isinstance(span, str)), text)
    for span in spans:
        place = mentions.get(span) if isinstance(span, str) else span
        if place and (tokens := cut.tokens(*place)):
            holding = cut.holding(tokens)
            for index in {holding[0], holding[-1]}:
                low, high = cut.bounds[index : index + 2]
                start, stop = max(tokens.start, low) - low, min(tokens.stop, high) - low
                pieces[index].append(_Piece(span, start, stop, index == holding[-1]))
        else:
            value = span if isinstance(span, str) else ""
            ids = Passages(value, encoder.tokenizer).ids[:PASSAGE_TOKENS]
            alone.append(_Holder.of(ids, [_Piece(span, 0, len(ids))]))
    return [
        *(
            _Holder.of(cut.ids[cut.bounds[i] : cut.bounds[i + 1]], pieces[i])
            for i in sorted(pieces)
        ),
        *alone,
    ]
