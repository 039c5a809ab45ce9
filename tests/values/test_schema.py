import datetime
import json
from decimal import Decimal
from enum import Enum
from typing import Literal

import jsonschema_rs
import pytest
from pydantic import BaseModel, ConfigDict, Field

import veriroute
from tests.support.objects import fuse, fused
from veriroute.errors import VerirouteError
from veriroute.settings import settings_from


class Currency(Enum):
    EUR = "EUR"
    USD = "USD"


class Line(BaseModel):
    name: str
    qty: int = Field(gt=0)
    parts: list["Line"] = []


class Card(BaseModel):
    kind: Literal["credit_card"]
    last_four: str


class Cash(BaseModel):
    kind: Literal["cash"]


class Invoice(BaseModel):
    model_config = ConfigDict(extra="forbid")
    number: str = Field(pattern=r"^[A-Z]*-?\d+$", description="As printed.")
    total: float
    currency: Currency = Currency.EUR
    tax: Decimal | None = None
    due: datetime.date | None = None
    sent: datetime.datetime | None = None
    paid: bool = False
    payment: Card | Cash | None = Field(None, discriminator="kind")
    span: tuple[int, str] = (0, "")
    rates: dict[str, float] = {}
    tags: list[str]
    lines: list[Line] = []


LEAST = {"number": "A-1", "total": 5, "tags": []}


def test_the_output_comes_in_the_models_types():
    written = {
        **{"Number": 4711, "total": "$1,080.50", "currency": "usd", "due": "March 4, 2026"},
        **{"sent": "4 March 2026 2:55 PM", "paid": "yes", "span": ["3", 4], "notes": "Thanks"},
        "payment": {"kind": "Credit Card", "lastFour": 2931},
        "rates": {"reduced": "7.0"},
        "lines": {"name": "Pen", "qty": 2.0, "parts": [{"name": "Cap", "qty": "1,500"}]},
    }
    row = fused(*[{"invoice": written}] * 3, schema=Invoice)
    assert row["schema_errors"] == []
    assert row["output"] == {
        **{"number": "4711", "total": 1080.5, "currency": "USD", "due": "2026-03-04"},
        **{"sent": "2026-03-04T14:55:00", "paid": True, "span": [3, "4"], "tags": []},
        "payment": {"kind": "credit_card", "last_four": "2931"},
        "rates": {"reduced": 7},
        "lines": [{"name": "Pen", "qty": 2, "parts": [{"name": "Cap", "qty": 1500}]}],
    }
    Invoice.model_validate_json(json.dumps(row["output"]), strict=True)


def test_no_value_is_written_as_the_schema_allows():
    nothing = {"due": "N/A", "paid": None, "lines": None, "payment": {"kind": None}, "tags": None}
    row = fused(*[LEAST | nothing] * 2, schema=Invoice)
    assert (row["output"], row["schema_errors"]) == (LEAST | {"due": None, "payment": None}, [])


def test_an_invalid_value_loses_to_a_valid_one():
    invalid = LEAST | {"number": "see above", "total": "five"}
    assert fused(invalid, invalid, LEAST, schema=Invoice)["output"] == LEAST


def test_an_invalid_value_loses_to_as_many_nulls():
    assert (
        fused(LEAST | {"due": "soon"}, LEAST | {"due": None}, schema=Invoice)["output"]["due"]
        is None
    )


def test_a_document_that_still_fails_says_where_and_why(tmp_path):
    broken = {
        "total": "five",
        "lines": [{"name": "Pen", "qty": 0}],
        "payment": {"kind": "credit_card"},
    }
    result = fuse({"a": broken, "b": broken}, schema=Invoice)
    row = result.documents()[0]
    assert row["output"]["total"] == "five"
    places = [error.partition(":")[0] for error in row["schema_errors"]]
    assert places == ["lines[0].qty", "payment", "the document", "total"]
    tables = result.tables()
    assert '"number" is a required' in tables["documents"][":schema_errors"].item()
    assert ":schema_errors" not in tables["lines"]


def test_a_unit_is_dropped_for_a_number_only_if_it_is_the_attributes_own():
    schema = {"properties": {"w": {"type": "number"}}}
    outputs = [{"w": weight} for weight in ("5 kg", "7 kg", "9 lb")]
    for given, valid in ((outputs[:2], [5, 7]), (outputs, ["5 kg", "7 kg", "9 lb"])):
        assert [
            row["output"]["w"] for row in fuse({"a": given}, schema=schema).documents()
        ] == valid


def test_a_string_is_neither_read_as_another_type_nor_normalized():
    schema = {"properties": {key: {"type": "string"} for key in "abc"}}
    written = {"a": "March 4, 2026", "b": "1,080.00", "c": "yes"}
    assert fused(written, written, schema=schema, normalized=True)["output"] == written


def test_a_list_may_be_the_whole_answer():
    lines = [{"name": "Pen", "qty": 2}]
    row = fused(lines, {"lines": lines}, lines[0], schema=list[Line])
    assert (row["output"], row["schema_errors"]) == (lines, [])


def test_each_category_has_its_schema_and_a_saved_model_keeps_them(tmp_path):
    kinds = {"bill": "integer", "*": "string"}
    schemas = {name: {"properties": {"x": {"type": kind}}} for name, kind in kinds.items()}
    documents = [{"doc_id": name, "text": "", "category": name} for name in ("bill", "note")]
    rows = [{"doc_id": name, "system": "a", "output": {"x": "007"}} for name in ("bill", "note")]
    veriroute.fit(rows, documents, schema=schemas).save(tmp_path / "model")
    applied = veriroute.load(tmp_path / "model").apply(rows, documents)
    assert [row["output"]["x"] for row in applied.documents()] == [7, "007"]


