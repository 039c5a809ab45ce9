"""The assigner's state. Others may read it through a `View`."""

from typing import Literal

from veriroute.messages.answers import Shown
from veriroute.messages.base import Part
from veriroute.messages.documents import DocumentAudit
from veriroute.messages.doubts import Doubts
from veriroute.messages.rates import Audit
from veriroute.messages.tasks import Task, Verdict
from veriroute.service.state import Ranking, Table

OWNER = "assigner"
OR_FORGOTTEN = "or it ended more than `assigner.keep_tasks` ago"

TaskState = Literal["offered", "claimed", "answered", "expired", "withdrawn"]
# A probe asks an untrusted agent what is already known. Audits and probes together are checks.
Purpose = Literal["doubt", "audit", "probe"]


class Assignment(Part, kw_only=True):
    """A task's record: offered, claimed, and then answered, expired or withdrawn, once.

    `task` is what its agent sees, and goes when the task ends. `shown` is what an answer will be
    about, by mention, in that `revision` of the document. It is `whole` if it has every value that
    a field may have. `candidate` and a choice's `members` are the ids that those have today.

    `charged_in` is the period that paid for the claim. A verdict that came after the lease is kept,
    and leaves `state` as it was. `place` is where it is in the text. One that was `waived` ended
    uncharged while its holder may still have it in view. `topic` and `alike` are its doubt's, and
    one `on_wording` counts towards the share of free text.
    """

    id: str
    agent: str
    doc_id: str
    candidate: str
    purpose: Purpose
    reason: str
    cost: float
    state: TaskState
    offered_at: float
    task: Task | None
    revision: str = ""
    shown: dict[str, Shown] = {}
    whole: bool = False
    document_audit: DocumentAudit | None = None
    charged_in: str | None = None
    budgeted_in: str | None = None
    person: str | None = None
    verdict: Verdict | None = None
    verdicts: int = 0
    answered_at: float | None = None
    repeated_at: float | None = None
    probationary: bool = False
    members: dict[str, str] = {}
    audits: dict[str, Audit] = {}
    place: int = 0
    worth: float = 0.0
    not_for: list[str] = []
    again: bool = False
    by_document: bool = False
    waived: bool = False
    topic: str | None = None
    alike: list[str] = []
    on_wording: bool = False

    @property
    def candidates(self) -> list[str]:
        return list(self.members.values()) or [self.candidate]

    @property
    def blank(self) -> bool:
        """Tells whether it asks for the value of an empty field."""
        return any(shown.value is None for shown in self.shown.values())

    @property
    def answerable(self) -> bool:
        return self.charged_in is not None or self.waived

    def is_open_to(self, person: str | None) -> bool:
        """Tells whether a person may claim it. Someone nameless may not give a second opinion."""
        return person not in self.not_for if person else not self.again

    @property
    def open(self) -> bool:
        return self.state in ("offered", "claimed")


class Account(Part, kw_only=True):
    """One agent's tasks: those `charged` in this `period`, those open, and totals for all time.

    `restricted` counts the offers that not everyone may claim, and `reading` the leases that were
    taken by document. `people` names the first few who worked.
    `probation_probes` are the checks outside the usual share: an untrusted agent's first tests, or
    the audits from which the first model learns.
    """

    period: str = ""
    charged: int = 0
    offered: int = 0
    claimed: int = 0
    paid: int = 0
    answered: int = 0
    expired: int = 0
    checks: int = 0
    spend: float = 0.0
    tokens: int = 0
    last_claim_at: float = 0.0
    idle: bool = False
    restricted: int = 0
    reading: int = 0
    people: list[str] = []
    away: bool = False
    rests_until: float = 0.0
    probes_for_model: int = 0
    probation_probes: int = 0
    checks_before_probation: int = 0
    wordings: int = 0


class Ledger(Part, kw_only=True):
    """`spent` is the money charged in `period`, and `reserved` the cost of the open offers."""

    accounts: dict[str, Account] = {}
    window: int = 0
    window_ends: float | None = None
    tasks: int = 0
    period: str = ""
    spent: float = 0.0
    reserved: float = 0.0
    waiting: int = 0
    model: int = 0
    on_probation: list[str] = []


class Asked(Part, kw_only=True):
    """A candidate's open `task`, and those that were `answered` since its doubt was last weighed.

    It also has the agents who let leases run out, and the last that passed.
    """

    task: str | None = None
    answered: list[str] = []
    abandoned: list[str] = []
    lapsed: str | None = None


class BacklogEntry(Part, kw_only=True):
    """A document in the backlog, with the number of its candidates that are worth a task.

    The tasks in `quoting` were claimed, and keep what they showed until it is deleted.
    """

    latest: Doubts
    asked: dict[str, Asked] = {}
    waiting: int = 0
    quoting: list[str] = []


class Receipt(Part, kw_only=True):
    """The tasks that a claim was granted."""

    tasks: list[str]


LEDGER = Table(OWNER, "ledger", Ledger)  # one row, "all"
TASKS = Table(OWNER, "tasks", Assignment)
BACKLOG = Table(OWNER, "backlog", BacklogEntry)
TOPICS = Table(OWNER, "topics", str)  # the open task on each
ANSWERED = ""  # in place of a task, until the task that answered a topic is forgotten
RECEIPTS = Table(OWNER, "receipts", Receipt)

DEADLINES = Ranking(OWNER, "deadlines")  # open tasks, by when they run out
ENDED = Ranking(OWNER, "ended")  # ended tasks, by when they are forgotten
RECEIPT_ENDS = Ranking(OWNER, "receipt-ends")
WAITING_SINCE = Ranking(OWNER, "waiting-since")  # documents in doubt, by arrival


def offers_to(agent: str) -> Ranking:
    """Unclaimed tasks, in the order in which claims take them."""
    return Ranking(OWNER, f"offers.{agent}")


def leases_of(agent: str) -> Ranking:
    """Claimed tasks, by when they were claimed."""
    return Ranking(OWNER, f"leases.{agent}")


def receipt_key(agent: str, request: str) -> str:
    return f"{agent}/{request}"
