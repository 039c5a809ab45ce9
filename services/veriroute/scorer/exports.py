"""Exported encoders: made once for each user, and handed to scorers through the blob store.

An encoder's version is the checksum of its files. Models and cached features name it, so a head
is always given the features that it was trained on.
"""

import os
from hashlib import sha256
from pathlib import Path

import msgspec
import structlog

from veriroute.errors import VerirouteError
from veriroute.messages.identity import digest
from veriroute.scorer.subprocesses import require_train_extra, run_in_child
from veriroute.settings.scorer import ScorerSettings
from veriroute.storage.blobs import Blobs

_EXPORT_FORMAT = 2
_FILES = ("encoder.onnx", "tokenizer.json")

log = structlog.get_logger()


class Recipe(msgspec.Struct):
    """What to export, and where to keep it."""

    encoder: str
    layers: int
    precision: str
    cache: str

    @classmethod
    def of(cls, settings: ScorerSettings) -> "Recipe":
        user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        cache = settings.cache or user_cache / "veriroute"
        return cls(settings.encoder, settings.layers, settings.precision, str(cache))

    @property
    def key(self) -> str:
        """It changes when an encoder's folder is written to."""
        entries = Path(self.encoder).glob("*") if os.path.isabs(self.encoder) else ()
        files = sorted(filter(Path.is_file, entries))
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return digest(_EXPORT_FORMAT, self.encoder, self.layers, self.precision, stamps)

    def exported(self) -> str | None:
        """The version that this recipe gave, if it is still in the cache."""
        cache = Blobs(self.cache)
        version = (cache.read(f"recipes/{self.key}") or b"").decode()
        return version if version and _holds(cache, version) else None

    def keep(self, graph: bytes, tokenizer: bytes) -> None:
        """The recipe's entry goes last, so a crash leaves none."""
        cache, version = Blobs(self.cache), _version_of(graph, tokenizer)
        _write(cache, version, graph, tokenizer)
        cache.write(f"recipes/{self.key}", version.encode())


class Exports:
    def __init__(self, settings: ScorerSettings, shared: Blobs) -> None:
        self._recipe = Recipe.of(settings)
        self._cache = Blobs(self._recipe.cache)
        self._shared = shared
        self._job = f"exporting the encoder {settings.encoder}"

    def require_exportable(self) -> None:
        if not self._recipe.exported():
            require_train_extra(self._job, 'set `encoder = "none"` under [scorer]')

    def export(self) -> str:
        """The version of the encoder that the settings name. The first call ever takes a minute."""
        if version := self._recipe.exported():
            return version
        self.require_exportable()
        log.info("exporting the encoder, once", encoder=self._recipe.encoder)
        recipe = msgspec.json.encode(self._recipe).decode()
        run_in_child(self._job, "veriroute.scorer.convert", recipe)
        if version := self._recipe.exported():
            return version
        raise VerirouteError(f"{self._job} failed: its files changed meanwhile; run again")

    def read(self, version: str) -> tuple[bytes, bytes]:
        """The graph and the tokenizer."""
        for store in (self._cache, self._shared):
            graph, tokenizer = (store.read(f"encoders/{version}/{name}") for name in _FILES)
            if graph and tokenizer and _version_of(graph, tokenizer) == version:
                return graph, tokenizer
        raise VerirouteError(
            f"encoders/{version} is missing or damaged, in the blob store and under "
            f"{self._recipe.cache}; delete it from both and run `veriroute fit`"
        )

    def share(self, version: str) -> None:
        if not _holds(self._shared, version):
            _write(self._shared, version, *self.read(version))


def _version_of(graph: bytes, tokenizer: bytes) -> str:
    return digest(sha256(graph).hexdigest(), sha256(tokenizer).hexdigest())


def _holds(store: Blobs, version: str) -> bool:
    return set(_FILES) <= set(store.names(f"encoders/{version}"))


def _write(store: Blobs, version: str, *contents: bytes) -> None:
    for name, data in zip(_FILES, contents, strict=True):
        store.write(f"encoders/{version}/{name}", data)
