"""Reads and renders originals, by asking a decoder's process. Any thread may call."""

import atexit
import os
import subprocess
import sys
import threading
from multiprocessing import Pipe
from multiprocessing.connection import Connection

import msgspec

from veriroute.errors import VerirouteError
from veriroute.messages.pages import Page
from veriroute.originals import limits
from veriroute.originals.limits import BadOriginalError

_SIGNATURES = {b"\x89PNG": ".png", b"\xff\xd8": ".jpg", b"II": ".tif", b"MM": ".tif"}
_PDF_PREAMBLE = 1024  # readers allow so many bytes before a PDF's header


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


class _Decoder:
    """Its process starts on first use, and again after a file has ended it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None
        atexit.register(self._stop)

    def ask(self, job: Job, content: bytes) -> list[Reply]:
        with self._lock:
            try:
                *replies, last = self._exchange(self._connection(), job, content)
            except BaseException:
                self._stop()  # else the next file would get this one's pages
                raise
        if last.refusal:
            raise BadOriginalError(last.refusal)
        return replies

    @staticmethod
    def _exchange(connection: Connection, job: Job, content: bytes) -> list[Reply]:
        replies: list[Reply] = []
        try:
            connection.send_bytes(msgspec.msgpack.encode(job))
            connection.send_bytes(content)
            while connection.poll(limits.MAX_PAGE_SECONDS):
                replies.append(reply := msgspec.msgpack.decode(connection.recv_bytes(), type=Reply))
                if not (reply.page or reply.image):
                    return replies
        except (EOFError, ConnectionError):
            raise BadOriginalError("is damaged, or takes too much memory to read") from None
        raise BadOriginalError(f"passes the limit of {limits.MAX_PAGE_SECONDS:g} seconds a page")

    def _connection(self) -> Connection:
        if self._child and self._child[0].poll() is None:
            return self._child[1]
        self._stop()
        ours, theirs = Pipe()
        with theirs:
            # In a session of its own, Ctrl-C does not end it and so pass for a damaged file.
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "veriroute.originals.decoder", str(theirs.fileno())],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # a decoder's warnings may quote the file
                start_new_session=True,
            )
        self._child = process, ours
        try:
            ours.recv_bytes()
        except EOFError:
            raise VerirouteError(
                "the decoder of originals does not start; "
                "`python -c 'import veriroute.originals.decoder'` shows why"
            ) from None
        return ours

    def _stop(self) -> None:
        if self._child:
            (process, connection), self._child = self._child, None
            connection.close()
            process.kill()
            process.wait()


# There are two, so that a reviewer's page does not wait for another file's OCR.
_READER, _RENDERER = _Decoder(), _Decoder()
