"""One agent's record on known truth, and the rates that follow from it.

Agents err where the systems err, so plain accuracy overstates what an answer adds to the prior.
A record therefore has two parts. The *habit* is the chance of a "yes" given what is known before
asking. The *skill* is the log odds ratio between answer and truth that is left after that. An
agent that flips a coin, always agrees or repeats the votes has a habit and no skill.
"""

import numpy as np
from scipy.special import expit, logit

from veriroute.core.arrays import Floats
from veriroute.core.logistic import log_odds
from veriroute.core.reliability.answers import Circumstances
from veriroute.messages.base import Part
from veriroute.messages.rates import USUAL_SHARED_ERRORS, Person

_RAREST = 0.002


class TrackRecord(Part, kw_only=True):
    """What was measured, and how far the rates move toward it from the assumed accuracy.

    `recalibration` is the intercept and slope that fit the priors to the candidates that it was
    measured on, which need not be typical. `skill_credit` is the share of the way that the distance
    between the two rates moves, and `lean_credit` that of their midpoint. `regulars` are the people
    who answer tasks, and so may turn up on any document.
    """

    habit: list[float]
    habit_by_attribute: dict[str, float] = {}
    skill: float = 0.0
    skill_by_attribute: dict[str, float] = {}
    recalibration: tuple[float, float] = (0.0, 1.0)
    skill_credit: float = 1.0
    lean_credit: float = 1.0
    score_weight: float = 0.0
    usual_yes_score: float = 1.0
    usual_no_score: float = 0.0
    people: dict[str, Person] = {}
    regulars: list[str] = []
    shared_errors: float = USUAL_SHARED_ERRORS
    answers: int = 0
    probation: bool = False

    def true_chances(self, questions: Circumstances) -> Floats:
        intercept, slope = self.recalibration
        chances: Floats = expit(intercept + slope * log_odds(questions.priors))
        return chances

    def yes_chances(self, questions: Circumstances) -> Floats:
        scores = questions.cues() @ self.habit + questions.look_up(self.habit_by_attribute, 0.0)
        chances: Floats = expit(scores)
        return chances

    def measured(self, questions: Circumstances) -> tuple[Floats, Floats]:
        """The chances of a "yes" on a true and on a false value, by the known truth alone."""
        skills = questions.look_up(self.skill_by_attribute, self.skill)
        return split_yes(self.yes_chances(questions), self.true_chances(questions), skills)

    def chances(self, questions: Circumstances, assumed_accuracy: float) -> tuple[Floats, Floats]:
        """Returns the measured chances, shrunk towards the assumed accuracy if truth is scarce."""
        true_yes, false_yes = self.measured(questions)
        bias = self.lean_credit * (logit(true_yes) + logit(false_yes)) / 2
        assumed = 2 * logit(assumed_accuracy)
        skills = questions.look_up(self.skill_by_attribute, self.skill)
        if not self.lean_credit:
            # Yes and no then weigh the same, so they may gain only what the weaker has earned.
            weaker = np.minimum(true_yes / false_yes, (1 - false_yes) / (1 - true_yes))
            skills = np.minimum(skills, np.maximum(2 * np.log(weaker), assumed))
        skills = assumed + self.skill_credit * (skills - assumed)
        return _possible(expit(bias + skills / 2)), _possible(expit(bias - skills / 2))


UNMEASURED = TrackRecord(habit=[0.0] * 4, skill_credit=0.0, lean_credit=0.0, probation=True)


def split_yes(yes: Floats, priors: Floats, skill: Floats | float) -> tuple[Floats, Floats]:
    """The rates t and f with logit t - logit f = `skill` and prior·t + (1 - prior)·f = `yes`."""
    excess = np.expm1(skill)
    linear = 1 + excess * (priors - yes)
    false_yes = 2 * yes / (linear + np.sqrt(linear**2 + 4 * excess * (1 - priors) * yes))
    true_yes = false_yes * (1 + excess) / (1 + excess * false_yes)
    return _possible(true_yes), _possible(false_yes)


def _possible(rates: Floats) -> Floats:
    return np.clip(rates, _RAREST, 1 - _RAREST)
