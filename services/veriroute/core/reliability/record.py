"""One agent's record on known truth, and the rates that follow from it.

Agents err where the systems err, so plain accuracy overstates what an answer adds to the prior.
A record therefore has two parts. The *habit* is the chance of a "yes" given what is known before
asking. The *skill* is the log odds ratio between answer and truth that is left after that. An
agent that flips a coin, always agrees or repeats the votes has a habit and no skill.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logsumexp, softmax

from veriroute.core.arrays import Floats
from veriroute.core.logistic import fit_logistic, log_loss, log_odds
from veriroute.messages.base import Part
from veriroute.messages.candidates import Tally
from veriroute.messages.rates import Rates

_SKILLS = np.linspace(0, 9, 46)  # 4.4 is 90% accuracy, and 9 is 99%
_SKILL_SPREADS = (0.1, 0.3, 0.6, 1.2)  # how far attributes may differ from the agent's overall
_SCORE_WEIGHTS = np.linspace(0, 12, 61)
_PROVEN = 0.95
_WORTH_ASKING = 0.25  # true_yes - false_yes of an agent that is right 5 times in 8
_RULED_OUT = 0.05
_FEWEST_ANSWERS = 30  # fewer can all be alike by chance, which looks like a habit
_RAREST = 0.002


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


class TrackRecord(Part, kw_only=True):
    habit: list[float]
    habit_by_attribute: dict[str, float] = {}
    skill: float = 0.0
    skill_by_attribute: dict[str, float] = {}
    score_weight: float = 0.0
    usual_yes_score: float = 1.0
    usual_no_score: float = 0.0
    answers: int = 0
    probation: bool = False

    def yes_chances(self, questions: Circumstances) -> Floats:
        scores = questions.cues() @ self.habit + questions.look_up(self.habit_by_attribute, 0.0)
        chances: Floats = expit(scores)
        return chances

    def chances(self, questions: Circumstances) -> tuple[Floats, Floats]:
        skills = questions.look_up(self.skill_by_attribute, self.skill)
        return split_yes(self.yes_chances(questions), questions.priors, skills)

    def rates(self, questions: Circumstances) -> Rates:
        true_yes, false_yes = self.chances(questions)
        return Rates(
            true_yes=true_yes.round(4).tolist(),
            false_yes=false_yes.round(4).tolist(),
            score_weight=self.score_weight,
            usual_yes_score=self.usual_yes_score,
            usual_no_score=self.usual_no_score,
            answers=self.answers,
            probation=self.probation,
        )


def split_yes(yes: Floats, priors: Floats, skill: Floats | float) -> tuple[Floats, Floats]:
    """The rates t and f with logit t - logit f = `skill` and prior·t + (1 - prior)·f = `yes`."""
    excess = np.expm1(skill)
    linear = 1 + excess * (priors - yes)
    false_yes = 2 * yes / (linear + np.sqrt(linear**2 + 4 * excess * (1 - priors) * yes))
    true_yes = false_yes * (1 + excess) / (1 + excess * false_yes)
    return np.clip(true_yes, _RAREST, 1 - _RAREST), np.clip(false_yes, _RAREST, 1 - _RAREST)


def fit_record(
    questions: Circumstances, said_yes: NDArray[np.bool_], scores: Floats, truth: Floats
) -> TrackRecord:
    """`scores` is NaN where a verdict had none."""
    names, groups = np.unique(questions.attributes, return_inverse=True)
    membership = sparse.eye_array(len(names), format="csr")[groups]
    cues = questions.cues()
    spread = np.r_[np.full(cues.shape[1], 4.0), np.full(len(names), 0.5)]
    inputs = sparse.hstack([sparse.csr_array(cues), membership], format="csr")
    weights = fit_logistic(inputs, said_yes.astype(float), spread)
    habit, by_attribute = np.split(weights, [cues.shape[1]])
    record = TrackRecord(
        habit=habit.round(4).tolist(),
        habit_by_attribute=dict(zip(names.tolist(), by_attribute.round(4).tolist(), strict=True)),
        answers=len(truth),
    )

    yes, fits, margins = record.yes_chances(questions), [], []
    for skill in _SKILLS:
        true_yes, false_yes = split_yes(yes, questions.priors, skill)
        after = _after_verdict(questions.priors, said_yes, true_yes, false_yes)
        fits.append(membership.T @ -log_loss(after, truth))
        margins.append(np.average(true_yes - false_yes, weights=_doubt(questions.priors)))
    belief, skills = _believe_skill(np.column_stack(fits))

    proven = 1 - belief[0] >= _PROVEN
    promising = belief[np.array(margins) >= _WORTH_ASKING].sum() > _RULED_OUT
    record.probation = bool(not proven and (promising or len(truth) < _FEWEST_ANSWERS))
    if proven or record.probation:
        record.skill = round(float(belief @ _SKILLS), 3)
        record.skill_by_attribute = dict(zip(names.tolist(), skills.round(3).tolist(), strict=True))
    _weigh_scores(record, questions, said_yes, scores, truth)
    return record


def _doubt(priors: Floats) -> Floats:
    return priors * (1 - priors) + 1e-6


def _after_verdict(
    priors: Floats, said_yes: NDArray[np.bool_], true_yes: Floats, false_yes: Floats
) -> Floats:
    ratios = np.where(said_yes, true_yes / false_yes, (1 - true_yes) / (1 - false_yes))
    after: Floats = log_odds(priors) + np.log(ratios)
    return after


def _believe_skill(fits: Floats) -> tuple[Floats, Floats]:
    """The posterior of the overall skill, and each attribute's expected skill.

    `fits[attribute, skill]` is a log likelihood. Beforehand it is even odds that the agent has no
    skill anywhere; otherwise each attribute's skill is normal around the overall one.
    """
    overall = _SKILLS[1:]
    near = -0.5 * ((_SKILLS - overall[:, None]) / np.reshape(_SKILL_SPREADS, (-1, 1, 1))) ** 2
    near -= logsumexp(near, axis=-1, keepdims=True)
    joint = near[:, :, None, :] + fits  # spread, overall skill, attribute, attribute's skill
    skilled = logsumexp(joint, axis=-1).sum(axis=-1) - 0.5 * (overall / 4) ** 2
    skilled -= logsumexp(-0.5 * (overall / 4) ** 2) + np.log(len(_SKILL_SPREADS))
    posterior = softmax(np.r_[fits[:, 0].sum(), skilled.ravel()])
    weights = posterior[1:].reshape(skilled.shape)
    skills = np.einsum("so,soa->a", weights, softmax(joint, axis=-1) @ _SKILLS)
    return np.r_[posterior[0], weights.sum(axis=0)], skills


def _weigh_scores(
    record: TrackRecord,
    questions: Circumstances,
    said_yes: NDArray[np.bool_],
    scores: Floats,
    truth: Floats,
) -> None:
    """Set what a score adds to its verdict: nothing, until that is proven."""
    given = ~np.isnan(scores)
    if (given & said_yes).any():
        record.usual_yes_score = round(float(scores[given & said_yes].mean()), 4)
    if (given & ~said_yes).any():
        record.usual_no_score = round(float(scores[given & ~said_yes].mean()), 4)
    usual = np.where(said_yes, record.usual_yes_score, record.usual_no_score)
    surplus = np.nan_to_num(scores - usual)
    after = _after_verdict(questions.priors, said_yes, *record.chances(questions))
    fits = np.array([-log_loss(after + weight * surplus, truth).sum() for weight in _SCORE_WEIGHTS])
    fits[1:] -= np.log(len(_SCORE_WEIGHTS) - 1)
    belief = softmax(fits)
    if 1 - belief[0] >= _PROVEN:
        record.score_weight = round(float(belief @ _SCORE_WEIGHTS), 3)
