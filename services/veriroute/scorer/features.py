"""A tally's span features, cached beside its text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import compress, islice, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Literal, NamedTuple

import msgspec
import numpy as np
import zstandard

from veriroute.core.arrays import Flags, Floats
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


class _Request(NamedTuple):
    revision: str
    spans: list[Span]
    needed: Flags

    @classmethod
    def of(cls, tally: Tally, needed: Flags | None) -> "_Request":
        spans = [span_of(candidate) for candidate in tally.all_values]
        if needed is None:
            return cls(tally.revision, spans, np.ones(len(spans), dtype=bool))
        return cls(tally.revision, spans[: len(needed)], needed)

    def rows_from(self, known: Mapping[Span, bytes]) -> SpanFeatures | None:
        """What is not needed is 0 even if it is known, so the cache's history never shows."""
        spans = list(compress(self.spans, self.needed))
        if not all(span in known for span in spans):
            return None
        rows = np.zeros((len(self.spans), len(known[spans[0]]) if spans else 0), dtype=np.int8)
        rows[self.needed] = [np.frombuffer(known[span], dtype=np.int8) for span in spans]
        return rows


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
        self,
        tallies: Sequence[Tally],
        version: str,
        needed: Sequence[Flags] | None = None,
        announce: bool = False,
    ) -> Iterator[SpanFeatures | None]:
        remaining = progress(tallies, "Encoding") if announce else tallies
        requests = map(_Request.of, remaining, needed or repeat(None))
        while chunk := list(islice(requests, _TALLIES_AT_ONCE)):
            known = self._rows_by_revision(chunk, version)
            yield from (request.rows_from(known[request.revision]) for request in chunk)

    def _rows_by_revision(
        self, requests: Sequence[_Request], version: str
    ) -> dict[str, dict[Span, bytes]]:
        known = {one.revision: self._read(one.revision, version) for one in requests}
        missing: dict[str, dict[Span, bool]] = defaultdict(lambda: defaultdict(bool))
        for revision, spans, needed in requests:
            for span, need in zip(spans, needed.tolist(), strict=True):
                if span not in known[revision]:
                    missing[revision][span] |= need
        work = {
            revision: (text, spans)
            for revision, spans in missing.items()
            if any(spans.values()) and (text := self._texts.read(revision)) is not None
        }
        pooled = pool_spans(self.encoder(version), list(work.values())) if work else ()
        for revision, rows in zip(work, pooled, strict=True):
            known[revision].update({span: bytes(row) for span, row in rows.items()})
            self._write(revision, version, known[revision])
        return known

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
