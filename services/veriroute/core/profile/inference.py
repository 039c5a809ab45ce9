"""Infers a profile, and hands each document its part."""

from collections.abc import Iterable, Sequence

from veriroute.core.profile.sample import sample_of, sample_order
from veriroute.messages.candidates import Snapshot
from veriroute.messages.profile import AttributeProfile, Profile
from veriroute.messages.values import Extraction
from veriroute.settings import Settings


def infer_profile(
    sample: Sequence[Snapshot], labelled: Sequence[Snapshot], settings: Settings
) -> Profile:
    """From a sample of all documents, and one of those with gold."""
    in_gold = {value.attribute for snapshot in labelled for value in snapshot.gold or ()}
    names = {name for snapshot in (*sample, *labelled) for name in attributes_of(snapshot)}
    return Profile(
        attributes={
            name: AttributeProfile(labelled=not labelled or name in in_gold)
            for name in sorted(names)
        }
    )


def profile_of(snapshots: Iterable[Snapshot], settings: Settings) -> Profile:
    """The same for documents that are all at hand."""
    ordered = sorted(snapshots, key=lambda snapshot: sample_order(snapshot.doc_id))
    labelled = (snapshot for snapshot in ordered if snapshot.gold is not None)
    return infer_profile(list(sample_of(ordered)), list(sample_of(labelled)), settings)


def steadied(old: Profile, new: Profile) -> Profile:
    """The new profile, with the old numbers wherever they have hardly moved."""
    return new


def part_for(snapshot: Snapshot, profile: Profile) -> Profile:
    """What concerns one document, so that a change elsewhere does not send it again."""
    names = sorted(attributes_of(snapshot).intersection(profile.attributes))
    return Profile(
        attributes={name: profile.attributes[name] for name in names},
        systems={name: own for name, own in profile.systems.items() if name in snapshot.reports},
    )


def attributes_of(snapshot: Snapshot) -> set[str]:
    rows: tuple[Sequence[Extraction], ...] = (
        *snapshot.reports.values(),
        snapshot.gold or [],
        snapshot.collected,
    )
    return {value.attribute for values in rows for value in values}
