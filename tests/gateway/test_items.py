"""Typed values, items and triples, over HTTP and on both pages."""

import csv
import io

from playwright.sync_api import expect

from tests.gateway.reviewing import passage
from tests.support.processes import eventually

CHAIR = {"name": "<b>Chair</b>", "price": 240}
ONLY_QUANTITIES = {"expert": {"trusted": True, "attributes": ["items.qty"]}}


def invoice(text="Lamp 2 at $40\n<b>Chair</b> 2 at $240\nTotal $1,080.00"):
    """The systems agree on all but the number of chairs."""
    outputs = {
        "a": {"total": "$1,080.00", "items": [CHAIR | {"qty": 2}]},
        "b": {"total": 1080, "items": [CHAIR | {"qty": 2}]},
        "c": {"total": 1080, "items": [CHAIR | {"qty": 7}]},
    }
    return {
        "documents": [{"doc_id": "d", "text": text}],
        "reports": [{"system": s, "doc_id": "d", "output": own} for s, own in outputs.items()],
    }


def test_the_export_and_a_search_by_any_spelling_come_over_http(start):
    site = start(invoice())
    site.settle()

    def get(**options):
        return site.operator.get("export", params={"by": "document", **options})

    assert get().json()["output"] == {"total": 1080, "items": [CHAIR | {"qty": 2}]}
    (item,) = csv.DictReader(io.StringIO(get(format="csv", table="items").text))
    assert (item["qty"], item["qty:review"]) == ("2", "disagree")
    assert (get(doc_id="other").text, get(format="csv", table="none").status_code) == ("", 422)
    assert [fact["value"] for fact in site.facts(q="$1,080")] == ["1080"]
    assert len(site.facts(q=site.facts(q="chair")[0]["item"])) == 4


def test_a_cell_is_reviewed_with_its_item_and_its_correction_stays_in_it(start, sign_in):
    site = start(invoice("Lamp 2 or 7\n<b>Chair</b> 2 or 7 or 3"), agents=ONLY_QUANTITIES)
    page = sign_in(site, "review", site.token("agent", "expert"))
    expect(page.locator("#items td")).to_have_count(3)
    assert dict(
        zip(
            *(page.locator(f"#items {tag}").all_text_contents() for tag in ("th", "td")),
            strict=True,
        )
    ).items() >= {("name", "<b>Chair</b>"), ("price", "240")}
    assert "Chair" in passage(page)[0]
    page.keyboard.press("f")
    page.locator("#corrected").fill("3")
    page.keyboard.press("Enter")

    def items():
        return site.operator.get("export?by=document").json()["output"]["items"]

    eventually(lambda: [str(item["qty"]) for item in items()] == ["3"], "the corrected item")


def test_a_triple_without_text_names_its_subject_and_its_document(start, sign_in):
    triple = {"subject": "<i>Oslo</i>", "attribute": "country", "value": "Norway"}
    reports = [
        {"system": system, "doc_id": "d", "extractions": found}
        for system, found in {"a": [triple], "b": []}.items()
    ]
    site = start({"documents": [{"doc_id": "d", "text": ""}], "reports": reports})
    page = sign_in(site, "review", site.token("agent", "expert"))
    expect(page.locator(".question")).to_have_text("Is this a correct country of <i>Oslo</i>?")
    expect(page.locator("#absent")).to_contain_text("Check against the original of d")
    expect(page.locator("#items")).to_be_hidden()


def test_the_overview_shows_spellings_item_and_rivals(start, sign_in):
    site = start(invoice())
    site.settle()
    page = sign_in(site, "overview", site.token("operator"))
    panel = page.locator("#explanation")
    page.get_by_role("button", name="1080", exact=True).click()
    expect(panel).to_contain_text("Also written$1,080.00")
    page.get_by_role("button", name="2", exact=True).click()
    expect(panel).to_contain_text("name<b>Chair</b>")
    expect(panel).to_contain_text("Rivals for this field7")


def exported_items(site):
    return site.operator.get("export?by=document").json()["output"]["items"]


def test_a_reviewer_adds_a_missing_line_insists_on_a_value_and_removes_a_line(start, sign_in):
    site = start(invoice(), agents=ONLY_QUANTITIES)
    page = sign_in(site, "review", site.token("agent", "expert"))
    expect(page.locator("#line")).to_be_visible()
    page.keyboard.press("l")
    page.locator("#line-says").select_option(label="A line is missing just before it")
    for name, value in {"name": "Lamp", "price": "4O", "qty": "2"}.items():
        page.locator("#line-cells").get_by_label(name).fill(value)
    page.keyboard.press("Enter")
    expect(page.locator("#line-hint")).to_contain_text("'4O' is not a valid")
    page.locator("#line-insist").click()
    lamp = {"name": "Lamp", "price": "4O", "qty": 2}
    eventually(lambda: exported_items(site) == [lamp, CHAIR | {"qty": 2}], "the added line")
    page.keyboard.press("l")
    page.keyboard.press("Enter")
    eventually(lambda: exported_items(site) == [lamp], "the removed line")
    page.keyboard.press("u")
    eventually(lambda: len(exported_items(site)) == 2, "the line that is back")


def test_an_operator_types_a_cell_and_removes_its_line(start, sign_in):
    site = start(invoice())
    eventually(site.facts)
    page = sign_in(site, "overview", site.token("operator"))
    page.get_by_role("button", name="240", exact=True).click()
    page.get_by_label("The right value").fill("204")
    page.keyboard.press("Enter")
    eventually(lambda: exported_items(site)[0]["price"] == 204, "the typed price")
    page.locator("#remove-line").click()
    eventually(lambda: exported_items(site) == [], "the removed line")
