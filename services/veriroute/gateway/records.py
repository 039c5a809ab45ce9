"""What a producer posts. A request is taken whole or refused whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Annotated, TypeVar

from msgspec import Meta

from veriroute.gateway.access import Producer
from veriroute.gateway.routes import Body, Queued, Routes
from veriroute.ingest.tables import DOCUMENTS, current_revision
from veriroute.inputs.fields import BadRowError, as_id, as_name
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


class PostedValue(Body, kw_only=True):
    """Offsets count code points, and `text[start:end] == value`."""

    attribute: Name
    value: Name
    start: Offset | None = None
    end: Offset | None = None


Values = Annotated[list[PostedValue], Meta(max_length=limits.MAX_CANDIDATES)]


class PostedDocument(Body, kw_only=True):
    """Changed text is a new revision."""

    doc_id: Id
    text: str
    category: str | None = None
    title: str | None = None


class PostedReport(Body, kw_only=True):
    """All of a system's extractions for a document, perhaps none. It replaces the last report."""

    system: Id
    doc_id: Id
    extractions: Values


class PostedGold(Body, kw_only=True):
    """The complete true values of a document."""

    doc_id: Id
    values: Values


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
        for index, given in enumerate(body.deletions):
            with _at(f"deletions[{index}]"):
                self._posted[doc_id := as_id(given)] = None
            yield Deletion(doc_id=doc_id)
        for index, posted in enumerate(body.documents):
            with _at(f"documents[{index}]"):
                document = Document(
                    doc_id=as_id(posted.doc_id),
                    text=posted.text,
                    category=posted.category or "",
                    title=posted.title or "",
                )
                check_record(document)
            self._posted[document.doc_id] = Text(document.text)
            yield document
        for index, report in enumerate(body.reports):
            with _at(f"reports[{index}]"):
                doc_id, system = as_id(report.doc_id), as_name("system", report.system)
            own = self._home.settings.systems.get(system)
            text = None if own and own.ignore_offsets else self._text(doc_id)
            values = _checked(report.extractions, text, f"reports[{index}].extractions")
            yield Report(doc_id=doc_id, system=system, extractions=values)
        for index, gold in enumerate(body.gold):
            with _at(f"gold[{index}]"):
                doc_id = as_id(gold.doc_id)
            values = _checked(gold.values, self._text(doc_id), f"gold[{index}].values")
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


def _checked(values: list[PostedValue], text: Text | None, place: str) -> list[Extraction]:
    check = text.check if text else check_value
    for index, one in enumerate(values):
        with _at(f"{place}[{index}]"):
            checked_attribute(one.attribute)
            check(one.value, one.start, one.end)
    return [
        Extraction(attribute=v.attribute, value=v.value, start=v.start, end=v.end) for v in values
    ]


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except BadRowError as error:
        raise BadRowError(f"{place}: {error}") from None
