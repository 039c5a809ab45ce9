"""Input: what files, HTTP clients and Kafka producers tell ingest."""

from typing import ClassVar

from veriroute.messages.base import DocumentMessage, Message, Name, Part
from veriroute.messages.values import CollectedVerdict, Extraction

RECORDS = "records"


class Origin(Part, kw_only=True):
    """The file that a record came from. `delivery` rises when a file appears or is rewritten."""

    file: str
    delivery: int
    line: int | None = None


class Record(DocumentMessage, kw_only=True):
    """Without an `origin` a record is whole. With one, more of it may follow in the same pass."""

    TOPIC: ClassVar[str] = RECORDS
    origin: Origin | None = None


class Document(Record, kw_only=True):
    """A document. Changed text is a new revision."""

    text: str
    category: str = ""
    title: str = ""


class Deletion(Record, kw_only=True):
    """Forget a document: its text, reports, open tasks and facts."""


class Report(Record, kw_only=True):
    """All of one system's extractions for a document. It replaces that system's earlier report."""

    system: Name
    extractions: list[Extraction]


class Gold(Record, kw_only=True):
    """The complete true values of a document."""

    values: list[Extraction]


class Collected(Record, kw_only=True):
    """Verdicts to add to a document. They use no capacity."""

    verdicts: list[CollectedVerdict]


class Finished(Message, kw_only=True):
    """An end marker: from now on these systems' silence on a document means "found nothing".

    The folder reader also ends each pass with one, naming the files that were `rewritten`.
    """

    TOPIC: ClassVar[str] = RECORDS
    systems: list[Name]
    ends_pass: bool = False
    rewritten: list[Origin] = []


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
