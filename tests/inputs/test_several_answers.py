"""Several answers by one system on one document are its one vote."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ingest.folders import write
from tests.inputs.samples import read, reports, said
from veriroute.inputs.combining import added, voted
from veriroute.inputs.inspection import inspect_folder
from veriroute.inputs.objects import flatten
from veriroute.settings import Settings


def line(name, qty=1):
    return {"name": name, "qty": qty, "unit": "pcs", "amount": 7 * len(name), "code": name[:2]}


PEN, INK, PAD, TAPE = map(line, ["Pen", "Blue ink", "Notepad", "Packing tape"])


def cells(values):
    return [(value.path or value.attribute, value.value) for value in values]


def report(data, rows, **own):
    write(data / "extractions/x.jsonl", *({"doc_id": 1, **row} for row in rows))
    return cells(read(data, systems={"x": own}).snapshots[0].reports["x"])


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        # Samples and retries
        ([{"ref": "A", "total": n} for n in (9, 5, 5.0)], {"ref": "A", "total": 5.0}),
        ([{"total": n} for n in (5, 5, 9)], {"total": 5}),
        ([{"ref": "A", "total": n} for n in (5, 9)], {"ref": "A", "total": 9}),
        ([{"lines": [PEN, PEN, INK]}] * 2, {"lines": [PEN, PEN, INK]}),
        ([{"lines": [PEN]}, {"lines": [PEN, INK, PAD]}], {"lines": [PEN, INK, PAD]}),
        ([{"lines": [PEN, INK, PAD]}, {"lines": [PEN, PAD]}], {"lines": [PEN, INK, PAD]}),
        ([{"lines": [line("Pen", 7)]}, {"lines": [PEN]}], {"lines": [PEN]}),
        (
            [
                {"po": None, "lines": [line("Pen", 7), INK, PAD]},
                {"po": "X", "lines": [PEN, INK, PAD, TAPE]},
                {"po": None, "lines": [PEN, line("Blue ink", 4), PAD]},
            ],
            {"po": None, "lines": [PEN, INK, PAD]},
        ),
        # Pages
        (
            [
                {"ref": "A", "total": None, "lines": [TAPE, PEN]},
                {"ref": "A", "total": 9, "lines": [INK]},
                {"ref": "A", "total": None, "lines": []},
            ],
            {"ref": "A", "total": 9, "lines": [TAPE, PEN, INK]},
        ),
        (
            [{"to": [TAPE], "lines": [one]} for one in (PEN, INK)],
            {"to": [TAPE], "lines": [PEN, INK]},
        ),
        (
            [{"lines": [own]} for own in (PEN, PEN | {"qty": 2}, INK)],
            {"lines": [PEN, PEN | {"qty": 2}, INK]},
        ),
        ([{"lines": own} for own in ([TAPE], [INK], [TAPE])], {"lines": [TAPE, INK]}),
        ([{"ref": "A", "total": n} for n in (None, None, 9)], {"ref": "A", "total": 9}),
        ([{"who": ["Ada", own]} for own in ("Bob", "Eve")], {"who": ["Ada", "Bob", "Eve"]}),
        ([{"paid": own} for own in ([200, 150], [200, 90])], {"paid": [200, 150, 200, 90]}),
        (
            [{"rent": [{"to": "Bob", "n": 9, "day": d} for d in own]} for own in ((1, 2), (3, 4))],
            {"rent": [{"to": "Bob", "n": 9, "day": day} for day in (1, 2, 3, 4)]},
        ),
    ],
)
def test_samples_vote_and_pages_add_up(data, outputs, expected):
    found = report(data, ({"output": output} for output in outputs))
    assert found == report(data, [{"output": expected}])


def test_a_row_may_say_which_page_or_sample_it_is(data):
    def lines(*own):
        return report(data, [{"output": {"lines": own}}])

    pages = [{"page": n, "output": {"lines": [one]}} for n, one in ((10, INK), (2, PEN), (2, PEN))]
    assert report(data, pages) == lines(PEN, INK)
    samples = [{"sample": n, "output": {"lines": [one]}} for n, one in enumerate((INK, PEN, PEN))]
    assert report(data, samples) == lines(PEN)


def test_the_settings_may_say_what_several_answers_are(data):
    rows = [{"output": {"name": name}} for name in ("Ada", "Bob")]
    assert report(data, rows, answers="samples") == [("name", "Bob")]
    assert report(data, [*rows, rows[0]], answers="parts") == [("name", "Ada"), ("name", "Bob")]


def test_check_says_that_there_are_several_answers(data):
    report(data, [{"output": {"n": 1}}] * 3)
    assert any("x (2)" in line for line in inspect_folder(data, Settings()).conclusions)


def test_a_tables_rows_add_up_though_they_share_most_cells(data):
    rows = "doc_id,ref,day,name", "1,A,2,Pen", "1,A,2,Ink", "1,A,2,Pad"
    expected = ["day=2", "name=Ink", "name=Pad", "name=Pen", "ref=A"]
    assert reports(data, *rows, name="x.csv") == {"1": expected}


def test_json_in_a_string_is_decoded_only_where_another_system_has_the_list(data):
    output = {"lines": json.dumps([{"n": 1}]), "note": "[1]"}
    write(data / "extractions/x.jsonl", {"doc_id": 1, "output": output})
    assert said(read(data).snapshots[0].reports["x"]) == ['lines=[{"n": 1}]', "note=[1]"]
    write(data / "extractions/y.jsonl", {"doc_id": 1, "output": {"lines": [{"n": 2}]}})
    assert cells(read(data).snapshots[0].reports["x"]) == [
        (("lines", 0, "n"), "1"),
        ("note", "[1]"),
    ]


KEYS = st.sampled_from("abc")
JSON = st.recursive(
    st.sampled_from([None, True, 1, 2, "x", "y"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(KEYS, JSON, min_size=1)


@given(OBJECTS, st.integers(2, 3))
def test_equal_samples_or_parts_give_the_answer_unchanged(output, count):
    answer = flatten(output, ())
    assert voted([answer] * count) == added([answer] * count) == answer


@given(st.lists(OBJECTS, min_size=2, max_size=3))
def test_parts_lose_no_value_and_samples_invent_none(outputs):
    answers = [flatten(output, ()) for output in outputs]
    everything = {one for answer in answers for one in said(answer)}
    assert set(said(added(answers))) == everything
    assert set(said(voted(answers))) <= everything
