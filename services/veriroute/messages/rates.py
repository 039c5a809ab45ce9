"""How far agents can be relied on, as it travels with a document."""

from veriroute.messages.base import Part

USUAL_SHARED_ERRORS = 0.25


class Audit(Part, kw_only=True):
    """How an audit was drawn, and what was believed of its candidate beforehand.

    A `narrow` one was drawn from some attributes alone, and says nothing of the whole.
    """

    probability: float
    confidence: float
    accepted: bool
    calibrated: bool = True
    model: int = 0
    narrow: bool = False


class Person(Part, kw_only=True, array_like=True):
    """How one person differs from their agent.

    `bias` is added to the log-odds of their "yes", and `skill` multiplies the agent's.
    """

    bias: float = 0.0
    skill: float = 1.0


class Rates(Part, kw_only=True):
    """One agent's chance of a "yes" on each candidate, if it is true and if it is false.

    A `score` adds `score_weight` times its distance from the usual score of such a verdict to the
    log-odds. `answers` is how many answers with known truth the rates rest on, and `probation`
    says that they are too few to tell whether the agent is of any use. `shared_errors` is how
    alike its people err, from 0 if independently to 1 if as one. `measured` is the share of the
    way from the assumed accuracy that fair truth has moved the rates.
    """

    true_yes: list[float]
    false_yes: list[float]
    score_weight: float = 0.0
    usual_yes_score: float = 1.0
    usual_no_score: float = 0.0
    answers: int = 0
    probation: bool = False
    measured: float = 0.0
    people: dict[str, Person] = {}
    shared_errors: float = USUAL_SHARED_ERRORS
