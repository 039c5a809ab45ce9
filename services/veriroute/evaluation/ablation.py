"""What dropping a system would cost: `auto` is cross-validated again as if it had never run."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from msgspec.structs import astuple, replace

from veriroute.core.arrays import Floats
from veriroute.core.candidates.tally import tally_of
from veriroute.core.examples import Example
from veriroute.core.profile.inference import part_for, profile_of
from veriroute.evaluation.fusion import Fusion, evaluate_fusion
from veriroute.evaluation.scores import RESAMPLES, interval
from veriroute.inputs.folder import Folder
from veriroute.scorer.features import FeatureCache
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.telemetry.progress import progress


@dataclass(frozen=True)
class Contribution:
    """What is lost without these systems. `f1_interval` is over documents, at 95%."""

    name: str
    systems: list[str]
    precision: float
    recall: float
    f1: float
    f1_interval: tuple[float, float]


def contributions(
    folder: Folder, fusion: Fusion, texts: Texts, settings: Settings
) -> list[Contribution]:
    """Each system's, then each named group's. Systems that are alike show only as a group."""
    if not fusion.reads_text:  # trying the text again for each system would take most of the time
        scorer = settings.scorer.model_copy(update={"encoder": "none"})
        settings = settings.model_copy(update={"scorer": scorer})
    features = FeatureCache(settings, texts)

    def scores_without(systems: Collection[str]) -> tuple[Floats, Floats]:
        """Precision, recall and F1; and F1 on each resample of the documents."""
        examples = _examples_without(systems, folder, settings)
        if not any(example.in_gold.any() for example in examples):
            return np.zeros(3), np.zeros(RESAMPLES)
        rest = evaluate_fusion(examples, features, settings, fusion.folds, only="auto")
        resampled = rest.key.resampled_f1(rest.outcomes["auto"].accepted, settings.seed)
        return np.array(astuple(rest.methods["auto"])), resampled

    (whole, whole_resampled), found = scores_without(()), []
    for name, systems in progress(_left_out(fusion, settings), "Refitting without each system"):
        rest, resampled = scores_without(systems)
        precision, recall, f1 = (whole - rest).tolist()
        spread = interval(whole_resampled - resampled)
        found.append(Contribution(name, systems, precision, recall, f1, spread))
    return found


def _left_out(fusion: Fusion, settings: Settings) -> list[tuple[str, list[str]]]:
    groups = defaultdict(list)
    for system in fusion.key.votes:
        if system in settings.systems and (group := settings.systems[system].group):
            groups[group].append(system)
    return [*((system, [system]) for system in fusion.key.votes), *groups.items()]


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
    profiled = (replace(one, profile=part_for(one, profile)) for one in snapshots)
    return [Example.of(tally_of(one, folder.texts[one.revision], settings)) for one in profiled]
