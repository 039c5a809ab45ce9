"""Each system's reliability, from how far it agrees with the others.

By turns, a weighted vote says what is probably true, and each system's rates are counted against
that. A rate for one attribute is shrunk towards what its system's and its attribute's rates
predict, and those towards the rate of all.
"""

import numpy as np
from msgspec.structs import replace

from veriroute.core.arrays import Floats, Ints, crossed, group_max
from veriroute.core.fusion.options import Kind, Options
from veriroute.core.fusion.terms import Terms, Voices
from veriroute.core.logistic import chance_of, log_odds, softmax
from veriroute.messages.profile import SystemProfile

_ASSUMED = 20  # observations' worth of the level above, so that a few documents change little
_ROUNDS = 10
_SHARPNESS = 7.0  # of the vote, in log-odds
_FOR_NONE = 0.75  # of a vote, since a value is more often missed than invented
_MISS = 0.25  # of an error. Were a miss none, a system that seldom answers would seem the best.
_PER_DOCUMENT = 30  # A long table's cells err together, so a document counts for so many at most.
_ERRORS = 0.03, 0.95  # the least and the most that is believed
_MOST_COMPARED = 100  # systems
_HARDLY = 0.05  # as a share of the usual disagreement


def reliabilities(options: Options) -> dict[str, SystemProfile]:
    """Estimates each system's rates. Of the tallies' own profiles, only the groups are used."""
    terms, counts, recall = Terms(options), _counts(options), recalls(options)
    shares, voices = _shares(terms, counts), Voices.of(options)
    share = np.where(voices.share < 1, voices.share, shares[options.opinions.system])
    errors = _errors(terms, voices._replace(share=share), counts) if options.answered.any() else {}
    return {
        name: replace(
            errors.get(at, SystemProfile()), recall=recall[name], share=_rounded(shares[at])
        )
        for at, name in enumerate(options.systems)
    }


def _errors(terms: Terms, voices: Voices, counts: Floats) -> dict[int, SystemProfile]:
    options, said = terms.options, terms.options.opinions
    cell = crossed(said.system, options.attribute[said.row])
    first = np.unique(cell, return_index=True)[1]
    system, attribute = said.system[first], options.attribute[said.row[first]]
    for _ in range(_ROUNDS):
        right, exists = (own[said.row] for own in _vote(terms, voices))
        counted = exists * (counts * options.answered)[said.row]
        missed = _MISS * right * ~said.fills
        wrong = np.bincount(cell, counted * (said.backs * (1 - right) + missed)).astype(float)
        given = np.bincount(cell, counted * (said.backs + missed)).astype(float)
        of_system, rates = _shrunk(wrong, given, system, attribute)
        voices = voices._replace(error=rates[cell])
    profiles = {at: SystemProfile(error=_rounded(rate)) for at, rate in enumerate(of_system)}
    for at in np.flatnonzero(given).tolist():
        own = profiles[system[at]]
        if (rate := _rounded(rates[at])) != own.error:
            own.errors[options.attributes[attribute[at]]] = rate
    return profiles


def _vote(terms: Terms, voices: Voices) -> tuple[Floats, Floats]:
    """Returns the chance that each option is right or nearly so, and that its item exists."""
    options, said = terms.options, terms.options.opinions
    voters = options.total(voices.share)
    # Of two systems that differ, either may be right. Weights would only confirm themselves.
    trust = np.maximum(1 - (2 / voters) ** 2, 0)[said.row]
    weight = voices.share * (-np.log(voices.error)) ** trust
    backing, none = options.total(weight * said.backs), options.total(weight * ~said.fills)
    margin = (backing + terms.from_near(backing) - _FOR_NONE * none) / options.total(weight)
    scores = _SHARPNESS * margin * np.sqrt(voters) - 2 * terms.out_of_text
    chances = softmax(np.where(options.kind == Kind.UNKNOWN, -np.inf, scores), options.decision)
    return np.minimum(chances + terms.from_near(chances), 1), np.r_[chances, 1][options.owner]


