"""The overview page: what it shows is current, and a ruling goes to what is on screen."""

import json
import re
import socket

from playwright.sync_api import expect

from tests.gateway.reviewing import cell, press, review
from tests.gateway.site import (
    EXPERT,
    PHONE,
    answer,
    claim,
    claim_one,
    doubtful,
    invoice,
    lakes,
    spans,
    totals,
    vendors,
)
from tests.support.processes import eventually


def overview(sign_in, site, **device):
    return sign_in(site, "overview", site.token("operator"), "Olga", **device)


def facts(sign_in, site, **device):
    page = overview(sign_in, site, **device)
    page.get_by_role("link", name="Facts", exact=True).click()
    page.get_by_label("Show").select_option("all")
    return page


def choose(page, name):
    page.locator("#facts tr", has_text=name).get_by_role("link").click()


def rule(site, fact, verdict):
    body = {"verdict": verdict, "person": "Otto", "seen": 99}
    path = f"facts/{fact['id']}/ruling"
    site.operator.put(path, params={"doc_id": fact["doc_id"]}, json=body).raise_for_status()


def test_an_operator_finds_a_waiting_document_corrects_confirms_and_downloads_it(start, sign_in):
    site = start(invoice())
    site.post(lakes(2))
    site.settle()
    site.resume()
    page = overview(sign_in, site)
    offered = str(site.account().offered)
    expect(page.locator("#figures .card", has_text="Questions left")).to_contain_text(offered)
    page.get_by_label("State").select_option("waiting")
    expect(page.locator("#documents a")).to_have_text(["d", "d000", "d001"])
    reasons = site.operator.get("documents?doc_id=d").json()["documents"][0]["reasons"]
    expect(page.locator("#documents tr").first).to_contain_text(f"Waiting {reasons[0]}")
    page.get_by_role("link", name="d", exact=True).click()
    expect(page.locator(".cell[aria-current]")).to_have_class(re.compile("asked"))
    cell(page, "items.price", 1).click()
    page.keyboard.type("f204\n")
    page.get_by_role("button", name="Save changes").click()
    eventually(lambda: site.output()["items"][1]["price"] == 204)
    assert {fact["value"] for fact in site.facts(basis="override")} == {"204", "240"}
    expect(page.get_by_role("button", name="Save changes")).to_be_hidden()
    cell(page, "items.name", 1).click()
    page.get_by_role("button", name="Remove line").click()
    page.get_by_role("button", name="Confirm document").click()
    expect(page.locator("#instruction")).to_contain_text("Ready")
    page.go_back()
    expect(page.locator("#documents a")).to_have_text(["d000", "d001"])
    page.get_by_label("Format").select_option("jsonl")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download ready").click()
    [line] = json.loads(download.value.path().read_text())["output"]["items"]
    assert line["name"] == "Lamp"


def test_the_warnings_of_status_and_the_estimate_are_shown(start, sign_in):
    with socket.socket() as closed:  # bound and not listening, so nothing can answer there
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        llm = {"kind": "llm", "capacity": 1, "base_url": url, "model": "m", "retries": 0}
        agents = {"expert": EXPERT | {"capacity": 30}, "judge": llm}
        site = start(lakes(40), agents=agents, assigner={"audit_share": 1})
        site.await_offers(30)
        client = site.agent()
        for number, task in enumerate(claim(client, count=30)):
            answer(client, task, number % 5 > 0)
        page = overview(sign_in, site)
        expect(page.locator("#warnings")).to_contain_text("judge does not answer")
        site.settle()
    status = site.operator.get("status").json()
    expect(page.locator("#warnings li")).to_have_text(status["warnings"])
    value, low, high = (100 * share for share in status["estimate"]["precision"].values())
    expect(page.locator("#figures .card", has_text="Precision")).to_contain_text(
        f"{value:.1f}%95% interval: {low:.1f} to {high:.1f}"
    )
    site.post(totals("sum", 10, 70) | {"gold": [{"doc_id": "sum", "output": {"total": 10}}]})
    site.settle()
    page.get_by_role("link", name="Quality").click()
    expect(page.locator("#by-attribute tr")).to_contain_text(["30 audits"])
    expect(page.locator("#by-system strong")).to_have_text(["s0", "rules", "s1"])
    page.get_by_label("Second system").select_option("s1")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#compared")).to_contain_text("s0 less s1 is 100.0 F1")
    page.get_by_role("link", name="Agents").click()
    expect(page.locator("#agents strong")).to_have_text(["expert", "judge"])


