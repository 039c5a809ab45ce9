"""What a producer posts. A request is taken whole or refused whole."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Annotated, TypeVar

from msgspec import UNSET, Meta, Raw, UnsetType, field

from veriroute.gateway.access import Producer
from veriroute.gateway.routes import Body, Queued, Routes
from veriroute.ingest.tables import DOCUMENTS, current_revision
from veriroute.inputs.fields import BadRowError, as_id, as_name, extraction_of
from veriroute.inputs.formats.json_text import parse_json
from veriroute.inputs.objects import flatten_json
from veriroute.inputs.validation import (
    Text,
    check_record,
    check_value,
    checked_attribute,
)
from veriroute.messages import limits
from veriroute.messages.base import Message, Name, Offset
from veriroute.messages.records import RECORDS, Deletion, Document, Finished, Gold, Report
from veriroute.messages.values import Extraction
from veriroute.runtime.home import Home

routes = Routes("records")

MAX_RECORDS = 10_000

Item = TypeVar("Item")
Batch = Annotated[list[Item], Meta(max_length=MAX_RECORDS)]
Id = Name | int


class Scorable(Body, kw_only=True):
    subject: str | None = None
    score: float | None = None
    confidence: float | None = None

    @property
    def own_score(self) -> float | None:
        return self.confidence if self.score is None else self.score


class PostedValue(Scorable, kw_only=True):
    """`value` is a string, number, boolean or null. With offsets, `text[start:end] == value`."""

    attribute: Name
    value: Raw
    start: Offset | None = None
    end: Offset | None = None


Values = Annotated[list[PostedValue], Meta(max_length=limits.MAX_CANDIDATES)]


class PostedDocument(Body, kw_only=True):
    """Changed text is a new revision. `source` is the https address of its original."""

    doc_id: Id
    text: str | None = None
    category: str | None = None
    title: str | None = None
    source: str | None = None


class PostedReport(Scorable, kw_only=True):
    """All of a system's extractions for a document, perhaps none. It replaces the last report.

    Give `extractions`, or `output`: a JSON object of any depth.
    """

    system: Id
    doc_id: Id
    extractions: Values | UnsetType = UNSET
    output: Raw = field(default_factory=Raw)


class PostedGold(Scorable, kw_only=True):
    """The complete true values of a document, as `values` or as an `output` object."""

    doc_id: Id
    values: Values | UnsetType = UNSET
    output: Raw = field(default_factory=Raw)


class RecordsBody(Body, kw_only=True):
    """The parts apply in this order. A `finished` system's silence means "found nothing"."""

    deletions: Batch[Id] = []
    documents: Batch[PostedDocument] = []
    reports: Batch[PostedReport] = []
    gold: Batch[PostedGold] = []
    finished: Annotated[list[Id], Meta(max_length=limits.MAX_SYSTEMS)] = []


@routes.add("POST", "/records", 202, limit=lambda settings: settings.max_body)
def post_records(caller: Producer, body: RecordsBody) -> Queued:
    """Add, replace or delete documents, reports and gold. Repeating a request changes nothing."""
    messages = list(_Intake(caller.home).messages(body))
    caller.publish(*messages)
    return Queued(len(messages))


class _Intake:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._posted: dict[str, Text | None] = {}
        self._stored = lru_cache(maxsize=8)(self._read)
        # With records still in the queue, a stored text may be about to change.
        self._caught_up = lru_cache(lambda: home.backend.lag(DOCUMENTS.owner, [RECORDS]) == 0)

    def messages(self, body: RecordsBody) -> Iterator[Message]:
        declared = self._home.settings.declared
        for index, given in enumerate(body.deletions):
            with _at(f"deletions[{index}]"):
                self._posted[doc_id := as_id(given)] = None
            yield Deletion(doc_id=doc_id)
        for index, posted in enumerate(body.documents):
            with _at(f"documents[{index}]"):
                document = Document(
                    doc_id=as_id(posted.doc_id),
                    text=posted.text or "",
                    category=posted.category or "",
                    title=posted.title or "",
                    source=posted.source or "",
                )
                if document.source != document.link:
                    raise BadRowError("`source` is no https address; PUT a file to /v1/original")
                check_record(document)
            self._posted[document.doc_id] = Text(document.text)
            yield document
        for index, report in enumerate(body.reports):
            with _at(f"reports[{index}]"):
                doc_id, system = as_id(report.doc_id), as_name("system", report.system)
            own = self._home.settings.systems.get(system)
            text = None if own and own.ignore_offsets else self._text(doc_id)
            values = _checked(report, text, declared, f"reports[{index}]")
            yield Report(doc_id=doc_id, system=system, extractions=values)
        for index, gold in enumerate(body.gold):
            with _at(f"gold[{index}]"):
                doc_id = as_id(gold.doc_id)
            values = _checked(gold, self._text(doc_id), declared, f"gold[{index}]")
            yield Gold(doc_id=doc_id, values=values)
        if body.finished:
            with _at("finished"):
                systems = [as_name("system", system) for system in body.finished]
            yield Finished(systems=systems)

    def _text(self, doc_id: str) -> Text | None:
        """`None` leaves the offsets to ingest, which checks them once it has the text."""
        if doc_id in self._posted:
            return self._posted[doc_id]
        return self._stored(doc_id) if self._caught_up() else None

    def _read(self, doc_id: str) -> Text | None:
        revision = current_revision(self._home.view, doc_id)
        text = self._home.texts.read(revision) if revision else None
        return None if text is None else Text(text)


def _checked(
    posted: PostedReport | PostedGold, text: Text | None, declared: Collection[str], place: str
) -> list[Extraction]:
    key = "extractions" if isinstance(posted, PostedReport) else "values"
    listed, found = getattr(posted, key), []
    with _at(place):
        if posted.output:
            found = flatten_json(
                _as_text(posted.output), declared, posted.own_score, posted.subject
            )
        elif listed is UNSET:
            raise BadRowError(f"give `{key}` or `output`")
        for cell in found:
            checked_attribute(cell.attribute)
    for index, one in enumerate(listed or ()):
        with _at(f"{place}.{key}[{index}]"):
            value = extraction_of(
                one.attribute,
                parse_json(_as_text(one.value)),
                one.start,
                one.end,
                line=None,
                score=posted.own_score if one.own_score is None else one.own_score,
                subject=one.subject or posted.subject,
            )
            checked_attribute(value.attribute)
            (text.check if text else check_value)(value.value, value.start, value.end)
        found.append(value)
    return found


def _as_text(json: Raw) -> str:
    try:
        return str(json, "utf-8")
    except UnicodeDecodeError:
        raise BadRowError("the text is not UTF-8") from None


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except BadRowError as error:
        raise BadRowError(f"{place}: {error}") from None
