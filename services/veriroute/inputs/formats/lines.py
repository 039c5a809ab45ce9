"""Text files, plain or gzipped, read a bounded line at a time."""

import gzip
import io
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from veriroute.errors import VerirouteError
from veriroute.messages.limits import MAX_LINE_BYTES

TOO_LONG = f"the line is longer than the limit of {MAX_LINE_BYTES:,} bytes"
_PIECE = 1 << 20
_MAX_SKIPPED = 4 * MAX_LINE_BYTES
_DECODING_ERRORS = UnicodeError, EOFError, gzip.BadGzipFile, zlib.error


class Unreadable(NamedTuple):
    """Stands in for a row that could not be read, with the cause and the row's beginning."""

    cause: str
    beginning: str = ""


class BrokenFileError(Exception):
    """Nothing more can be read from the file."""


class _Prefix(io.FileIO):
    """A file as it was at some size, whatever has been appended since."""

    def __init__(self, path: Path, size: int | None) -> None:
        super().__init__(path)
        self._size = size

    def readinto(self, buffer: Any) -> int | None:
        if self._size is None:
            return super().readinto(buffer)
        return super().readinto(memoryview(buffer)[: max(self._size - self.tell(), 0)])


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except LookupError:
        raise VerirouteError(
            f"{encoding!r} is not an encoding; name one such as utf-8, cp1252 or shift_jis"
        ) from None


def wrong_encoding(encoding: str) -> str:
    name = "UTF-8" if encoding == "utf-8-sig" else encoding
    return (
        f"the text is not {name}; save the file as UTF-8, or name its encoding with "
        "--encoding, such as cp1252, shift_jis or utf-16"
    )


class Lines:
    """Lines with their ends. `number` counts those read, and `characters` their length."""

    def __init__(self, path: Path, encoding: str, size: int | None = None) -> None:
        check_encoding(encoding)
        self._file = io.BufferedReader(_Prefix(path, size), 1 << 16)
        stream = gzip.GzipFile(fileobj=self._file) if is_gzipped(path) else self._file
        # Undecodable bytes become surrogates, so they spoil one line and not the rest.
        self._text = io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")
        self._encoding = encoding
        self.number = 0
        self.characters = 0

    def read(self) -> str | Unreadable:
        """The next line, or "" at the end. Raises `BrokenFileError`."""
        line = self._piece(MAX_LINE_BYTES + 1)
        if not line:
            return line
        self.number += 1
        size = len(line)
        if not line.isascii():
            line = line.removeprefix("\ufeff")
            try:
                size = len(line.encode())
            except UnicodeEncodeError:
                if self.number == 1 and "\0" in line:
                    raise BrokenFileError(wrong_encoding(self._encoding)) from None
                size = -1
        if 0 <= size <= MAX_LINE_BYTES:
            return line
        refusal = Unreadable(wrong_encoding(self._encoding) if size < 0 else TOO_LONG, line[:4096])
        give_up = self.characters + _MAX_SKIPPED
        while line and line[-1] not in "\r\n":
            if self.characters > give_up:
                raise BrokenFileError(f"{TOO_LONG}, by so much that the rest of the file is unread")
            line = self._piece(_PIECE)
        return refusal

    def _piece(self, limit: int) -> str:
        try:
            piece = self._text.readline(limit)
        except _DECODING_ERRORS as error:
            raise _broken(error, self._encoding) from error
        self.characters += len(piece)
        return piece

    def tell(self) -> str:
        """A bookmark for `seek`. It holds the decoder's state, and may not fit in 64 bits."""
        return str(self._text.tell())

    def seek(self, bookmark: str, number: int) -> None:
        self._text.seek(int(bookmark))
        self.number = number

    def close(self) -> None:
        self._text.close()
        self._file.close()


def beginning_of(path: Path) -> str:
    """Returns the ASCII characters at a file's start, which shows its brackets in any encoding."""
    with suppress(BrokenFileError):
        return _read(path, 4096, "latin-1").encode("ascii", "ignore").decode().replace("\0", "")
    return ""


def read_text(path: Path, encoding: str, limit: int) -> str:
    """Raises `BrokenFileError`."""
    check_encoding(encoding)
    if len(text := _read(path, limit + 1, encoding)) > limit:
        raise BrokenFileError(f"the text is longer than the limit of {limit:,} characters")
    return text.removeprefix("\ufeff")


def _read(path: Path, count: int, encoding: str) -> str:
    opener = gzip.open if is_gzipped(path) else open
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            return str(file.read(count))
    except _DECODING_ERRORS as error:
        raise _broken(error, encoding) from error


def _broken(error: Exception, encoding: str) -> BrokenFileError:
    if isinstance(error, UnicodeError):
        return BrokenFileError(wrong_encoding(encoding))
    return BrokenFileError(f"the gzip data is cut short or damaged: {error}")


def printable(name: str) -> str:
    """A file's name, which need not be valid Unicode."""
    return os.fsencode(name).decode(errors="backslashreplace")


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def plain_name(path: Path) -> Path:
    """The file's name without `.gz`."""
    return Path(path.stem if is_gzipped(path) else path.name)
