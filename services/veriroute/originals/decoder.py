"""The program that opens originals. It runs apart, so that no file can crash or hang a service.

Each request is a `Job` and then a file. The replies are pages, and then an empty one or a refusal.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from io import BytesIO
from typing import IO

import msgspec

from veriroute.messages.pages import Page
from veriroute.originals.limits import (
    MAX_MEMORY,
    MAX_PAGES,
    MAX_WORDS,
    BadOriginalError,
    require_within,
)
from veriroute.originals.ocr import recognise
from veriroute.originals.pdf import Pdf
from veriroute.originals.process import READY, Job, Reply, receive, send, suffix_of
from veriroute.originals.scan import Scan

_JPEG_QUALITY = 85


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    replies.write(b"\n" + READY)
    replies.flush()
    while True:
        job = msgspec.msgpack.decode(receive(requests), type=Job)
        for reply in _replies(job, receive(requests)):
            send(replies, msgspec.msgpack.encode(reply))


def _replies(job: Job, content: bytes) -> Iterator[Reply]:
    try:
        with closing(Pdf(content) if suffix_of(content) == ".pdf" else Scan(content)) as file:
            if job.render is None:
                yield from (Reply(page=page) for page in _pages(file, job.ocr))
            else:
                file.image(job.render - 1).save(jpeg := BytesIO(), "JPEG", quality=_JPEG_QUALITY)
                yield Reply(image=jpeg.getvalue())
        yield Reply()
    except BadOriginalError as error:
        yield Reply(refusal=str(error))
    except ImportError as error:
        yield Reply(refusal=f"needs OCR, whose installation is broken ({error})")
    except Exception as error:  # the decoders raise errors of every kind
        yield Reply(refusal=f"is damaged ({str(error)[:200] or type(error).__name__})")


def _pages(file: Pdf | Scan, ocr: bool) -> Iterator[Page]:
    require_within(len(file), MAX_PAGES, "pages")
    count = 0
    for index in range(len(file)):
        words, may_be_scanned = file.words(index)
        recognised = recognise(file.image(index)) if ocr and may_be_scanned else []
        is_scanned = len(recognised) > len(words)
        page = Page(*file.size(index), is_scanned, recognised if is_scanned else words)
        count += len(page.words)
        require_within(count, MAX_WORDS, "words")
        yield page


def _limit_memory() -> None:
    """macOS and Windows have no such limit, and a lower one may be set already."""
    with suppress(ImportError, ValueError, OSError):
        if sys.platform == "linux":
            import resource

            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))


if __name__ == "__main__":
    _limit_memory()
    # The replies keep standard output to themselves, and what a library prints goes elsewhere.
    with suppress(EOFError, OSError), open(os.dup(1), "wb") as output:  # until the parent ends
        os.dup2(2, 1)
        serve(sys.stdin.buffer, output)
