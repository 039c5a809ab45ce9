"""The ensemble: from tallies to probabilities, and to and from a model bundle."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from veriroute.core.arrays import Floats, crossed, group_sum
from veriroute.core.fusion.learned import Learned
from veriroute.core.fusion.linear import SparseWeights
from veriroute.core.fusion.options import Kind, Options
from veriroute.core.fusion.system_changes import SystemChanges
from veriroute.core.fusion.terms import Terms, Voices, prior_scores
from veriroute.core.fusion.vote import Vote
from veriroute.core.logistic import chance_of, softmax, uncertain
from veriroute.core.model_files import DamagedModelError, Files, parse_file
from veriroute.core.threshold import OUT_OF_REACH
from veriroute.messages.candidates import Fused, Tally
from veriroute.settings import Settings

UNTRAINED = "agreement"
ENSEMBLE_FILE = "fusion.json"
WEIGHTS_FILE = "fusion-weights.bin"
TREES_FILE = "fusion-trees.onnx"

# Candidates fused at once: enough to vectorise, and few enough to stay in the processor's cache.
_CHUNK = 2000


class Chances(NamedTuple):
    """Of a document: each candidate, each item, and by field a value that nobody gave."""

    priors: Floats
    exists: dict[str, float]
    unknown: dict[int, float]


class _Stored(msgspec.Struct, kw_only=True):
    """`files` are those that hold what was learned, and `systems` those that its trees see."""

    format: Literal[3]
    files: list[str] = []
    systems: list[str] = []
    head_start: float = 1.0
    method: str
    vote: Vote
    threshold: float
    calibrated: bool
    trained: bool


_SHARED = _Stored.__struct_fields__[4:]


class Ensemble(msgspec.Struct, frozen=True, kw_only=True):
    """With no arguments, the model that needs no labels. It accepts spans from `threshold` up.

    Unless it is untrained or has `learned`, it is one of the paper's votes.
    """

    method: str = UNTRAINED
    vote: Vote = msgspec.field(default_factory=Vote)
    threshold: float = 0.5
    calibrated: bool = False
    trained: bool = False
    learned: Learned | None = None
    system_changes: SystemChanges = msgspec.field(default_factory=SystemChanges)

    def fuse(self, tallies: Sequence[Tally], settings: Settings, version: int = 0) -> list[Fused]:
        """The tallies with their priors, stamped with this model's `version`."""
        unproven = self.method == UNTRAINED and settings.ensemble.min_precision is not None
        threshold = OUT_OF_REACH if unproven else self.threshold
        return [
            self.fused(tally, own, threshold, version)
            for tally, own in zip(tallies, self.decide(tallies), strict=True)
        ]

    def fused(self, tally: Tally, chances: Chances, threshold: float, version: int = 0) -> Fused:
        return Fused(
            doc_id=tally.doc_id,
            tally=msgspec.structs.replace(tally, unknown=chances.unknown),
            priors=chances.priors.tolist(),
            exists=chances.exists,
            threshold=threshold,
            calibrated=self.calibrated,
            trained=self.trained,
            model=version,
        )

    def predict(self, tallies: Sequence[Tally]) -> list[Floats]:
        """Each candidate's probability of being true."""
        return [own.priors for own in self.decide(tallies)]

    def decide(self, tallies: Sequence[Tally]) -> Iterator[Chances]:
        """Each depends on its own tally alone."""
        for options in map(Options, _chunks(list(map(self.system_changes.apply, tallies)))):
            yield from chances_of(options, self._scores(options) if len(options) else np.zeros(0))

    def _scores(self, options: Options) -> Floats:
        if self.method == UNTRAINED:
            return prior_scores(Terms(options).of(Voices.of(options)), len(options))
        margins = self.vote.margins(options)
        if self.learned:
            return self.learned.scores(options, margins)
        return self.vote.scores(options, margins)

    def weights(self, category: str) -> dict[str, float]:
        """Each known system's weight in the vote, which under `auto` is one input of many."""
        return dict(self.vote.rule(category).weights)

    def to_files(self) -> dict[str, bytes]:
        files, learned = {}, self.learned
        if learned:
            files[WEIGHTS_FILE] = learned.weights.to_bytes()
            files |= {TREES_FILE: learned.trees} if learned.trees else {}
        stored = _Stored(
            format=3,
            files=list(files),
            head_start=learned.head_start if learned else 1.0,
            systems=learned.systems if learned else [],
            **{name: getattr(self, name) for name in _SHARED},
        )
        return {
            ENSEMBLE_FILE: msgspec.json.encode(stored),
            **files,
            **self.system_changes.to_files(),
        }

    @classmethod
    def from_files(cls, files: Files) -> "Ensemble":
        stored, learned = parse_file(files, ENSEMBLE_FILE, _Stored), None
        if stored is None:
            return cls()
        if missing := [name for name in stored.files if name not in files]:
            raise DamagedModelError(f"{missing[0]} is missing; fit the model again")
        if stored.files:
            trees = files[TREES_FILE] if TREES_FILE in stored.files else None
            learned = Learned(
                SparseWeights.from_bytes(files[WEIGHTS_FILE]),
                trees,
                stored.systems,
                stored.head_start,
            )
        return cls(
            learned=learned,
            system_changes=SystemChanges.from_files(files),
            **{name: getattr(stored, name) for name in _SHARED},
        )


def chances_of(options: Options, scores: Floats) -> list[Chances]:
    documents = [Chances(own, {}, {}) for own in options.per_tally(marginals(options, scores))]
    against_none = iter(uncertain(chance_of(scores[len(options.candidates) :])).tolist())
    for row in options.fields.tolist():
        field = options.candidates[row].field or 0
        documents[options.document[row]].unknown[field] = round(next(against_none), 4)
    for at, item in options.items:
        documents[at].exists[item] = next(against_none)
    return documents


def marginals(options: Options, scores: Floats) -> Floats:
    """Each row's probability. A cell needs its item, and a field's value has all its mentions'."""
    chances = softmax(scores, options.decision)
    if ((options.kind == Kind.SPAN) & (np.bincount(options.decision)[options.decision] > 1)).any():
        chances = group_sum(crossed(options.decision, options.value), chances)
    return uncertain(chances * np.r_[chances, 1][options.owner])


def _chunks(tallies: Sequence[Tally]) -> Iterator[Sequence[Tally]]:
    chunk = np.cumsum([len(tally.candidates) for tally in tallies]) // _CHUNK
    ends = [*(np.flatnonzero(np.diff(chunk)) + 1).tolist(), len(tallies)]
    return (tallies[start:end] for start, end in zip([0, *ends], ends, strict=False))
