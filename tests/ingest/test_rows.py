import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ingest.folders import TEXT, doc, fill, found, gold, values, write
from veriroute.errors import VerirouteError
from veriroute.inputs.chunks import chunks_of
from veriroute.inputs.folder import read_folder
from veriroute.inputs.layout import sources_in
from veriroute.inputs.verdicts import read_verdicts
from veriroute.messages import decode, encode, limits
from veriroute.settings import Settings

TABLE = "system,doc_id,attribute,value,start,end\na,d,name,Ada,0,3\nb,d,name,Bob,,\nc,d,,,,\n"


def read(folder, **settings):
    return read_folder(folder, Settings(**settings))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("csv", TABLE),
        ("csv", "\ufeff" + TABLE),
        ("csv", TABLE.replace("\n", "\r\n")),
        ("csv", TABLE.replace("\n", "\r")),
        ("csv", TABLE.replace("\n", "\n\n,,,,,\n")),
        ("csv", TABLE.replace(",", ";")),
        ("csv", TABLE.replace("system,doc_id", "SYSTEM, Doc ID")),
        ("csv", "Extractions, March\n\n" + TABLE),
        ("csv", TABLE.replace("0,3", "0.0,3.0").rstrip("\n,")),
        ("csv", TABLE + TABLE),
        ("csv", TABLE.replace(",", ", ")),
        ("tsv", TABLE.replace(",", "\t")),
        ("CSV.gz", TABLE),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(data, name, content):
    fill(data, documents=[doc()])
    pack = gzip.compress if name.endswith("gz") else bytes
    (data / f"extractions.{name}").write_bytes(pack(content.encode()))
    folder = read(data)
    assert folder.problems == []
    assert values(*folder.snapshots) == {"a": ["Ada"], "b": ["Bob"], "c": []}
    assert folder.snapshots[0].reports["a"][0].end == 3


def test_a_bad_table_row_is_named_by_its_first_line(data):
    write(
        data / "documents.csv",
        "doc_id,text",
        '1,"two\nlines"',
        "2,a,b",
        '3,"a"b',
        "4,ok",
        '5,"x',
        "6,y",
    )
    folder = read(data)
    assert list(folder.texts.values()) == ["two\nlines", "ok"]
    assert [problem.line for problem in folder.problems] == [4, 5, 7]
    assert "lines 7 to 8 were not read" in folder.problems[2].cause


@pytest.mark.parametrize("encoding", ["cp1252", "shift_jis", "utf-16"])
@pytest.mark.parametrize("name", ["documents.csv", "documents.jsonl"])
def test_another_encoding_is_named_and_the_setting_reads_it(data, encoding, name):
    text = "湖" if encoding == "shift_jis" else "café"
    content = f"doc_id,text\nd,{text}\n" if "csv" in name else f'{{"doc_id":"d","text":"{text}"}}\n'
    (data / name).write_bytes(content.encode(encoding))
    (problem,) = read(data).problems
    assert "not UTF-8" in problem.cause
    assert "--encoding" in problem.cause
    assert list(read(data, ingest={"encoding": encoding}).texts.values()) == [text]


def test_an_unknown_encoding_is_an_error(data):
    with pytest.raises(VerirouteError, match="'latin-99' is not an encoding"):
        read(fill(data, documents=[doc()]), ingest={"encoding": "latin-99"})


def test_numeric_ids_merge_with_strings_and_keep_every_digit(data):
    ids = [123, "007", 9223372036854775809]
    rows = [found("Ada", doc_id=i) for i in ("123", 123.0, "007", "9223372036854775809", 7)]
    folder = read(fill(data, documents=map(doc, ids), extractions=rows))
    assert [(s.doc_id, values(s)) for s in folder.snapshots] == [
        (doc_id, {"a": ["Ada"]}) for doc_id in ("007", "123", "9223372036854775809")
    ]
    assert [problem.line for problem in folder.problems] == [5]


def test_an_llms_objects_are_read_flat_or_wrapped(data):
    fill(data, documents=[doc()])
    write(
        data / "extractions/flat.jsonl",
        '{"doc_id": "d", "name": ["Ada"], "ｃｉｔｙ": "Oslo", "depth": 1.10, "x": []}',
    )
    write(data / "extractions/wrapped.jsonl", {"doc_id": "d", "n": 2, "attributes": {"end": "Bob"}})
    write(data / "extractions/nothing.jsonl", {"doc_id": "d", "name": None})
    write(data / "extractions/wide.csv", "doc_id,Name,City", "d,Ada,")
    reports = read(data).snapshots[0].reports
    assert {system: [(e.attribute, e.value) for e in own] for system, own in reports.items()} == {
        "flat": [("name", "Ada"), ("city", "Oslo"), ("depth", "1.10"), ("x", "[]")],
        "nothing": [("name", "null")],
        "wide": [("Name", "Ada"), ("City", "null")],
        "wrapped": [("end", "Bob")],
    }


def test_span_lines_bring_their_documents_and_meet_by_text(data):
    ada, bob = {"start": 0, "end": 3, "label": "name"}, {"start": 8, "end": 11, "label": "name"}
    write(data / "extractions/prodigy.jsonl", {"text": TEXT, "spans": [ada]})
    write(data / "extractions/spacy.jsonl", {"text": TEXT, "ents": [ada], "spans": {"sc": [bob]}})
    write(
        data / "gold.jsonl",
        {"text": TEXT, "spans": [bob], "answer": "accept"},
        {"text": TEXT, "spans": [ada], "answer": "reject"},
    )
    (snapshot,) = read(data).snapshots
    assert values(snapshot) == {"prodigy": ["Ada"], "spacy": ["Ada", "Bob"]}
    assert [value.value for value in snapshot.gold] == ["Bob"]


