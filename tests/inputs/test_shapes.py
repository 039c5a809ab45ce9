import json

import pandas as pd
import pytest

from tests.ingest.folders import write
from tests.inputs.samples import ADA, OSLO, TEXT, TEXTS, causes, read, reports, said
from veriroute.inputs.inspection import inspect_folder
from veriroute.inputs.memory import read_memory
from veriroute.settings import Settings

SPANS = [("person", "Ada Lee", 0, 7), ("place", "Oslo", 19, 23)]

# A tool's key for its list, and one element of it.
TOOLS = {
    "plain": ("extractions", lambda a, v, s, e: {"attribute": a, "value": v, "start": s, "end": e}),
    "hugging-face": (
        "ner",
        lambda a, v, s, e: {"entity_group": a, "score": 0.5, "word": v, "start": s, "end": e},
    ),
    "gliner": (
        "entities",
        lambda a, v, s, e: {"start": s, "end": e, "text": v, "label": a, "score": 0.5},
    ),
    "spacy": ("ents", lambda a, v, s, e: {"start": s, "end": e, "label": a}),
    "prodigy": (
        "spans",
        lambda a, v, s, e: {"start": s, "end": e, "token_start": 0, "token_end": 1, "label": a},
    ),
    "doccano": ("entities", lambda a, v, s, e: {"label": a, "start_offset": s, "end_offset": e}),
    "langextract": (
        "extractions",
        lambda a, v, s, e: {
            "extraction_class": a,
            "extraction_text": v,
            "char_interval": {"start_pos": s, "end_pos": e},
            "attributes": {"k": "v"},
        },
    ),
    "presidio": (
        "pii",
        lambda a, v, s, e: {
            "entity_type": a,
            "start": s,
            "end": e,
            "score": 0.5,
            "analysis_explanation": None,
        },
    ),
    "comprehend": (
        "Entities",
        lambda a, v, s, e: {"Score": 0.5, "Type": a, "Text": v, "BeginOffset": s, "EndOffset": e},
    ),
    "azure": (
        "entities",
        lambda a, v, s, e: {
            "text": v,
            "category": a,
            "offset": s,
            "length": e - s,
            "confidence_score": 0.5,
        },
    ),
    "labelled": ("label", lambda a, v, s, e: {"start": s, "end": e, "text": v, "labels": [a]}),
}


@pytest.mark.parametrize(
    "form", ["jsonl", "json", "cell", "flat.csv", "flat.parquet", "flat.xlsx", "frame"]
)
@pytest.mark.parametrize("tool", TOOLS)
def test_each_tools_output_is_read_nested_or_flattened(data, tool, form):
    key, element = TOOLS[tool]
    rows = [{"doc_id": "1", key: [element(*span) for span in SPANS]}]
    flat, path = pd.json_normalize(rows, key, "doc_id"), data / "extractions" / "x"
    path.parent.mkdir()
    if form == "frame":
        folder = read_memory(
            Settings(), extractions={"x": flat}, documents=data / "documents.jsonl"
        )
        assert said(folder.snapshots[0].reports["x"]) == [ADA, OSLO]
        return
    {
        "jsonl": lambda: write(path.with_suffix(".jsonl"), *rows),
        "json": lambda: write(path.with_suffix(".json"), json.dumps(rows, indent=2)),
        "cell": lambda: pd.DataFrame(rows).to_csv(path.with_suffix(".csv")),
        "flat.csv": lambda: flat.to_csv(path.with_suffix(".csv")),
        "flat.parquet": lambda: flat.to_parquet(path.with_suffix(".parquet")),
        "flat.xlsx": lambda: flat.to_excel(path.with_suffix(".xlsx"), engine="xlsxwriter"),
    }[form]()
    assert reports(data) == {"1": [ADA, OSLO]}
    if form == "jsonl":
        assert [file.shape for file in inspect_folder(data, Settings()).files] == [tool]


