import pytest

from tests.ingest.folders import doc, fill
from tests.inputs.samples import ADA, EMOJI, OSLO, causes, reports


def span(start, end, attribute="person", doc_id="1", **more):
    return {"doc_id": doc_id, "attribute": attribute, "start": start, "end": end, **more}


@pytest.mark.parametrize(
    "rows",
    [
        [span(0, 7)],
        [span(0, 8, value="Ada Lee ")],
        [span(0, 8, value="ada lee")],
        [span(0, 7, value="▁Ada▁Lee")],
        [span(4, 7, "I-person"), span(0, 3, "B-person"), span(8, 11, "O")],
        [
            span(0, 2, "B-person", value="Ad"),
            span(2, 3, "B-person", value="##a"),
            span(3, 7, "L-person"),
        ],
        [span(0, 5, value="Ada L"), span(5, 7, value="##ee")],
    ],
)
def test_a_span_takes_the_text_at_its_offsets(data, rows):
    assert reports(data, *rows) == {"1": [ADA]}


def test_pieces_join_only_where_they_touch_and_agree(data):
    rows = (
        span(0, 3, "B-person"),
        span(4, 7, "B-person"),
        span(12, 15, "I-person"),
        span(19, 23, "I-place"),
    )
    assert reports(data, *rows) == {"1": ["person=Ada@0", "person=Bob@12", "person=Lee@4", OSLO]}


def test_a_label_that_only_looks_like_a_tag_stays(data):
    assert reports(data, span(0, 3, "E-mail")) == {"1": ["E-mail=Ada@0"]}


@pytest.mark.parametrize("has_text", [False, True])
@pytest.mark.parametrize(
    ("text", "start", "unit", "named"),
    [
        (EMOJI, 8, "utf-16", "UTF-16"),
        ("Så på Ada Lee went", 8, "utf-8", "bytes"),
        ("a\r\nb\r\nAda Lee", 4, "lf", "CRLF"),
    ],
)
def test_offsets_in_other_units_are_refused_until_the_unit_is_set(
    data, text, start, unit, named, has_text
):
    fill(data, documents=[doc("1", text)])
    row = {"doc_id": "1", "spans": [{"start": start, "end": start + 7, "label": "person"}]}
    (cause,) = causes(data, row | ({"text": text} if has_text else {}))
    assert named in cause
    assert f'unit = "{unit}"' in cause
    assert reports(data, unit=unit) == {"1": [f"person=Ada Lee@{text.index('Ada')}"]}


@pytest.mark.parametrize("start", [6, 8])
def test_doccano_and_azure_are_read_in_whichever_unit_they_counted(data, start):
    expected = {"3": ["person=Ada Lee@6"]}
    assert (
        reports(data, {"id": 3, "text": EMOJI, "label": [[start, start + 7, "person"]]}) == expected
    )
    entity = {"text": "Ada Lee", "category": "person", "offset": start, "length": 7}
    assert reports(data, {"id": "3", "entities": [entity]}) == expected


@pytest.mark.parametrize("none", ["-1", "NA", "NaN", "", "<NA>", "-1.0"])
def test_a_table_has_many_ways_to_say_no_offset(data, none):
    rows = (
        ",doc_id,attribute,value,start,end",
        "0,1.0,person,Ada Lee,0.0,7.0",
        f"1,1.0,place,NA,{none},{none}",
    )
    assert reports(data, *rows, name="x.csv") == {"1": [ADA, "place=NA"]}


def test_ignored_offsets_still_give_a_value_that_is_not_stated(data):
    assert reports(data, span(0, 7), ignore_offsets=True) == {"1": ["person=Ada Lee"]}