@pytest.mark.parametrize(
    ("text", "start", "end", "cause"),
    [
        ("😀 Ada", 3, 6, "UTF-16 units"),
        ("湖の Ada", 7, 10, "UTF-8 bytes"),
        ("Ada!", 0, 2, "inclusive"),
        ("Ada!", 1, 4, "count from 1"),
        ("a\r\nb\r\nAda", 4, 7, "line ends"),
        ("Ada", 5, 8, "only 3 code points"),
        ("Bob Ada", 0, 3, "the text there is 'Bob'"),
    ],
)
def test_bad_offsets_are_refused_with_their_cause_and_the_way_out(data, text, start, end, cause):
    fill(data, documents=[doc(text=text)], extractions=[found("Ada", start=start, end=end)])
    (problem,) = read(data).problems
    assert cause in problem.cause
    assert "ignore_offsets" in problem.cause
    ignoring = read(data, systems={"a": {"ignore_offsets": True}})
    assert (ignoring.problems, ignoring.snapshots[0].reports["a"][0].start) == ([], None)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("[1]", "not a JSON object"),
        ('{"system": "a", "doc_id": nan}', "not valid JSON"),
        (found("Ada", attribute="\ud800"), "not valid JSON"),
        (found("Ada", attribute="a\0"), "control character"),
        (found("Ada", doc_id=1e30), "write it as a string"),
        (found("Ada", system=None), "`system` is missing"),
        (found("Ada", start=True), "whole number"),
        (found("Ada", start=2**70), "whole number"),
        (found("Ada", end=None), "both `start` and `end`"),
        ({**found("Ada"), "value": {"a": 1}}, "must be a string"),
        ('{"x": ' + "[" * 100_000, "deeper than the limit of 100"),
        ('{"x": [' + "[]," * limits.MAX_CONTAINERS + "[]]}", "arrays and objects"),
        ('{"x": "' + "x" * limits.MAX_LINE_BYTES + '"}', "longer than the limit"),
    ],
    ids=lambda case: str(case)[:24],
)
def test_a_bad_row_is_named_and_the_rest_go_on(data, row, cause):
    folder = read(fill(data, documents=[doc()], extractions=[found("Bob"), row, found("Oslo")]))
    (problem,) = folder.problems
    assert (problem.source, problem.line) == ("extractions.jsonl", 2)
    assert cause in problem.cause
    assert values(*folder.snapshots) == {"a": ["Bob", "Oslo"]}


def test_an_endless_line_ends_the_reading_of_its_file(data):
    (data / "documents.jsonl.gz").write_bytes(gzip.compress(b"x" * (1 << 20)) * 4000)
    (problem,) = read(data).problems
    assert "the rest of the file is unread" in problem.cause


def test_brackets_in_a_text_are_not_nesting(data):
    text = '\\"[{\0\u2028' * 1000
    assert list(read(fill(data, documents=[doc(text=text)])).texts.values()) == [text]


def test_a_cut_gzip_file_keeps_what_came_before_the_cut(data):
    rows = "".join(json.dumps(doc(str(n), str(n**9))) + "\n" for n in range(3000))
    (data / "documents.jsonl.gz").write_bytes(gzip.compress(rows.encode())[:-1000])
    folder = read(data)
    assert 1000 < len(folder.snapshots) < 3000
    assert ["cut short" in problem.cause for problem in folder.problems] == [True]


@pytest.mark.parametrize(
    "row", [gold("Bob", end=13), gold("Bob", start="x"), json.dumps(gold("Bob"))[:-5]]
)
def test_a_bad_gold_row_unlabels_its_document_instead_of_making_its_value_false(data, row):
    rows = [gold("Ada"), row, {"doc_id": "e"}]
    folder = read(fill(data, documents=[doc(), doc("e")], gold=rows))
    assert [snapshot.gold for snapshot in folder.snapshots] == [None, []]
    assert ["unlabelled" in problem.cause for problem in folder.problems] == [True]


def test_a_replay_file_needs_no_agent_and_fails_on_a_bad_row(data):
    path = data / "expert.csv"
    write(
        path,
        "doc_id;attribute;value;verdict;score",
        "7;ｘ;Ada;TRUE;0,5",
        "7;x;Bob;;",
        "7;x;Bob;perhaps;",
    )
    verdicts = read_verdicts(path, Settings())
    (doc_id, first), (_, second) = next(verdicts), next(verdicts)
    assert (doc_id, first.agent, first.attribute, first.score) == ("7", "expert", "x", 0.5)
    assert (first.verdict, second.verdict) == (True, None)
    with pytest.raises(VerirouteError, match=r"expert.csv, line 4: `verdict` must be true"):
        next(verdicts)


FIELDS = "doc_id text system attribute value start end spans label agent verdict score meta deleted"
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["d", "", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=4)
    ),
    max_leaves=5,
)


@given(st.lists(st.dictionaries(st.sampled_from(FIELDS.split()), ANY_JSON, max_size=2), max_size=8))
def test_no_row_crashes_the_reader_or_makes_an_invalid_message(tmp_path_factory, changes):
    rows = [{**base, **change} for change in changes for base in (doc(), found("Ada", verdict=1))]
    data = tmp_path_factory.mktemp("any")
    read(fill(data, documents=rows, extractions=rows, gold=rows))
    write(data / "verdicts/x.jsonl", *rows)
    for source in sources_in(data):
        for chunk in chunks_of(source, Settings()):
            for message in (*chunk.records, *chunk.problems):
                assert decode(encode(message)) == message
