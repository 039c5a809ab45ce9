"""Infers a profile, and hands each document its part."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from veriroute.core.candidates.tally import tally_of
from veriroute.core.fusion.agreement import agreement
from veriroute.core.fusion.table import CandidateTable
from veriroute.core.profile.attributes import infer_attributes
from veriroute.core.profile.coverage import agreed_on, chance_seen, coverage_of
from veriroute.core.profile.filling import left_empty, usually_filled
from veriroute.core.profile.joins import all_met, look_alikes
from veriroute.core.profile.names import names_in, usual_names, with_names
from veriroute.core.profile.sample import sample_of, sample_order
from veriroute.core.profile.scores import quantiles_of, rank_of
from veriroute.core.profile.systems import fillings, recalls, weights
from veriroute.messages.candidates import Snapshot, Tally
from veriroute.messages.profile import Profile, SystemProfile
from veriroute.settings import Settings

_STEP = 0.05  # numbers are rounded to it, so that most edits leave the profile as it was
_FEWEST_DOCUMENTS = 5
_TALLIED_VALUES = 10_000  # enough to show the systems' habits
_FALSE_BY_CHANCE = 2  # so many values that the systems agree on may all be wrong


def infer_profile(
    sample: Sequence[Snapshot], labelled: Sequence[Snapshot], settings: Settings
) -> Profile:
    """From a sample of all documents, and one of those with gold."""
    documents = {snapshot.doc_id: snapshot for snapshot in (*sample, *labelled)}
    renamed = usual_names(documents.values(), settings.attributes)
    documents = {doc_id: with_names(snapshot, renamed) for doc_id, snapshot in documents.items()}
    documents, joined = all_met(documents, settings)
    profile = Profile(
        renamed=renamed,
        joined=joined,
        look_alikes=look_alikes(documents.values()),
        attributes=infer_attributes(documents.values(), settings),
    )
    sample = [documents[snapshot.doc_id] for snapshot in sample]
    _note_who_ignores(profile, sample)
    few = list(sample_of(sample, _TALLIED_VALUES))
    tallies = [_tally_as_spoken(one, profile, settings) for one in few]
    profile.systems, profile.filled = _systems(few, tallies), usually_filled(tallies)
    _note_unlabelled(profile, [documents[snapshot.doc_id] for snapshot in labelled], settings)
    return profile


def _tally_as_spoken(
    snapshot: Snapshot, profile: Profile, settings: Settings, but: Container[str] = ()
) -> Tally:
    """A system's silence is what is to be explained, so it is no vote here."""
    reports = {
        system: [value for value in own if value.attribute not in but] if but else own
        for system, own in snapshot.reports.items()
        if system not in snapshot.silent
    }
    spoken = replace(snapshot, reports=reports, silent=[], gold=None, collected=[], profile=profile)
    return tally_of(spoken, "", settings)


def _note_who_ignores(profile: Profile, sample: Sequence[Snapshot]) -> None:
    """Never to name what others find in most documents is not to say that it is absent."""
    named, found, seen = set(), Counter[str](), Counter[str]()
    for snapshot in sample:
        pairs = {(system, v.attribute) for system, own in snapshot.reports.items() for v in own}
        named |= pairs
        found.update(
            {v.attribute for own in snapshot.reports.values() for v in own if v.kind != "null"}
        )
        seen.update(snapshot.reports.keys())
    for name, count in found.items():
        if count >= max(_FEWEST_DOCUMENTS, len(sample) / 2):
            profile.attributes[name].ignored_by = [
                system
                for system in sorted(seen)
                if (system, name) not in named and seen[system] >= _FEWEST_DOCUMENTS
            ]


