"""What untrusted agents' answers add to a candidate's log-odds."""

from collections.abc import Sequence

import numpy as np

from veriroute.core.logistic import uncertain
from veriroute.messages.candidates import Scored
from veriroute.messages.evidence import Evidence
from veriroute.messages.rates import Rates


def weight_of_answers(verdicts: Sequence[Evidence], scored: Scored, index: int) -> float:
    """For the verdicts on one candidate. An agent's errors repeat, so its last word counts."""
    answers = (item for item in verdicts if item.verdict is not None and not item.override)
    last = {item.agent: item for item in sorted(answers, key=lambda item: item.at)}
    weight = 0.0
    for agent, item in last.items():
        earlier = item.at < scored.changed_at.get(agent, -np.inf)
        if rates := (scored.earlier_rates if earlier else scored.rates).get(agent):
            weight += weight_of(item, rates, index)
    return weight


def weight_of(item: Evidence, rates: Rates, index: int) -> float:
    """What an untrusted agent's yes or no adds to its candidate's log-odds."""
    rates_of_yes = uncertain(np.array([rates.true_yes[index], rates.false_yes[index]]))
    if_true, if_false = rates_of_yes if item.verdict else 1 - rates_of_yes
    weight = float(np.log(if_true / if_false))
    if item.score is not None:
        usual = rates.usual_yes_score if item.verdict else rates.usual_no_score
        weight += rates.score_weight * (item.score - usual)
    return weight
