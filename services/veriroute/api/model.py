"""What was learned from some documents, to keep in a file and to apply to others."""

import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import pandas as pd

from veriroute.api.batch import Batch
from veriroute.api.reading import read
from veriroute.core.profile.inference import part_for
from veriroute.core.profile.names import usual_names
from veriroute.core.training.card import Card
from veriroute.core.training.scorer import Scorer
from veriroute.errors import VerirouteError
from veriroute.inputs.memory import Given
from veriroute.messages.profile import Profile
from veriroute.settings import settings_from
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
    **dict.fromkeys(("attributes", "json_schema", "placeholders"), True),
    "agents": {"__all__": {"trusted", "assumed_accuracy", "categories", "attributes"}},
}
# Among this many documents, a system without any row did not run, rather than found nothing.
_ENOUGH_TO_MISS_A_SYSTEM = 20


class ModelHeader(msgspec.Struct, kw_only=True):
    """How the training documents were read. `systems` are those that reported, by category."""

    format: Literal[1]
    settings: dict[str, Any]
    profile: Profile
    systems: dict[str, list[str]]


@dataclass(frozen=True, repr=False)
class Model:
    """From `fit`, `load`, or a result's `model`."""

    _header: ModelHeader
    _blobs: Mapping[str, bytes]

    def apply(
        self,
        extractions: Given,
        documents: Given | None = None,
        gold: Given | None = None,
        verdicts: Given | None = None,
        *,
        strict: bool = True,
    ) -> "Result":
        """Fuse new documents, even one alone, as the training ones were. Nothing is refitted."""
        from veriroute.api.result import Result

        header = self._header
        settings = settings_from(header.settings, "the model's settings")
        inputs = extractions, documents, gold, verdicts
        folder = read(settings, *inputs, strict=strict, covered=header.systems)
        heard = {s for one in folder.snapshots for s in one.reports if s not in one.silent}
        profile = Profile(
            renamed=usual_names(folder.snapshots, header.profile.attributes),
            joined=folder.profile.joined,
            attributes=folder.profile.attributes | header.profile.attributes,
            systems=folder.profile.systems | header.profile.systems,
        )
        for snapshot in folder.snapshots:
            if len(folder.snapshots) >= _ENOUGH_TO_MISS_A_SYSTEM:
                snapshot.silent = [system for system in snapshot.silent if system in heard]
                snapshot.reports = {s: own for s, own in snapshot.reports.items() if s in heard}
            snapshot.profile = part_for(snapshot, profile)
        return Result(Batch(replace(folder, profile=profile), settings, self._blobs), self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """One zip of JSON and ONNX, with the encoder if the model reads text. It holds no code."""
        with whole_files() as create, zipfile.ZipFile(create(Path(path)), "w") as archive:
            for name, data in {_HEADER: msgspec.json.encode(self._header), **self._blobs}.items():
                archive.writestr(name, data)

    @property
    def attributes(self) -> pd.DataFrame:
        """How each attribute is read."""
        inferred = self._header.profile.attributes
        rows = [(name, own.type, own.single_valued) for name, own in inferred.items()]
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
        format=1,
        settings=batch.settings.model_dump(mode="json", include=_KEPT_SETTINGS, exclude_unset=True),
        profile=batch.folder.profile,
        systems={category: sorted(own) for category, own in systems.items()},
    )
    return Model(header, live_blobs(batch.blobs))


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
    """A model that `Model.save` wrote."""
    try:
        with zipfile.ZipFile(path) as archive:
            header = msgspec.json.decode(archive.read(_HEADER), type=ModelHeader)
            blobs = {name: archive.read(name) for name in archive.namelist() if name != _HEADER}
    except OSError as error:
        raise VerirouteError(f"{path}: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, KeyError) as error:
        raise VerirouteError(f"{path} is not a saved model, or is damaged: {error}") from error
    except msgspec.DecodeError as error:
        raise VerirouteError(f"{path} needs a newer veriroute, or is damaged: {error}") from error
    # A store falls back from a damaged version to the plain vote. A file must not.
    models = Models(MemoryBlobs(blobs))
    for version in models.promotions():
        models.open(version)
    return Model(header, blobs)
