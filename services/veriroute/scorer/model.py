"""The scorer's part of a model bundle, and how it turns fused tallies into scored ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import msgspec
import numpy as np

from veriroute.messages.candidates import Fused, Scored
from veriroute.models import DamagedModelError, Files
from veriroute.scorer.features import Features
from veriroute.scorer.rates import AgentRates
from veriroute.settings import Settings

_RATES = "scorer-rates.json"


@dataclass(frozen=True)
class Scorer:
    rates: AgentRates = field(default_factory=AgentRates)

    def with_rates(self, rates: AgentRates) -> Self:
        return replace(self, rates=rates)

    def to_files(self) -> dict[str, bytes]:
        return {_RATES: msgspec.json.encode(self.rates)}

    @classmethod
    def from_files(cls, files: Files) -> Self:
        if _RATES not in files:
            return cls()
        try:
            return cls(msgspec.json.decode(files[_RATES], type=AgentRates))
        except msgspec.DecodeError as error:
            raise DamagedModelError(f"{_RATES}: {error}; run `veriroute fit` again") from error

    def score(self, fused: Sequence[Fused], features: Features, settings: Settings) -> list[Scored]:
        scored = []
        for message in fused:
            rates, earlier = self.rates.on(message.tally, np.array(message.priors), settings)
            scored.append(
                Scored(
                    **msgspec.structs.asdict(message),
                    rates=rates,
                    earlier_rates=earlier,
                    changed_at={agent: self.rates.changed_at[agent] for agent in earlier},
                )
            )
        return scored
