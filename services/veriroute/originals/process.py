"""Reads and renders originals, by asking a decoder's process. Any thread may call."""

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

import msgspec

from veriroute.errors import VerirouteError
from veriroute.messages.pages import Page
from veriroute.originals import limits
from veriroute.originals.limits import BadOriginalError

READY = b"ready\n"  # the line with which a decoder starts

_SIGNATURES = {b"\x89PNG": ".png", b"\xff\xd8": ".jpg", b"II": ".tif", b"MM": ".tif"}
_PDF_PREAMBLE = 1024  # readers allow so many bytes before a PDF's header
_LENGTH_BYTES = 8


class Job(msgspec.Struct):
    """Read every page or, with `render`, draw the page of that number."""

    ocr: bool = False
    render: int | None = None


class Reply(msgspec.Struct):
    page: Page | None = None
    image: bytes = b""
    refusal: str = ""


def read_pages(content: bytes, *, ocr: bool) -> list[Page]:
    """Raises `BadOriginalError` for a file that is damaged, encrypted or past a limit."""
    limits.require_within(len(content), limits.MAX_BYTES, "bytes")
    return [reply.page for reply in _READER.ask(Job(ocr=ocr), content) if reply.page]


def render_page(content: bytes, number: int) -> bytes:
    """A new JPEG of a page, counted from 1. Nothing but pixels passes into it from the file."""
    return _RENDERER.ask(Job(render=number), content)[0].image


def suffix_of(content: bytes) -> str:
    """A file is known by its first bytes, since scanners and people misname them."""
    images = (suffix for start, suffix in _SIGNATURES.items() if content.startswith(start))
    return next(images, ".pdf" if b"%PDF-" in content[:_PDF_PREAMBLE] else "")


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_LENGTH_BYTES))
    pipe.write(message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """One message that `send` wrote. Raises `EOFError` if the other process has ended."""
    header = pipe.read(_LENGTH_BYTES)
    message = pipe.read(length := int.from_bytes(header))
    if len(header) + len(message) < _LENGTH_BYTES + length:
        raise EOFError
    return message


class _Decoder:
    """A child process, which starts on first use and again after a file has ended it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop)

    def ask(self, job: Job, content: bytes) -> list[Reply]:
        with self._lock:
            try:
                *replies, last = _exchange(self._started(), job, content)
            except BaseException:
                self._stop()  # else the next file would get this one's pages
                raise
        if last.refusal:
            raise BadOriginalError(last.refusal)
        return replies

    def _started(self) -> subprocess.Popen[bytes]:
        if self._child and self._child.poll() is None:
            return self._child
        self._stop()
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "veriroute.originals.decoder"],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a decoder's warnings may quote the file
            # In a group of its own, Ctrl-C does not end it and so pass for a damaged file.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self._child.stdout
        if READY not in self._child.stdout:  # a library may print lines as it is imported
            raise VerirouteError(
                "the decoder of originals does not start; "
                "`python -c 'import veriroute.originals.decoder'` shows why"
            )
        return self._child

    def _stop(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(OSError), child:  # closing a pipe fails if it holds unsent bytes
                child.kill()


def _exchange(child: subprocess.Popen[bytes], job: Job, content: bytes) -> list[Reply]:
    assert child.stdin
    replies: list[Reply] = []
    try:
        send(child.stdin, msgspec.msgpack.encode(job))
        send(child.stdin, content)
        while not replies or replies[-1].page or replies[-1].image:
            replies.append(msgspec.msgpack.decode(_receive_in_time(child), type=Reply))
    except (EOFError, OSError):
        raise BadOriginalError("is damaged, or takes too much memory to read") from None
    return replies


def _receive_in_time(child: subprocess.Popen[bytes]) -> bytes:
    """Windows cannot wait on a pipe for a limited time, so a timer ends a child that is late."""
    assert child.stdout
    late = threading.Event()

    def end_child() -> None:
        late.set()
        child.kill()

    timer = threading.Timer(limits.MAX_PAGE_SECONDS, end_child)
    timer.daemon = True
    timer.start()
    try:
        return receive(child.stdout)
    finally:
        timer.cancel()
        if late.is_set():
            raise BadOriginalError(
                f"passes the limit of {limits.MAX_PAGE_SECONDS:g} seconds a page"
            )


# There are two, so that a reviewer's page does not wait for another file's OCR.
_READER, _RENDERER = _Decoder(), _Decoder()
