"""Input: what files, HTTP clients and Kafka producers tell ingest."""

import re
from typing import Any, ClassVar, Literal

from msgspec import Struct

from veriroute.messages.base import DocumentMessage, Message, Name, Part
from veriroute.messages.identity import original_revision
from veriroute.messages.pages import Page
from veriroute.messages.values import CollectedVerdict, Extraction

RECORDS = "records"
# The revision in the last snapshot of a document that has left the folder, and may come back.
ABSENT = "absent"

_LINK = re.compile(r"https://[^\x00-\x20/\\?#][^\x00-\x1f]{0,2000}", re.IGNORECASE)

Unit = Literal["code-points", "utf-16", "utf-8", "lf", "graphemes"]
Decision = Literal["accept", "reject", "ignore"]


class Origin(Part, kw_only=True):
    """The file that a record came from. `delivery` rises when a file appears or is rewritten.

    The rows of a spool are `kept` when their file goes.
    """

    file: str
    delivery: int
    line: int | None = None
    kept: bool = False


class RowInfo(Struct, kw_only=True, omit_defaults=True, frozen=True, cache_hash=True, gc=False):
    """What a row of a file says of itself, beside its values.

    A row that holds a whole `answer` has its line there, and its number among that line's rows.
    Its `role` says whether several add up: always for a "part", and otherwise unless one repeats
    another, which a "record" of a table does only by being equal. `part` and `sample` are the
    row's own word on that. `doubtful` keys may be metadata, and `unit` is what offsets count.

    Gold that `failed` was unreadable. A `binary` row judges only the values that it has, and one
    that is `partial` says that the document's gold as a whole leaves some out. An `unreviewed` row
    is from a file that veriroute exported.
    """

    answer: tuple[int, int] | None = None
    role: Literal["part", "object", "record"] = "part"
    part: int | None = None
    sample: str | None = None
    failed: bool = False
    doubtful: tuple[str, ...] = ()
    unit: Unit | None = None
    annotator: str | None = None
    decision: Decision = "accept"
    binary: bool = False
    partial: bool = False
    unreviewed: bool = False


class Record(DocumentMessage, kw_only=True):
    """Without an `origin` a record is whole. With one, more of it may follow in the same pass.

    One that `replays` a dead letter of that time gives way to whatever has come since.
    """

    TOPIC: ClassVar[str] = RECORDS
    origin: Origin | None = None
    replays: float | None = None


class Document(Record, kw_only=True):
    """A document. Changed text is a new revision.

    `source` is its original's https address or, in a data folder, its path.
    """

    text: str = ""
    category: str = ""
    title: str = ""
    source: str = ""

    @property
    def link(self) -> str:
        return self.source if _LINK.fullmatch(self.source) else ""


class Original(Record, kw_only=True):
    """A document's PDF or image, with what has been read from it. It replaces the last one."""

    content: bytes
    pages: list[Page]

    @property
    def revision(self) -> str:
        return original_revision(self.doc_id, self.content, any(page.ocr for page in self.pages))


class Deletion(Record, kw_only=True):
    """Erase a document: its text, reports, verdicts, open tasks and facts."""


class Restoration(Record, kw_only=True):
    """Undo a deletion, so that what the folder holds of the document counts again."""


class Report(Record, kw_only=True):
    """All of one system's extractions for a document. It replaces that system's earlier report.

    `output` gives them as an object, or as its JSON text, which keeps the spelling of numbers.
    """

    system: Name
    extractions: list[Extraction] = []
    output: dict[str, Any] | str | None = None
    row: RowInfo = RowInfo()


class Gold(Record, kw_only=True):
    """The complete true values of a document."""

    values: list[Extraction] = []
    output: dict[str, Any] | str | None = None
    row: RowInfo = RowInfo()


class Collected(Record, kw_only=True):
    """Verdicts to add to a document. They use no capacity."""

    verdicts: list[CollectedVerdict]


class Resend(Record, kw_only=True):
    """Send the document down the pipeline again, as it is now."""


class Finished(Message, kw_only=True):
    """An end marker: from now on these systems' silence on a document means "found nothing".

    The folder reader also ends each pass with one, naming the files that were `rewritten` or
    removed, whose earlier rows are retracted, and those that are gone but `kept`.
    """

    TOPIC: ClassVar[str] = RECORDS
    systems: list[Name]
    ends_pass: bool = False
    rewritten: list[Origin] = []
    kept: list[Origin] = []


class DeadLetter(Message, kw_only=True):
    """A record or message that was refused, with where it came from and why.

    `source` is a file or a topic, and `line` a line number or an offset. `payload` holds a refused
    message in base64, so that it can be replayed; a refused row is still in its file. A row that
    `waits` is not at fault itself: its document has not come.
    """

    TOPIC: ClassVar[str] = "dead-letters"
    service: str
    source: str
    line: int | None = None
    cause: str
    payload: bytes | None = None
    at: float = 0.0
    doc_id: str | None = None
    waits: bool = False