AZURE = {"text": "Oslo", "category": "place", "offset": 19, "length": 4}
AZURE_RESULTS = {"documents": [{"id": "1", "entities": [AZURE]}], "errors": []}
FUZZY = {
    "extraction_class": "place",
    "extraction_text": "Oslo, Norway",
    "char_interval": {"start_pos": 19, "end_pos": 23},
    "alignment_status": "match_lesser",
}
COMPREHEND = {"Type": "place", "BeginOffset": 19, "EndOffset": 23}


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"id": 57, "text": TEXT, "label": [[19, 23, "place"]], "Comments": []}, [OSLO]),
        ({"text": TEXT, "entities": [[19, 23, "place"]]}, [OSLO]),
        ({"doc_id": 1, "ents": [["Oslo", "place"]]}, ["place=Oslo"]),
        (
            {
                "doc_id": 1,
                "entities": {"place": [{"text": "Oslo", "start": 19, "end": 23}], "x": []},
            },
            [OSLO],
        ),
        ({"doc_id": 1, "entities": [{"name": "Oslo", "type": "place"}]}, ["place=Oslo"]),
        ({"doc_id": 1, "text": TEXT, "label": "place", "start": 19, "end": 23}, [OSLO]),
        ({"doc_id": 1, "triples": [["Ada", "met", "Bob"]]}, ["Ada|met=Bob"]),
        (
            {"doc_id": 1, "triplets": [{"head": "Ada", "type": "met", "tail": "Bob"}]},
            ["Ada|met=Bob"],
        ),
        ({"doc_id": 1, "subject": "Ada", "predicate": "met", "object": "Bob"}, ["Ada|met=Bob"]),
        ({"doc_id": 1, "subject": "Ada", "output": {"met": "Bob"}}, ["Ada|met=Bob"]),
        (
            {"doc_id": 1, "attribute": "person", "value": ["Ada", "Bob"]},
            ["person=Ada", "person=Bob"],
        ),
        ({"results": AZURE_RESULTS}, [OSLO]),
        ({"Entities": [COMPREHEND], "File": "1.txt"}, [OSLO]),
        ({"ResultList": [{"Index": 1, "Entities": [COMPREHEND]}], "ErrorList": []}, [OSLO]),
        (
            {"doc_id": {"0": "1"}, "attribute": {"0": "place"}, "value": {"0": "Oslo"}},
            ["place=Oslo"],
        ),
        ({"1": {"place": "Oslo"}}, ["place=Oslo"]),
        (json.dumps([TEXT, {"entities": [[19, 23, "place"]]}]), [OSLO]),
        (
            {
                "id": 9,
                "data": {"text": TEXT},
                "annotations": [
                    {
                        "result": [
                            {"value": {"start": 19, "end": 23, "labels": ["place"]}},
                            {"value": {"choices": ["news"]}},
                        ]
                    }
                ],
            },
            [OSLO],
        ),
        (
            {"doc_id": 1, "response": '{"place": "Oslo"}', "done": True, "eval_count": 3},
            ["place=Oslo"],
        ),
        ({"doc_id": 1, "raw_response": '{"place": "Oslo"}'}, ["place=Oslo"]),
        (
            {"doc_id": 1, "ner": [{"entity": "B-place", "word": word} for word in ("Os", "##lo")]},
            ["place=Oslo"],
        ),
        ({"doc_id": 1, "output": {"entities": {"place": ["Oslo"]}}}, ["place=Oslo"]),
        ({"doc_id": 1, "entities": [[AZURE]], "language": "en"}, [OSLO]),
        ({"doc_id": 1, "text": "Oslo", "label": "place", "sentence": 1}, ["place=Oslo"]),
        ({"jobId": "j", "tasks": {"items": [{"results": AZURE_RESULTS}]}}, [OSLO]),
        ({"doc_id": 1, "extractions": [FUZZY]}, ["place=Oslo, Norway"]),
        # These only look like lists of values.
        (
            {"doc_id": 1, "phones": [{"type": "home", "value": "5"}]},
            ["phones.type=home", "phones.value=5"],
        ),
        ({"doc_id": 1, "name": "Ada", "type": "memo"}, ["name=Ada", "type=memo"]),
        ({"doc_id": 1, "subject": "Hello", "score": 4}, ["score=4", "subject=Hello"]),
        ({"doc_id": 1, "text": TEXT, "label": "news", "score": 0.8}, ["label=news"]),
        ({"doc_id": 1, "employer": {"name": "Acme"}}, ["employer.name=Acme"]),
        ({"doc_id": 1, "start": "May", "end": "June"}, ["end=June", "start=May"]),
    ],
    ids=lambda case: str(case)[:50],
)
def test_a_row_is_read_as_its_author_meant(data, row, expected):
    assert reports(data, row, name="x.json") == {"1": expected}


def test_one_table_may_hold_systems_of_different_shapes(data):
    rows = [
        {"system": "a", "doc_id": 1, "attribute": "place", "value": "Oslo", "start": 19, "end": 23},
        {"system": "b", "doc_id": 1, "place": "Oslo"},
        {"system": "c", "doc_id": 1, "output": {"place": "Oslo"}},
        {"system": "d", "doc_id": 1, "spans": [{"start": 19, "end": 23, "label": "place"}]},
        {"system": "e", "doc_id": 1},
    ]
    for given in (rows, pd.DataFrame(rows)):
        folder = read_memory(Settings(), extractions=given, documents=data / "documents.jsonl")
        assert {name: said(own) for name, own in folder.snapshots[0].reports.items()} == {
            "a": [OSLO], "b": ["place=Oslo"], "c": ["place=Oslo"], "d": [OSLO], "e": [],
        }  # fmt: skip


