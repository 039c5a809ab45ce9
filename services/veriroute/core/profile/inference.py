"""Infers a profile, and hands each document its part."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from itertools import compress

import numpy as np
from msgspec.structs import replace

from veriroute.core.arrays import Flags
from veriroute.core.candidates.tally import tally_of
from veriroute.core.fusion.model import Ensemble
from veriroute.core.fusion.options import Options
from veriroute.core.profile.attributes import infer_attributes
from veriroute.core.profile.coverage import sparse_systems, unsaid_votes
from veriroute.core.profile.filling import left_empty, usually_filled
from veriroute.core.profile.joins import all_met, look_alikes
from veriroute.core.profile.labels import labels_in
from veriroute.core.profile.names import names_in, usual_names, with_names
from veriroute.core.profile.sample import sample_of, sample_order
from veriroute.core.profile.scores import quantiles_of, rank_of
from veriroute.core.profile.systems import recalls, reliabilities
from veriroute.core.profile.wordings import note_wordings
from veriroute.core.rules.learning import rules_in
from veriroute.messages.candidates import Snapshot, Tally
from veriroute.messages.profile import Profile, RuleProfile, SystemProfile
from veriroute.settings import Settings

TextOf = Callable[[str], str | None]  # by revision

_HARDLY_MOVED = 0.125
_FEWEST_DOCUMENTS = 5
_TALLIED_VALUES = 10_000  # enough to show the systems' habits
_FALSE_BY_CHANCE = 2  # so many values that the systems agree on may all be wrong


def infer_profile(
    sample: Sequence[Snapshot], labelled: Sequence[Snapshot], settings: Settings, text_of: TextOf
) -> Profile:
    """Infers a profile from a `sample` of all documents, and one of the `labelled` ones."""
    documents = {snapshot.doc_id: snapshot for snapshot in (*sample, *labelled)}
    renamed = usual_names(
        documents.values(), {*settings.attributes, *settings.documents.attributes}
    )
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
    # Rates by attribute take more documents than a tagger's habits do.
    has_fields = any(own.single_valued for own in profile.attributes.values())
    few = sample if has_fields else list(sample_of(sample, _TALLIED_VALUES))
    tallies = [_tally_as_spoken(one, text_of(one.revision) or "", profile, settings) for one in few]
    profile.systems, profile.filled = _systems(few, tallies), usually_filled(tallies)
    profile.labels, profile.rules = labels_in(tallies), rules_in(tallies, profile.systems, settings)
    note_wordings(profile, tallies)
    _note_unlabelled(profile, [documents[snapshot.doc_id] for snapshot in labelled], settings)
    return profile


def _tally_as_spoken(
    snapshot: Snapshot, text: str, profile: Profile, settings: Settings, but: Container[str] = ()
) -> Tally:
    """Tallies the systems that wrote something, since silence is what is to be explained."""
    reports = {
        system: [value for value in own if value.attribute not in but] if but else own
        for system, own in snapshot.reports.items()
        if system not in snapshot.silent
    }
    spoken = replace(snapshot, reports=reports, silent=[], gold=None, collected=[], profile=profile)
    return tally_of(spoken, text, settings)


def _note_who_ignores(profile: Profile, sample: Sequence[Snapshot]) -> None:
    """Marks the systems that never extract a common attribute, so that they do not vote on it."""
    named, found, seen = defaultdict(set), Counter[str](), Counter[str]()
    for snapshot in sample:
        for system, own in snapshot.reports.items():
            for value in own:
                named[value.attribute].add(system)
        found.update(
            {v.attribute for own in snapshot.reports.values() for v in own if v.kind != "null"}
        )
        seen.update(snapshot.reports.keys() - snapshot.silent)
    for name, count in found.items():
        if len(seen) > 1 and count >= _FEWEST_DOCUMENTS and len(givers := named[name]) == 1:
            (profile.attributes[name].sole_system,) = givers
        if count >= max(_FEWEST_DOCUMENTS, len(sample) / 2):
            profile.attributes[name].ignored_by = [
                system
                for system in sorted(seen)
                if system not in named[name] and seen[system] >= _FEWEST_DOCUMENTS
            ]


def _note_unlabelled(profile: Profile, labelled: Sequence[Snapshot], settings: Settings) -> None:
    """Marks the attributes that the gold never names, though systems agree on values of them."""
    covered = {value.attribute for snapshot in labelled for value in snapshot.gold or ()}
    covered.update(name for name, own in settings.attributes.items() if own.labelled)
    others = (snapshot for snapshot in labelled if not covered.issuperset(names_in(snapshot)))
    tallies = [_tally_as_spoken(one, "", profile, settings, covered) for one in others]
    agreed = Counter(
        candidate.attribute
        for tally, priors in zip(tallies, Ensemble().predict(tallies), strict=True)
        for candidate in compress(tally.candidates, priors >= 0.5)
    )
    for name, count in agreed.items():
        if count > _FALSE_BY_CHANCE:
            profile.attributes[name].labelled = False


def _systems(sample: Sequence[Snapshot], tallies: Sequence[Tally]) -> dict[str, SystemProfile]:
    sparse = set(sparse_systems(tallies, recalls(Options(tallies))))
    covering, scores = defaultdict(set), defaultdict[str, list[float]](list)
    for snapshot, tally in zip(sample, tallies, strict=True):
        covering[tally.category].update(set(tally.voters) - sparse)
        for name, own in snapshot.reports.items():
            scores[name] += [value.score for value in own if value.score is not None]
    with_silent = [replace(t, voters=sorted(covering[t.category].union(t.voters))) for t in tallies]
    has_gold = np.array([snapshot.gold is not None for snapshot in sample], dtype=bool)
    options = Options(with_silent)
    reaches = _reaches(with_silent, has_gold)
    coverages = _coverages(with_silent)
    return {
        name: replace(
            own,
            sparse=name in sparse,
            coverage=coverages[name],
            reach=reaches.get(name, 1.0),
            scores=quantiles_of(scores[name]),
        )
        for name, own in (reliabilities(options) if len(options) else {}).items()
    }


def _coverages(tallies: Sequence[Tally]) -> dict[str, float]:
    sizes, seen = Counter(tally.category for tally in tallies), defaultdict(list)
    for tally in tallies:
        for system in tally.voters:
            seen[system].append(tally.category)
    return {s: round(len(own) / sum(sizes[c] for c in set(own)), 2) for s, own in seen.items()}


def _reaches(tallies: Sequence[Tally], has_gold: Flags) -> dict[str, float]:
    """Measures, for systems that ran mostly on labelled documents, how often they ran on others."""
    if min(has_gold.sum(), (~has_gold).sum()) < _FEWEST_DOCUMENTS:
        return {}
    on_gold, elsewhere = (
        Counter(system for tally in compress(tallies, side) for system in tally.voters)
        for side in (has_gold, ~has_gold)
    )
    scale = float(has_gold.sum() / (~has_gold).sum())
    reaches = {name: round(scale * elsewhere[name] / count, 1) for name, count in on_gold.items()}
    return {name: reach for name, reach in reaches.items() if reach < 0.8}


def profile_of(
    snapshots: Iterable[Snapshot], settings: Settings, text_of: TextOf = lambda _: None
) -> Profile:
    """Infers a profile from documents that are all in memory."""
    ordered = sorted(snapshots, key=lambda snapshot: sample_order(snapshot.doc_id))
    labelled = (snapshot for snapshot in ordered if snapshot.gold is not None)
    return infer_profile(list(sample_of(ordered)), list(sample_of(labelled)), settings, text_of)


def steadied(old: Profile, new: Profile) -> Profile:
    """The new profile, with the old numbers wherever they have hardly moved."""
    systems = {
        name: old.systems[name] if name in old.systems and _is_near(old.systems[name], own) else own
        for name, own in new.systems.items()
    }
    labels = {
        name: kept
        if (kept := old.labels.get(name)) and kept.shares.keys() == own.shares.keys()
        else own
        for name, own in new.labels.items()
    }
    rules = {
        rule: was if (was := old.rules.get(rule)) and _weighs_alike(was, own) else own
        for rule, own in new.rules.items()
    }
    return replace(new, systems=systems, labels=labels, rules=rules)


def _weighs_alike(old: RuleProfile, new: RuleProfile) -> bool:
    return bool(np.abs(np.log(np.divide(old.ratios, new.ratios))).max() < np.log(2))


def _is_near(old: SystemProfile, new: SystemProfile) -> bool:
    moves = [
        abs(getattr(old, n) - getattr(new, n))
        for n in ("recall", "share", "sparse", "coverage", "reach")
    ]
    moves += [abs(rank_of(score, old) - rank_of(score, new)) for score in new.scores]
    errors = [
        (old.error, new.error),
        *((old.errors.get(a, old.error), e) for a, e in new.errors.items()),
    ]
    moves.append(np.abs(np.diff(np.log(errors))).mean() / 2)
    return all(move < _HARDLY_MOVED for move in moves)


def with_profile(snapshot: Snapshot, profile: Profile, covering: Collection[str]) -> Snapshot:
    """Adds to a snapshot its part of the profile, and an empty report for each silent voter."""
    silent = unsaid_votes(covering, snapshot.reports, profile.systems)
    reports = dict(sorted((snapshot.reports | {system: [] for system in silent}).items()))
    snapshot = replace(snapshot, reports=reports, silent=sorted({*snapshot.silent, *silent}))
    return with_part(snapshot, profile)


def with_part(snapshot: Snapshot, profile: Profile) -> Snapshot:
    """Adds only the part of a profile that concerns a document, so other changes pass it by."""
    written = names_in(snapshot)
    renamed = {name: usual for name, usual in profile.renamed.items() if name in written}
    written.update(renamed.values())
    joined = (name for old in written for name in profile.joined.get(old, ()))
    names = sorted(written.union(joined).intersection(profile.attributes))
    part = Profile(
        renamed=renamed,
        attributes={name: profile.attributes[name] for name in names},
        systems={
            s: _for(names, profile.systems[s]) for s in snapshot.reports if s in profile.systems
        },
        labels={name: profile.labels[name] for name in names if name in profile.labels},
        rules={rule: RuleProfile(ratios=own.ratios) for rule, own in profile.rules.items()},
        filled=left_empty(snapshot, profile.filled, renamed),
    )
    return replace(snapshot, profile=part)


def _for(attributes: Container[str], system: SystemProfile) -> SystemProfile:
    """Drops a system's error rates for other attributes. Those for lists are few, and all stay."""
    if not (errors := system.errors):
        return system
    return replace(
        system, errors={a: e for a, e in errors.items() if a in attributes or a.endswith("[]")}
    )
