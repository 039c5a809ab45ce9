"""The review page in a real browser. What each key does is tested on the reducers, in pages/."""

import random
import time

from playwright.sync_api import expect

from tests.gateway.reviewing import await_next, cell, on_screen, press, review, save, screen, select
from tests.gateway.site import EXPERT, PHONE, claim_one, doubtful, invoice, lakes, spans, totals
from tests.originals.files import pdf_bytes
from tests.support.processes import eventually
from veriroute.assigner.tables import TASKS
from veriroute.gateway.tokens import Tokens

CHOOSER = {"expert": EXPERT | {"asks": "choice"}}
BEFORE = "🐟 𠮷野の湖\r\n<script>document.title = 'ran'</script><b>&amp;</b>\r\n鯉と"


def settled(site, **query):
    facts = (fact for fact in site.facts(**query) if fact["basis"] == "trusted")
    return [(fact["value"], fact["accepted"]) for fact in facts]


def test_a_clerk_corrects_a_whole_form_beside_its_original(start, sign_in, tmp_path):
    (tmp_path / "data" / "originals").mkdir(parents=True)
    pages = [["Avel and Sons", "Lamp 2 at 40", "Chair 2 at 240"], [*[" "] * 45, "Total 560"]]
    (tmp_path / "data" / "originals" / "d.pdf").write_bytes(pdf_bytes(pages))
    site = start(
        invoice() | {"documents": [{"doc_id": "d"}]},
        agents={"expert": CHOOSER["expert"] | {"capacity": 1}},
        documents={"rules": ["sum(items.qty * items.price) == total"]},
    )
    page = review(sign_in, site)
    cell(page, "total").click()
    press(page, "Escape")
    expect(page.locator("#page-number")).to_have_text("2 / 2")
    expect(page.locator("#original .current")).to_be_in_viewport()
    cell(page, "shop").click()
    press(page, "f")
    expect(page.locator("#page-number")).to_have_text("1 / 2")
    for word in range(3):
        page.locator("#original .word").nth(word).click()
    expect(cell(page, "shop")).to_have_text("Avel and Sons")
    page.get_by_role("button", name="Done").click()
    page.get_by_role("button", name="Add a line").click()
    page.keyboard.type("Ink\n1\n5O")
    expect(page.locator("#objections")).to_contain_text("'5O' is not a valid")
    press(page, "Backspace 0")
    expect(page.locator("#objections")).to_contain_text("610")
    press(page, "Enter")
    cell(page, "total").click()
    page.keyboard.type("f610\n")
    expect(page.locator("#objections")).to_be_empty()
    press(page, "Escape Shift+Enter")
    expect(page.locator("#saved")).to_have_text("Saved")
    site.settle()
    output = site.output()
    assert [line["name"] for line in output["items"]] == ["Lamp", "<b>Chair</b>", "Ink"]
    assert (output["shop"], output["total"]) == ("Avel and Sons", 610)
    assert (site.account().charged, page.locator("#sheet .cell b").count()) == (1, 0)


def test_cells_that_were_never_in_view_are_not_confirmed_by_enter(start, sign_in):
    records = totals("d", 10, 70)
    for report in records["reports"]:
        report["output"] |= {f"field_{number}": f"value {number}" for number in range(40)}
    site = start(records, agents={"expert": CHOOSER["expert"] | {"capacity": 1}})
    page = review(sign_in, site)
    expect(page.locator("#commands .primary")).to_contain_text("Confirm what you saw")
    press(page, "2")
    page.evaluate("new Promise(requestAnimationFrame)")
    press(page, "Enter")
    eventually(lambda: {("70", True), ("value 0", True)} <= set(settled(site)))
    assert ("value 39", True) not in settled(site)


