"""Each system's habits, from how far it agrees with the others."""

import numpy as np

from veriroute.core.arrays import Flags, Floats, best_other, group_sum
from veriroute.core.fusion.agreement import agreement
from veriroute.core.fusion.table import CandidateTable
from veriroute.messages.profile import SystemProfile

_ASSUMED = 10  # observations' worth of the usual habits, so that a few documents change little
_ROUNDS = 4
_PER_DOCUMENT = 30
_HARDLY = 0.05  # as a share of the usual disagreement
_LEAST_WEIGHT = 0.1


def recalls(table: CandidateTable) -> Floats:
    """Of what two others, and half of them, have found. One that floods gets less credit."""
    rows = ~table.in_place
    votes, reported = table.votes[rows], table.reported[rows]
    recall = _share_found(votes, reported, SystemProfile().recall)
    confirmed = (votes & (votes.sum(axis=1, keepdims=True) > 1)).sum(axis=0)
    precision = (confirmed + _ASSUMED / 2) / (votes.sum(axis=0) + _ASSUMED)
    credited: Floats = recall * np.minimum(2 * precision / np.median(precision), 1)
    return np.maximum(credited, _LEAST_WEIGHT / 2)


def fillings(table: CandidateTable) -> Floats:
    """The same for fields and items, whatever the value."""
    rows = table.in_place
    answered = (table.any_in_field(table.votes) | table.nulls)[rows]
    return _share_found(answered, (table.reported & ~table.ignoring)[rows], SystemProfile().filling)


def _share_found(votes: Flags, reported: Flags, usual: float) -> Floats:
    others, voters = votes.sum(axis=1)[:, None] - votes, reported.sum(axis=1)[:, None] - 1
    agreed = reported & (others >= np.maximum(2, voters / 2))
    share: Floats = ((agreed & votes).sum(axis=0) + _ASSUMED * usual) / (
        agreed.sum(axis=0) + _ASSUMED
    )
    return share


def weights(table: CandidateTable) -> Floats:
    """By turns: the likeliest values under the weights, and the weights from each one's errors."""
    weight, rows = np.ones(len(table.systems)), table.in_place
    if not rows.any() or len(weight) < 3:
        return weight
    # A long table's cells err together, so a document counts for only so many answers.
    document = table.document[rows]
    counts = np.minimum(_PER_DOCUMENT / np.bincount(document)[document], 1)[:, None]
    votes, reported = table.votes[rows], table.reported[rows]
    copies = _copies(votes * counts**0.5, reported * counts**0.5)
    weight = weight / copies
    for _ in range(_ROUNDS):
        chance = agreement(table, weight)
        wrong = (chance < best_other(table.rivalry, chance)) | (
            group_sum(table.rivalry, chance) < 0.5
        )
        errors, answers = wrong[rows] @ (votes * counts), (votes * counts).sum(axis=0)
        usual = (errors.sum() + 1) / (answers.sum() + 2)
        rate = (errors + 3) / (answers + 3 / usual)
        weight = np.maximum(np.log((1 - rate) / rate) + np.log(2), _LEAST_WEIGHT)
        weight = weight / copies
        weight = np.maximum(weight / weight.mean(), _LEAST_WEIGHT)
    return weight


def _copies(votes: Floats, reported: Floats) -> Floats:
    """How many times over each system's answers are heard, from 1 up.

    Honest systems agree on the truth. Only copies keep agreeing where most others do not, or
    hardly ever differ while the others often do.
    """
    minority = votes[2 * votes.sum(axis=1) <= reported.sum(axis=1)]
    shared = minority.T @ minority
    own = np.diag(shared)
    likeness = shared / (np.add.outer(own, own) - shared + _ASSUMED)

    differing = votes.T @ (reported - votes)
    differing += differing.T
    answers = votes.T @ reported
    expected = (answers + answers.T) * differing.sum() / (2 * answers.sum() + 1)
    likeness = np.maximum(likeness, 1 - (differing + 1) / (_HARDLY * expected + 1))
    np.fill_diagonal(likeness, 0)
    copies: Floats = (1 + (likeness**2).sum(axis=1)) ** 0.9
    return copies
