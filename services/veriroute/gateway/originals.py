"""Originals come in as files, and go out only as images and words, to those who may see them."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request, Response
from msgspec import Struct

from veriroute.gateway.access import Agent, Operator, Producer
from veriroute.gateway.routes import Queued, Routes, limited_body
from veriroute.gateway.tasks import held_task
from veriroute.inputs.fields import BadRowError, as_id, quoted
from veriroute.inputs.validation import check_record
from veriroute.messages.pages import Page, PageSize, Word
from veriroute.originals.limits import MAX_BYTES, BadOriginalError
from veriroute.originals.process import render_page
from veriroute.originals.records import original_of
from veriroute.runtime.home import Home
from veriroute.runtime.originals import HeldOriginal

groups = sending, overseeing, reviewing = Routes("records"), Routes("facts"), Routes("tasks")

_JPEG = "image/jpeg"
_FILE = {"schema": {"type": "string", "format": "binary"}}


class OriginalSummary(Struct):
    """A document without a file has no `pages`. `revision` changes whenever the file does."""

    revision: str
    link: str | None
    pages: list[PageSize]


class PageWords(Struct):
    words: list[Word]


async def _file(request: Request) -> bytes:
    most = min(request.app.state.home.settings.gateway.max_body, MAX_BYTES)
    return bytes(await limited_body(request, most))


@sending.add("PUT", "/original", 202, refusals=[413], content={"application/octet-stream": _FILE})
def put_original(caller: Producer, doc_id: str, file: Annotated[bytes, Depends(_file)]) -> Queued:
    """The body is a PDF or an image. It is read before the reply, and replaces the last one."""
    try:
        record = original_of(as_id(doc_id), file, caller.home.settings, caller.home.texts)
    except BadOriginalError as error:
        raise BadRowError(f"the original of document {quoted(doc_id)} {error}") from None
    check_record(record)
    caller.publish(record)
    return Queued(1)


@overseeing.add("GET", "/original", refusals=[404])
def read_original(caller: Operator, doc_id: str) -> OriginalSummary:
    """The pages of a document's original, or its link."""
    return _Viewer(caller.home, doc_id).summary()


@overseeing.download("/original/pages/{number}", [_JPEG], refusals=[404])
def read_page(caller: Operator, doc_id: str, number: int) -> Response:
    """A page as an image. Pages count from 1."""
    return _Viewer(caller.home, doc_id).image(number)


@overseeing.add("GET", "/original/pages/{number}/words", refusals=[404])
def read_words(caller: Operator, doc_id: str, number: int) -> PageWords:
    """A page's words in reading order, each with its box."""
    return PageWords(_Viewer(caller.home, doc_id).page(number).words)


@reviewing.add("GET", "/tasks/{task_id}/original", refusals=[404, 409])
def read_task_original(caller: Agent, task_id: str) -> OriginalSummary:
    """The pages of the original of a held task's document, or its link."""
    return _Viewer(caller.home, held_task(caller, task_id).doc_id).summary()


@reviewing.download("/tasks/{task_id}/original/pages/{number}", [_JPEG], refusals=[404, 409])
def read_task_page(caller: Agent, task_id: str, number: int) -> Response:
    """A page of a held task's document as an image."""
    return _Viewer(caller.home, held_task(caller, task_id).doc_id).image(number)


@reviewing.add("GET", "/tasks/{task_id}/original/pages/{number}/words", refusals=[404, 409])
def read_task_words(caller: Agent, task_id: str, number: int) -> PageWords:
    """The words of a page of a held task's document."""
    return PageWords(_Viewer(caller.home, held_task(caller, task_id).doc_id).page(number).words)


class _Viewer:
    def __init__(self, home: Home, doc_id: str) -> None:
        if (original := HeldOriginal.of(home, doc_id)) is None:
            raise HTTPException(404, f"there is no document {quoted(doc_id)}")
        self._original, self._pages = original, original.pages()

    def summary(self) -> OriginalSummary:
        sizes = [PageSize(page.width, page.height, page.ocr) for page in self._pages]
        return OriginalSummary(self._original.revision, self._original.link or None, sizes)

    def page(self, number: int) -> Page:
        if not 1 <= number <= len(self._pages):
            raise HTTPException(404, f"the document's original has no page {number}")
        return self._pages[number - 1]

    def image(self, number: int) -> Response:
        self.page(number)
        if (content := self._original.content()) is None:
            raise HTTPException(404, "the original has just been replaced or deleted")
        return Response(render_page(content, number), media_type=_JPEG)
