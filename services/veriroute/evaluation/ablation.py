"""What dropping a system would cost: `auto` is cross-validated again as if it had never run."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

import numpy as np
from msgspec.structs import astuple, replace

from veriroute.core.arrays import Floats
from veriroute.core.candidates.tally import tally_of
from veriroute.core.examples import Example
from veriroute.core.profile.inference import profile_of, with_part
from veriroute.evaluation.fusion import Fusion, evaluate_fusion
from veriroute.evaluation.scores import Score, interval, resampled_f1
from veriroute.inputs.folder import Folder
from veriroute.scorer.features import FeatureCache
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.telemetry.progress import progress

# Each costs about one fit, so past a few they are fitted roughly, and past many not all are tried.
MOST_FITTED_IN_FULL = 6
_MOST_SYSTEMS = 40


@dataclass(frozen=True)
class Contribution:
    """What is lost without these systems. `f1_interval` is over documents, at 95%."""

    name: str
    systems: list[str]
    precision: float
    recall: float
    f1: float
    f1_interval: tuple[float, float]


class Refitter:
    """`auto` with some of the systems, on the same folds."""

    def __init__(self, folder: Folder, fusion: Fusion, texts: Texts, settings: Settings) -> None:
        if not fusion.reads_text:  # trying the text again for each set would take most of the time
            scorer = settings.scorer.model_copy(update={"encoder": "none"})
            settings = settings.model_copy(update={"scorer": scorer})
        self._folder, self._fusion, self._settings = folder, fusion, settings
        self._features = FeatureCache(settings, texts)
        self.counts = cache(self._counts)

    def _counts(self, systems: frozenset[str], method: str = "auto") -> Floats:
        """Hits, accepted and gold in each labelled document."""
        key, folds = self._fusion.key, self._fusion.folds
        examples = _examples_without(key.votes.keys() - systems, self._folder, self._settings)
        if not any(example.in_gold.any() for example in examples):
            return key.by_document(np.zeros_like(key.truth))
        rest = evaluate_fusion(examples, self._features, self._settings, folds, only=method)
        return rest.key.by_document(rest.outcomes[method].accepted)


def contributions(fusion: Fusion, refitter: Refitter, settings: Settings) -> list[Contribution]:
    """Each system's, then each named group's. Systems that are alike show only as a group."""
    left_out = _left_out(fusion, settings)
    method = "auto" if len(left_out) <= MOST_FITTED_IN_FULL else "rough"

    def scores_without(systems: Collection[str]) -> tuple[Floats, Floats]:
        """Precision, recall and F1; and F1 on each resample of the documents."""
        counts = refitter.counts(frozenset(fusion.key.votes).difference(systems), method)
        return np.array(astuple(Score.of(*counts.sum(axis=0)))), resampled_f1(counts, settings.seed)

    (whole, whole_resampled), found = scores_without(()), []
    for name, systems in progress(left_out, "Refitting without each system"):
        rest, resampled = scores_without(systems)
        precision, recall, f1 = (whole - rest).tolist()
        spread = interval(whole_resampled - resampled)
        found.append(Contribution(name, systems, precision, recall, f1, spread))
    return found


def _left_out(fusion: Fusion, settings: Settings) -> list[tuple[str, list[str]]]:
    key, groups = fusion.key, defaultdict(list)
    for system in key.votes:
        if system in settings.systems and (group := settings.systems[system].group):
            groups[group].append(system)
    best = sorted(key.votes, key=lambda system: -key.score(key.votes[system]).f1)[:_MOST_SYSTEMS]
    return [*((system, [system]) for system in best), *groups.items()]


def _examples_without(
    systems: Collection[str], folder: Folder, settings: Settings
) -> list[Example]:
    """The other systems are profiled anew. Attributes are not, so gold is matched as before."""
    snapshots = [
        replace(
            snapshot,
            reports={name: own for name, own in snapshot.reports.items() if name not in systems},
            silent=[name for name in snapshot.silent if name not in systems],
            collected=[],
        )
        for snapshot in folder.snapshots
    ]
    before = folder.profile.systems
    # Only unlabelled documents could show a system's reach, and they are not at hand.
    others = {
        name: replace(own, reach=before.get(name, own).reach)
        for name, own in profile_of(snapshots, settings, folder.texts.get).systems.items()
    }
    profile = replace(folder.profile, systems=others)
    return [
        Example.of(tally_of(with_part(one, profile), folder.texts[one.revision], settings))
        for one in snapshots
    ]
