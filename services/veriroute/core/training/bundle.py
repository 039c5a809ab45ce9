"""Every service's part of one model version, which go live together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import msgspec
import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.belief.links import Links
from veriroute.core.documents.confidence import DocumentModel
from veriroute.core.examples import Example
from veriroute.core.fusion.model import Ensemble
from veriroute.core.model_files import Files, parse_file
from veriroute.core.text.source import FeatureSource
from veriroute.core.training.card import CARD_FILE, Card
from veriroute.core.training.scorer import Scorer
from veriroute.messages.candidates import Scored, Tally
from veriroute.messages.identity import digest
from veriroute.settings import Settings

_HELD_OUT = "held-out.json"


class HeldOut(msgspec.Struct):
    """The out-of-fold priors of the training documents, by `votes_digest`.

    `documents` are digests of their ids. Where that is unknown, any document may be among them.
    """

    format: Literal[1] = 1
    priors: dict[str, list[float]] = {}
    documents: set[str] | None = None


def votes_digest(tally: Tally) -> str:
    return digest(tally.revision, tally.voters, *((c.id, c.systems) for c in tally.candidates))


@dataclass(frozen=True)
class Bundle:
    ensemble: Ensemble
    scorer: Scorer
    links: Links
    documents: DocumentModel
    held_out: HeldOut
    card: Card

    def to_files(self) -> dict[str, bytes]:
        files = {CARD_FILE: msgspec.json.encode(self.card)}
        files[_HELD_OUT] = msgspec.json.encode(self.held_out, order="deterministic")
        for part in (self.ensemble, self.scorer, self.links, self.documents):
            files |= part.to_files()
        return files

    @classmethod
    def from_files(cls, files: Files) -> Self:
        return cls(
            Ensemble.from_files(files),
            Scorer.from_files(files),
            Links.from_files(files),
            DocumentModel.from_files(files),
            parse_file(files, _HELD_OUT, HeldOut) or HeldOut(),
            Card.from_files(files),
        )

    def score(
        self, tallies: Sequence[Tally], features: FeatureSource, settings: Settings
    ) -> list[Scored]:
        """What the ensemble and scorer services would send for these tallies."""
        return self.scorer.score(self.ensemble.fuse(tallies, settings), features, settings)

    def is_fair_on(self, example: Example) -> bool:
        """False if it was trained on the document, and the votes have changed since."""
        held_out, tally = self.held_out, example.tally
        if not held_out.priors or votes_digest(tally) in held_out.priors:
            return True
        return held_out.documents is not None and digest(tally.doc_id) not in held_out.documents

    def honest_priors(
        self, examples: Sequence[Example], features: FeatureSource, settings: Settings
    ) -> list[Floats]:
        """Scores examples, using the stored out-of-fold priors for those that it was trained on."""
        keys = [votes_digest(example.tally) for example in examples]
        priors = self.held_out.priors
        unseen = {k: e.tally for k, e in zip(keys, examples, strict=True) if k not in priors}
        scored = self.score(list(unseen.values()), features, settings)
        priors = priors | {key: one.priors for key, one in zip(unseen, scored, strict=True)}
        return [np.array(priors[key]) for key in keys]
