"""The shared cases on values and shapes."""

import pytest

import veriroute

LINES = [
    {"description": "Hex bolts M8", "qty": 1, "amount": 12.5},
    {"description": "Toner black", "qty": 2, "amount": 29.85},
]
CASES = {
    "bare-list-against-wrapper": (0, "lines", LINES),
    "country-na": (2, "country_code", "NA"),
    "double-encoded-list": (0, "lines", LINES),
    "enum-none-erased": (0, "blinding", "none"),
    "japanese-era": (1, "issued", "2023-11-28"),
    "key-case-one-system": (0, "invoice_total", 125.4),
    "list-with-repeats": (0, "monthly_payments", [200, 200, 150, 200]),
    "million-dropped": (1, "revenue", 3_000_000),
    "million-suffix": (2, "revenue", 45_500_000),
    "minus-sign-merged": (0, "cells", ["CD4- T cells", "CD4 T cells"]),
    "month-year": (1, "expiry", "2026-11"),
    "n-and-N-merged": (0, "n", 10),
    "normalized-destroys-strings": (0, "age", "27 YRS"),
    "percent-lookalike": (2, "rate", "20 %"),
    "pint-crash": (0, "loss", "0.35 dB/km"),
    "records-list-against-object": (0, "total", 125.4),
    "rupees-slash-dash": (1, "total", 2_340_500),
    "scalar-list-disagree": (0, "po_number", "PO-700"),
    "schema-not-enforced": (0, "currency", "EUR"),
    "schema-union": (0, "range", [3, 9]),
    "schema-zod3-ref": (0, "bill", {"city": "Oslo"}),
    "three-decimal-unit-price": (1, "price_per_gallon", 3.299),
    "time-pm-prefix": (0, "t", "14:55"),
    "time-zone-same-instant": (0, "sent_at", "2025-03-14T09:30+00:00"),
    "two-digit-birth-year": (3, "date_of_birth", "1947-07-14"),
    "value-score-object-collapsed": (0, "pain", {"value": "VAS", "score": 7}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_shared_case_gives_its_right_value(shared_data, case):
    document, key, right = CASES[case]
    result = veriroute.fuse(shared_data.parent / "cases" / "objects" / case)
    assert result.documents(normalized=True)[document]["output"][key] == right
    if case not in ("schema-zod3-ref", "scalar-list-disagree"):  # one system, and a split vote
        assert result.accepted.systems.map(len).min() >= 2
    else:
        assert len(result.accepted) == result.facts.groupby(["doc_id", "attribute"]).ngroups


@pytest.mark.parametrize(
    ("case", "key", "stranger"),
    [("company-suffix", "vendor", "northgate"), ("name-order", "patient", "crane")],
)
def test_two_wordings_of_a_name_outvote_another_name(shared_data, case, key, stranger):
    documents = veriroute.fuse(shared_data.parent / "cases" / "objects" / case).documents()
    assert [stranger in row["output"][key].lower() for row in documents] == [False] * 8
