"""The routing paper's affinities: the network's inputs, its training data, and serving it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import msgspec
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from veriroute.core.arrays import Floats
from veriroute.core.examples import Example
from veriroute.core.logistic import log_odds
from veriroute.core.reliability.answers import answers_on_known_truth
from veriroute.core.text.pooling import Singles, SpanFeatures, standardising
from veriroute.messages.candidates import Tally

_TEXT_LENGTH, _ATTRIBUTE_LENGTH = 4, 5


class NetworkLayout(msgspec.Struct, kw_only=True):
    """What goes into the network, and the agents that come out."""

    format: Literal[1] = 1
    agents: list[str]
    attributes: list[str]
    encoder: str | None = None
    centre: list[float] = []
    scale: list[float] = []

    @classmethod
    def of(
        cls,
        agents: list[str],
        attributes: Sequence[str],
        encoder: str | None,
        rows: SpanFeatures | None,
    ) -> Self:
        layout = cls(agents=agents, attributes=sorted(set(attributes)), encoder=encoder)
        if rows is not None:
            centre, scale = standardising(rows)
            layout.centre, layout.scale = centre.tolist(), (_TEXT_LENGTH * scale).tolist()
        return layout

    def inputs(
        self, attributes: Sequence[str], rows: SpanFeatures | None, priors: Floats | None
    ) -> Singles:
        parts = [_ATTRIBUTE_LENGTH * (np.array(attributes)[:, None] == np.array(self.attributes))]
        if rows is not None and self.encoder:
            centre, scale = np.array([self.centre, self.scale], dtype=np.float32)
            parts.append((rows - centre) * scale)
        if priors is not None:
            parts.append(log_odds(priors)[:, None])
        return np.hstack(parts, dtype=np.float32)


@dataclass(frozen=True)
class Affinity:
    layout: NetworkLayout
    network: bytes

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(self.network, options, ["CPUExecutionProvider"])

    def learned(self, tally: Tally, rows: SpanFeatures | None, priors: Floats) -> dict[str, Floats]:
        if not tally.candidates or (self.layout.encoder and rows is None):
            return {}
        attributes = [candidate.attribute for candidate in tally.candidates]
        own_rows = None if rows is None else rows[: len(attributes)]
        inputs = self.layout.inputs(attributes, own_rows, priors)
        columns = self._session.run(None, {"inputs": inputs})[0].T.astype(float)
        return dict(zip(self.layout.agents, columns, strict=True))


def shares_of(
    agents: Sequence[str], learned: dict[str, Floats], count: int
) -> dict[str, list[float]]:
    """Affinities that sum to 1 over these agents. One that was not learned gets an even share."""
    known = {agent: np.maximum(learned[agent], 1e-4) for agent in agents if agent in learned}
    total = sum(known.values()) / max(len(known), 1)
    shares = {agent: known[agent] / total if agent in known else np.ones(count) for agent in agents}
    return {
        agent: np.maximum(share / len(agents), 1e-4).round(4).tolist()
        for agent, share in shares.items()
    }


def who_was_right(example: Example, agents: Sequence[str], trusted: frozenset[str]) -> Floats:
    """Marks each agent's answers 1 or 0, or NaN if absent. A trusted agent is taken to be right."""
    right = np.full((len(example.truth), len(agents)), np.nan)
    column = {agent: index for index, agent in enumerate(agents)}
    for index, item in answers_on_known_truth(example):
        if item.agent in column:
            right[index, column[item.agent]] = item.verdict == example.truth[index]
    right[np.ix_(example.known, np.array([agent in trusted for agent in agents], dtype=bool))] = 1
    return right


def comparable(right: Floats) -> NDArray[np.bool_]:
    """The rows that the loss learns from: two or more agents answered, and one was right."""
    rows: NDArray[np.bool_] = ((~np.isnan(right)).sum(axis=1) >= 2) & (right == 1).any(axis=1)
    return rows