def test_a_schema_fills_in_what_the_settings_leave_unset():
    given = {"json_schema": Invoice, "attributes": {"due": {"type": "text"}}}
    settings = settings_from(given, "settings")
    names = ("number", "due", "currency", "tags", "lines.qty")
    assert [(a.type, a.single_valued, a.allowed) for a in map(settings.attribute, names)] == [
        ("string", True, None),
        ("text", True, None),
        ("string", True, ["EUR", "USD"]),
        ("string", False, None),
        ("number", True, None),
    ]
    assert settings.attribute("number").description == "As printed."


CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "additionalProperties": False}
POSITIVE = {"type": "number", "exclusiveMinimum": 0}
STRICT = {
    "type": "object",
    "properties": {"to": {"anyOf": [{"$ref": "#/$defs/City"}, {"type": "null"}]}, "n": POSITIVE},
    "required": ["to", "n"],
    "additionalProperties": False,
    "$defs": {"City": CITY},
}
WRITERS = {
    "OpenAI chat": {"type": "json_schema", "json_schema": {"name": "x", "schema": STRICT}},
    "OpenAI responses": {"text": {"format": {"type": "json_schema", "schema": STRICT}}},
    "OpenAI tool": {"type": "function", "function": {"name": "x", "parameters": STRICT}},
    "Anthropic tool": {"name": "x", "description": "y", "input_schema": STRICT},
    "Zod 3, named": {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$ref": "#/definitions/x",
        "definitions": {
            "x": {
                "type": "object",
                "properties": {
                    "from": {"anyOf": [{"anyOf": [{"not": {}}, CITY]}, {"type": "null"}]},
                    "to": {"$ref": "#/definitions/x/properties/from/anyOf/0/anyOf/1"},
                    "pair": {"type": "array", "items": [POSITIVE, POSITIVE]},
                    "n": POSITIVE,
                },
            }
        },
    },
    "Zod 3, for OpenAI": {
        "$schema": "https://json-schema.org/draft/2019-09/schema#",
        "type": "object",
        "properties": {
            "to": CITY | {"nullable": True},
            "n": {"type": "number", "minimum": 0, "exclusiveMinimum": True},
        },
    },
    "Zod 4, recursive": {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "allOf": [
            {"type": "object", "properties": {"next": {"$ref": "#"}, "to": CITY}},
            {"type": "object", "properties": {"n": POSITIVE}},
        ],
    },
}


@pytest.mark.parametrize("schema", WRITERS.values(), ids=WRITERS)
def test_schemas_load_as_their_libraries_write_them(schema):
    row = fused({"to": {"City": 7, "zip": "1"}, "n": "1.50"}, schema=schema)
    assert (row["output"], row["schema_errors"]) == ({"to": {"city": "7"}, "n": 1.5}, [])
    assert fused({"to": None, "n": 0}, schema=schema)["schema_errors"]


def test_a_schema_may_refer_to_the_files_beside_it(tmp_path):
    parts = {"$defs": {"n": {"$ref": "#/$defs/whole"}, "whole": {"type": "integer"}}}
    (tmp_path / "parts.json").write_text(json.dumps(parts))
    (tmp_path / "a.json").write_text('{"properties": {"n": {"$ref": "parts.json#/$defs/n"}}}')
    saved = settings_from({"json_schema": tmp_path / "a.json"}, "settings").model_dump(mode="json")
    (tmp_path / "parts.json").unlink()
    assert fused({"n": "5"}, schema=saved["json_schema"])["output"] == {"n": 5}


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("missing.json", "No such file"),
        ({}, "describes no object"),
        ({"type": "objet"}, "objet"),
        ({"properties": {"a": {"$ref": "#/$defs/gone"}}}, "gone"),
        ({"properties": {"a": {"$ref": "other.json"}}}, "other.json"),
        ({"properties": {"a": {"$ref": "#/properties/a"}}}, "leads back to itself"),
        ({"bill": "missing.json"}, "bill: "),
    ],
)
def test_a_schema_that_cannot_be_used_is_refused_with_the_cause(schema, cause):
    with pytest.raises(VerirouteError, match=f"json_schema: .*{cause}"):
        settings_from({"json_schema": schema}, "settings")


def test_whatever_is_exported_is_valid_or_says_why_not(shared_data):
    names = sorted(path.stem for path in (shared_data / "raw/docubench-schemas").iterdir())[:8]
    schemas = {name: shared_data / f"raw/docubench-schemas/{name}.json" for name in names}
    lines = (shared_data / "docubench/extractions.jsonl").read_text().splitlines()
    rows = [row for row in map(json.loads, lines) if row["doc_id"] in names]
    documents = [{"doc_id": name, "text": "", "category": name} for name in names]
    for row in veriroute.fuse(rows, documents, schema=schemas).documents():
        schema = json.loads(schemas[row["doc_id"]].read_text())
        assert jsonschema_rs.is_valid(schema, row["output"]) == (not row["schema_errors"])


def test_a_long_value_keeps_its_cause_and_a_huge_number_is_no_crash():
    row = fused('{"number": "1", "total": "%s", "tax": 1e999}' % ("five " * 99), schema=Invoice)
    assert row["schema_errors"][-1].endswith('is not of type "number"')
