"""How the people behind an agent differ from it, and how far they make the same mistakes."""

from collections import Counter

import numpy as np
from scipy import sparse
from scipy.special import logit, softmax

from veriroute.core.arrays import numbered
from veriroute.core.logistic import fit_logistic, log_loss, log_odds
from veriroute.core.reliability.answers import Answers
from veriroute.core.reliability.record import TrackRecord
from veriroute.core.reliability.weighing import answer_weights, repetition, traits_of
from veriroute.messages.rates import USUAL_SHARED_ERRORS, Person

_BIAS_SPREAD, _SKILL_SPREAD = 0.8, 0.4
_SHARED_ERRORS = np.geomspace(0.02, 1, 40)
_MOST_REGULARS = 32  # they travel with every document


def fit_people(record: TrackRecord, answers: Answers) -> dict[str, Person]:
    """Fits each person's bias and skill, shrunk towards those of their agent."""
    names = [item.person or "" for item in answers.items]
    count = len(set(names))
    if count < 2:
        return {}
    if_true, if_false = logit(record.measured(answers.questions))[:, answers.question]
    truth, authors = answers.truth[answers.question], sparse.eye_array(count, format="csr")
    by_author = authors[numbered(names)]
    margin = (truth - 0.5) * (if_true - if_false)
    inputs = sparse.hstack([by_author, by_author * margin[:, None]], format="csr")
    spread = np.repeat([_BIAS_SPREAD, _SKILL_SPREAD], count)
    expected = np.where(truth, if_true, if_false)
    fitted = fit_logistic(inputs, answers.said_yes.astype(float), spread, expected)
    biases, gains = (record.skill_credit * fitted).reshape(2, count).tolist()
    return {
        name: Person(bias=round(bias, 2), skill=round(max(1 + gain, 0.0), 2))
        for name, bias, gain in zip(dict.fromkeys(names), biases, gains, strict=True)
    }


def regulars_among(people: dict[str, Person], answers: Answers) -> list[str]:
    """Lists the people who answer tasks and whose difference from their agent matters most."""
    tasks = Counter(item.person or "" for item in answers.items if item.task)

    def consequence(name: str) -> float:
        bias, skill = people[name].bias, people[name].skill
        return tasks[name] * (abs(bias) / _BIAS_SPREAD + abs(skill - 1) / _SKILL_SPREAD)

    return sorted(sorted(tasks.keys() & people), key=consequence, reverse=True)[:_MOST_REGULARS]


def fit_shared_errors(record: TrackRecord, answers: Answers) -> float:
    """The discount under which several people's answers together best predict the truth."""
    rows, (biases, skills) = answers.question, traits_of(answers.items, record.people)
    true_yes, false_yes = record.measured(answers.questions)
    weights = answer_weights(answers.said_yes, true_yes[rows], false_yes[rows], biases, skills)
    weight, skill, squared = (
        np.bincount(rows, own).astype(float) for own in (weights, skills, skills**2)
    )
    before = log_odds(record.true_chances(answers.questions))
    fits = [
        -log_loss(before + weight / repetition(skill, squared, shared), answers.truth).sum()
        for shared in _SHARED_ERRORS
    ]
    steps = np.log(_SHARED_ERRORS / USUAL_SHARED_ERRORS)
    step = record.skill_credit * softmax(fits - 0.5 * (steps / 0.6) ** 2) @ steps
    return round(float(USUAL_SHARED_ERRORS * np.exp(step)), 3)
