"""Every service's part of one model version, which go live together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import msgspec
import numpy as np

from veriroute.ensemble.model import Ensemble
from veriroute.eras import Eras
from veriroute.examples import Example, Floats
from veriroute.identity import digest
from veriroute.messages.candidates import Fused, Scored, Tally
from veriroute.models import Files, parse_file
from veriroute.resolver.links import Links
from veriroute.scorer.features import Features
from veriroute.scorer.model import Scorer
from veriroute.settings import Settings
from veriroute.trainer.card import CARD_FILE, Card

_HELD_OUT = "held-out.json"


class HeldOut(msgspec.Struct):
    """The out-of-fold priors of the training documents, by `votes_digest`."""

    format: Literal[1] = 1
    priors: dict[str, list[float]] = {}


def votes_digest(tally: Tally) -> str:
    return digest(tally.revision, tally.voters, *((c.id, c.systems) for c in tally.candidates))


@dataclass(frozen=True)
class Bundle:
    eras: Eras
    ensemble: Ensemble
    scorer: Scorer
    links: Links
    held_out: HeldOut
    card: Card

    def to_files(self) -> dict[str, bytes]:
        files = {CARD_FILE: msgspec.json.encode(self.card)}
        files[_HELD_OUT] = msgspec.json.encode(self.held_out)
        for part in (self.eras, self.ensemble, self.scorer, self.links):
            files |= part.to_files()
        return files

    @classmethod
    def from_files(cls, files: Files) -> Self:
        return cls(
            Eras.from_files(files),
            Ensemble.from_files(files),
            Scorer.from_files(files),
            Links.from_files(files),
            parse_file(files, _HELD_OUT, HeldOut) or HeldOut(),
            Card.from_files(files),
        )

    def fuse(self, tallies: Sequence[Tally]) -> list[Fused]:
        priors = self.ensemble.predict([self.eras.apply(tally) for tally in tallies])
        return [
            Fused(
                doc_id=tally.doc_id,
                tally=tally,
                priors=own.tolist(),
                threshold=self.ensemble.threshold,
                calibrated=self.ensemble.calibrated,
                model=0,
            )
            for tally, own in zip(tallies, priors, strict=True)
        ]

    def score(
        self, tallies: Sequence[Tally], features: Features, settings: Settings
    ) -> list[Scored]:
        """What the ensemble and scorer services would send for these tallies."""
        return self.scorer.score(self.fuse(tallies), features, settings)

    def honest_priors(
        self, examples: Sequence[Example], features: Features, settings: Settings
    ) -> list[Floats]:
        """Priors that never saw their document's labels: out of fold if it was trained on."""
        keys = [votes_digest(example.tally) for example in examples]
        priors = self.held_out.priors
        unseen = {k: e.tally for k, e in zip(keys, examples, strict=True) if k not in priors}
        scored = self.score(list(unseen.values()), features, settings)
        priors = priors | {key: one.priors for key, one in zip(unseen, scored, strict=True)}
        return [np.array(priors[key]) for key in keys]
