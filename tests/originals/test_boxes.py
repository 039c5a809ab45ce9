"""Values are found on the page by their meaning and their neighbours, or get no box."""

import pytest

import veriroute
from tests.originals.files import cell_at, pdf_bytes

SETTINGS = {"scorer": {"encoder": "none"}}


@pytest.fixture
def places(tmp_path):
    """Each accepted value's page, line and column, by its attribute and item by item."""

    def fuse(pages, output, **document):
        (file := tmp_path / "d.pdf").write_bytes(pdf_bytes(pages))
        rows = [{"doc_id": "d", "system": system, "output": output} for system in "ab"]
        documents = [{"doc_id": "d", "source": str(file), **document}]
        facts, found = veriroute.fuse(rows, documents, settings=SETTINGS).accepted, {}
        for fact in sorted(facts.to_dict("records"), key=lambda fact: str(fact["item"])):
            place = (fact["page"], *cell_at(fact["box"])) if fact["box"] else None
            found.setdefault(fact["attribute"], []).append(place)
        return found

    return fuse


def test_a_value_is_found_in_any_spelling(places):
    pages = [["ACME S.A.R.L."], ["Due\t5. März 2026", "Pay\t1.234,50 EUR", "IBAN\tDE89 3704 0044"]]
    output = {"vendor": "Acme SARL", "due": "2026-03-05", "total": 1234.5, "iban": "DE8937040044"}
    assert places(pages, output) == {
        "vendor": [(1, 0, 0)],
        "due": [(2, 0, 1)],
        "total": [(2, 1, 1)],
        "iban": [(2, 2, 1)],
    }


def test_a_year_does_not_begin_the_next_date(places):
    found = places([["Sep 18, 2026 -\tOct 18, 2026"]], {"start": "2026-09-18", "end": "2026-10-18"})
    assert found == {"start": [(1, 0, 0)], "end": [(1, 0, 1)]}


def test_a_repeated_value_takes_the_place_beside_its_label(places):
    page = ["Pen\t20.00", "Subtotal\t20.00", "Total\t20.00", "Cash\t20.00"]
    assert places([page], {"total": 20, "subtotal": 20}, text="A text of its own.") == {
        "total": [(1, 2, 1)],
        "subtotal": [(1, 1, 1)],
    }


def test_a_cell_takes_its_own_row_and_column(places):
    rows = [("Pen", 1, 4.5, 4.5), ("Ink", 3, 4.5, 13.5), ("Pen", 1, 4.5, 4.5), ("Pad", 2, 1, 2)]
    page = ["\t".join(map(str, row)) for row in rows]
    names = "name", "quantity", "price", "amount"
    found = places([page], {"lines": [dict(zip(names, row, strict=True)) for row in rows]})
    items = sorted(zip(*(found[f"lines.{name}"] for name in names), strict=True))
    assert items == [tuple((1, line, column) for column in range(4)) for line in range(4)]


def test_what_is_only_there_by_chance_gets_no_box(places):
    page = ["Page 1 of 1", "Order 4125.50 of 12/07/2026", "Pencil"]
    output = {"quantity": 1, "total": 125.5, "hours": 12, "item": "Pen", "paid": True}
    assert places([page], output) == {name: [None] for name in output}


def test_a_text_is_found_with_a_slip_or_wrapped_in_its_column(places):
    page = ["Heavy duty\t2\t9.00", "steel stapler", "", "12 Harbour Raod, Leith"]
    output = {"item": "Heavy duty steel stapler", "address": "12 Harbour Road, Leith"}
    assert places([page], output) == {"item": [(1, 0, 0)], "address": [(1, 3, 0)]}


def test_a_services_own_box_is_kept(tmp_path):
    (file := tmp_path / "d.pdf").write_bytes(pdf_bytes([["Total 9.50"]]))
    total = {"value": "9.50", "confidence": 0.9, "box": [0.5, 0.5, 0.6, 0.6]}
    rows = [{"doc_id": "d", "system": "a", "output": {"total": total}}]
    documents = [{"doc_id": "d", "source": str(file)}]
    (fact,) = veriroute.fuse(rows, documents, settings=SETTINGS).facts.to_dict("records")
    assert (fact["page"], list(fact["box"])) == (1, total["box"])
