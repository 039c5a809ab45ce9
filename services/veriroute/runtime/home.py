"""A home: the folder that holds a deployment's state, text and models."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import Self

from filelock import FileLock, Timeout

from veriroute.errors import VerirouteError
from veriroute.runtime.backend import Backend
from veriroute.runtime.sqlite import SqliteBackend
from veriroute.service.state import View
from veriroute.settings import Settings, settings_from
from veriroute.storage.blobs import Blobs, Texts
from veriroute.storage.models import Models

_SETTINGS = "settings.json"


class Home:
    """Opens the stores that the settings name. Close it, or use it in a `with` block."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder
        self.settings = settings
        self.blobs = Blobs(settings.blobs or str(folder.absolute() / "blobs"))
        self.texts = Texts(self.blobs)
        self.models = Models(self.blobs)

    @cached_property
    def backend(self) -> Backend:
        if self.settings.runtime == "embedded":
            return SqliteBackend(self.folder / "state.sqlite")
        from veriroute.runtime.kafka.backend import KafkaBackend

        return KafkaBackend(self.settings, self.blobs)

    @property
    def view(self) -> View:
        return View(self.backend)

    def save_settings(self) -> None:
        """Keep them, without secrets, for the commands that are given no data folder."""
        saved = {"format": 1, "settings": self.settings.model_dump(mode="json", exclude_unset=True)}
        Blobs(str(self.folder.absolute())).write(_SETTINGS, json.dumps(saved, indent=2).encode())

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Held by the one process that may run or fit. The system frees it if that process dies."""
        lock = FileLock(self.folder / "run.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise VerirouteError(
                f"{self.folder} is in use by another `veriroute run` or `fit`; "
                "stop that one, or pass another --home"
            ) from None
        try:
            yield
        finally:
            lock.release()

    def close(self) -> None:
        if "backend" in self.__dict__:
            self.backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()


def saved_settings(folder: Path) -> Settings | None:
    """The settings of the last run in this home, under today's environment."""
    stored = Blobs(str(folder.absolute())).read(_SETTINGS)
    if stored is None:
        return None
    return settings_from(json.loads(stored)["settings"], f"the settings saved in {folder}")
