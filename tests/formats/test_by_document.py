import csv
import io
import json
import os
import resource
import signal
import subprocess
import sys
import zipfile

import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from veriroute.core.belief.facts import facts_of
from veriroute.core.output.selection import DocumentFacts, Selection
from veriroute.errors import VerirouteError
from veriroute.messages.candidates import Candidate, Scored, Tally
from veriroute.queries.export import Export


def cell(path, value, confidence=0.99, field=0, systems="abc", **more):
    """A candidate with its confidence. It is accepted from 0.5."""
    name = ".".join(step for step in path if isinstance(step, str))
    place = {"attribute": name, "path": path if len(path) > 1 else (), "field": field}
    key = repr((path, value, more))
    return Candidate(id=key, value=value, systems=list(systems), **place, **more), confidence


def document(*cells, blanks=(), unfound=()):
    candidates, confidences = [c for c, _ in cells], [p for _, p in cells]
    tally = Tally(
        doc_id="007",
        revision="r",
        voters=list("abc"),
        candidates=candidates,
        unfound=[c for c, _ in unfound],
        blanks=list(blanks),
    )
    scored = Scored(doc_id="007", tally=tally, priors=[], threshold=0.5, calibrated=True, model=0)
    accepted = [confidence >= 0.5 for confidence in confidences]
    facts = facts_of(scored, [], confidences, accepted, ["votes"] * len(cells))
    return DocumentFacts(tally, facts, str)


def written(format, *documents, table=None, **selection):
    out = io.BytesIO()
    Export("document", format, Selection(**selection), table).write(documents, out)
    return out.getvalue()


def nested(one, **selection):
    return json.loads(written("jsonl", one, **selection))


def rows(one, table=None):
    return list(csv.DictReader(io.StringIO(written("csv", one, table=table).decode())))


def workbook(*documents):
    book = CalamineWorkbook.from_filelike(io.BytesIO(written("xlsx", *documents)))
    sheets = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
    return {
        name: [dict(zip(header, row, strict=True)) for row in rest]
        for name, (header, *rest) in sheets.items()
    }


INVOICE = document(
    cell(("total",), "-1080.50", 0.6, kind="number", systems="ab"),
    cell(("total",), "1030", 0.3, systems="c"),
    cell(("paid",), "false", kind="boolean"),
    cell(("iban",), "DE44", 0.3, systems="a"),
    cell(("vendor", "name"), "=Arbel"),
    cell(("items", 0, "qty"), "2", kind="number"),
    cell(("items", 1, "qty"), "9", 0.4, systems="b"),
    cell(("items", 2, "qty"), "2", kind="number"),
    cell(("fish",), "pike", 0.7, field=None, start=0, end=4),
    cell(("fish",), "Pike", 0.9, field=None, start=9, end=13),
    blanks=[("order",), ("items", 1, "note"), ("items", 2, "note")],
    unfound=[cell(("fish",), "eel", field=None)],
)


def test_output_has_the_systems_shape_and_confidence_mirrors_it():
    assert b'"total":-1080.50' in written("jsonl", INVOICE)
    assert nested(INVOICE) == {
        "doc_id": "007",
        "output": {
            **{"total": -1080.5, "paid": False, "iban": None, "order": None},
            "vendor": {"name": "=Arbel"},
            "items": [{"qty": 2}, {"qty": 2, "note": None}],
            "fish": ["Pike", "eel"],
        },
        "confidence": {
            **{"total": 0.6, "paid": 0.99, "iban": 0.7, "order": None},
            "vendor": {"name": 0.99},
            "items": [{"qty": 0.99}, {"qty": 0.99, "note": None}],
            "fish": [0.9, 1.0],
        },
        **{"ready": False, "document_confidence": 0.0, "reasons": []},
    }


def test_a_table_tells_absent_from_disagreeing():
    (row,) = rows(INVOICE)

    def three(name):
        return [row[name + suffix] for suffix in ("", ":confidence", ":review")]

    assert three("total") == ["-1080.50", "0.6", "disagree"]
    assert three("iban") == ["", "0.7", "disagree"]
    assert three("order") == ["", "", ""]
    assert three("vendor.name") == ["'=Arbel", "0.99", ""]
    assert three("fish")[:2] == ['["Pike","eel"]', "0.9"]
    assert row["items:review"] == "disagree"
    assert [(r[":row"], r["qty"]) for r in rows(INVOICE, "items")] == [("1", "2"), ("2", "2")]