def test_skweaks_groups_are_systems_and_spacys_are_not(data):
    ada, oslo = ({"start": s, "end": e, "label": a} for a, _, s, e in SPANS)
    write(
        data / "extractions/weak.jsonl",
        {"doc_id": 1, "spans": {"caps": [ada], "list": [oslo], "none": [], "hmm": [ada]}},
    )
    write(data / "extractions/x.jsonl", {"doc_id": 1, "spans": {"person": [ada], "place": [oslo]}})
    found = {name: said(own) for name, own in read(data).snapshots[0].reports.items()}
    assert found == {"caps": [ADA], "list": [OSLO], "none": [], "x": [ADA, OSLO]}


def test_comprehends_lines_are_documents_that_follow_each_other_from_file_to_file(data):
    write(data / "documents.jsonl", *({"doc_id": n, "text": TEXT} for n in (0, 1, 2, "c.txt:0")))
    places = ("b.txt", 0), ("a.txt", 1), ("c.txt", 0)
    rows = ({"Entities": [COMPREHEND], "File": file, "Line": line} for file, line in places)
    assert reports(data, *rows) == {"1": [OSLO], "2": [OSLO], "c.txt:0": [OSLO]}


def test_settings_say_where_each_part_is_and_rename_attributes(data):
    hits = [{"k": "LOC", "at": [19, 4], "p": 7}, {"k": "MISC", "at": [0, 3]}]
    own = {
        "id": "job.doc",
        "rows": "found.hits",
        "attribute": "k",
        "start": "at[0]",
        "length": "at[1]",
        "score": "p",
    }
    row = {"job": {"doc": "1"}, "found": {"hits": hits}}
    assert reports(data, row, attributes={"loc": "place", "MISC": ""}, **own) == {"1": [OSLO]}


def test_settings_name_a_tables_columns(data):
    rows = "Export of May", "Case No,Surface form", "1,Oslo"
    own = {"id": "Case No", "attribute": "'place'", "value": "Surface form"}
    assert reports(data, *rows, name="x.csv", **own) == {"1": ["place=Oslo"]}


def test_renaming_a_list_renames_its_cells(data):
    write(data / "extractions/x.jsonl", {"doc_id": 1, "output": {"lines": [{"n": 2}]}})
    (cell,) = (
        read(data, systems={"x": {"attributes": {"lines": "items"}}}).snapshots[0].reports["x"]
    )
    assert (cell.attribute, cell.path) == ("items.n", ("items", 0, "n"))


def test_an_ambiguous_file_gets_one_message_and_the_setting_settles_it(data):
    rows = "doc_id,name,type,price", "1,Ada,person,1", "1,Oslo,place,2"
    (cause,) = causes(data, *rows, name="x.csv")
    assert '`shape = "labelled"` or `shape = "object"` under [systems.x]' in cause
    assert reports(data, shape="labelled") == {"1": ["person=Ada", "place=Oslo"]}
    assert "price=2" in reports(data, shape="object")["1"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"doc_id": 1, "entities": [{"kind": "place", "start": 19, "end": 23}]}, "look like spans"),
        ({"doc_id": 1, "tokens": ["Oslo"], "ner_tags": ["B-place"]}, "import conll"),
        ({"doc_id": 1, "field": "place", "guess": "Oslo"}, '`value = "guess"`'),
        ({"key": 1, "place": "Oslo"}, '`id = "FIELD"`'),
    ],
)
def test_a_shape_that_is_not_known_is_not_taken_for_an_object(data, row, cause):
    (only,) = causes(data, row, row)
    assert cause in only


def test_a_row_of_another_shape_is_refused_and_not_taken_for_an_object(data):
    good = {"doc_id": 1, "attribute": "place", "value": "Oslo"}
    (cause,) = causes(data, good, good, {"doc_id": 1, "atribute": "place", "vaule": "Oslo"})
    assert "does not have the shape of the others" in cause


def test_rows_without_a_document_list_bring_their_own(tmp_path):
    write(tmp_path / "extractions/a.jsonl", {"doc_id": "1", "text": TEXT, "spans": []})
    write(tmp_path / "extractions/b.jsonl", {"doc_id": "1", "n": 1}, {"doc_id": "2", "n": 2})
    folder = read(tmp_path)
    assert [folder.texts[snapshot.revision] for snapshot in folder.snapshots] == [TEXT, ""]


def test_documents_may_call_their_fields_otherwise(data):
    write(data / "documents.jsonl", *({"id": key, "content": text} for key, text in TEXTS.items()))
    assert list(read(data).texts.values()) == list(TEXTS.values())


def test_check_shows_the_reading_and_tells_one_cause_once(data):
    rows = [f"1,Oslo,place,0.5,{n},{n + 4},v2" for n in (19, *range(30, 90))]
    write(data / "extractions/x.csv", "doc_id,text,label,score,start,end,run", *rows)
    report = inspect_folder(data, Settings())
    (file,), (cause,) = report.files, report.causes
    assert (file.fields["attribute"], file.fields["value"], file.ignored) == (
        "label",
        "text",
        ["run"],
    )
    assert file.first_row == "document 1: place = 'Oslo' at 19 to 23 (0.5)"
    assert cause.count == len(report.problems) == 60
