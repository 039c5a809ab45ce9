"""Bulky data that stays out of messages and state: text, encoder features and models."""

import os
import re
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import fsspec
import msgspec
import zstandard
from fsspec.implementations.local import LocalFileSystem

from veriroute.errors import VerirouteError
from veriroute.messages.pages import Page, text_of

BLOB_FORMAT = "v1"
_PAUSES_SECONDS = (0.01, 0.1, 1.0)


class Blobs:
    """Named bytes in a folder, or under any URL that fsspec opens, such as `s3://bucket/path`."""

    def __init__(self, location: str) -> None:
        if re.search("://[^/]*:[^/]*@", location):
            raise VerirouteError("`blobs` is saved and logged, so put its key in the environment")
        self._location = location
        is_s3 = location.startswith(("s3://", "s3a://"))
        options = {"max_concurrency": 1} if is_s3 else {}  # else each read first asks for the size
        try:
            # Other processes write here too, so no listing stays true.
            self._files, root = fsspec.url_to_fs(location, use_listings_cache=False, **options)
        except (ImportError, ValueError) as error:
            cause = 'S3 needs the `s3` extra: pip install ".[s3]"' if is_s3 else error
            raise VerirouteError(f"the blob store {location}: {cause}") from error
        self._root = f"{root}/{BLOB_FORMAT}"

    def write(self, name: str, data: bytes) -> None:
        """Durable on return. A reader sees the old bytes or the new, never a part."""
        with self._path(name) as path:
            if isinstance(self._files, LocalFileSystem):
                os.makedirs(self._root, 0o700, exist_ok=True)
                _replace_file(path, data)
            else:
                self._files.pipe_file(path, data)

    def read(self, name: str) -> bytes | None:
        with self._path(name) as path, suppress(FileNotFoundError):
            return bytes(self._files.cat_file(path))
        return None

    def names(self, folder: str) -> list[str]:
        """The names of the entries directly inside a folder."""
        with self._path(folder) as path, suppress(FileNotFoundError):
            inside = (entry.rsplit("/", 1)[1] for entry in self._files.ls(path, detail=False))
            return sorted(name for name in inside if name and name[0] != ".")
        return []

    def delete(self, name: str) -> None:
        """Remove a blob, or a folder with all that it holds."""
        with self._path(name) as path, suppress(FileNotFoundError):
            self._files.rm(path, recursive=True)
            # S3 refuses key by key, in a reply that its client takes for a success.
            if not isinstance(self._files, LocalFileSystem) and self._files.find(path):
                raise PermissionError("it is still there after its deletion")

    @contextmanager
    def _path(self, name: str) -> Iterator[str]:
        """A client's own kinds of error would make a service take the message for poison."""
        try:
            yield f"{self._root}/{name}"
        except Exception as error:
            if isinstance(self._files, LocalFileSystem):
                raise
            raise VerirouteError(f"the blob store {self._location}, {name}: {error}") from error


def _replace_file(path: str, data: bytes) -> None:
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    draft = f"{folder}/.{uuid.uuid4().hex}"
    try:
        with open(draft, "wb", opener=partial(os.open, mode=0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        _replace_patiently(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


def _replace_patiently(draft: str, path: str) -> None:
    """Windows refuses to replace a file while a reader, or a virus scanner, has it open."""
    for pause in _PAUSES_SECONDS:
        with suppress(PermissionError):
            return os.replace(draft, path)
        time.sleep(pause)
    return os.replace(draft, path)


class Texts:
    """Each revision's text, original and whatever is derived, in a folder that goes as a whole."""

    def __init__(self, blobs: Blobs) -> None:
        self.blobs = blobs

    @staticmethod
    def folder(revision: str) -> str:
        return f"documents/{revision[:2]}/{revision}"

    def write(self, revision: str, text: str) -> None:
        self.blobs.write(f"{self.folder(revision)}/text", zstandard.compress(text.encode(), 1))

    def read(self, revision: str) -> str | None:
        """`None` once the revision has been replaced or deleted, so whatever names it is stale."""
        text = self._unpacked(revision, "text")
        return None if text is None else text.decode()

    def write_original(self, revision: str, content: bytes, pages: Sequence[Page]) -> None:
        self.blobs.write(f"{self.folder(revision)}/original", content)
        self.write_pages(revision, pages)
        self.write(revision, text_of(pages))

    def write_pages(self, revision: str, pages: Sequence[Page]) -> None:
        packed = zstandard.compress(msgspec.msgpack.encode(pages), 1)
        self.blobs.write(f"{self.folder(revision)}/pages", packed)

    def original(self, revision: str) -> bytes | None:
        return self.blobs.read(f"{self.folder(revision)}/original")

    def pages(self, revision: str | None) -> list[Page]:
        """There are none unless it is the revision of an original."""
        packed = revision and self._unpacked(revision, "pages")
        return msgspec.msgpack.decode(packed, type=list[Page]) if packed else []

    def _unpacked(self, revision: str, name: str) -> bytes | None:
        stored = self.blobs.read(f"{self.folder(revision)}/{name}")
        if stored is None:
            return None
        try:
            return zstandard.decompress(stored)
        except zstandard.ZstdError as error:
            raise VerirouteError(
                f"the stored text {self.folder(revision)} is damaged ({error}); restore it"
            ) from error

    def delete(self, revision: str) -> None:
        self.blobs.delete(self.folder(revision))
