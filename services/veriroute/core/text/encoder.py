"""The frozen encoder, served by onnxruntime."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from veriroute.core.arrays import Flags, Ints

Tokens = NDArray[np.int64]
States = NDArray[np.float32]

_PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")
_PACK_TOKENS = 256  # enough to pay for fetching the weights, and few enough to stay in the cache


@dataclass(frozen=True)
class PassageTokens:
    """`wanted` marks the rows that will be read: the first edge, each token, the last edge."""

    tokens: Tokens
    wanted: Flags


class Encoder:
    """A passage's states never depend on the other passages.

    A packed graph is built that way. Any other gets each passage alone, since its int8 scales
    follow the whole input.
    """

    def __init__(self, graph: bytes, tokenizer: bytes, threads: int | None = None) -> None:
        self.tokenizer = read_tokenizer(tokenizer)
        self._opening, self._closing = special_tokens(self.tokenizer)
        self._threads = threads or usable_cores()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for each length
        available = onnxruntime.get_available_providers()
        self._session = onnxruntime.InferenceSession(
            graph,
            options,
            providers=[name for name in _PROVIDERS if name in available],
            # On a CPU the fused kernel takes four times as long as the two that it replaces.
            disabled_optimizers=["SkipLayerNormFusion"],
        )
        self._session._model_bytes = None  # a second copy, kept only to change providers later
        self.width: int = self._session.get_outputs()[0].shape[-1]
        self._takes_packs = len(self._session.get_inputs()) > 1

    def encode(self, passages: Iterable[PassageTokens]) -> Iterator[States]:
        """For each, a row for each token, between rows for the passage's two edges.

        Rows that are not wanted may be left at 0.
        """
        with ThreadPoolExecutor(self._threads) as pool:
            if self._takes_packs:
                yield from chain.from_iterable(pool.map(self._encode_pack, _packs(passages)))
            else:
                yield from pool.map(self._encode_alone, passages)

    def _encode_pack(self, pack: Sequence[PassageTokens]) -> list[States]:
        ids = [self._enclosed(passage.tokens) for passage in pack]
        lengths = np.array(list(map(len, ids)), dtype=np.int64)
        rows = [
            start + self._rows(passage)
            for start, passage in zip(np.cumsum(lengths) - lengths, pack, strict=True)
        ]
        wanted = np.concatenate([own[one.wanted] for own, one in zip(rows, pack, strict=True)])
        inputs = {
            "ids": np.concatenate(ids),
            "positions": np.concatenate([np.arange(length) for length in lengths]),
            "lengths": lengths,
            "wanted": wanted,
        }
        states = np.zeros((lengths.sum(), self.width), dtype=np.float32)
        states[wanted] = self._session.run(None, inputs)[0]
        return [states[own] for own in rows]

    def _encode_alone(self, passage: PassageTokens) -> States:
        states = self._session.run(None, {"ids": self._enclosed(passage.tokens)[None]})[0]
        own: States = states[0, self._rows(passage)]
        return own

    def _enclosed(self, tokens: Tokens) -> Tokens:
        return np.concatenate([self._opening, tokens, self._closing])

    def _rows(self, passage: PassageTokens) -> Ints:
        """Where the edges and the tokens are. An edge with no special token is its neighbour."""
        before, count = len(self._opening), len(passage.tokens)
        return np.arange(before - 1, before + count + 1).clip(
            0, before + count + len(self._closing) - 1
        )


def _packs(passages: Iterable[PassageTokens]) -> Iterator[list[PassageTokens]]:
    pack, size = [], 0
    for passage in passages:
        pack.append(passage)
        if (size := size + len(passage.tokens) + 2) >= _PACK_TOKENS:
            yield pack
            pack, size = [], 0
    if pack:
        yield pack


def read_tokenizer(stored: bytes) -> Tokenizer:
    tokenizer = Tokenizer.from_buffer(stored)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def special_tokens(tokenizer: Tokenizer) -> tuple[Tokens, Tokens]:
    """What the encoder expects before and after a passage."""
    sample = tokenizer.encode("a")
    ids, own = np.array(sample.ids), np.flatnonzero(np.logical_not(sample.special_tokens_mask))
    return ids[: own[0]], ids[own[-1] + 1 :]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
