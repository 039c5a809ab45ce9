"""How far each file has been read, and whether it has since grown or been rewritten."""

import codecs
import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from veriroute.inputs.chunks import Position
from veriroute.inputs.formats.json_text import parse_object
from veriroute.inputs.reading import is_read_whole
from veriroute.messages.base import Part

REST_SECONDS = 2.0
_BLOCK = 1 << 20
# A checksum of all that was read distinguishes growth from an edit. Pacing those checks by the
# file's size keeps a large, busy file from taking all the reader's time.
_CHECKED_BYTES_PER_SECOND = 50 << 20


class Cursor(Part):
    """The file is read, or being read, up to `size` bytes, whose CRC-32 is `checksum`.

    A file that is `broken` cannot be continued, so any growth has it read again. So does a change
    to `reading`, a digest of all else that its records depend on. A spool's rows are `kept`.
    """

    path: bytes
    relative: str
    delivery: int
    reading: str = ""
    kept: bool = False
    is_original: bool = False
    size: int = 0
    checksum: int = 0
    position: Position | None = None
    done: bool = False
    broken: bool = False
    systems: set[str] = set()


@dataclass
class _Sighting:
    signature: tuple[int, ...]
    since: float
    confirmed: bool = False
    checksums: dict[int, int] = field(default_factory=dict)


class Watch:
    """Watches one file. It remembers only what spares it reading the file again."""

    def __init__(self, path: Path, encoding: str) -> None:
        self._path, self._encoding = path, encoding
        self._seen = _Sighting((), 0.0)
        self._checked_at = float("-inf")
        self._now = 0.0
        self.size = 0

    def look(self, now: float) -> None:
        status = os.stat(self._path)
        signature = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        if signature != self._seen.signature:
            self._seen = _Sighting(signature, now)
        self._now, self.size = now, status.st_size
        if self.rested and not self._seen.confirmed:
            # An edit within one tick of the file system's clock leaves the signature as it was.
            self._seen.checksums, self._seen.confirmed = {}, True

    @property
    def rested(self) -> bool:
        return self._now - self._seen.since >= REST_SECONDS

    @property
    def checked_lately(self) -> bool:
        pause = self.size // _CHECKED_BYTES_PER_SECOND
        return 0 <= self._now - self._checked_at < pause

    def starts_as(self, cursor: Cursor) -> bool:
        return self.size >= cursor.size and self._checksum(cursor.size) == cursor.checksum

    def continues(self, cursor: Cursor) -> bool:
        """Whether what was read still stands, and reading can go on from there."""
        if not self.starts_as(cursor):
            return False
        if self.size == cursor.size:
            return True
        if cursor.broken or is_read_whole(self._path):
            return False
        if self._ends_line(cursor):
            return True
        # A last line was read without its end, so only that end may follow it.
        following = self._bytes(cursor.size, cursor.size + 4)
        return following.startswith(_line_ends(self._encoding))

    def extend(self, cursor: Cursor, to_the_end: bool) -> Cursor:
        """Moves a cursor's end over all that is ready to read. A last line may be half written."""
        size = self.size if to_the_end or self.rested else self._whole_lines(cursor)
        if size == cursor.size:
            return cursor
        position = cursor.position
        if position and cursor.done and not self._ends_line(cursor):
            position = replace(position, line=position.line - 1)
        checksum = self._checksum(size)
        return replace(cursor, size=size, checksum=checksum, position=position, done=False)

    def _whole_lines(self, cursor: Cursor) -> int:
        if is_read_whole(self._path):
            return cursor.size
        start = max(cursor.size, self.size - _BLOCK)
        newline = _line_ends(self._encoding)[0]
        head, found, tail = self._bytes(start, self.size).rpartition(newline)
        if isinstance(parse_object(tail.decode(self._encoding, "replace")), dict):
            return self.size
        return start + len(head) + len(found) if found else cursor.size

    def _ends_line(self, cursor: Cursor) -> bool:
        last = self._bytes(max(cursor.size - 4, 0), cursor.size)
        return not last or last.endswith(_line_ends(self._encoding))

    def _bytes(self, start: int, end: int) -> bytes:
        with self._path.open("rb") as file:
            file.seek(start)
            return file.read(end - start)

    def _checksum(self, size: int) -> int:
        known = self._seen.checksums
        if size not in known:
            done = max((length for length in known if length < size), default=0)
            checksum = known.get(done, 0)
            for start in range(done, size, _BLOCK):
                checksum = zlib.crc32(self._bytes(start, min(start + _BLOCK, size)), checksum)
            known[size], self._checked_at = checksum, self._now
        return known[size]


class WholeFileWatch(Watch):
    """Knows a file by its size and times, as a folder's originals are too large to read through."""

    def continues(self, cursor: Cursor) -> bool:
        return self.size == cursor.size and self.starts_as(cursor)

    def _whole_lines(self, cursor: Cursor) -> int:
        return cursor.size

    def _checksum(self, size: int) -> int:
        return zlib.crc32(repr(self._seen.signature).encode()) if size else 0


def _line_ends(encoding: str) -> tuple[bytes, bytes]:
    encoder = codecs.getincrementalencoder(encoding)()
    encoder.encode(" ")  # takes the byte-order mark with it
    return encoder.encode("\n"), encoder.encode("\r")
