"""What people and agents said, about what they saw.

An answer holds spellings and surroundings, and never a meaning or a fact's id. Those are inferred,
and change when documents, systems or settings do.
"""

from typing import ClassVar, Literal

from veriroute.messages.base import DocumentMessage, Part, Probability
from veriroute.messages.documents import DocumentAudit
from veriroute.messages.rates import Audit
from veriroute.messages.values import JsonKind, JsonPath, Place

Says = Literal[
    "right", "wrong", "unsure", "typed",  # of a value
    "empty",  # of a field
    "present", "absent", "missing", "same",  # of a line
    "alias", "apart",  # of spellings, in every document
]  # fmt: skip
SAYS_OF_A_VALUE: dict[bool | None, Says] = {True: "right", False: "wrong", None: "unsure"}


class Anchor(Part, kw_only=True):
    """The words that a value rested on, and what distinguishes them from their other mentions.

    The text had `mentions` of them. `peers` stood in like surroundings, this one at `rank` among
    them, and `rival` is the likeness of the best other.
    """

    words: str
    start: int
    before: str
    after: str
    mentions: int = 1
    peers: int = 1
    rank: int = 0
    rival: float = 0.0


class Line(Part, kw_only=True):
    """An item as it was shown. Its `path` ends with its position in its list.

    `alike` are the other lines of that list for which it could have been taken. A `doubtful` line
    was not in the document as it was exported, and `systems` are those that listed it.
    """

    path: JsonPath
    cells: dict[str, str]
    systems: list[str] = []
    doubtful: bool = False
    alike: list["Line"] = []


class Shown(Place, kw_only=True):
    """A value as it was spelled or, without one, a field or a line.

    `lines` are the items that hold it, the outermost first. `spellings` are those that it also
    stood for. It is `single` if it was put as the one value of a field. `repeat` counts the equal
    values before it in its list.
    """

    value: str | None = None
    kind: JsonKind = "string"
    spellings: list[str] = []
    repeat: int = 0
    single: bool = False
    lines: list[Line] = []
    anchor: Anchor | None = None


class Remark(Part, kw_only=True):
    """One thing that an answer says. A line may be the `same_as` another line of its list.

    `votes` has what each system gave at this place when the remark was logged.
    """

    about: Shown
    says: Says
    same_as: Line | None = None
    score: Probability | None = None
    audit: Audit | None = None
    votes: dict[str, str | None] | None = None

    @property
    def affirms(self) -> bool:
        return self.says in ("right", "typed")

    @property
    def is_on_a_line(self) -> bool:
        return self.says in ("present", "absent", "missing", "same")

    @property
    def is_on_spellings(self) -> bool:
        return self.says in ("alias", "apart")


class Alias(Part, kw_only=True):
    """Someone's word, on one document, that other `spellings` are the `same` as one, or are not."""

    id: str
    attribute: str
    preferred: str
    spellings: list[str]
    same: bool
    agent: str
    person: str | None
    at: float
    doc_id: str


class Answer(DocumentMessage, kw_only=True):
    """All that one person or agent said at once, on one revision of a document.

    A task's answer has the task's `id`, and one with a higher `number` takes its place. One that is
    `filed` goes when its verdicts file no longer has it. An operator's `ruling` has the id of the
    `token` that sent it, which tells nameless operators apart, and how many of the fact's rulings
    they had `seen`. One that was asked for in an `audit` of the whole document has that.
    """

    TOPIC: ClassVar[str] = "evidence"

    id: str
    source: Literal["task", "volunteered", "ruling"]
    filed: bool = False
    agent: str
    person: str | None = None
    at: float = 0.0
    number: int = 1
    revision: str
    remarks: list[Remark]
    reason: str = ""
    token: str | None = None
    seen: int | None = None
    audit: DocumentAudit | None = None
