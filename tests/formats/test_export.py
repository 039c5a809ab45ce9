import csv
import io
import json

import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from veriroute.core.output.selection import DocumentFacts
from veriroute.errors import VerirouteError
from veriroute.messages.candidates import Tally
from veriroute.messages.facts import Fact, FactVerdict
from veriroute.queries.export import FORMATS, Export


def fact(value, start=None, doc_id="007", attribute="name", category=""):
    return Fact(
        doc_id=doc_id,
        attribute=attribute,
        value=value,
        start=start,
        end=None if start is None else start + len(value),
        id="id",
        confidence=0.75,
        accepted=True,
        systems=["a", "b"],
        verdicts=[FactVerdict(agent="crowd", verdict=None, score=None, person=None)],
        basis="votes",
        calibrated=True,
        in_text=True,
        category=category,
        model=1,
    )


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def written(format, *facts, text=""):
    out = Pipe()
    tally = Tally(doc_id="007", revision="r", title="Title")
    Export(format=format).write(iter([DocumentFacts(tally, list(facts), lambda: text)]), out)
    return out.getvalue()


def table(*facts):
    return list(csv.DictReader(io.StringIO(written("csv", *facts).decode(), newline="")))


def test_parquet_holds_what_json_lines_hold():
    facts = fact("Ada", 0), fact("湖", doc_id="9223372036854775809")
    rows = [json.loads(line) for line in written("jsonl", *facts).splitlines()]
    assert [(r["doc_id"], r["end"]) for r in rows] == [("007", 3), ("9223372036854775809", None)]
    assert pq.read_table(io.BytesIO(written("parquet", *facts))).to_pylist() == rows


def test_csv_keeps_ids_line_breaks_and_lists():
    (row,) = table(fact('a,"b"\r\nc'))
    assert (row["doc_id"], row["value"], row["start"]) == ("007", 'a,"b"\r\nc', "")
    assert (json.loads(row["systems"]), row["accepted"]) == (["a", "b"], "true")


@pytest.mark.parametrize(
    "cell", ["=1+1", "+1", "-1+1", "'=1", "@SUM(A1)", "\tx", "\rx", " =1", "＝1"]
)
def test_a_cell_that_a_spreadsheet_would_run_stays_text(cell):
    (row,) = table(fact(cell, doc_id=cell, attribute=cell))
    assert row["value"] == row["doc_id"] == row["attribute"] == f"'{cell}"


@pytest.mark.parametrize("cell", ["-1", "-1,080.50", "-2e-3", "'tis"])
def test_a_negative_number_is_written_as_it_is(cell):
    assert table(fact(cell))[0]["value"] == cell


@pytest.mark.parametrize("format", FORMATS)
def test_no_facts_make_a_valid_empty_file(format):
    content = written(format)
    if format == "parquet":
        assert pq.read_table(io.BytesIO(content)).num_rows == 0
    elif format == "xlsx":
        assert (
            len(
                CalamineWorkbook.from_filelike(io.BytesIO(content))
                .get_sheet_by_index(0)
                .to_python()
            )
            == 1
        )
    else:
        assert len(content.splitlines()) == (format == "csv")


def test_shinra_places_a_value_without_offsets_at_its_first_mention():
    content = written("shinra", fact("b\nc"), fact("absent"), text="😀\nab\ncb\nc")
    assert json.loads(content)["text_offset"] == {
        "start": {"line_id": 1, "offset": 1},
        "end": {"line_id": 2, "offset": 1},
        "text": "b\nc",
    }


def test_an_unknown_format_is_an_error():
    with pytest.raises(VerirouteError, match="choose from jsonl"):
        written("xml")


def test_a_shinra_export_has_the_golds_own_rows_and_imports_again(shared_data, imported, tmp_path):
    raw = shared_data / "raw" / "shinra2019-airport"
    gold, submission = raw / "Airport_Mini_Answer.json", tmp_path / "submission.json"
    options = "shinra", "--gold", gold, "--text", raw / "Airport_TEXT"
    folder = imported(*options, gold)[1]
    documents = (
        DocumentFacts(
            Tally(doc_id=s.doc_id, revision=s.revision, title=s.title),
            [fact(e.value, e.start, s.doc_id, e.attribute, s.category) for e in s.gold],
            lambda s=s: folder.texts[s.revision],
        )
        for s in folder.snapshots
    )
    with submission.open("wb") as out:
        Export(format="shinra").write(documents, out)

    def rows(path):
        fields = "page_id", "title", "ENE", "attribute", "text_offset"
        parsed = map(json.loads, path.read_bytes().splitlines())
        return {json.dumps([row[field] for field in fields], sort_keys=True) for row in parsed}

    assert rows(submission) == rows(gold)
    again = imported(*options, submission)[1]
    assert [s.reports["submission"] for s in again.snapshots] == [s.gold for s in folder.snapshots]
