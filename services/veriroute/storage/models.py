"""Versioned model bundles: folders of ONNX and JSON with checksums, and which one is live."""

from collections.abc import Callable, Collection
from functools import lru_cache
from hashlib import sha256
from typing import Generic, Literal

import msgspec
import structlog

from veriroute.core.model_files import DamagedModelError, Files, Parsed
from veriroute.errors import VerirouteError
from veriroute.storage.blobs import Blobs

_PROMOTIONS = "models/promotions.json"
log = structlog.get_logger()


class Manifest(msgspec.Struct):
    format: Literal[1]
    checksums: dict[str, str]


class Promotions(msgspec.Struct):
    """The versions that have been live, oldest first."""

    format: Literal[1]
    versions: list[int]


class Models:
    """Version 0 has no files: it is each service's behaviour before any training."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._intact: dict[int, bool] = {}

    def versions(self) -> list[int]:
        """Every complete bundle, promoted or not."""
        folders = (int(name) for name in self._blobs.names("models") if name.isdigit())
        return sorted(v for v in folders if "manifest.json" in self._blobs.names(f"models/{v}"))

    def save(self, files: Files) -> int:
        """Store a bundle as the next version. The manifest goes last, so a crash leaves none."""
        version = max(self.versions(), default=0) + 1
        self._write(version, files)
        return version

    def rewrite(self, version: int, files: Files) -> None:
        """Replace a bundle. It stays whole through a crash, if files that change have new names."""
        old = self.open(version)
        self._write(version, files)
        for name in old.keys() - files.keys():
            self._blobs.delete(f"models/{version}/{name}")

    def _write(self, version: int, files: Files) -> None:
        for name, data in files.items():
            self._blobs.write(f"models/{version}/{name}", data)
        manifest = Manifest(1, {name: sha256(data).hexdigest() for name, data in files.items()})
        self._blobs.write(f"models/{version}/manifest.json", msgspec.json.encode(manifest))

    def open(self, version: int) -> Files:
        if version == 0:
            return {}
        stored = self._blobs.read(f"models/{version}/manifest.json")
        if stored is None:
            raise DamagedModelError(f"there is no model {version}; see `veriroute models list`")
        try:
            manifest = msgspec.json.decode(stored, type=Manifest)
        except msgspec.DecodeError as error:
            raise DamagedModelError(f"model {version}: manifest.json: {error}") from error
        files = {}
        for name, checksum in manifest.checksums.items():
            data = self._blobs.read(f"models/{version}/{name}")
            if data is None or sha256(data).hexdigest() != checksum:
                raise DamagedModelError(f"model {version}: {name} is missing or damaged")
            files[name] = data
        return files

    def promotions(self) -> list[int]:
        stored = self._blobs.read(_PROMOTIONS)
        try:
            return msgspec.json.decode(stored, type=Promotions).versions if stored else []
        except msgspec.DecodeError as error:
            raise VerirouteError(f"{_PROMOTIONS} is damaged ({error}); restore it") from error

    def promote(self, version: int) -> None:
        self.open(version)
        self._record([*(v for v in self.promotions() if v != version), version])

    def roll_back(self) -> int:
        """Return to the version that was live before this one."""
        promotions, live = self.promotions(), self.live()
        earlier = promotions[: promotions.index(live)] if live else []
        if not any(map(self.is_intact, earlier)):
            raise VerirouteError("no earlier model to roll back to; see `veriroute models list`")
        self._record(earlier)
        return self.live()

    def remove(self, versions: Collection[int]) -> None:
        """The manifest goes first, so a crash leaves no version in part."""
        if any(version in versions for version in self.promotions()):
            self._record([version for version in self.promotions() if version not in versions])
        for version in versions:
            self._blobs.delete(f"models/{version}/manifest.json")
            self._blobs.delete(f"models/{version}")

    def live(self) -> int:
        """The last promoted version that is not damaged."""
        return next(filter(self.is_intact, reversed(self.promotions())), 0)

    def open_or_last_good(self, version: int) -> tuple[int, Files]:
        try:
            return version, self.open(version)
        except DamagedModelError as error:
            log.error("model refused", version=version, cause=str(error))
            self._intact[version] = False
            return self.open_or_last_good(self.live())

    def is_intact(self, version: int) -> bool:
        if version not in self._intact:
            try:
                self.open(version)
                self._intact[version] = True
            except DamagedModelError as error:
                log.error("model refused", version=version, cause=str(error))
                self._intact[version] = False
        return self._intact[version]

    def _record(self, versions: list[int]) -> None:
        self._blobs.write(_PROMOTIONS, msgspec.json.encode(Promotions(1, versions)))


class Loaded(Generic[Parsed]):
    """One service's part of the bundles, parsed once per version."""

    def __init__(self, models: Models, parse: Callable[[Files], Parsed]) -> None:
        @lru_cache(maxsize=3)
        def load(version: int) -> Parsed:
            return parse(models.open_or_last_good(version)[1])

        self._load = load

    def __getitem__(self, version: int) -> Parsed:
        return self._load(version)
