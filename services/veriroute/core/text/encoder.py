"""The frozen encoder, served by onnxruntime."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

Tokens = NDArray[np.int64]
States = NDArray[np.float32]

_PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")


class Encoder:
    """Each passage runs alone, one to a thread.

    int8 scales follow the whole input, so in a batch a passage's states would depend on its
    neighbours. Alone they are repeatable, and no padding is computed.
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

    def encode(self, passages: Iterable[Tokens]) -> Iterator[States]:
        """A row for each token of each passage, between rows for the passage's two edges."""
        with ThreadPoolExecutor(self._threads) as pool:
            yield from pool.map(self._encode_one, passages)

    def _encode_one(self, tokens: Tokens) -> States:
        ids = np.concatenate([self._opening, tokens, self._closing])
        states: States = self._session.run(None, {"ids": ids[None]})[0][0]
        rows = len(self._opening) + np.arange(-1, len(tokens) + 1)
        return states.take(rows, axis=0, mode="clip")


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
