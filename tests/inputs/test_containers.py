import gzip
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from tests.ingest.folders import write
from tests.inputs.samples import ADA, OSLO, TEXT, causes, read, reports, said
from veriroute.errors import VerirouteError
from veriroute.inputs import chunks
from veriroute.inputs.formats import rows as formats
from veriroute.inputs.memory import read_memory
from veriroute.settings import Settings

ROWS = [
    {"doc_id": "1", "attribute": "place", "value": "Oslo"},
    {"doc_id": "3", "attribute": "n", "value": "2"},
]
FOUND = {"1": ["place=Oslo"], "3": ["n=2"]}


@pytest.fixture
def path(data):
    (data / "extractions").mkdir()
    return data / "extractions" / "x"


def problem(data):
    (only,) = read(data).problems
    return only.cause


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ROWS),
        "\ufeff" + json.dumps(ROWS, indent=4).replace("\n", "\r\n"),
        "\n".join(json.dumps(row, indent=1) for row in ROWS),
        json.dumps({"model": "m", "data": ROWS}, indent=1),
        *(
            pd.DataFrame(ROWS).to_json(orient=orient)
            for orient in ("columns", "split", "table", "index")
        ),
    ],
)
def test_a_json_document_gives_what_its_lines_would(data, path, content, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 1)
    path.with_suffix(".json").write_text(content)
    assert reports(data) == FOUND


def test_a_broken_json_document_is_one_problem(data):
    (cause,) = causes(data, json.dumps(ROWS * 500, indent=1)[:-20], name="x.json")
    assert "not valid JSON" in cause


def test_a_file_may_hold_one_documents_answer(data):
    write(
        data / "extractions/x/1.json", json.dumps({"id": "INV-7", "to": {"city": "Oslo"}}, indent=1)
    )
    assert reports(data) == {"1": ["id=INV-7", "to.city=Oslo"]}


def test_brat_brings_spans_relations_and_texts(tmp_path):
    lines = (
        "T1\tperson 0 7\tAda Lee",
        "T2\tplace 19 23\tOslo",
        "T3\tperson 0 3;12 15\tAda Bob",
        "R1\tin Arg1:T1 Arg2:T2",
        "#1\tAnnotatorNotes T1\tsure",
    )
    write(tmp_path / "extractions/x/1.ann", *lines)
    (tmp_path / "extractions/x/1.txt").write_text(TEXT)
    assert reports(tmp_path) == {"1": ["Ada Lee|in=Oslo", "person=Ada Bob", ADA, OSLO]}


WIDE = pd.DataFrame(
    {
        "doc_id": [1, 3],
        "year": [1998, None],
        "who": [np.array(["Ada", "O'Neil"]), []],
        "day": [pd.Timestamp("2026-03-04"), pd.NaT],
        "to.city": ["Oslo", pd.NA],
    }
)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", "frame", "records"])
def test_what_pandas_leaves_behind_is_undone(data, path, suffix):
    if suffix in ("frame", "records"):
        given = WIDE.set_index("doc_id") if suffix == "frame" else WIDE.to_dict("records")
        folder = read_memory(Settings(), extractions={"x": given})
    else:
        save = {".csv": WIDE.to_csv, ".parquet": WIDE.to_parquet, ".xlsx": WIDE.to_excel}[suffix]
        save(path.with_suffix(suffix))
        folder = read(data)
    first, last = (said(folder.snapshots[n].reports["x"]) for n in (0, -1))
    assert first == ["day=2026-03-04", "to.city=Oslo", "who=Ada", "who=O'Neil", "year=1998"]
    assert last == []


def test_versions_are_not_whole_numbers(data):
    assert reports(data, "doc_id,version", "1,2.0", name="x.csv") == {"1": ["version=2.0"]}


@pytest.mark.parametrize("rounded", ["1.29403E+18", "1,29403E+18", "1294030000000000000.0"])
def test_a_rounded_id_is_refused(data, rounded):
    (cause,) = causes(data, "doc_id;n", f"{rounded};1", name="x.csv")
    assert "was rounded" in cause


def test_rows_in_memory_are_named_by_their_input_and_number():
    rows = [ROWS[0], ROWS[0] | {"value": object()}, "text", ROWS[0] | {"value": "\ud800"}]
    problems = read_memory(Settings(), extractions={"x": rows}).problems
    assert [(p.source, p.line) for p in problems] == [("extractions/x", n) for n in (2, 3, 4)]
    with pytest.raises(VerirouteError, match="gold must be a DataFrame"):
        read_memory(Settings(), extractions=[], gold=5)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path.with_suffix(".xlsx")) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in cells.items():
                sheet.write_row(place, row)


TABLE = {"B1": ["Results"], "B3": ["Doc ID", "place"], "B5": [1, "Oslo"]}


def test_a_workbook_may_have_titles_and_notes_but_only_one_table(data, path):
    workbook(path, notes={"A1": ["See the next sheet"]}, may=TABLE)
    assert reports(data) == {"1": ["place=Oslo"]}
    workbook(path, may=TABLE, june=TABLE)
    assert "'may', 'june' each hold a table" in problem(data)


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx"])
def test_a_damaged_container_is_named(data, path, suffix):
    path.with_suffix(suffix).write_text("doc_id,n\n1,2\n")
    assert "or is damaged" in problem(data)


def test_a_small_workbook_that_would_fill_the_memory_is_refused(data, path):
    workbook(path, far=TABLE | {"XFD1048576": ["x"]})
    assert "limit of 20,000,000 cells" in problem(data)
    workbook(path, long={f"A{n}": ["x" * 32_000] * 100 for n in range(1, 400)})
    assert "1,073,741,824 bytes" in problem(data)


def test_a_small_parquet_file_that_would_fill_the_memory_is_refused(data, path):
    repeated = pa.DictionaryArray.from_arrays(np.zeros(5000, "int32"), ["x" * 1_000_000])
    pq.write_table(pa.table({"doc_id": repeated}), path.with_suffix(".parquet"), store_schema=False)
    assert "1,073,741,824 bytes" in problem(data)


def test_a_file_that_is_read_whole_has_a_limit_packed_and_unpacked(data, path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_WHOLE_BYTES", 10_000)
    content = json.dumps(ROWS * 1000).encode()
    for suffix, packed in ((".json", content), (".json.gz", gzip.compress(content))):
        path.with_suffix(suffix).write_bytes(packed)
        assert "limit of 10,000" in problem(data)
        path.with_suffix(suffix).unlink()
