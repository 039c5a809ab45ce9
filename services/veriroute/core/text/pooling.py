"""Span features: each passage is encoded once, and every span in it is pooled from its tokens.

A span's row holds the mean state of its tokens, the state before it and the state after it. A span
that runs over several passages is pooled from the first and the last.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, tee
from typing import Self

import numpy as np
from numpy.typing import NDArray

from veriroute.core.candidates.mentions import find_mentions
from veriroute.core.text.encoder import Encoder, Passage, States, Tokens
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

    row: int
    start: int
    stop: int
    ends_span: bool = True


@dataclass(frozen=True)
class _Holder(Passage):
    pieces: list[_Piece]

    @classmethod
    def of(cls, tokens: Tokens, pieces: list[_Piece]) -> Self:
        wanted = np.zeros(len(tokens) + 2, dtype=bool)
        for piece in pieces:
            wanted[piece.start : piece.stop + 2] = True
        return cls(tokens, wanted, pieces)


def pool_spans(
    encoder: Encoder, documents: Sequence[tuple[str, Sequence[Span]]]
) -> Iterator[SpanFeatures]:
    """For each text, a row for each of its spans. Passages without a span are not encoded.

    Later texts are encoded while the caller works on the earlier ones.
    """
    wanted, encoding = tee(_passages_for(encoder, text, spans) for text, spans in documents)
    encoded = encoder.encode(chain.from_iterable(encoding))
    for (_, spans), passages in zip(documents, wanted, strict=True):
        rows = np.empty((len(spans), PARTS * encoder.width), dtype=np.int8)
        _fill(rows, zip(passages, encoded, strict=False))
        yield rows


def standardising(rows: SpanFeatures) -> tuple[Singles, Singles]:
    """A centre and a scale under which rows have a length near 1."""
    weights = np.repeat(_PART_WEIGHTS, rows.shape[1] // PARTS)
    scale = weights / np.linalg.norm(weights) / np.maximum(rows.std(axis=0, dtype=np.float32), 1)
    return rows.mean(axis=0, dtype=np.float32), scale.astype(np.float32)


def _fill(rows: SpanFeatures, encoded: Iterable[tuple[_Holder, States]]) -> None:
    begun: dict[int, States] = {}
    for passage, states in encoded:
        for piece in passage.pieces:
            around = states[piece.start : piece.stop + 2]
            if piece.row in begun:
                around = np.concatenate([begun.pop(piece.row), around[1:]])
            if piece.ends_span:
                rows[piece.row] = _pooled(around)
            else:
                begun[piece.row] = around[:-1]


def _pooled(around: States) -> SpanFeatures:
    own = around[1:-1] if len(around) > 2 else around
    states = np.concatenate([own.mean(axis=0), around[0], around[-1]])
    # A few dimensions are fifty times the rest, and on a linear scale would take every bit.
    row: SpanFeatures = np.clip(np.rint(25 * np.arcsinh(2 * states)), -127, 127).astype(np.int8)
    return row


def _passages_for(encoder: Encoder, text: str, spans: Sequence[Span]) -> list[_Holder]:
    """The passages to encode, in order. A value that the text lacks is a passage by itself."""
    if not spans:
        return []
    cut = Passages(text, encoder.tokenizer)
    pieces: dict[int, list[_Piece]] = defaultdict(list)
    alone, mentions = [], find_mentions((span for span in spans if isinstance(span, str)), text)
    for row, span in enumerate(spans):
        place = mentions.get(span) if isinstance(span, str) else span
        if place and (tokens := cut.tokens(*place)):
            holding = cut.holding(tokens)
            for index in {holding[0], holding[-1]}:
                low, high = cut.bounds[index : index + 2]
                start, stop = max(tokens.start, low) - low, min(tokens.stop, high) - low
                pieces[index].append(_Piece(row, start, stop, index == holding[-1]))
        else:
            value = span if isinstance(span, str) else ""
            ids = Passages(value, encoder.tokenizer).ids[:PASSAGE_TOKENS]
            alone.append(_Holder.of(ids, [_Piece(row, 0, len(ids))]))
    return [
        *(_Holder.of(cut.ids[cut.bounds[i] : cut.bounds[i + 1]], pieces[i]) for i in sorted(pieces)),
        *alone,
    ]
