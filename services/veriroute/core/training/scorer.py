"""The scorer's part of a model bundle, and how it turns fused tallies into scored ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Self

import msgspec
import numpy as np

from veriroute.core.arrays import Flags
from veriroute.core.model_files import Files, parse_file
from veriroute.core.reliability.affinity import Affinity, NetworkLayout, shares_of
from veriroute.core.reliability.rates import RATES_FILE, AgentRates
from veriroute.core.text.pooling import SpanFeatures
from veriroute.core.text.refiner import Refiner
from veriroute.core.text.source import FeatureSource
from veriroute.messages.candidates import Fused, Scored
from veriroute.settings import Settings

_REFINER = "scorer-refiner.json"
_LAYOUT = "scorer-affinity.json"
_NETWORK = "scorer-affinity.onnx"


@dataclass(frozen=True)
class Scorer:
    rates: AgentRates = field(default_factory=AgentRates)
    refiner: Refiner | None = None
    affinity: Affinity | None = None

    @property
    def encoder(self) -> str | None:
        """The version of the encoder that it reads text with, if it does."""
        if self.refiner:
            return self.refiner.encoder
        return self.affinity.layout.encoder if self.affinity else None

    def with_rates(self, rates: AgentRates) -> Self:
        return replace(self, rates=rates)

    def to_files(self) -> dict[str, bytes]:
        files = {RATES_FILE: msgspec.json.encode(self.rates)}
        if self.refiner:
            files[_REFINER] = msgspec.json.encode(self.refiner)
        if self.affinity:
            files[_LAYOUT] = msgspec.json.encode(self.affinity.layout)
            files[_NETWORK] = self.affinity.network
        return files

    @classmethod
    def from_files(cls, files: Files) -> Self:
        layout = parse_file(files, _LAYOUT, NetworkLayout)
        return cls(
            AgentRates.from_files(files),
            parse_file(files, _REFINER, Refiner),
            Affinity(layout, files[_NETWORK]) if layout else None,
        )

    def score(
        self, fused: Sequence[Fused], features: FeatureSource, settings: Settings
    ) -> list[Scored]:
        """In order. A message is left out if its text is needed and gone: a newer one follows."""
        if not (self.encoder and features.enabled):
            return list(map(self._score_one, fused, repeat(None), repeat(settings)))
        tallies = [message.tally for message in fused]
        encoded = features.of(tallies, self.encoder, list(map(self._needs, fused)))
        return [
            self._score_one(message, rows, settings)
            for message, rows in zip(fused, encoded, strict=True)
            if rows is not None
        ]

    def _needs(self, fused: Fused) -> Flags:
        """The affinity network reads every candidate."""
        if fused.deleted or not self.refiner or (self.affinity and self.affinity.layout.encoder):
            return np.full(len(fused.tally.candidates), not fused.deleted)
        return self.refiner.needs(fused.tally, np.array(fused.priors))

    def _score_one(self, fused: Fused, rows: SpanFeatures | None, settings: Settings) -> Scored:
        scored, tally = Scored(**msgspec.structs.asdict(fused)), fused.tally
        if fused.deleted:
            return scored
        priors = np.array(fused.priors)
        if self.refiner and rows is not None:
            scored.threshold = self.refiner.threshold
            priors = self.refiner.refine(tally, rows, priors)
            scored.priors = priors.round(6).tolist()
        self.rates.apply(scored, [], settings)
        if settings.assigner.objective == "affinity":
            learned = self.affinity.learned(tally, rows, priors) if self.affinity else {}
            scored.affinities = shares_of(list(settings.agents), learned, len(priors))
        return scored
