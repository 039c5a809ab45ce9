"""Rows as release 0.2.0 queued and stored them, with their marks and hints, say the same today."""

import os
import subprocess
import sys

import msgspec
import pytest

from tests.changes.earlier import source_of
from tests.ingest.folders import doc, fill
from tests.inputs.samples import EMOJI, TEXT
from veriroute.inputs.document import StoredDocument
from veriroute.inputs.snapshots import SnapshotBuilder
from veriroute.messages import decode
from veriroute.messages.candidates import Snapshot
from veriroute.migrations import rows
from veriroute.settings import Settings

ADA, OSLO = {"start": 0, "end": 7, "label": "person"}, {"start": 19, "end": 23, "label": "place"}
TEXTS = {"1": TEXT, "2": TEXT, "3": TEXT, "4": TEXT, "5": EMOJI}
FILES = {
    "extractions/bare": [
        {"doc_id": 1, "model": "m", "place": "Oslo"},
        {"doc_id": 2, "model": "m", "error": "429"},
        {"doc_id": 3},
    ],
    "extractions/pages": [{"doc_id": 1, "output": {"items": [{"n": n}]}} for n in (1, 2)],
    "extractions/tags": [
        {"doc_id": 1, "attribute": f"{tag}-person", "start": start, "end": start + 3}
        for tag, start in (("B", 0), ("I", 4))
    ],
    "extractions/doccano": [{"doc_id": 5, "label": [[8, 15, "person"]]}],
    "gold": [
        {"doc_id": 1, "spans": [ADA, OSLO], "annotator": "a"},
        {"doc_id": 1, "spans": [ADA, OSLO | {"answer": "reject"}], "annotator": "b"},
        {"doc_id": 2, "spans": [ADA], "_is_binary": True},
        {"doc_id": 3, "spans": [ADA, {"start": "x"}]},
        {"doc_id": 4, "spans": [ADA]},
        {"doc_id": 4, "partial": True},
        {"doc_id": 5, "spans": []},
    ],
    "verdicts/crowd": [
        {"doc_id": 1, "id": "0" * 20, "verdict": True},
        {"doc_id": 2, "attribute": "person", "start": 0, "end": 7, "verdict": False},
    ],
}
WRITER = """
import sys, msgspec
from pathlib import Path
from veriroute.inputs.chunks import chunks_of
from veriroute.inputs.document import StoredDocument
from veriroute.inputs.folder import read_folder
from veriroute.inputs.layout import sources_in
from veriroute.settings import Settings
data, entries = Path(sys.argv[1]), {}
records = [r for s in sources_in(data) for c in chunks_of(s, Settings()) for r in c.records]
for record in records:
    entries.setdefault(record.doc_id, StoredDocument()).apply(record, 1.0)
snapshots = read_folder(data, Settings()).snapshots
sys.stdout.buffer.write(msgspec.msgpack.encode([records, entries, snapshots]))
"""


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    data = fill(tmp_path_factory.mktemp("old"), documents=map(doc, TEXTS, TEXTS.values()), **FILES)
    environment = os.environ | {"PYTHONPATH": str(source_of("1689ea6"))}
    return subprocess.check_output([sys.executable, "-c", WRITER, data], env=environment)


def said(snapshot):
    def cells(values):
        return {(v.attribute, v.value.strip("\0"), v.start, v.path) for v in values}

    reports = {s: cells(own) for s, own in snapshot.reports.items() if s not in snapshot.silent}
    gold = None if snapshot.gold is None else cells(snapshot.gold)
    verdicts = [(v.candidate, v.value.strip("\0"), v.verdict) for v in snapshot.collected]
    return reports, gold, snapshot.partial_gold, verdicts


@pytest.mark.parametrize("queued", [False, True])
def test_they_give_the_snapshots_that_they_gave(written, queued):
    records, stored, snapshots = msgspec.msgpack.decode(written)
    entries = {doc_id: StoredDocument() for doc_id in TEXTS}
    if queued:
        for old in records:
            unchanged = [] if rows.is_old(old) else [decode(msgspec.json.encode(old))]
            for record in unchanged or rows.change(old, None):
                entries[record.doc_id].apply(record, 1.0)
    else:
        for doc_id, old in stored.items():
            entries[doc_id] = msgspec.convert(rows.repack(doc_id, old, None), StoredDocument)
    for old in snapshots:
        expected = msgspec.convert(old | {"profile": None}, Snapshot)
        builder = SnapshotBuilder(expected.doc_id, entries[expected.doc_id], Settings())
        assert said(builder.snapshot(TEXTS[expected.doc_id], [])) == said(expected)
        assert builder.refusals == {}
