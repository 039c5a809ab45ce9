"""A document on its way from reports to facts."""

from typing import ClassVar

from veriroute.messages.base import DocumentMessage, Message, Part, Probability
from veriroute.messages.records import CollectedVerdict, Extraction


class Snapshot(DocumentMessage, kw_only=True):
    """Everything valid that ingest holds on a document. It replaces the snapshot before it.

    `reports` has an entry, perhaps empty, for each system that has voted; any other is missing.
    `model` is the version to fuse and score with, 0 before there is one. A deleted document has a
    last snapshot with `deleted` set, which every stage passes on. Attributes are in NFKC, and
    `spellings` has those that were written otherwise.
    """

    TOPIC: ClassVar[str] = "snapshots"
    revision: str
    category: str = ""
    title: str = ""
    received_at: float = 0.0
    reports: dict[str, list[Extraction]] = {}
    gold: list[Extraction] | None = None
    collected: list[CollectedVerdict] = []
    spellings: dict[str, str] = {}
    model: int = 0
    deleted: bool = False


class Candidate(Part, kw_only=True):
    """A distinct value of a document's attribute, with the systems that voted for it.

    `before` and `after` are the few characters around it, for the ensemble to learn from.
    """

    id: str
    attribute: str
    value: str
    start: int | None = None
    end: int | None = None
    systems: list[str] = []
    in_text: bool = True
    before: str = ""
    after: str = ""


class Audit(Part, kw_only=True):
    """How an audit was drawn, and what was believed of its candidate beforehand."""

    probability: float
    confidence: float
    accepted: bool
    calibrated: bool = True


class Evidence(Part, kw_only=True):
    """A verdict that counts. `task` is `None` if it was collected elsewhere or is an override."""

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


class Tally(Part, kw_only=True):
    """A document's candidates and votes.

    `voters` are the systems that reported, with or without extractions. On a labelled document
    `gold` lists the ids of the true candidates, and `unfound` the gold that no system found.
    A candidate without systems was proposed by an agent.
    """

    doc_id: str
    revision: str
    category: str = ""
    title: str = ""
    length: int = 0
    received_at: float = 0.0
    voters: list[str] = []
    candidates: list[Candidate] = []
    gold: list[str] | None = None
    unfound: list[Candidate] = []
    collected: list[Evidence] = []
    spellings: dict[str, str] = {}

    def as_written(self, attribute: str) -> str:
        return self.spellings.get(attribute, attribute)


class Fused(DocumentMessage, kw_only=True):
    """A tally with each candidate's probability of being true, from the votes."""

    TOPIC: ClassVar[str] = "candidates"
    tally: Tally
    priors: list[float]
    threshold: float
    calibrated: bool
    model: int
    deleted: bool = False


class Rates(Part, kw_only=True):
    """One agent's chance of a "yes" on each candidate, if it is true and if it is false.

    A `score` adds `score_weight` times its distance from the usual score of such a verdict to the
    log-odds. `answers` is how many answers with known truth the rates rest on, and `probation`
    says that they are too few to tell whether the agent is of any use.
    """

    true_yes: list[float]
    false_yes: list[float]
    score_weight: float = 0.0
    usual_yes_score: float = 1.0
    usual_no_score: float = 0.0
    answers: int = 0
    probation: bool = False


class Scored(Fused, kw_only=True):
    """The same with refined priors, the untrusted agents' rates, and the paper's affinities.

    `earlier_rates` weigh the verdicts that an agent gave before the time in `changed_at`.
    """

    TOPIC: ClassVar[str] = "evidence"
    rates: dict[str, Rates] = {}
    earlier_rates: dict[str, Rates] = {}
    changed_at: dict[str, float] = {}
    affinities: dict[str, list[float]] = {}


class Judged(DocumentMessage, kw_only=True):
    """A verdict that the assigner found valid, or an operator's override."""

    TOPIC: ClassVar[str] = "evidence"
    evidence: Evidence


class Doubt(Part, kw_only=True):
    """A candidate that agents could be asked about.

    `weights` holds the worth of asking each agent that may be asked, and `heard` the agents whose
    verdicts it already reflects. If the truth is `known`, asking only tests an untrusted agent.
    """

    candidate: Candidate
    confidence: float
    accepted: bool
    weights: dict[str, float] = {}
    heard: list[str] = []
    known: bool = False


class Doubts(DocumentMessage, kw_only=True):
    """A document's entry in the backlog. It replaces the entry before it."""

    TOPIC: ClassVar[str] = "doubts"
    revision: str
    category: str = ""
    title: str = ""
    received_at: float = 0.0
    model: int = 0
    calibrated: bool = True
    on_probation: list[str] = []
    doubts: list[Doubt] = []
    deleted: bool = False


class Labels(DocumentMessage, kw_only=True):
    """A document with gold or a trusted verdict, for the trainer. Without `tally`, forget it."""

    TOPIC: ClassVar[str] = "labels"
    tally: Tally | None = None
    evidence: list[Evidence] = []


class Retrain(Message, kw_only=True):
    """Refit now, however few labels are new."""

    TOPIC: ClassVar[str] = "labels"