def test_excel_and_parquet_keep_types_and_every_digit():
    odd = document(
        cell(("serial",), "12345678901234567890", kind="number"),
        cell(("note",), "<r><t>markup</t></r>"),
    )
    sheets, table = (
        workbook(INVOICE, odd),
        pq.read_table(io.BytesIO(written("parquet", INVOICE, odd))),
    )
    for first, second in (sheets["documents"], table.to_pylist()):
        assert (first["doc_id"], first["total"], first["paid"]) == ("007", -1080.5, False)
        assert (first["vendor.name"], second["note"]) == ("=Arbel", "<r><t>markup</t></r>")
        assert second["serial"] == "12345678901234567890"
    assert [row["qty"] for row in sheets["items"]] == [2, 2]
    sheet = zipfile.ZipFile(io.BytesIO(written("xlsx", INVOICE))).read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet


def test_normalized_values_are_numbers_only_if_their_type_is():
    one = document(
        cell(("total",), "$1,080.50", type="money", normalized="1080.5"),
        cell(("version",), "1.10", type="code"),
    )
    assert nested(one, normalized=True)["output"] == {"total": 1080.5, "version": "1.10"}


def test_triples_group_by_subject():
    one = document(
        cell(("country",), "Norway", subject="Oslo"),
        cell(("mayor",), "Ann", subject="oslo"),
        cell(("country",), "Peru", 0.1, subject="Bergen"),
    )
    assert nested(one)["output"] == {"Oslo": {"country": "Norway", "mayor": "Ann"}}
    assert [(r[":subject"], r["mayor"]) for r in rows(one, "subjects")] == [("Oslo", "Ann")]


def test_an_attribute_filter_covers_what_a_list_holds():
    assert list(nested(INVOICE, attributes=["items", "ven"])["output"]) == ["items"]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_side_table_of_an_earlier_export_is_emptied_and_no_other_file_is(format, tmp_path):
    read = pd.read_csv if format == "csv" else pd.read_parquet
    export, out = Export("document", format), tmp_path / f"out.{format}"
    _, items = export.save([INVOICE], out)
    _, others = export.save([INVOICE], tmp_path / f"out.old.{format}")
    columns = list(read(items))
    export.save([document(cell(("total",), "5"))], out)
    assert (len(read(items)), list(read(items)), len(read(others))) == (0, columns, 2)


def test_a_list_named_history_does_not_take_excels_reserved_sheet():
    assert list(workbook(document(cell(("history", 0, "year"), "1843")))) == [
        "documents",
        "history (2)",
    ]


NAMES = st.sampled_from(["a", "A", "a.b", "b", "doc_id", "value", "subjects", "../x", "a:review"])
PATHS = st.tuples(NAMES, st.lists(NAMES | st.integers(0, 2), max_size=3))


@given(st.lists(st.tuples(PATHS, st.booleans(), st.none() | NAMES), max_size=8))
def test_no_clash_of_shapes_or_names_loses_an_accepted_value(tmp_path_factory, places):
    cells = [
        cell((name, *rest), f"<{n}>", 0.9 if kept else 0.3, subject=subject)
        for n, ((name, rest), kept, subject) in enumerate(places)
    ]
    one, folder = document(*cells), tmp_path_factory.mktemp("out")
    files = Export("document", "csv").save([one], folder / "out.csv")
    assert set(files) == set(folder.iterdir())
    tables = "".join(file.read_text() for file in files)
    for text in (json.dumps(nested(one)["output"]), tables, str(workbook(one))):
        assert [text.count(c.value) for c, _ in cells] == [int(p > 0.5) for _, p in cells]


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet", "xlsx"])
def test_a_full_disk_leaves_the_earlier_export(format, tmp_path):
    (out := tmp_path / f"out.{format}").write_text("earlier")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        with pytest.raises((OSError, VerirouteError), match="File too large"):
            Export("document", format).save([INVOICE], out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {out.name: "earlier"}


WRITE = """
import os, pathlib, sys
from veriroute.storage.drafts import whole_files
with whole_files() as create:
    (file := create(pathlib.Path(sys.argv[1]))).write(b"new")
    file.flush()
    if "kill" in sys.argv:
        os.kill(os.getpid(), 9)
"""


def test_a_kill_leaves_the_earlier_file_and_a_success_keeps_its_mode(tmp_path):
    (out := tmp_path / "out").write_text("earlier")
    out.chmod(0o600)
    assert subprocess.run([sys.executable, "-c", WRITE, out, "kill"]).returncode == -9
    assert out.read_text() == "earlier"
    subprocess.run([sys.executable, "-c", WRITE, out], check=True)
    assert (out.read_text(), out.stat().st_mode & 0o777) == ("new", 0o600)


def test_standard_output_and_a_named_pipe_are_written_through(tmp_path):
    (log := tmp_path / "log").write_text("earlier ")
    with log.open("a") as appended:
        subprocess.run([sys.executable, "-c", WRITE, "/dev/stdout"], stdout=appended, check=True)
    assert log.read_text() == "earlier new"
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        Export("document").save([INVOICE], pipe)
        assert reader.read() == written("jsonl", INVOICE)
