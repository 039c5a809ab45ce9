"""Bulky data that stays out of messages and state: text, encoder features and models."""

import os
import uuid
from contextlib import suppress
from functools import partial

import fsspec
import zstandard
from fsspec.implementations.local import LocalFileSystem

from veriroute.errors import VerirouteError

BLOB_FORMAT = "v1"


class Blobs:
    """Named bytes in a folder, or under any URL that fsspec opens, such as `s3://bucket/path`."""

    def __init__(self, location: str) -> None:
        self._files, root = fsspec.url_to_fs(location)
        self._root = f"{root}/{BLOB_FORMAT}"

    def write(self, name: str, data: bytes) -> None:
        """Durable on return. A reader sees the old bytes or the new, never a part."""
        path = f"{self._root}/{name}"
        if isinstance(self._files, LocalFileSystem):
            os.makedirs(self._root, 0o700, exist_ok=True)
            _replace_file(path, data)
        else:
            self._files.pipe_file(path, data)

    def read(self, name: str) -> bytes | None:
        try:
            data: bytes = self._files.cat_file(f"{self._root}/{name}")
        except FileNotFoundError:
            return None
        return data

    def names(self, folder: str) -> list[str]:
        """The names of the entries directly inside a folder."""
        try:
            paths = self._files.ls(f"{self._root}/{folder}", detail=False, refresh=True)
        except FileNotFoundError:
            return []
        return sorted(name for path in paths if (name := path.rsplit("/", 1)[1])[0] != ".")

    def delete(self, name: str) -> None:
        """Remove a blob, or a folder with all that it holds."""
        with suppress(FileNotFoundError):
            self._files.rm(f"{self._root}/{name}", recursive=True)


def _replace_file(path: str, data: bytes) -> None:
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    draft = f"{folder}/.{uuid.uuid4().hex}"
    try:
        with open(draft, "wb", opener=partial(os.open, mode=0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


class Texts:
    """Each revision's text, and whatever is derived from it, in one folder that goes as a whole."""

    def __init__(self, blobs: Blobs) -> None:
        self.blobs = blobs

    @staticmethod
    def folder(revision: str) -> str:
        return f"documents/{revision[:2]}/{revision}"

    def write(self, revision: str, text: str) -> None:
        self.blobs.write(f"{self.folder(revision)}/text", zstandard.compress(text.encode(), 1))

    def read(self, revision: str) -> str | None:
        """`None` once the revision has been replaced or deleted, so whatever names it is stale."""
        stored = self.blobs.read(f"{self.folder(revision)}/text")
        if stored is None:
            return None
        try:
            return zstandard.decompress(stored).decode()
        except zstandard.ZstdError as error:
            raise VerirouteError(
                f"the stored text {self.folder(revision)} is damaged ({error}); restore it"
            ) from error

    def delete(self, revision: str) -> None:
        self.blobs.delete(self.folder(revision))
