"""The threshold of a document that comes with verdicts.

The best cut for F-beta is the F that can be reached, over 1 + β². Weak votes therefore call for a
low cut, which is too low once verdicts have removed most of the doubt.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from veriroute.core.logistic import log_odds
from veriroute.core.reliability.answers import last_answers
from veriroute.core.reliability.weighing import repetition, traits_of
from veriroute.messages.candidates import Scored
from veriroute.messages.evidence import Evidence
from veriroute.settings.ensemble import EnsembleSettings

# Evidence of divergence d removes about 1 − exp(−d / 5) of a candidate's variance.
_DIVERGENCE_SCALE = 5.0


def threshold_with_verdicts(
    scored: Scored, evidence: Sequence[Evidence], target: EnsembleSettings
) -> float:
    """Raises the threshold by who answered and how reliable they are, whatever they said."""
    if target.min_precision is not None or not (scored.rates and evidence):
        return scored.threshold
    priors = np.array(scored.priors)
    rows = {candidate.id: row for row, candidate in enumerate(scored.tally.candidates)}
    answers = defaultdict(list)
    for item in last_answers(item for item in evidence if not item.task):
        if item.agent in scored.rates and item.candidate in rows:
            answers[item.agent, rows[item.candidate]].append(item)
    if not answers:
        return scored.threshold
    divergence = np.zeros(len(priors))
    for (agent, row), own in answers.items():
        rates = scored.rates[agent]
        chances = np.array([rates.true_yes[row], rates.false_yes[row]])
        skills = traits_of(own, rates.people)[1]
        people = skills @ skills / repetition(skills.sum(), skills @ skills, rates.shared_errors)
        divergence[row] += people * rates.measured * np.ptp(chances) * np.ptp(log_odds(chances))
    doubt = priors * (1 - priors) + 1e-9
    removed = np.average(-np.expm1(-divergence / _DIVERGENCE_SCALE), weights=doubt)
    return float(scored.threshold + removed * max(1 / (1 + target.beta**2) - scored.threshold, 0))
