"""What untrusted agents' answers add to a candidate's log-odds."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from veriroute.core.arrays import Flags, Floats
from veriroute.core.logistic import log_odds
from veriroute.core.reliability.answers import last_answers
from veriroute.messages.candidates import Scored
from veriroute.messages.evidence import Evidence
from veriroute.messages.rates import Person, Rates

_ORDINARY = Person()


def weight_of_answers(verdicts: Sequence[Evidence], scored: Scored, index: int) -> float:
    """Sums the weights of the verdicts on one candidate. Each person's last word counts."""
    by_agent = defaultdict(list)
    for item in last_answers(verdicts):
        by_agent[item.agent, item.at < scored.changed_at.get(item.agent, -np.inf)].append(item)
    return sum(
        pooled_weight(answers, rates, index)
        for (agent, earlier), answers in by_agent.items()
        if (rates := (scored.earlier_rates if earlier else scored.rates).get(agent))
    )


def pooled_weight(answers: Sequence[Evidence], rates: Rates, index: int) -> float:
    """What the answers of one agent's people add together."""
    biases, skills = traits_of(answers, rates.people)
    said_yes = np.array([bool(item.verdict) for item in answers])
    true_yes, false_yes = np.array([rates.true_yes[index]]), np.array([rates.false_yes[index]])
    weight = answer_weights(said_yes, true_yes, false_yes, biases, skills).sum()
    for item in answers:
        if item.score is not None:
            usual = rates.usual_yes_score if item.verdict else rates.usual_no_score
            weight += rates.score_weight * (item.score - usual)
    return float(weight / repetition(skills.sum(), skills @ skills, rates.shared_errors))


def traits_of(answers: Sequence[Evidence], people: dict[str, Person]) -> tuple[Floats, Floats]:
    """Returns the bias and the skill of whoever gave each answer."""
    authors = [people.get(item.person or "", _ORDINARY) for item in answers]
    return np.array([one.bias for one in authors]), np.array([one.skill for one in authors])


def answer_weights(
    said_yes: Flags,
    true_yes: Floats,
    false_yes: Floats,
    biases: Floats | float = 0.0,
    skills: Floats | float = 1.0,
) -> Floats:
    """Each answer's log likelihood ratio, from its agent's rates and its person's traits."""
    if_true, if_false = log_odds(true_yes), log_odds(false_yes)
    middle, margin = (if_true + if_false) / 2 + biases, (if_true - if_false) / 2 * skills
    sign = np.where(said_yes, -1, 1)
    weights: Floats = np.logaddexp(0, sign * (middle - margin))
    return weights - np.logaddexp(0, sign * (middle + margin))


def repetition(skills: Floats, squared_skills: Floats, shared_errors: float) -> Floats:
    """How many times over people say the same thing: Kish's design effect, 1 + (n − 1)·ρ.

    n comes from the sums of their skills, so someone without skill does not water down the rest.
    """
    people = skills**2 / np.maximum(squared_skills, 1e-12)
    return 1 + np.maximum(people - 1, 0) * shared_errors
