"""An export, given back as gold or verdicts, is about the same facts."""

import pytest

import veriroute

SETTINGS = {"scorer": {"encoder": "none"}, "agents": {"export": {"trusted": True}}}
ITEMS = [{"name": "Pen", "qty": 2}, {"name": "Ink", "qty": 2}]
OUTPUT = {"total": "-5.00", "note": "=1+1", "code": "007", "tags": ["[1]", "a"], "items": ITEMS}
ROWS = [
    {"system": "a", "doc_id": "01", "output": OUTPUT},
    {"system": "b", "doc_id": "01", "output": OUTPUT},
    {"system": "c", "doc_id": "01", "output": OUTPUT | {"total": "9.00"}},
]


@pytest.fixture(scope="module")
def first():
    return veriroute.fuse(ROWS, settings=SETTINGS)


def decisions(result):
    return dict(zip(result.facts["id"], result.facts["accepted"], strict=True))


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet", "xlsx"])
@pytest.mark.parametrize(("kind", "basis"), [("gold", "gold"), ("verdicts", "trusted")])
def test_the_facts_come_back(first, tmp_path, suffix, kind, basis):
    (path,) = first.export(tmp_path / f"facts.{suffix}", all=True)
    again = veriroute.fuse(ROWS, settings=SETTINGS, **{kind: path})
    assert decisions(again) == decisions(first)
    assert set(again.facts["basis"]) == {basis}


@pytest.mark.parametrize("suffix", ["jsonl", "xlsx"])
def test_the_documents_come_back_as_gold(first, tmp_path, suffix):
    (path,) = first.export(tmp_path / f"documents.{suffix}", by="document")
    again = veriroute.fuse(ROWS, gold=path, settings=SETTINGS)
    assert decisions(again) == decisions(first)
    assert set(again.facts["basis"]) == {"gold"}


def test_a_verdict_needs_only_the_ids(first):
    ink = first.facts[first.facts["value"] == "Ink"][["doc_id", "id"]].assign(verdict=False)
    again = veriroute.fuse(ROWS, verdicts=ink, settings=SETTINGS)
    assert decisions(again) == decisions(first) | {ink["id"].item(): False}


def test_the_quote_that_release_0_1_0_put_before_a_negative_number_is_taken_off(first, tmp_path):
    path = tmp_path / "gold.csv"
    path.write_text("doc_id,attribute,value,id,accepted,basis\n01,total,'-5.00,x,true,votes\n")
    accepted = veriroute.fuse(ROWS, gold=path, settings=SETTINGS).accepted
    assert accepted[accepted["basis"] == "gold"]["value"].tolist() == ["-5.00"]
