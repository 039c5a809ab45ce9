"""Document services' replies, written from their makers' types."""

import json

import pytest

from tests.ingest.folders import write
from tests.inputs.samples import causes, read, reports

BOX = (0.1, 0.2, 0.5, 0.25)
GEOMETRY = {"BoundingBox": {"Left": 0.1, "Top": 0.2, "Width": 0.4, "Height": 0.05}}


def cells(data, reply, **settings):
    write(data / "extractions/x/1.pdf.json", json.dumps(reply, indent=1))
    folder = read(data, **settings)
    assert folder.problems == []
    values = folder.snapshots[0].reports["x"]
    return {v.path or v.attribute: (v.value, v.score, v.page, v.box) for v in values}


def expense(kind, text, **more):
    detection = {"Text": text, "Confidence": 90, "Geometry": GEOMETRY}
    return {"Type": {"Text": kind}, "ValueDetection": detection, "PageNumber": 2, **more}


def test_textracts_expenses(data):
    summary = [
        expense("TOTAL", "$9"),
        expense("TOTAL", "$9", PageNumber=3),
        expense("CITY", "Oslo", GroupProperties=[{"Types": ["VENDOR"]}]),
        expense("OTHER", "7", LabelDetection={"Text": "Till:"}),
    ]
    line = {"LineItemExpenseFields": [expense("ITEM", "Pen"), expense("EXPENSE_ROW", "Pen 9")]}
    document = {"SummaryFields": summary, "LineItemGroups": [{"LineItems": [line]}] * 2}
    assert cells(data, {"ExpenseDocuments": [document]}) == {
        "TOTAL": ("$9", 90, 2, BOX),
        "VENDOR_CITY": ("Oslo", 90, 2, BOX),
        "Till": ("7", 90, 2, BOX),
        ("LineItems", 0, "ITEM"): ("Pen", 90, 2, BOX),
        ("LineItems", 1, "ITEM"): ("Pen", 90, 2, BOX),
    }


def block(name, kind, links=None, **more):
    related = [{"Type": link, "Ids": ids} for link, ids in (links or {}).items()]
    placed = {"Confidence": 90, "Geometry": GEOMETRY}
    return {"Id": name, "BlockType": kind, "Relationships": related, **placed, **more}


def test_textracts_queries_and_forms(data):
    blocks = [
        block("q1", "QUERY", Query={"Text": "Total?", "Alias": "total"}),
        block("q2", "QUERY", {"ANSWER": ["a"]}, Query={"Text": "Total?", "Alias": "total"}),
        block("q3", "QUERY", Query={"Text": "PO?"}),
        block("a", "QUERY_RESULT", Text="$9", Page=2),
        block("k", "KEY_VALUE_SET", {"VALUE": ["v"], "CHILD": ["w1"]}, EntityTypes=["KEY"]),
        block("v", "KEY_VALUE_SET", {"CHILD": ["w2", "w3"]}, EntityTypes=["VALUE"]),
        *(block(f"w{n}", "WORD", Text=word) for n, word in enumerate(["To:", "Ada", "Lee"], 1)),
    ]
    assert cells(data, {"Blocks": blocks}) == {
        "total": ("$9", 90, 2, BOX),
        "PO?": ("null", None, None, None),
        "To": ("Ada Lee", 90, 1, BOX),
    }


@pytest.mark.parametrize("from_rest", [True, False])
def test_azures_fields(data, from_rest):
    region = {"pageNumber": 2, "polygon": [1, 4, 5, 4, 5, 5, 1, 5]}
    placed = {"boundingRegions": [region], "confidence": 0.9}
    item = {
        "type": "object",
        "valueObject": {"Amount": {"type": "number", "content": "9", **placed}},
    }
    fields = {
        "Total": {"type": "currency", "valueCurrency": {"amount": 9.5}, **placed},
        "Paid": {
            "type": "selectionMark",
            "valueSelectionMark": "selected",
            "content": ":selected:",
        },
        "Items": {"type": "array", "valueArray": [item]},
    }
    pages = [{"pageNumber": n, "width": 5 * n, "height": 20} for n in (1, 2)]
    result = {"apiVersion": "1", "modelId": "m", "pages": pages, "documents": [{"fields": fields}]}
    reply = {"status": "succeeded", "analyzeResult": result} if from_rest else result
    assert cells(data, reply) == {
        "Total": ("9.5", 0.9, 2, BOX),
        "Paid": ("selected", None, None, None),
        ("Items", 0, "Amount"): ("9", 0.9, 2, BOX),
    }


