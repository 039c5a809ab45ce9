"""What the answers say of today's candidates and items."""

from veriroute.messages.base import Part, Probability
from veriroute.messages.rates import Audit


class Evidence(Part, kw_only=True):
    """One person's or agent's last word on a `candidate`, or on an item by its id.

    `task` is `None` if it was given outside any task, and an `override` is an operator's ruling.
    It is `implied` if the answer was about the candidate's field and did not show the candidate.
    It is `outdated` if the document has changed in a way that calls for asking again.
    """

    candidate: str
    agent: str
    verdict: bool | None
    score: Probability | None = None
    person: str | None = None
    at: float = 0.0
    task: str | None = None
    reason: str = ""
    audit: Audit | None = None
    override: bool = False
    token: str | None = None
    implied: bool = False
    outdated: bool = False
