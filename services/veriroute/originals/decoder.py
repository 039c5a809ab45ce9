"""The program that opens originals. It runs apart, so that no file can crash or hang a service.

Each request is a `Job` and then a file. The replies are pages, and then an empty one or a refusal.
"""

import resource
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from io import BytesIO
from multiprocessing.connection import Connection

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
from veriroute.originals.process import Job, Reply, suffix_of
from veriroute.originals.scan import Scan

_JPEG_QUALITY = 85


def serve(connection: Connection) -> None:
    connection.send_bytes(b"ready")
    while True:
        job = msgspec.msgpack.decode(connection.recv_bytes(), type=Job)
        for reply in _replies(job, connection.recv_bytes()):
            connection.send_bytes(msgspec.msgpack.encode(reply))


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


if __name__ == "__main__":
    with suppress(ValueError, OSError):  # macOS has no such limit, and a lower one may be set
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    with suppress(EOFError, ConnectionError):  # its parent has ended
        serve(Connection(int(sys.argv[1])))
