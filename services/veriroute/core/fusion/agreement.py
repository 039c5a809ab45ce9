"""The model that needs no labels. Every trained model starts from it.

A value of which there may be many, such as a span or a triple, is accepted from a third of the
systems: extractors miss more than they agree on by accident. A field or an item is a question that
every system has answered, so there the majority says whether it is filled, and the values share
that probability by their weighted votes. With three systems, two always prevail against one that
they contradict.
"""

from collections import defaultdict

import numpy as np

from veriroute.core.arrays import Flags, Floats, best_other, group_sum
from veriroute.core.candidates.overlaps import overlaps
from veriroute.core.candidates.support import support_among
from veriroute.core.fusion.table import CandidateTable
from veriroute.core.fusion.vote import UNTRAINED_THRESHOLD
from veriroute.core.logistic import chance_of

_THRESHOLD_OF_THREE = 0.4
_MAJORITY = 0.48  # a tie fills the field: a value is more often missed than invented
_VOTE = 1.1  # in log-odds, so that one system alone gives 0.75
_IN_TEXT, _SCORE = 0.9, 0.15  # in votes
_NEAR_VOTE, _MOST_COMPARED = 0.5, 50
_NARROWLY = 0.2


def agreement(table: CandidateTable, weights: Floats | None = None) -> Floats:
    """Each row's probability of being true. `weights` stand in for the profile's, by system."""
    if not len(table):
        return np.zeros(0)
    spanned = np.array([c.start is not None for c in table.candidates])
    heard = table.reported & (spanned[:, None] | ~table.ignoring) | table.votes
    filled = table.any_in_field(table.votes)
    if table.in_place.all():
        present = np.zeros(len(table))
    else:
        present = _among_many(table, filled, heard, spanned)
    if (table.field < 0).all() and not table.in_place.any():
        return present
    weight = table.of_systems("weight") if weights is None else np.tile(weights, (len(table), 1))
    present = np.where(table.in_place, _filled(table, filled, heard, weight), present)
    return present * _share_of_field(table, heard, weight)


def _among_many(table: CandidateTable, votes: Flags, heard: Flags, spanned: Flags) -> Floats:
    count = heard.sum(axis=1)
    three = count == 3
    # Among more systems than that, weights from agreement do no better on spans than equal ones.
    weights = np.where((three | ~spanned)[:, None], table.of_systems("recall"), 1.0)
    weights = np.where(table.nulls, weights.max(axis=1, keepdims=True), weights)
    share = (weights * votes).sum(axis=1) / (weights * heard).sum(axis=1)
    margin = share - np.where(three, _THRESHOLD_OF_THREE, UNTRAINED_THRESHOLD)
    if three.any():
        row, rival = overlaps(table.candidates, table.document)
        outvoted = np.zeros(len(table), dtype=bool)
        outvoted[row[(votes[rival] & ~votes[row]).sum(axis=1) == 2]] = True
        margin = np.where(three & outvoted, np.minimum(margin, -0.05), margin)
    # Few voters prove little. A second vote adds more than a last one does.
    return chance_of(count / (count + 2) * np.where(margin < 0, 11, 5) * margin)


def _filled(table: CandidateTable, filled: Flags, heard: Flags, weight: Floats) -> Floats:
    """That the item exists, and that its cell has a value according to those who list it."""
    # Silence says less than a null does, as far as the system tends to leave things out.
    silence = weight * np.clip((table.of_systems("filling") - 0.5) / 0.35, 0.5, 1)

    def majority(ayes: Flags, voters: Flags, nulls: Flags) -> Floats:
        against = (np.where(nulls, weight, silence) * (voters & ~ayes)).sum(axis=1)
        score = 2 * _VOTE * ((1 - _MAJORITY) * (weight * ayes).sum(axis=1) - _MAJORITY * against)
        denied = (voters.sum(axis=1) == 3) & ((nulls & ~ayes).sum(axis=1) == 2)
        decided: Floats = np.where(denied, np.minimum(score, -_NARROWLY), score)
        return decided

    in_item = np.array([c.item is not None for c in table.candidates])
    holders = np.where(in_item[:, None], table.holders, True) & heard
    exists = np.where(in_item, majority(holders, heard, np.zeros_like(heard)), np.inf)
    # The weaker link decides, so that an item that is just accepted keeps its cells.
    has_value = majority(filled, holders, table.nulls)
    return chance_of(np.minimum(exists, has_value))


def _share_of_field(table: CandidateTable, heard: Flags, weight: Floats) -> Floats:
    """Each value's share of its field. Mentions of one value have that share in common."""
    field, value = table.rivalry, table.value
    votes = table.any_in(value, table.votes)
    in_text = np.array([c.in_text for c in table.candidates])
    support = (weight * np.maximum(votes, _near_votes(table, votes))).sum(axis=1)
    own_scores = (table.scores - 0.5).sum(axis=1)
    score = _VOTE * (support + _IN_TEXT * in_text + _SCORE * own_scores)
    pair = (heard.sum(axis=1) == 3) & (votes.sum(axis=1) == 2)
    top = np.exp(np.minimum(score, 600))
    outvoted = ~pair & (group_sum(field, pair.astype(float)) > 0) & (votes.sum(axis=1) == 1)
    top = np.where(outvoted, np.minimum(top, best_other(field, top * pair) / (1 + _NARROWLY)), top)
    share: Floats = top / group_sum(field, top / np.bincount(value)[value])
    return share


def _near_votes(table: CandidateTable, votes: Flags) -> Floats:
    """Part of a vote from each system whose value may well stand for this one."""
    near, fields = np.zeros(votes.shape), defaultdict(list)
    for row, candidate in enumerate(table.candidates):
        if candidate.field is not None and candidate.start is None:
            fields[table.field[row]].append(row)
    for rows in (own[:_MOST_COMPARED] for own in fields.values() if len(own) > 1):
        part = _NEAR_VOTE * support_among([table.candidates[row] for row in rows])
        near[rows] = (part[:, :, None] * votes[rows]).max(axis=1)
    return near
