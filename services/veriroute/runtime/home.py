"""A home: the folder that holds a deployment's state, text and models."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from filelock import FileLock, Timeout

from veriroute.errors import VerirouteError
from veriroute.migrations.registers import register_trusted
from veriroute.runtime.backend import Backend
from veriroute.runtime.sqlite import SqliteBackend
from veriroute.runtime.trust import once_trusted, register_trust
from veriroute.service.state import STATE_FORMAT, View
from veriroute.settings import Settings, settings_from
from veriroute.storage.blobs import BLOB_FORMAT, Blobs, Texts
from veriroute.storage.models import Models

if TYPE_CHECKING:
    from veriroute.runtime.index import FactIndex

INDEX_FILE = "index-1.sqlite"  # the number is its format
_SETTINGS = "settings.json"
_CONTENTS = ("state.sqlite*", f"{INDEX_FILE}*", "blobs", BLOB_FORMAT, "run.lock")


class HomeInUseError(VerirouteError):
    pass


class Home:
    """Opens the stores that the settings name. Close it, or use it in a `with` block."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder
        _make_private(folder)
        self.blobs = Blobs(settings.blobs or str(folder.absolute() / "blobs"))
        self.texts = Texts(self.blobs)
        self.models = Models(self.blobs)
        register_trusted(self.blobs, _saved_values(folder))
        self.trusted_before = once_trusted(self.blobs)
        self._lock = FileLock(folder / "run.lock", blocking=False, thread_local=False)
        former = sorted(self.trusted_before.union(settings.former_agents) - settings.agents.keys())
        if former != settings.former_agents:
            settings = settings.model_copy(update={"former_agents": former})
        self.settings = settings

    @cached_property
    def backend(self) -> Backend:
        """An older home is migrated before anything else can read it."""
        backend = self._connect()
        try:
            if (found := backend.oldest_format()) < STATE_FORMAT:
                self._migrate(backend, found)
        except BaseException:
            backend.close()
            raise
        return backend

    def _connect(self) -> Backend:
        if self.settings.runtime == "embedded":
            return SqliteBackend(self.folder / "state.sqlite")
        from veriroute.runtime.kafka.backend import KafkaBackend

        return KafkaBackend(self.settings, self.blobs)

    def _migrate(self, backend: Backend, found: int) -> None:
        from veriroute.migrations.models import upgrade_models
        from veriroute.migrations.steps import steps_from
        from veriroute.runtime.migrating import Migrator
        from veriroute.telemetry.progress import stderr

        # An embedded run of the earlier release would not notice, and go on writing old rows.
        alone = self.exclusive() if self.settings.runtime == "embedded" else nullcontext()
        with alone, backend.migration():
            stderr.print(f"Migrating {self.folder} from state format {found} to {STATE_FORMAT}")
            upgrade_models(self.blobs)
            Migrator(backend, self.settings, self.texts).run(steps_from(found))

    @property
    def view(self) -> View:
        return View(self.backend)

    @cached_property
    def index(self) -> "FactIndex":
        """On Kafka, machines share the home, so each gateway builds its own."""
        from veriroute.runtime.index import FactIndex

        embedded = self.settings.runtime == "embedded"
        return FactIndex(self.view, self.folder / INDEX_FILE if embedded else None)

    def save_settings(self) -> None:
        """Keep them, without secrets, for the commands that are given no data folder."""
        register_trust(self.blobs, self.settings.trusted)
        saved = {"format": 1, "settings": self.settings.model_dump(mode="json", exclude_unset=True)}
        Blobs(str(self.folder.absolute())).write(_SETTINGS, json.dumps(saved, indent=2).encode())

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Held by the one process that may run or fit. The system frees it if that process dies."""
        try:
            self._lock.acquire()
        except Timeout:
            raise HomeInUseError(
                f"{self.folder} is in use by another `veriroute run` or `fit`; "
                "stop that one, or pass another --home"
            ) from None
        try:
            yield
        finally:
            self._lock.release()

    def close(self) -> None:
        for opened in ("index", "backend"):
            if opened in self.__dict__:
                self.__dict__[opened].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def saved_settings(folder: Path) -> Settings | None:
    """The settings of the last run in this home, under today's environment."""
    values = _saved_values(folder)
    return None if values is None else settings_from(values, f"the settings saved in {folder}")


def _saved_values(folder: Path) -> dict[str, Any] | None:
    stored = Blobs(str(folder.absolute())).read(_SETTINGS)
    return None if stored is None else json.loads(stored)["settings"]


def _make_private(folder: Path) -> None:
    """A folder that has other uses is left open, and only what veriroute keeps in it is closed."""
    if not hasattr(os, "getuid"):
        return  # on Windows a file has no mode, and takes its permissions from its folder
    own = {path for pattern in _CONTENTS for path in folder.glob(pattern)}
    if own.issuperset(folder.iterdir()) and folder.stat().st_uid == os.getuid():
        own.add(folder)
    for path in own:
        with suppress(FileNotFoundError):  # SQLite's log comes and goes
            if (mode := path.stat().st_mode) & 0o077:
                path.chmod(mode & 0o700)
