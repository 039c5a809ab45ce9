"""An agent's answers on known truth, and which of them can be learned from."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from veriroute.core.arrays import Flags, Floats, Ints
from veriroute.core.examples import Example
from veriroute.core.logistic import log_odds
from veriroute.messages.candidates import Tally
from veriroute.messages.evidence import Evidence

_HALF_CREDIT = 4  # as from eight true candidates and eight false ones


@dataclass(frozen=True)
class Circumstances:
    """What is known of some candidates before an agent is asked."""

    priors: Floats
    vote_shares: Floats
    attributes: Sequence[str]

    @classmethod
    def of(cls, tally: Tally, priors: Floats) -> "Circumstances":
        votes = np.array([len(candidate.systems) for candidate in tally.candidates])
        attributes = [candidate.attribute for candidate in tally.candidates]
        return cls(priors, votes / max(len(tally.voters), 1), attributes)

    def cues(self) -> Floats:
        ones = np.ones(len(self.priors))
        shares = np.column_stack([self.priors, self.vote_shares]) - 0.5
        return np.column_stack([ones, log_odds(self.priors) / 8, shares])

    def look_up(self, by_attribute: dict[str, float], default: float) -> Floats:
        return np.array([by_attribute.get(attribute, default) for attribute in self.attributes])


class Answered(NamedTuple):
    """A candidate of known truth, with the answer of each of one agent's people.

    It is `fair` if the answers had no part in its truth coming to light.
    """

    prior: float
    vote_share: float
    attribute: str
    truth: float
    fair: bool
    answers: list[Evidence]


@dataclass(frozen=True)
class Answers:
    """`questions` and `truth` have a row for each candidate, and the rest for each answer."""

    questions: Circumstances
    truth: Floats
    question: Ints
    said_yes: Flags
    items: Sequence[Evidence]

    @classmethod
    def of(cls, answered: Sequence[Answered]) -> Self:
        priors, shares, attributes, truth, _, answers = zip(*answered, strict=True)
        items = [item for own in answers for item in own]
        return cls(
            Circumstances(np.array(priors), np.array(shares), attributes),
            np.array(truth),
            np.repeat(np.arange(len(answered)), list(map(len, answers))),
            np.array([bool(item.verdict) for item in items]),
            items,
        )

    @cached_property
    def yes_shares(self) -> Floats:
        return self.means(self.said_yes.astype(float))

    def means(self, per_answer: Floats) -> Floats:
        """Averages by candidate, so that each counts once however many people answered."""
        means: Floats = np.bincount(self.question, per_answer) / np.bincount(self.question)
        return means


def credit(outcomes: Floats) -> float:
    """Rates from 0 to 1 how much these outcomes can teach. Outcomes that are all alike give 0."""
    both_sides = outcomes.sum() * (1 - outcomes).sum() / max(len(outcomes), 1)
    return float(both_sides**2 / (both_sides**2 + _HALF_CREDIT**2))


def last_answers(verdicts: Iterable[Evidence]) -> Iterable[Evidence]:
    """Keeps each person's last yes or no on each candidate. All nameless people count as one."""
    return {
        (item.candidate, item.agent, item.person): item
        for item in sorted(verdicts, key=lambda item: item.at)
        if item.verdict is not None and not item.override
    }.values()


def answers_on_known_truth(example: Example) -> Iterator[tuple[int, Evidence]]:
    """The last answers on candidates of known truth, each with its candidate's index."""
    if not example.evidence:
        return
    known = {example.tally.candidates[index].id: index for index in np.flatnonzero(example.known)}
    for item in last_answers(item for item in example.evidence if item.candidate in known):
        yield int(known[item.candidate]), item


def settled_at(example: Example, trusted: Collection[str]) -> dict[str, float]:
    """By candidate, the time of the last verdict that could settle it."""
    rulings = (item for item in example.evidence if item.override or item.agent in trusted)
    return {item.candidate: item.at for item in sorted(rulings, key=lambda item: item.at)}
