"""A file gives the same snapshots whether it was read at once or as it grew."""

import json

import pytest

from tests.ingest.folders import Pipeline, append, doc, write
from tests.inputs.samples import read, said
from veriroute.inputs import chunks, preparing

ADA = {"start": 0, "end": 3, "label": "person"}
LATER = "Eve left."


def summary(snapshots):
    return [
        (
            s.doc_id,
            {name: said(own) for name, own in s.reports.items() if own},
            s.gold,
            s.partial_gold,
        )
        for s in snapshots
    ]


@pytest.fixture
def pipeline(data, backend, blobs, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 1)
    monkeypatch.setattr(preparing, "HEAD_ROWS", 2)
    pipeline = Pipeline(data, backend, blobs)
    yield pipeline
    pipeline.reader.worker.service.close()


@pytest.mark.parametrize(
    "steps",
    [
        [
            ("extractions/x.jsonl", {"doc_id": n, "model": name})
            for n, name in ((1, "Soul"), (2, "Ceed"))
        ],
        [
            ("extractions/x.jsonl", {"doc_id": 1, "spans": spans})
            for spans in ({"a": [ADA]}, {"b": [ADA]})
        ],
        [("extractions/x.jsonl", {"doc_id": 1, "spans": spans}) for spans in ([], [], [], [ADA])],
        [("extractions/x.csv", line) for line in ("doc_id,n", "1,2.0", "2,", "3,4.0")],
        [
            ("extractions/x.jsonl", {"text": LATER, "spans": [ADA]}),
            ("documents.jsonl", doc("4", LATER)),
        ],
        [("gold.jsonl", row) for row in ({"doc_id": 1, **ADA}, "{", {"doc_id": 2, **ADA})],
    ],
)
def test_appending_ends_as_a_fresh_reading(data, pipeline, steps):
    for name, row in steps:
        append(data / name, row)
        pipeline.run(draining=True)
        pipeline.reader.worker.service.close()
    assert summary(pipeline.current()) == summary(read(data).snapshots)


def test_a_json_array_is_read_again_when_it_grows(data, pipeline):
    rows = [{"doc_id": n, "place": "Oslo"} for n in (1, 2, 3)]
    for count in (2, 3):
        write(data / "extractions/x.json", json.dumps(rows[:count], indent=1))
        pipeline.run(draining=True)
    assert [said(s.reports["x"]) for s in pipeline.current()] == [["place=Oslo"]] * 3