def _shrunk(wrong: Floats, given: Floats, system: Ints, attribute: Ints) -> tuple[Floats, Floats]:
    """The rates by system, and by pair of a system and an attribute."""
    pooled = (wrong.sum() + _ASSUMED * SystemProfile().error) / (given.sum() + _ASSUMED)
    of_system, of_attribute = (
        (np.bincount(key, wrong) + _ASSUMED * pooled) / (np.bincount(key, given) + _ASSUMED)
        for key in (system, attribute)
    )
    shift = log_odds(of_attribute) - log_odds(pooled)
    expected = chance_of(log_odds(of_system)[system] + shift[attribute])
    rates = (wrong + 2 * _ASSUMED * expected) / (given + 2 * _ASSUMED)
    return np.clip(of_system, *_ERRORS), np.clip(rates, *_ERRORS)


def recalls(options: Options) -> dict[str, float]:
    """Each system's share of the spans and elements that two others have found."""
    said, size = options.opinions, len(options.systems)
    others = options.total(said.backs)[said.row] - said.backs
    agreed = (_counts(options) * ~options.answered)[said.row] * (others > 1)
    found, shown = (np.bincount(said.system, own, size) for own in (agreed * said.backs, agreed))
    rates = (found + _ASSUMED * SystemProfile().recall) / (shown + _ASSUMED)
    return dict(zip(options.systems, map(_rounded, rates), strict=True))


def _counts(options: Options) -> Floats:
    """How much each row counts as an observation. A system that is alone shows nothing."""
    decisions = np.bincount(options.document, 1 / np.bincount(options.decision)[options.decision])
    compared = np.bincount(options.opinions.row) > 1
    counts: Floats = np.minimum(_PER_DOCUMENT / decisions[options.document], 1) * compared
    return counts


def _shares(terms: Terms, counts: Floats) -> Floats:
    """Gives each system its share of a vote: 1 if it is independent, and about 1/n among n copies.

    Independent systems agree on the truth. Only copies keep agreeing on what is probably wrong, or
    hardly ever differ while the others often do.
    """
    options, said = terms.options, terms.options.opinions
    shares = np.ones(len(options.systems))
    if len(shares) < 3:
        return shares
    busiest = np.argsort(-np.bincount(said.system, said.backs), kind="stable")[:_MOST_COMPARED]
    column = np.full(len(shares), -1)
    column[busiest] = np.arange(len(busiest))
    votes, reported = np.zeros((2, len(options), len(busiest) + 1))
    reported[said.row, column[said.system]] = np.sqrt(counts)[said.row]
    votes[said.row, column[said.system]] = np.sqrt(counts)[said.row] * said.backs
    votes, reported = votes[:, :-1], reported[:, :-1]

    answers = votes.T @ reported
    differing = answers + answers.T - 2 * votes.T @ votes
    expected = (answers + answers.T) * differing.sum() / (2 * answers.sum() + 1)
    likeness = np.maximum(1 - (differing + 1) / (_HARDLY * expected + 1), 0)
    likeness = np.maximum(likeness, _jaccard(votes[terms.out_of_text > 0]))
    # Those copies count once here, or the systems that they outvote would look like copies.
    shares[busiest] = _divided(likeness)
    backing = options.total(said.backs * shares[said.system])
    outvoted = backing < group_max(options.decision, backing)
    minority = outvoted | (2 * backing <= options.total(shares[said.system]))
    shares[busiest] = _divided(np.maximum(likeness, _jaccard(votes[minority])))
    return shares


def _divided(likeness: Floats) -> Floats:
    """Systems that never differ may just both be right, so together they keep a slight lead."""
    shares: Floats = (1 + (likeness**2).sum(axis=1) - likeness.diagonal() ** 2) ** -0.9
    return shares


def _jaccard(votes: Floats) -> Floats:
    shared = votes.T @ votes
    own = shared.diagonal()
    likeness: Floats = shared / (np.add.outer(own, own) - shared + _ASSUMED / 2)
    return likeness


def _rounded(rate: float) -> float:
    """To steps of about a twentieth, so that most edits leave the profile as it was."""
    return round(float(np.exp(round(20 * np.log(rate)) / 20)), 4)
