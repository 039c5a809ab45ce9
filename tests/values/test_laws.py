"""Agreement, Proof and Normalising, on generated input."""

import json
from datetime import date
from decimal import Decimal

import jsonschema_rs
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.support.objects import fuse, fused, one_each, without_nulls
from veriroute.core.shapes.meeting import shapes_met
from veriroute.core.values.placeholders import is_placeholder
from veriroute.inputs.formats.json_text import parse_literal
from veriroute.inputs.objects import flatten
from veriroute.messages.candidates import Snapshot
from veriroute.settings import Settings

KEYS = st.sampled_from(["a", "A", "b", "a_b", "aB", "n", "N", "total", "id", "items", "data", "名"])
WORDS = st.sampled_from(["x", "Yes", "no", "Pen", "pen", "5", "5.0", "007", "1.234", "$5", "5%"])
PIECES = st.sampled_from(
    [
        *"0123456789.,:/-+ ()$€%eEThHmMkx'²§万年月日時@",
        *("12", "000", "2026", "am", "kg", "Mar", "°C", "dB", "EUR", "CR", "million", "令和", "Z"),
    ]
)
JUNK = st.lists(PIECES, min_size=1, max_size=9).map("".join)
TEXT = (WORDS | JUNK | st.text(min_size=1, max_size=8)).filter(
    lambda text: text == text.strip() and "\0" not in text and not is_placeholder(text)
)
SCALARS = (
    TEXT | st.booleans() | st.integers(-2, 2) | st.floats(allow_nan=False, allow_infinity=False)
)
JSON = st.recursive(
    SCALARS | st.none(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=14,
)
OBJECTS = st.dictionaries(KEYS, JSON, min_size=1, max_size=4)
SETTINGS = Settings()
SCHEMA = {
    "properties": {
        "a": {"type": "array", "items": {"properties": {"n": {"type": "integer"}}}},
        "b": {"type": "array", "prefixItems": [{"type": "string"}, {"type": "boolean"}]},
        "total": {"type": ["number", "null"]},
        "data": {"$ref": "#"},
    },
    "type": "object",
    "required": ["a", "total"],
    "additionalProperties": False,
}


def as_json(value):
    """Equal only if the keys' order and the values' JSON types are too."""
    return json.dumps(without_nulls(value))


@settings(max_examples=80)
@given(st.lists(OBJECTS, min_size=1, max_size=3), st.integers(1, 4))
def test_what_every_system_gives_is_exported(objects, systems):
    documents = fuse({f"s{n}": objects for n in range(systems)}).documents()
    outputs = {row["doc_id"]: as_json(row["output"]) for row in documents}
    assert [outputs[str(n)] for n in range(len(objects))] == list(map(as_json, objects))


@settings(max_examples=150)
@given(st.lists(OBJECTS, min_size=2, max_size=4))
def test_shapes_meet_without_losing_a_value(objects):
    def values(reports):
        return {s: sorted(v.value for v in own if v.kind != "null") for s, own in reports.items()}

    reports = {
        f"s{n}": flatten(parse_literal(json.dumps(one)), ()) for n, one in enumerate(objects)
    }
    met = shapes_met(Snapshot(doc_id="1", revision="", reports=reports), SETTINGS)
    assert values(met.snapshot.reports) == values(reports)


@settings(max_examples=40)
@given(st.lists(OBJECTS, min_size=2, max_size=4), st.sampled_from([None, SCHEMA]))
def test_objects_of_any_shapes_can_be_fused_and_exported(objects, schema):
    result = fuse({f"s{n}": one for n, one in enumerate(objects)}, schema=schema)
    (row,) = result.documents(normalized=True)
    assert len(result.tables()["documents"]) == 1
    if schema:
        assert jsonschema_rs.is_valid(schema, row["output"]) == (not row["schema_errors"])


@settings(max_examples=40)
@given(st.lists(JUNK | st.text(min_size=1), min_size=12, max_size=12))
def test_no_string_is_too_odd_for_any_type(values):
    kinds = ("number", "money", "quantity", "date", "time", "boolean", "code")
    outputs = {f"s{n}": dict.fromkeys((*kinds, "any"), value) for n, value in enumerate(values)}
    result = fuse(outputs, attributes={kind: {"type": kind} for kind in kinds})
    assert result.documents(normalized=True)[0]["doc_id"] == "0"


AMOUNT = st.fixed_dictionaries(
    {
        "1 sign": st.sampled_from(["", "-"]),
        "2 number": st.integers(1, 99_999).map(lambda cents: Decimal(cents) / 100),
        "3 multiplier": st.sampled_from(["", " million", " billion", " lakh", "万"]),
        "4 word": st.sampled_from([" USD", " EUR", " kg", " lb", " pcs", "%", " apples", " pears"]),
        "5 side": st.sampled_from(["", " CR", " DR", " max"]),
    }
)
MOMENT = st.fixed_dictionaries(
    {
        "1 word": st.sampled_from(["", "before ", "after "]),
        "2 day": st.dates(date(1900, 1, 1), date(2099, 1, 1)),
        "3 clock": st.times().map(lambda time: f" {time:%H:%M}"),
        "4 zone": st.sampled_from(["Z", "+02:00", " CST", " delayed"]),
    }
)
NAME = st.fixed_dictionaries(
    {
        "1 word": st.sampled_from(["HER", "CD", "Apt ", "Unit "]),
        "2 number": st.integers(1, 30),
        "3 sign": st.sampled_from(["", "-", "+", "A"]),
        "4 rest": st.sampled_from(["", " cells", " tumour"]),
    }
)


def spelled(parts):
    return "".join(str(parts[name]) for name in sorted(parts))


@settings(max_examples=150)
@given(
    st.sampled_from([AMOUNT, MOMENT, NAME]).flatmap(lambda kind: st.tuples(kind, kind)), st.data()
)
def test_one_word_sign_or_digit_makes_another_value(pair, data):
    one, other = pair
    part = data.draw(st.sampled_from(sorted(one)))
    assume(one[part] != other[part])
    assert len(fuse(one_each("x", spelled(one), spelled(one | {part: other[part]}))).facts) == 2


POWERS = {"": 0, " million": 6, " billion": 9, " lakh": 5, "万": 4}
STYLES = ["{:,.2f}", "{:.2f}", "{:.3f}", "{:,.0f}"]


@settings(max_examples=100)
@given(AMOUNT, st.sampled_from(STYLES), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_normalized_amount_is_the_amount_or_its_spelling(parts, style, marks):
    digits = style.format(parts["2 number"] * 37)
    written = spelled(parts | {"2 number": digits.translate(str.maketrans(",.", marks))})
    normalized = fused({"x": written}, {"x": written}, normalized=True)["output"]["x"]
    if normalized != written:
        number, _, word = str(normalized).partition(" ")
        meant = Decimal(parts["1 sign"] + digits.replace(",", "")).scaleb(
            POWERS[parts["3 multiplier"]]
        )
        # 1,234 USD is taken as grouped, as it is at the dollar's home.
        is_dollars = style == "{:.3f}" and marks[1] == "," and parts["4 word"] == " USD"
        assert Decimal(number) == meant or is_dollars
        assert word == parts["4 word"].strip() or parts["4 word"] in (" USD", " EUR")
        assert not parts["5 side"]


FORMATS = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%b %d, %Y", "%a %d %B %y", "%Y年%m月%d日", "%m/%Y"]


@settings(max_examples=100)
@given(st.dates(date(1900, 1, 1), date(2099, 1, 1)), st.sampled_from(FORMATS))
def test_a_normalized_date_is_the_date_or_its_spelling(day, form):
    written = day.strftime(form)
    normalized = fused({"x": written}, {"x": written}, normalized=True)["output"]["x"]
    assert normalized in (written, day.isoformat() if "%d" in form else day.isoformat()[:7])
