"""The overview page: what it shows is current, and a ruling goes to the fact on screen."""

from playwright.sync_api import expect

from tests.gateway.site import PHONE, answer, claim_one, doubtful, lakes, totals
from tests.support.processes import eventually


def overview(sign_in, site, show="all", **device):
    page = sign_in(site, "overview", site.token("operator"), "Olga", **device)
    page.get_by_label("Show").select_option(show)
    return page


def choose(page, name):
    page.locator("#found tr", has_text=name).click()


def rule(site, fact, verdict):
    body = {"verdict": verdict, "person": "Otto", "seen": 99}
    path = f"facts/{fact['id']}/ruling"
    site.operator.put(path, params={"doc_id": fact["doc_id"]}, json=body).raise_for_status()


def test_failures_show_in_view_and_leave_no_button_for_the_previous_fact(start, sign_in):
    site = start(lakes(25))
    site.settle()
    page = overview(sign_in, site, **PHONE)
    choose(page, "d000")
    page.route("**/ruling?*", lambda route: route.abort())
    page.get_by_role("button", name="Reject").click()
    expect(page.get_by_text("The gateway is not available")).to_be_in_viewport(timeout=3000)
    page.route("**/facts/*doc_id=d024", lambda route: route.abort())
    choose(page, "d024")
    expect(page.locator("#explanation").get_by_role("alert")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Reject")).to_have_count(0)


def test_list_and_panel_follow_what_others_do(start, sign_in):
    site = start(lakes(2))
    first, second = eventually(lambda: len(facts := site.facts()) == 2 and facts)
    page = overview(sign_in, site)
    choose(page, "d000")
    page.get_by_role("button", name="Accept").focus()
    rule(site, first, False)
    rule(site, second, False)
    site.post(doubtful("new", "A carp.", "carp"))
    expect(page.locator("#found .tag")).to_have_text(["Rejected", "Rejected", "Accepted"])
    expect(page.locator("#explanation")).to_contain_text("Otto (operator) rejected it")
    expect(page.get_by_role("button", name="Accept")).to_be_focused()


def test_a_field_keeps_one_value_and_the_loser_names_the_ruling_that_decided(start, sign_in):
    site = start(totals("d", 10, 10, 70))
    page = overview(sign_in, site)
    panel = page.locator("#explanation")
    choose(page, "70")
    page.get_by_role("button", name="Accept").click()
    expect(panel).to_contain_text("Accepted by an operator's ruling")
    panel.get_by_role("button", name="10", exact=True).click()
    expect(panel).to_contain_text('Rejected after a ruling on its rival "70"')
    page.get_by_role("button", name="Accept").click()
    expect(panel).to_contain_text("Accepted by an operator's ruling")
    assert [fact["value"] for fact in site.facts("accepted")] == ["10"]
    choose(page, "70")
    expect(panel).to_contain_text('Rejected after a ruling on its rival "10"')
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("#found tr:has(.tag.yes) button")).to_have_text(["70"])


def test_a_fact_that_a_verdict_on_another_decided_says_so(start, sign_in):
    site = start(totals("d", 10, 70))
    client = site.agent()
    answer(client, task := claim_one(client), True)
    page = overview(sign_in, site)
    choose(page, "70" if task["value"] == "10" else "10")
    expect(page.locator("#explanation")).to_contain_text("Rejected after a verdict on its rival")


def test_a_disputes_verdicts_are_in_view_however_many_systems_voted(start, sign_in):
    records = doubtful("d", "A pike.", "pike")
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
    eventually(lambda: site.facts("disputed"))
    page = overview(sign_in, site, "disputed", **PHONE)
    choose(page, "pike")
    for said in ("Bob (expert) said yes", "Ann (expert) said no"):
        expect(page.get_by_text(said)).to_be_in_viewport(timeout=3000)


def test_a_ruling_takes_a_few_keys_and_a_reload_keeps_the_search_and_the_fact(start, sign_in):
    site = start(lakes(30))
    eventually(lambda: len(site.facts()) == 30)
    page = overview(sign_in, site)
    page.get_by_label("Search").fill("d0")
    expect(page.locator("#found tr")).to_have_count(25)
    for key in ("Tab", "Tab", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#explanation")).to_contain_text("in d001", timeout=3000)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#explanation")).to_contain_text("Rejected by an operator's ruling")
    assert [fact["doc_id"] for fact in site.facts() if fact["basis"] == "override"] == ["d001"]
    page.reload()
    expect(page.get_by_label("Search")).to_have_value("d0")
    expect(page.get_by_label("Show")).to_have_value("all")
    expect(page.locator("#explanation")).to_contain_text("Olga (operator) rejected it")


def test_the_list_has_a_total_an_order_and_filters_that_a_reload_keeps(start, sign_in):
    site = start(lakes(30))
    site.post(totals("z", "10", "10", "70"))
    eventually(lambda: len(site.facts()) == 32)
    page = overview(sign_in, site)
    expect(page.locator("#searched")).to_have_text("25 of 32")
    page.get_by_label("Order").select_option("Lowest confidence")
    page.get_by_label("Attribute").select_option("total")
    expect(page.locator("#found button")).to_have_text(["70", "10"])
    page.get_by_label("System").select_option("s0")
    expect(page.locator("#searched")).to_have_text("1 of 1")
    page.reload()
    expect(page.locator("#found button")).to_have_text(["10"])