def _note_unlabelled(profile: Profile, labelled: Sequence[Snapshot], settings: Settings) -> None:
    """An attribute that the gold never names, though the systems agree on values of it there."""
    covered = {value.attribute for snapshot in labelled for value in snapshot.gold or ()}
    covered.update(name for name, own in settings.attributes.items() if own.labelled)
    others = (snapshot for snapshot in labelled if not covered.issuperset(names_in(snapshot)))
    table = CandidateTable([_tally_as_spoken(one, profile, settings, covered) for one in others])
    agreed = Counter(
        table.candidates[row].attribute for row in np.flatnonzero(agreement(table) >= 0.5)
    )
    for name, count in agreed.items():
        if count > _FALSE_BY_CHANCE:
            profile.attributes[name].labelled = False


def _systems(sample: Sequence[Snapshot], tallies: Sequence[Tally]) -> dict[str, SystemProfile]:
    table = CandidateTable(tallies)
    if not len(table):
        return {}
    agreed = np.array([agreed_on(t.candidates, len(t.voters)) for t in tallies], dtype=float)
    has_gold = np.array([snapshot.gold is not None for snapshot in sample])
    profiles = {}
    for name, *traits in zip(
        table.systems, recalls(table), fillings(table), weights(table), strict=True
    ):
        recall, filling, weight = map(_rounded, traits)
        asked = np.array([name in snapshot.reports for snapshot in sample])
        silent = np.array([name in snapshot.silent for snapshot in sample])
        coverage = coverage_of(silent[asked], recall, agreed[asked])
        seen = asked & (~silent | (chance_seen(coverage, recall, agreed) >= 0.5))
        reach = 1.0
        if min(has_gold.sum(), (~has_gold).sum()) >= _FEWEST_DOCUMENTS:
            reach = seen[~has_gold].mean() / max(seen[has_gold].mean(), 1e-9)
        scores = [v.score for s in sample for v in s.reports.get(name, ()) if v.score is not None]
        profiles[name] = SystemProfile(
            recall=recall,
            filling=filling,
            weight=weight,
            coverage=max(_rounded(coverage), _STEP / 2),
            reach=1.0 if reach > 0.8 else _rounded(reach),
            scores=quantiles_of(scores),
        )
    return profiles


def _rounded(number: float) -> float:
    return round(round(number / _STEP) * _STEP, 2)


def profile_of(snapshots: Iterable[Snapshot], settings: Settings) -> Profile:
    """The same for documents that are all at hand."""
    ordered = sorted(snapshots, key=lambda snapshot: sample_order(snapshot.doc_id))
    labelled = (snapshot for snapshot in ordered if snapshot.gold is not None)
    return infer_profile(list(sample_of(ordered)), list(sample_of(labelled)), settings)


def steadied(old: Profile, new: Profile) -> Profile:
    """The new profile, with the old numbers wherever they have hardly moved."""
    systems = {
        name: old.systems[name] if name in old.systems and _is_near(old.systems[name], own) else own
        for name, own in new.systems.items()
    }
    return replace(new, systems=systems)


def _is_near(old: SystemProfile, new: SystemProfile) -> bool:
    traits = ("recall", "filling", "weight", "coverage", "reach")
    moves = [abs(getattr(old, trait) - getattr(new, trait)) for trait in traits]
    moves += [abs(rank_of(score, old) - rank_of(score, new)) for score in new.scores]
    return all(move < 2.5 * _STEP for move in moves)


def part_for(snapshot: Snapshot, profile: Profile) -> Profile:
    """What concerns one document, so that a change elsewhere does not send it again."""
    written = names_in(snapshot)
    renamed = {name: usual for name, usual in profile.renamed.items() if name in written}
    written.update(renamed.values())
    joined = (name for old in written for name in profile.joined.get(old, ()))
    names = sorted(written.union(joined).intersection(profile.attributes))
    return Profile(
        renamed=renamed,
        attributes={name: profile.attributes[name] for name in names},
        systems={name: own for name, own in profile.systems.items() if name in snapshot.reports},
        filled=left_empty(snapshot, profile.filled, renamed),
    )
