"""A tally's span features, cached beside its text."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Literal

import msgspec
import numpy as np
import zstandard

from veriroute.core.arrays import Floats
from veriroute.core.text.encoder import Encoder
from veriroute.core.text.pooling import Singles, Span, SpanFeatures, pool_spans, span_of
from veriroute.messages.candidates import Tally
from veriroute.scorer.exports import Exports
from veriroute.scorer.subprocesses import missing_for_training, require_train_extra, run_in_child
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.telemetry.progress import progress, stderr

_TALLIES_AT_ONCE = 128


class _Stored(msgspec.Struct):
    format: Literal[1]
    spans: list[Span]
    rows: list[bytes]


class FeatureCache:
    """A `FeatureSource`. Nothing is exported or loaded until an uncached span is asked for."""

    def __init__(self, settings: Settings, texts: Texts) -> None:
        self.enabled = settings.scorer.encoder != "none"
        self.exports = Exports(settings.scorer, texts.blobs)
        self._settings, self._texts = settings, texts
        self._loading = Lock()
        self._load = lru_cache(maxsize=1)(
            lambda version: Encoder(*self.exports.read(version), settings.scorer.threads)
        )

    def trainable(self) -> bool:
        if not self.enabled:
            return False
        if "encoder" in self._settings.scorer.model_fields_set:
            self.exports.require_exportable()
        elif missing_for_training():
            _say_without_text()
            return False
        return True

    def export(self) -> str:
        return self.exports.export()

    def share(self, version: str) -> None:
        self.exports.share(version)

    def train_network(self, inputs: Singles, right: Floats) -> bytes:
        job, settings = "training the affinity network", self._settings
        require_train_extra(job, 'set `objective = "gain"` under [assigner]')
        with TemporaryDirectory(prefix="veriroute-") as name:
            alpha, seed = settings.scorer.alpha, settings.seed
            np.savez(Path(name, "examples.npz"), inputs=inputs, right=right, alpha=alpha, seed=seed)
            run_in_child(job, "veriroute.scorer.mlp", name)
            return Path(name, "network.onnx").read_bytes()

    def encoder(self, version: str) -> Encoder:
        with self._loading:
            return self._load(version)

    def of(
        self, tallies: Iterable[Tally], version: str, announce: bool = False
    ) -> Iterator[SpanFeatures | None]:
        remaining = progress(tallies, "Encoding") if announce else iter(tallies)
        while chunk := list(islice(remaining, _TALLIES_AT_ONCE)):
            yield from self._of_chunk(chunk, version)

    def _of_chunk(self, tallies: Sequence[Tally], version: str) -> Iterator[SpanFeatures | None]:
        wanted = [[span_of(c) for c in (*t.candidates, *t.unfound)] for t in tallies]
        known = {t.revision: self._read(t.revision, version) for t in tallies}
        missing: dict[str, dict[Span, None]] = {}
        for tally, spans in zip(tallies, wanted, strict=True):
            if new := [span for span in spans if span not in known[tally.revision]]:
                missing.setdefault(tally.revision, {}).update(dict.fromkeys(new))
        work = {
            revision: (text, list(spans))
            for revision, spans in missing.items()
            if (text := self._texts.read(revision)) is not None
        }
        pooled = pool_spans(self.encoder(version), list(work.values())) if work else ()
        for (revision, (_, spans)), rows in zip(work.items(), pooled, strict=True):
            known[revision].update(zip(spans, map(bytes, rows), strict=True))
            self._write(revision, version, known[revision])
        for tally, spans in zip(tallies, wanted, strict=True):
            if tally.revision in missing and tally.revision not in work:
                yield None
            else:
                data = b"".join(known[tally.revision][span] for span in spans)
                width = len(data) // max(len(spans), 1)
                yield np.frombuffer(data, dtype=np.int8).reshape(len(spans), width)

    def _read(self, revision: str, version: str) -> dict[Span, bytes]:
        data = self._texts.blobs.read(_name(revision, version))
        if data is None:
            return {}
        try:
            stored = msgspec.msgpack.decode(zstandard.decompress(data), type=_Stored)
        except (zstandard.ZstdError, msgspec.DecodeError):
            return {}  # only a cache: it is encoded and written again
        return dict(zip(stored.spans, stored.rows, strict=True))

    def _write(self, revision: str, version: str, rows: dict[Span, bytes]) -> None:
        data = msgspec.msgpack.encode(_Stored(1, list(rows), list(rows.values())))
        packed = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(data)
        self._texts.blobs.write(_name(revision, version), packed)
        if self._texts.read(revision) is None:  # deleted meanwhile, so nothing of it may stay
            self._texts.delete(revision)


@cache
def _say_without_text() -> None:
    stderr.print('Fitting without text features, which need `pip install ".[train]"`.')


def _name(revision: str, version: str) -> str:
    return f"{Texts.folder(revision)}/features-{version}"