def test_what_is_stored_is_what_the_page_showed_whatever_is_pressed(start, sign_in):
    site = start(agents=CHOOSER)
    site.pause()
    for number in range(3):
        site.post(invoice(f"form{number}"))
        records = spans("A pike perch, a carp and a carp.", ["pike", "carp"], ["pike perch"])
        for row in (*records["documents"], *records["reports"]):
            row["doc_id"] = f"list{number}"
        site.post(records)
    site.resume()
    page = review(sign_in, site)
    keys = (
        "1 2 2 3 b n u x m l f Shift+Enter ArrowDown ArrowDown ArrowUp ArrowRight Enter Enter Enter"
    )
    draw, showed, reloads = random.Random(1), {}, 0
    for number in range(220):
        before, key = screen(page), draw.choice(keys.split())
        if before and before["editing"]:
            page.keyboard.type(str(100 + number))
            before, key = screen(page), draw.choice(["Enter", "Enter", "Escape"])
        for _ in range(draw.choice([1, 1, 1, 2])):
            page.keyboard.press(key if before else "u")
            after = screen(page)
            if before and "Enter" in key and (after or {}).get("sheet") != before["sheet"]:
                showed[before["title"]] = before
            before = after
        if number % 45 == 44 and before and not before["editing"]:
            expect(page.locator("#saved")).not_to_have_text("Saving")
            page.reload()
            on_screen(page)
            assert screen(page) == before
            reloads += 1
    expect(page.locator("#saved")).to_have_text("Saved")
    site.settle()
    assert (reloads > 1, {title[:4] for title in showed}) == (True, {"form", "list"})
    for doc_id in {fact["doc_id"] for fact in site.facts()}:
        if doc_id not in showed:
            assert settled(site, doc_id=doc_id) == []
        elif doc_id.startswith("form"):
            assert stored_form(site.output(doc_id)) == shown_form(showed[doc_id]["rows"])
        else:
            ticked = [one for one in showed[doc_id]["options"] if one["ticked"]]
            accepted = site.facts("accepted", doc_id=doc_id)
            assert {f["id"] if f["systems"] else f["value"] for f in accepted} == {
                fact for one in ticked for fact in one["facts"] or [one["value"]]
            }
    assert not any(v["verdict"] is None for fact in site.facts() for v in fact["verdicts"])


def shown_form(rows):
    values = [[value for one in row["cells"] for value in one["values"]] for row in rows]
    return [own for own, row in zip(values, rows, strict=True) if own and row["kept"]]


def stored_form(output):
    rows = [[output.get("shop")], *map(dict.values, output.get("items") or [])]
    rows += [[output.get("tax")], [output.get("total")]]
    return list(filter(None, ([str(one) for one in row if one is not None] for row in rows)))


