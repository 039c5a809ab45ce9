import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import veriroute
from tests.support.objects import fuse, fused, one_each
from veriroute.core.profile.summary import conclusions
from veriroute.inputs.folder import read_folder
from veriroute.settings import Settings

LINES = [{"name": "Pen", "unit_price": 4}, {"name": "Ink", "unit_price": 9}]
RIGHT = {"invoice_total": 125.4, "vendor": {"name": "Alder", "city": "Oslo"}, "lines": LINES}
WRONG = RIGHT | {"invoice_total": 155.4}


def camel(value):
    return json.loads(json.dumps(value).replace("_t", "T").replace("_p", "P"))


RESHAPINGS = {
    "key style": camel,
    "wrapper": lambda one: {"invoice": one},
    "wrapper with a remark": lambda one: {"result": one, "remark": None},
    "two wrappers": lambda one: {"data": {"invoice": camel(one)}},
    "list of one": lambda one: [one],
    "wrapped list of one": lambda one: {"invoices": [one]},
    "value in a list": lambda one: one | {"invoice_total": [one["invoice_total"]]},
    "object in a list": lambda one: one | {"vendor": [one["vendor"]]},
    "wrapped list": lambda one: one | {"lines": {"line": one["lines"]}},
    "amount": lambda one: one | {"invoice_total": {"amount": one["invoice_total"], "unit": "EUR"}},
    "unnamed amount": lambda one: one | {"invoice_total": {"c": "EUR", "v": one["invoice_total"]}},
    "JSON in a string": lambda one: {"data": one | {"lines": json.dumps(one["lines"])}},
    "dots": lambda one: {"vendor.name": "Alder", "vendor.city": "Oslo"} | one | {"vendor": {}},
}


@pytest.mark.parametrize("reshape", RESHAPINGS.values(), ids=RESHAPINGS)
def test_a_system_with_another_shape_votes_with_the_others(reshape):
    for objects in ((reshape(WRONG), RIGHT, RIGHT), (WRONG, reshape(RIGHT), RIGHT)):
        result = fuse({f"s{n}": [one] * 8 for n, one in enumerate(objects)})
        output = result.documents()[0]["output"]
        assert {key: value for key, value in output.items() if value is not None} == RIGHT
        assert sorted(result.accepted.systems.map(len)) == [2] * 8 + [3] * 48


@pytest.mark.parametrize("name", ["wrapper", "wrapped list of one", "value in a list", "amount"])
def test_the_shape_of_most_systems_wins(name):
    reshape = RESHAPINGS[name]
    assert fused(RIGHT, reshape(WRONG), reshape(RIGHT))["output"] == reshape(RIGHT)


def test_each_place_has_the_shape_of_most_systems():
    odd = [
        RESHAPINGS[name](RIGHT) for name in ("value in a list", "object in a list", "wrapped list")
    ]
    assert fused(*odd)["output"] == RIGHT


def test_a_bare_list_votes_with_a_named_one():
    assert fused(LINES, {"lines": LINES[:1], "n": 2}, {"lines": LINES, "n": 2})["output"] == {
        "lines": LINES,
        "n": 2,
    }


def test_of_several_records_the_likest_votes_with_the_others_one():
    one, other = {"name": "Ada", "born": 1815}, {"name": "Bob", "born": 1900}
    assert fused([other, one], one, one | {"born": 1816})["output"] == one


def test_lists_with_other_names_and_other_values_stay_apart():
    facts = fuse({"a": {"people": [{"name": "Ada"}]}, "b": {"firms": [{"name": "Acme"}]}}).facts
    assert sorted(facts.attribute) == ["firms.name", "people.name"]


def test_check_says_what_was_joined_and_what_only_looks_alike(tmp_path):
    outputs = {
        "a": {"total": 5, "po": "P1"},
        "b": {"total": 5, "po": "P1"},
        "c": {"sum": 5, "po": ["P1"]},
    }
    rows = (json.dumps({"doc_id": "1", "system": s, "output": one}) for s, one in outputs.items())
    (tmp_path / "extractions.jsonl").write_text("\n".join(rows))
    joined, alike = conclusions(read_folder(tmp_path, Settings()).profile)
    assert "po in a list or not" in joined
    assert "sum and total" in alike


def test_what_is_empty_stays_so():
    empty = {"object": {}, "list": [], "null": None, "n": 1}
    assert fused(empty, empty)["output"] == empty


def listed(*lists):
    return fused(*({"x": one} for one in lists))["output"]["x"]


def test_each_repeat_in_a_list_needs_most_systems():
    assert listed([200, 200, 150], [200, 200, 150], [200, 150]) == [200, 200, 150]
    assert listed([200, 200, 150], [200, 150], [200, 150]) == [200, 150]


def test_gold_has_its_own_repeats():
    result = fuse(one_each("x", [5, 5, 5], [5, 5, 5]), gold={"x": [5, 7, 5]})
    assert sorted(result.documents()[0]["output"]["x"]) == [5, 5, 7]


@settings(max_examples=30)
@given(st.permutations(range(6)), st.permutations(range(6)), st.booleans())
def test_lists_and_keys_keep_the_order_of_most_systems(usual, other, as_items):
    def written(order):
        lists = [{"n": n} for n in order] if as_items else list(order)
        return {f"k{n}": n for n in order} | {"x": lists}

    output = fused(written(other), written(usual), written(usual))["output"]
    assert json.dumps(output) == json.dumps(written(usual))


def test_a_tables_rows_keep_their_columns():
    table = [["Pen", None, 2, 2], ["Stamp", "blue", 1, 9]]
    slipped = [["Pen", 2, 2], ["Stamp", "blue", 7, 9, "each"]]
    assert listed(table, slipped, [table[0], ["Stamp", "red", 1, 9]]) == table
    assert listed(*[[1, None, 1]] * 3) == [1, None, 1]


def test_a_fact_has_the_page_and_box_that_a_system_gave(tmp_path):
    row = {"doc_id": "1", "attribute": "total", "value": "5.00"}
    place = {"value": "5", "page": 2, "bbox": [0.1, 0.2, 0.3, 0.4]}
    rows = [row | {"system": "a"}, {"doc_id": "1", "system": "b", "output": {"total": place}}]
    result = veriroute.fuse([*rows, row | {"system": "a", "attribute": "vendor"}])
    found = result.facts.set_index("attribute")
    assert (found.page["total"], list(found.box["total"])) == (2, [0.1, 0.2, 0.3, 0.4])
    assert found.box["vendor"] is None
    for name in ("a.parquet", "a.xlsx", "a.csv"):
        result.export(tmp_path / name)
    assert '"[0.1,0.2,0.3,0.4]"' in (tmp_path / "a.csv").read_text()


@pytest.mark.parametrize(
    ("given", "attribute", "left"),
    [
        ([200, 150, 200], "x", [200, 150]),
        ([[200, 150], [150, 200]], "x.[2]", [[200, 150], [150, None]]),
    ],
)
def test_an_answer_on_the_second_of_two_equal_values_leaves_the_first(given, attribute, left):
    result = fuse({"a": {"x": given}, "b": {"x": given}, "c": {"data": {"x": given}}})
    facts = result.facts
    second = facts[(facts.attribute == attribute) & (facts.value == "200")].id.iloc[-1]
    assert result.answer({second: False}).documents()[0]["output"] == {"x": left}