def test_a_reviewer_joins_two_spellings_and_an_operator_undoes_that(start, sign_in):
    site = start(vendors(), agents={"expert": EXPERT | {"asks": "choice", "capacity": 1}})
    page = review(sign_in, site)
    page.get_by_role("checkbox", name="always write “Helios Energie GmbH”").click()
    expect(cell(page, "vendor")).to_have_text("Helios Energie GmbH")
    press(page, "Enter")
    eventually(lambda: {fact["value"] for fact in site.facts()} == {"Helios Energie GmbH"})
    page = overview(sign_in, site)
    page.get_by_role("link", name="Aliases").click()
    expect(page.locator("#aliases")).to_contain_text("VendorHelios EnergieAnn")
    page.get_by_role("button", name="Undo Helios").click()
    expect(page.locator("#aliases")).to_have_text("There are none.")
    eventually(lambda: len(site.facts()) == 8)


def test_a_dispute_says_whether_it_is_exported_and_is_settled_on_a_phone(start, sign_in):
    records = doubtful("d", "A <b>pike</b>.", "<b>pike</b>")
    records["reports"] = [
        report | {"system": f"{report['system']}-with-a-long-name-{number}"}
        for report in records["reports"]
        for number in range(13)
    ]
    site = start(records)
    ann, bob = site.agent(person="Ann"), site.agent(person="Bob")
    late = claim_one(ann, lease=0.1)
    answer(bob, claim_one(bob), True)
    answer(ann, late, False)
    [fact] = eventually(lambda: site.facts("disputed"))
    page = overview(sign_in, site, **PHONE)
    page.get_by_role("link", name="1 disputed fact").click()
    exported = "Disputed, exported" if fact["accepted"] else "Disputed, not exported"
    expect(page.locator("#facts .tag")).to_have_text(exported)
    choose(page, "pike")
    for said in ("Bob (expert) said yes", "Ann (expert) said no"):
        expect(page.get_by_text(said)).to_be_in_viewport(timeout=3000)
    expect(page.locator("#explanation mark")).to_have_text("<b>pike</b>")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("#explanation")).to_contain_text("Olga (operator) accepted it")
    expect(page.locator("#facts-count")).to_have_text("None found.")


def test_failures_and_conflicts_are_told_in_words_and_leave_no_stale_button(start, sign_in):
    site = start(lakes(2))
    first, _ = eventually(lambda: len(found := site.facts()) == 2 and found)
    page = facts(sign_in, site)
    choose(page, "d000")

    def after_otto(route):
        rule(site, first, False)
        eventually(lambda: site.facts(basis="override"))
        route.continue_()

    page.route("**/ruling?*", after_otto, times=1)
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("#notice")).to_contain_text("Otto rejected it just now")
    expect(page.locator("#facts .tag")).to_have_text(["Rejected", "Accepted"])
    expect(page.get_by_role("button", name="Accept")).to_be_focused()
    page.route("**/facts/*doc_id=d001", lambda route: route.abort())
    choose(page, "d001")
    expect(page.locator("#explanation").get_by_role("alert")).to_contain_text("not available")
    expect(page.get_by_role("button", name="Reject")).to_have_count(0)


def test_rivals_are_a_fields_values_and_overlapping_spans_and_back_returns(start, sign_in):
    site = start(totals("sum", "$10.00", 10, 70))
    site.post(spans("She left the Bank of Avel.", ["Bank of Avel"], ["Avel"]))
    site.settle()
    site.resume()
    page = facts(sign_in, site)
    panel = page.locator("#explanation")
    choose(page, "70")
    page.get_by_role("button", name="Accept").click()
    expect(panel).to_contain_text("Accepted by an operator's ruling")
    panel.get_by_role("link", name="10").click()
    expect(panel).to_contain_text('Rejected after a ruling on its rival "70"')
    expect(panel).to_contain_text("Also written")
    choose(page, "Bank of Avel")
    expect(panel).to_contain_text("RivalsAvel")
    page.go_back()
    expect(panel).to_contain_text('its rival "70"')


def test_a_ruling_takes_a_few_keys_and_a_reload_keeps_the_search_and_the_fact(start, sign_in):
    site = start(lakes(30))
    site.post(totals("z", "10", "10", "70"))
    eventually(lambda: len(site.facts()) == 32)
    page = facts(sign_in, site)
    expect(page.locator("#facts-count")).to_have_text("25 of 32")
    page.get_by_label("Search").press_sequentially("d00")
    expect(page.locator("#facts tr")).to_have_count(10)
    press(page, "Tab Tab ArrowDown Enter")
    expect(page.locator("#explanation")).to_contain_text("in d001")
    press(page, "Tab Tab Tab Enter")
    expect(page.locator("#explanation")).to_contain_text("Rejected by an operator's ruling")
    page.reload()
    expect(page.get_by_label("Search")).to_have_value("d00")
    expect(page.locator("#explanation")).to_contain_text("Olga (operator) rejected it")
    page.get_by_label("Search").fill("")
    page.get_by_label("Order").select_option("Lowest confidence")
    page.locator("#facts-search").get_by_label("Attribute").select_option("total")
    expect(page.locator("#facts a")).to_have_text(["70", "10"])
    page.locator("#facts-search").get_by_label("System").select_option("s0")
    expect(page.locator("#facts a")).to_have_text(["10"])
