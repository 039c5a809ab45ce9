"""What was learned from some documents, to keep in a file and to apply to others."""

import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import pandas as pd
from msgspec.structs import replace

from veriroute.api.batch import Batch
from veriroute.api.precision import warn_of_facts_left_out
from veriroute.api.reading import read
from veriroute.core.training.card import Card
from veriroute.core.training.scorer import Scorer
from veriroute.errors import VerirouteError
from veriroute.inputs.folder import Fitted
from veriroute.inputs.memory import Given
from veriroute.messages.answers import Alias
from veriroute.messages.profile import Profile
from veriroute.settings import settings_from
from veriroute.settings.documents import RuleFunction
from veriroute.storage.blobs import Blobs
from veriroute.storage.drafts import whole_files
from veriroute.storage.memory import MemoryBlobs
from veriroute.storage.models import Models

if TYPE_CHECKING:
    from veriroute.api.result import Result

_HEADER = "veriroute-model.json"
# What shapes a fact. Addresses, files and keys stay with the machine that trained the model.
_KEPT_SETTINGS: dict[str, Any] = {
    **dict.fromkeys(("seed", "ingest", "ensemble", "assigner", "systems"), True),
    **dict.fromkeys(("attributes", "documents", "json_schema", "placeholders"), True),
    "agents": {"__all__": {"trusted", "assumed_accuracy", "categories", "attributes"}},
}


class ModelHeader(msgspec.Struct, kw_only=True):
    """How the training documents were read. `systems` are those that reported, by category."""

    format: Literal[2]
    settings: dict[str, Any]
    profile: Profile
    systems: dict[str, list[str]]
    aliases: list[Alias] = []


@dataclass(frozen=True, repr=False)
class Model:
    """From `fit`, `load`, or a result's `model`."""

    _header: ModelHeader
    _blobs: Mapping[str, bytes]
    _rules: Sequence[str | RuleFunction] = ()

    def apply(
        self,
        extractions: Given,
        documents: Given | None = None,
        gold: Given | None = None,
        verdicts: Given | None = None,
        *,
        strict: bool = True,
    ) -> "Result":
        """Fuse new documents, even one alone, as the training ones were. Nothing is refitted.

        A document's facts do not depend on which others come with it.
        """
        from veriroute.api.result import Result

        header = self._header
        documents_settings = header.settings.get("documents", {})
        rules = {"documents": documents_settings | {"rules": self._rules}} if self._rules else {}
        settings = settings_from(header.settings | rules, "the model's settings")
        inputs = extractions, documents, gold, verdicts
        fitted = Fitted(header.profile, header.systems)
        folder = read(settings, *inputs, strict=strict, fitted=fitted)
        batch = Batch(folder, settings, self._blobs, inherited=header.aliases)
        warn_of_facts_left_out(batch)
        return Result(batch, self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """One zip of JSON and ONNX, with the encoder if the model reads text. It holds no code."""
        if any(map(callable, self._rules)):
            raise VerirouteError("a saved model holds no code; write its rules as expressions")
        with whole_files() as create, zipfile.ZipFile(create(Path(path)), "w") as archive:
            for name, data in {_HEADER: msgspec.json.encode(self._header), **self._blobs}.items():
                archive.writestr(name, data)

    @property
    def attributes(self) -> pd.DataFrame:
        """How each attribute is read."""
        inferred = self._header.profile.attributes
        rows = [
            (name, own.checksum or own.type, own.single_valued) for name, own in inferred.items()
        ]
        return pd.DataFrame(rows, columns=["attribute", "type", "single_valued"])

    def __repr__(self) -> str:
        models = Models(MemoryBlobs(self._blobs))
        card = Card.from_files(models.open(models.live()))
        systems = {system for own in self._header.systems.values() for system in own}
        learned = f"{card.method} on {card.labels:,} labels" if models.live() else "no labels"
        return f"<veriroute.Model of {len(systems):,} systems, {learned}>"


def model_of(batch: Batch) -> Model:
    systems: dict[str, set[str]] = defaultdict(set)
    for snapshot in batch.folder.snapshots:
        systems[snapshot.category].update(snapshot.reports)
    header = ModelHeader(
        format=2,
        settings=batch.settings.model_dump(mode="json", include=_KEPT_SETTINGS, exclude_unset=True),
        profile=batch.folder.profile,
        systems={category: sorted(own) for category, own in systems.items()},
        aliases=[replace(one, person=None, doc_id="") for one in batch.aliases.said],
    )
    return Model(header, live_blobs(batch.blobs), batch.settings.documents.rules)


def live_blobs(blobs: Blobs) -> dict[str, bytes]:
    """The live version of a store's models, and the encoder that it needs."""
    models = Models(blobs)
    if not (version := models.live()):
        return {}
    encoder = Scorer.from_files(models.open(version)).encoder
    folders = [f"models/{version}", *([f"encoders/{encoder}"] if encoder else [])]
    names = [f"{folder}/{name}" for folder in folders for name in blobs.names(folder)]
    copy = MemoryBlobs({name: blobs.read(name) or b"" for name in names})
    Models(copy).promote(version)
    return copy.held


def load(path: str | os.PathLike[str]) -> Model:
    """A model that `Model.save` wrote, in this release or an earlier one."""
    from veriroute.migrations.models import upgrade_header, upgrade_models  # slow to load

    try:
        with zipfile.ZipFile(path) as archive:
            stored = msgspec.json.decode(archive.read(_HEADER), type=dict[str, Any])
            header = msgspec.convert(upgrade_header(stored), ModelHeader)
            blobs = {name: archive.read(name) for name in archive.namelist() if name != _HEADER}
    except OSError as error:
        raise VerirouteError(f"{path}: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, KeyError) as error:
        raise VerirouteError(f"{path} is not a saved model, or is damaged: {error}") from error
    except msgspec.DecodeError as error:
        raise VerirouteError(f"{path} needs a newer veriroute, or is damaged: {error}") from error
    # A store falls back from a damaged version to the plain vote. A file must not.
    models = Models(held := MemoryBlobs(blobs))
    for version in models.promotions():
        models.open(version)
    upgrade_models(held, list(header.profile.attributes))
    return Model(header, held.held)
