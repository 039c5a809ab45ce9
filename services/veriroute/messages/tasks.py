"""The conversation between the assigner and an agent: offer, claim, grant, verdict."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from veriroute.messages.base import AgentMessage, Name, Offset, Probability
from veriroute.messages.values import Box

MAX_CLAIM = 1000
MAX_LEASE_SECONDS = 90 * 86400
MAX_OPTIONS = 9  # a digit each
MAX_MENTIONS = 60  # in one task
MAX_PROPOSALS = 100

Seconds = Annotated[float, Meta(gt=0, le=MAX_LEASE_SECONDS)]
Count = Annotated[int, Meta(ge=0, lt=2**31)]
Typed = Name | int | float | bool
Asks = Literal["yes-no", "choice"]


class Mention(Struct, kw_only=True):
    """One place of an option, with a short passage around it, as in a `Task`."""

    id: str
    start: int | None
    end: int | None
    before: str
    marked: str
    after: str
    context_start: int
    page: int | None = None
    box: Box | None = None


class Option(Struct, kw_only=True):
    """A value to pick. Its `id` is its number from "1", and its offsets are its first mention's."""

    id: str
    attribute: str
    description: str
    value: str
    start: int | None
    end: int | None
    mentions: list[Mention]


class Task(Struct, kw_only=True):
    """Is `value` a correct `attribute` here? It tells nothing of confidence or of other answers.

    `before + marked + after` is a passage of the document, starting at `context_start`. `marked`
    is the value as the text spells it, and is empty if the text does not contain the value. All
    three are empty for a document without text. The value belongs to its `subject`, or to the item
    whose other `cells` are given, or else to the document.

    `page` and `box` are its place on the original, where known. With `ocr` the text was read from a
    scan, and a value that it lacks may yet be on the page.

    If it `asks` a choice: which of the `options` are correct? At most one is if it is `single`.
    They are in reading order, and the fields above describe the first. With no options it asks
    for the value of an empty field, and `value` is empty.

    Two spellings that are `alike` keep meeting as rivals, so it also asks if they are the same.
    """

    id: str
    doc_id: str
    title: str
    category: str
    attribute: str
    description: str
    value: str
    start: int | None
    end: int | None
    before: str
    marked: str
    after: str
    context_start: int
    expires_at: float
    page: int | None = None
    box: Box | None = None
    ocr: bool = False
    subject: str | None = None
    cells: dict[str, str] = {}
    item: str | None = None
    asks: Asks = "yes-no"
    options: list[Option] = []
    single: bool = False
    alike: list[str] = []


class Offer(AgentMessage, kw_only=True):
    """A task that the agent may claim. It may have moved on since, so claim before working."""

    TOPIC: ClassVar[str] = "tasks"
    task: Task


class Claim(AgentMessage, kw_only=True):
    """Ask for leases on these `tasks` or, with none named, on the best `count` on offer.

    A repeat of a `request` gets the same tasks, and is charged once. `by_document` takes them from
    one document, `doc_id` if that has any, in reading order. Such a task is withdrawn and refunded
    if another answer settles it first.
    """

    TOPIC: ClassVar[str] = "verdicts"
    request: Name
    tasks: Annotated[list[str], Meta(max_length=MAX_CLAIM)] = []
    count: Annotated[int, Meta(ge=1, le=MAX_CLAIM)] = 1
    lease: Seconds | None = None
    person: str | None = None
    by_document: bool = False
    doc_id: str | None = None


class Grant(AgentMessage, kw_only=True):
    """The reply to a claim: the tasks now leased to the claimant, perhaps none."""

    TOPIC: ClassVar[str] = "grants"
    request: str
    tasks: list[Task]


class Extension(AgentMessage, kw_only=True):
    """Keep a live lease for longer."""

    TOPIC: ClassVar[str] = "verdicts"
    task: Name
    lease: Seconds | None = None


class Release(AgentMessage, kw_only=True):
    """Hand back a task that was not worked on. It is not charged, and takes no verdict.

    An agent that is `away` loses its offers too, and gets none until it next claims.
    """

    TOPIC: ClassVar[str] = "verdicts"
    task: Name
    tokens: Count = 0
    away: bool = False


class Proposal(Struct, kw_only=True, frozen=True):
    """A true value that the task did not offer or, with `None`, that the place has none.

    It is of the task's attribute, subject and line, unless it names others. Without offsets, a span
    is placed at the mention nearest to the task's value. A value that does not fit its attribute is
    refused, unless its author `insist`s.
    """

    value: Typed | None
    start: Offset | None = None
    end: Offset | None = None
    attribute: Name | None = None
    subject: Name | None = None
    item: Name | None = None
    insist: bool = False


class LineEdit(Struct, kw_only=True, frozen=True):
    """What is so of a line of a list: the task's own, unless it names another `item`.

    The document has it or not, or it is the same line as the item `same_as`. A `missing` line is
    given by its `cells`. It goes `before` an item or else ends its list, and its `item` is the one
    that holds that list, if any does.
    """

    says: Literal["present", "absent", "same", "missing"]
    item: Name | None = None
    same_as: Name | None = None
    cells: Annotated[dict[Name, Typed], Meta(max_length=MAX_PROPOSALS)] = {}
    before: Name | None = None
    insist: bool = False


class Same(Struct, kw_only=True, frozen=True):
    """These `options` spell one value, in every document. With none, the task's `alike` do.

    The first is the spelling to export, unless another is `preferred`.
    """

    options: Annotated[tuple[str, ...], Meta(max_length=MAX_OPTIONS)] = ()
    preferred: Name | None = None


class Verdict(AgentMessage, kw_only=True):
    """Yes, no, or `None` to abstain. A later `given_at` replaces all of the task's earlier verdict.

    A choice is answered by the ids of the `picked` options, with a `verdict` that says whether
    there are any. The other options are false, and so are the `unticked` mentions. Without
    `picked`, the verdict is on the task's own value alone. `values` are corrections, and values
    that every system missed. To pick nothing in a `single` choice, and give no value, says that the
    field is empty. That spellings are the `same` says nothing of whether they are right.
    """

    TOPIC: ClassVar[str] = "verdicts"
    task: Name
    verdict: bool | None
    score: Probability | None = None
    person: str | None = None
    given_at: float = 0.0
    tokens: Count = 0
    picked: Annotated[list[str], Meta(max_length=MAX_OPTIONS)] | None = None
    unticked: Annotated[list[str], Meta(max_length=MAX_MENTIONS)] = []
    values: Annotated[list[Proposal], Meta(max_length=MAX_PROPOSALS)] = []
    lines: Annotated[list[LineEdit], Meta(max_length=MAX_PROPOSALS)] = []
    same: Same | None = None

    @property
    def has_words(self) -> bool:
        """Whether it does more than judge what was shown."""
        return bool(self.values or self.lines or self.same)

    def without_words(self) -> "Verdict":
        """Returns what may be kept of it once its document has been deleted."""
        return replace(self, values=[], lines=[], same=None)

    def on(self, mention: str) -> bool | None:
        """Returns its verdict on one mention. The only mention of a yes-no task is "1.1"."""
        if self.picked is None:
            return self.verdict if mention == "1.1" else None
        return mention.partition(".")[0] in self.picked and mention not in self.unticked
