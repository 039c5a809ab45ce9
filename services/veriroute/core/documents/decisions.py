"""How likely each of a document's decisions is to be right, and which are in doubt."""

import math
from collections import defaultdict
from itertools import compress

import numpy as np

from veriroute.core.answers.matching import empty_field
from veriroute.core.arrays import Flags, Floats, group_max
from veriroute.core.belief.belief import Belief
from veriroute.core.belief.trust import decisive
from veriroute.core.candidates.wording import is_undisputed, is_worded
from veriroute.core.output.selection import REVIEW_BELOW

_ALL_MISS = 4  # that every system left a field empty says more, the more often it is filled


def weights_of(belief: Belief) -> Floats:
    """What an error costs, for each candidate."""
    settings = belief.settings
    weights = {name: settings.attribute(name).weight for name in settings.attributes}
    return np.array([weights.get(one.attribute, 1.0) for one in belief.candidates])


def open_empty_fields(belief: Belief) -> dict[str, float]:
    """The usual fields that nobody has filled or called empty, with the chance of a value."""
    tally, settings = belief.scored.tally, belief.settings
    if not tally.usually_filled or (tally.gold is not None and not tally.partial):
        return {}
    filled = {one.attribute for one in (*belief.candidates, *tally.unfound)}
    return {
        name: belief.links.field_misses * share**_ALL_MISS
        for name, share in tally.usually_filled.items()
        if name not in filled and settings.attribute(name).weight
        if all(
            one.outdated
            for one in decisive(
                belief.verdicts.get(empty_field(tally.doc_id, name).id, ()), settings
            )
        )
    }


def chances_right(belief: Belief) -> tuple[Floats, float]:
    """For each candidate, the chance that its own decision is right. Then that all of them are.

    The latter takes them as independent, and leaves out the attributes of weight 0.
    """
    confidence, accepted, matters = belief.confidence, belief.accepted, weights_of(belief) > 0
    own = np.where(accepted, confidence, 1 - confidence)
    others = math.prod([1 - chance for chance in open_empty_fields(belief).values()])
    if (decisions := belief.decisions) is None:
        return own, float(own[matters].prod() * others)
    field, item, exists = decisions.field, decisions.item, belief.joint.exists
    taken = group_max(field, np.minimum(confidence / exists, 1) * accepted)
    in_line = np.where(taken > 0, taken, belief.joint.none)
    is_open = ~belief.settled & matters
    in_line = np.where(decisions.bound, in_line, own)
    in_line[(exists < 0.5) | (group_max(field, is_open.astype(float)) == 0)] = 1
    line = np.where(group_max(item, is_open.astype(float)), np.maximum(exists, 1 - exists), 1)
    return in_line * line, decisions.product(in_line, line) * others


def is_unanimous(belief: Belief) -> Flags:
    """For each candidate, whether every system gave it, of two or more."""
    voters = max(len(belief.scored.tally.voters), 2)
    return np.array([len(one.systems) >= voters for one in belief.candidates], dtype=bool)


def in_doubt(belief: Belief) -> Flags:
    """Where all systems agree, only labels can give a reason for doubt."""
    right = np.where(belief.accepted, belief.confidence, 1 - belief.confidence)
    contested = ~is_unanimous(belief) | belief.scored.calibrated
    contested &= ~_differs_in_wording(belief)
    return (right < REVIEW_BELOW) & contested & ~belief.settled & (weights_of(belief) > 0)


def is_unlisted(belief: Belief) -> Flags:
    """For each candidate, whether it is accepted, not on its list, and not yet confirmed."""
    names = {name for name, own in belief.settings.attributes.items() if own.review_unlisted}
    if not names:
        return np.zeros(len(belief.candidates), dtype=bool)
    unlisted = [one.attribute in names and one.known_id is None for one in belief.candidates]
    flags: Flags = np.array(unlisted, dtype=bool) & belief.accepted & ~belief.settled
    return flags


def _differs_in_wording(belief: Belief) -> Flags:
    """For each candidate, whether it is in a field of free text over which there is no dispute."""
    tally, fields = belief.scored.tally, defaultdict(list)
    if not any(own.free_text for own in tally.attributes.values()):
        return np.zeros(len(belief.candidates), dtype=bool)
    for one in (one for one in belief.candidates if is_worded(one, tally)):
        fields[one.field].append(one)
    undisputed = {
        one.field
        for one in compress(belief.candidates, belief.accepted)
        if one.field in fields and is_undisputed(one, fields[one.field], tally)
    }
    return np.array([one.field in undisputed for one in belief.candidates], dtype=bool)