def test_document_ais_entities_whose_zeros_are_left_out(data):
    first = {"boundingPoly": {"normalizedVertices": [{"y": 0.2}, {"x": 0.5, "y": 0.25}]}}
    second = {"page": "1", "bounding_poly": {"vertices": [{"x": 1, "y": 4}, {"x": 5, "y": 5}]}}
    cell = {"type_": "line/amount", "mention_text": "9", "page_anchor": {"page_refs": [second]}}
    vendor = {"textAnchor": {"textSegments": [{"endIndex": "4"}]}, "confidence": 0.9}
    entities = [
        {"type": "vendor", "pageAnchor": {"pageRefs": [first]}, **vendor},
        {"type": "line", "mentionText": "Pen 9", "properties": [cell]},
    ]
    pages = [{"pageNumber": n, "dimension": {"width": 10, "height": 20}} for n in (1, 2)]
    assert cells(
        data, {"document": {"text": "Acme Ltd", "pages": pages, "entities": entities}}
    ) == {
        "vendor": ("Acme", 0.9, 1, (0, 0.2, 0.5, 0.25)),
        ("line", 0, "amount"): ("9", None, 2, BOX),
    }


def test_llamaextracts_citations(data):
    citation = {
        "page": 2,
        "bounding_boxes": [{"x": 1, "y": 4, "w": 4, "h": 1}],
        "page_dimensions": {"width": 10, "height": 20},
    }
    about = {"lines": [{"n": {"confidence": 0.9, "citation": [citation]}}]}
    reply = {
        "status": "COMPLETED",
        "extract_result": {"lines": [{"n": 1}, {"n": 2}]},
        "extract_metadata": {"field_metadata": {"document_metadata": about}},
    }
    assert cells(data, reply) == {
        ("lines", 0, "n"): ("1", 0.9, 2, BOX),
        ("lines", 1, "n"): ("2", None, None, None),
    }


@pytest.mark.parametrize(
    ("marks", "page", "box"),
    [
        ({"page": 2, "bbox": BOX}, 2, BOX),
        ({"page": 2, "box_2d": [200, 100, 250, 500]}, 2, BOX),
        ({"bbox": {"x": 0.1, "y": 0.2, "width": 0.4, "height": 0.05}}, None, BOX),
        ({"page": 0, "bbox": [10, 20, 50, 25]}, None, None),
    ],
)
def test_a_value_may_come_with_its_place(data, marks, page, box):
    assert cells(data, {"total": {"value": 9, **marks}}) == {"total": ("9", None, page, box)}


def test_an_amount_keeps_its_unit_and_takes_its_place(data):
    found = cells(data, {"net": {"value": 9, "unit": "kg", "page": 2, "bbox": BOX}})
    assert found == {("net", "value"): ("9", None, 2, BOX), ("net", "unit"): ("kg", None, 2, BOX)}


def test_keys_that_are_declared_stay_values(data):
    output = {"pain": {"value": "VAS", "score": 7}, "confidence": "high"}
    declared = {name: {} for name in ("pain.value", "pain.score", "confidence")}
    found = cells(data, {"output": output}, attributes=declared)
    assert [cell[0] for cell in found.values()] == ["VAS", "7", "high"]


@pytest.mark.parametrize(
    "reply",
    [
        {"JobStatus": "FAILED", "StatusMessage": "Too large"},
        {"status": "running", "lastUpdatedDateTime": "2026-01-01"},
        {"status": "FAILED", "file_input": "f", "project_id": "p", "extract_result": None},
    ],
)
def test_a_job_that_gave_nothing_is_a_missing_report(data, reply):
    assert reports(data, {"doc_id": 1, **reply}) == {}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"schema_name": "DoclingDocument", "texts": []}, "Docling's parse"),
        ({"Blocks": [block("l", "LINE", Text="Acme")]}, "Textract's parse"),
        ({"analyzeResult": {"modelId": "prebuilt-read", "documents": []}}, "Azure's parse"),
        ({"pages": [{"markdown": "Acme"}], "usage_info": {}}, "Mistral OCR's parse"),
        ({"status": "odd", "analyzeResult": {}}, "status 'odd' is not known"),
        ({"job_id": "j", "result": [{"total": 9}], "link": "x"}, 'set `output = "result"`'),
        ({"fields": {"total": {"value": 9, "polygon": [[0, 1]]}}}, "`total.polygon`"),
        ({"words": [{"word": "Acme", "bbox": [1, 2, 3, 4]}], "kind": "ocr"}, "`words.bbox`"),
        ({"turns": [{"role": "assistant", "content": "{}"}], "n": 1}, "`turns.role`"),
    ],
)
def test_what_holds_no_fields_or_is_not_known_is_refused(data, reply, cause):
    (only,) = causes(data, {"doc_id": 1, **reply})
    assert cause in only
    assert not read(data).snapshots[0].reports.get("x")


def test_the_hint_leads_to_the_fields(data):
    row = {"doc_id": 1, "job_id": "j", "result": {"total": 9}, "link": "x"}
    assert reports(data, row, output="result") == {"1": ["total=9"]}