def test_on_a_phone_skip_and_other_act_on_their_own_row_and_markup_is_text(start, sign_in):
    far = "😀" * 400
    text = f"{far}{BEFORE}鱒と鰻がいる。鮒と鮒。"
    records = spans(text, ["鯉", "鱒", "鰻"], [])
    records["documents"][0]["title"] = "<img src=x>"
    site = start(records, agents=CHOOSER)
    site.await_offers(3)
    page = review(sign_in, site, **PHONE)
    assert (on_screen(page), page.locator("#passage").text_content()) == ("<img src=x>", text)
    expect(page.locator("#passage mark")).to_have_text(["鯉", "鱒", "鰻"])
    for part in ("#passage .current", "#commands .primary"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.9)
    assert page.locator("#page script, #passage b, #page img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    rows = page.locator(".question")
    rows.nth(2).get_by_role("button", name="Skip for good").tap()
    expect(rows.nth(2)).to_contain_text("not asked this again")
    rows.nth(1).get_by_role("button", name="Other").tap()
    select(page, "鮒")
    page.get_by_role("button", name="Done").tap()
    rows.nth(0).get_by_role("checkbox").tap()
    page.get_by_role("button", name="Save: 2 right").tap()
    eventually(lambda: settled(site) == [("鯉", True), ("鱒", False), ("鮒", True)])
    assert site.facts("accepted")[-1]["start"] == text.rindex("鮒")


def test_add_names_its_attribute_and_subject_and_a_document_without_text_says_so(start, sign_in):
    triple = {"subject": "<i>Oslo</i>", "attribute": "country", "value": "Norway"}
    found = {"a": [triple, triple | {"value": "Sweden"}], "b": []}
    reports = [{"system": s, "doc_id": "d", "extractions": own} for s, own in found.items()]
    site = start({"documents": [{"doc_id": "d", "text": ""}], "reports": reports})
    page = review(sign_in, site)
    expect(page.locator("#lack")).to_have_text("d has no text and no original here.")
    press(page, "a")
    expect(page.get_by_label("Attribute")).to_have_value("country")
    expect(page.get_by_label("Subject")).to_have_value("<i>Oslo</i>")
    page.keyboard.type("Denmark")
    page.get_by_label("Subject").fill("Aarhus")
    expect(page.locator(".question h3").last).to_have_text("Country of Aarhus")
    press(page, "Enter")
    save(page)
    added = eventually(lambda: site.facts("accepted", basis="trusted"))
    assert [(fact["subject"], fact["value"]) for fact in added] == [("Aarhus", "Denmark")]


def test_a_list_is_saved_only_once_it_has_all_been_in_view_and_only_once(start, sign_in):
    site = start(spans("A pike. " * 30, ["pike"], []), agents=CHOOSER)
    site.await_offers(1)
    page = review(sign_in, site)
    site.post(lakes(1))
    await_next(page)
    press(page, "1 c")
    while screen(page)["main"] == "More below":
        page.locator("#commands .primary").click()
        page.evaluate("new Promise(requestAnimationFrame)")
    expect(page.locator(".place").last).to_be_in_viewport()
    press(page, "Escape")
    page.locator("#commands .primary").dblclick()
    press(page, "Space")
    eventually(lambda: settled(site) == [("pike", at != 1) for at in range(30)])
    assert on_screen(page) == "d000"


def test_only_a_person_who_is_there_holds_tasks_and_the_rest_are_refunded(start, sign_in):
    site = start(lakes(6))
    token = site.token("agent", "expert")
    page = sign_in(site, "review", token)
    first = on_screen(page)
    await_next(page)
    phone = sign_in(site, "review", token, **PHONE)
    assert on_screen(phone) != first
    phone.get_by_role("button", name="Finish").click()
    expect(phone.get_by_label("Token")).to_be_visible()
    page.clock.set_system_time(time.time() + 400)  # more than half of the lease
    eventually(lambda: (site.account().charged, site.account().claimed) == (1, 1))
    [held] = [task for task in site.assignments() if task.state == "claimed"]
    press(page, "Shift")
    eventually(lambda: site.home.view.get(TASKS, held.id).task.expires_at > held.task.expires_at)
    await_next(page)
    again = page.context.new_page()
    page.close(run_before_unload=True)
    eventually(lambda: (site.account().charged, site.account().claimed) == (1, 1))
    again.goto(f"{site.url}/review")
    again.get_by_label("Token").fill(token)
    press(again, "Enter")
    assert on_screen(again) == first


def test_answers_wait_while_the_gateway_is_away_or_the_token_is_revoked(start, sign_in):
    site = start(lakes(2))
    token = site.token("agent", "expert")
    page = sign_in(site, "review", token)
    await_next(page)
    page.context.set_offline(True)
    press(page, "1 Enter 1 Enter")
    expect(page.locator("#saved")).to_have_text("2 not saved yet; retrying")
    tokens = Tokens(site.home.blobs)
    tokens.revoke(tokens.find(token).id)
    page.context.set_offline(False)
    expect(page.get_by_text("Your token was revoked")).to_be_visible()
    page.get_by_label("Token").fill(site.token("operator"))
    press(page, "Enter")
    expect(page.get_by_text("this page needs an agent token")).to_be_visible()
    page.get_by_label("Token").fill(site.token("agent", "expert"))
    press(page, "Enter")
    eventually(lambda: settled(site) == [("pike", True)] * 2)
    expect(page.locator("#empty-title")).to_have_text("All done")


def test_the_page_tells_held_by_others_from_capacity_used(start, sign_in):
    agents = {"expert": EXPERT | {"capacity": 2, "per": "day", "paced": False}}
    site = start(lakes(1), agents=agents)
    claim_one(site.agent(person="Bob"))
    page = sign_in(site, "review", site.token("agent", "expert"))
    expect(page.locator("#empty-title")).to_have_text("The remaining tasks are held by others")
    site.post(doubtful("d", "Nothing lives here.", "salmon", None))
    expect(page.locator(".option")).to_contain_text("not in the text")
    site.post(lakes(4))
    save(page)
    expect(page.locator("#empty-title")).to_have_text("Today's capacity is used")
