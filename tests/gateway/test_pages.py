import time

from playwright.sync_api import expect

from tests.gateway.reviewing import on_screen, passage, review, select
from tests.gateway.site import EXPERT, PHONE, answer, claim, claim_one, doubtful, lakes
from tests.support.processes import eventually
from veriroute.assigner.tables import TASKS

BEFORE = "🐟 𠮷野の湖\r\n<script>document.title = 'ran'</script><b>&amp;</b>\r\n鯉と"


def test_twenty_tasks_by_keyboard_and_one_undo_change_the_facts(start, sign_in):
    site = start(lakes(20), attributes={"fish": {"description": "A fish of the lake."}})
    page = review(sign_in, site)
    expect(page.locator("#description")).to_have_text("A fish of the lake.")
    assert {fact["basis"] for fact in site.facts()} == {"votes"}
    meant = {}
    for number in range(20):
        doc_id = on_screen(page)
        if number == 7:
            page.keyboard.press("y")
            eventually(lambda d=doc_id: site.facts(doc_id=d)[0]["basis"] == "trusted")
            page.keyboard.press("u")
            assert on_screen(page) == doc_id
            eventually(lambda d=doc_id: site.facts(doc_id=d)[0]["basis"] == "votes")
        key, meant[doc_id] = [("y", True), ("n", False), ("s", None)][number % 3]
        page.keyboard.press(key)
    expect(page.locator("#empty-title")).to_have_text("All done")
    expect(page.locator("#saved")).to_have_text("Saved")
    site.settle()
    facts = site.facts()
    assert {f["doc_id"]: f["accepted"] if f["basis"] == "trusted" else None for f in facts} == meant
    assert [[v["person"] for v in fact["verdicts"]] for fact in facts] == [["Ann"]] * 20
    assert site.account().charged == 20


def test_highlight_is_exact_and_markup_is_text_on_a_phone(start, sign_in):
    far = "😀" * 400
    text = f"{far}{BEFORE}鯉がいる。"
    site = start(doubtful("d", text, "鯉", len(far + BEFORE), title="<img src=x>"))
    page = review(sign_in, site, **PHONE)
    assert on_screen(page) == "<img src=x>"
    assert passage(page) == [far + BEFORE, "鯉", "がいる。"]
    assert page.locator("#page script, #page b, #page img").count() == 0
    assert page.title() == "Review · veriroute"
    for part in ("#passage mark", "#yes", "#undo"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.9)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_selected_correction_is_placed_in_code_points_and_undo_takes_it_back(start, sign_in):
    text = f"{'😀' * 400}{BEFORE}鯉がいる。鮒と鮒。"
    site = start(doubtful("d", text, "鯉が"))
    page = review(sign_in, site)
    on_screen(page)
    page.keyboard.press("f")
    page.keyboard.press("Enter")
    expect(page.locator("#correction-hint")).to_contain_text("that value is on offer")
    page.locator("#corrected").fill("  ")
    page.keyboard.press("Enter")
    expect(page.locator("#correction-hint")).to_contain_text("Type a value first")
    select(page, "鮒")
    expect(page.locator("#corrected")).to_have_value("鮒")
    page.keyboard.press("Enter")
    expected = [("鯉が", text.index("鯉が"), False), ("鮒", text.rindex("鮒"), True)]
    eventually(lambda: [(f["value"], f["start"], f["accepted"]) for f in site.facts()] == expected)
    page.keyboard.press("u")
    eventually(lambda: [(f["value"], f["basis"]) for f in site.facts()] == [("鯉が", "votes")])


def test_value_that_is_not_in_the_text_is_shown_as_such_beside_the_document(start, sign_in):
    text = "Nothing lives here. " * 200 + "The end."
    page = review(sign_in, start(doubtful("d", text, "salmon", None)))
    expect(page.get_by_text("This value is not in the text")).to_be_visible()
    expect(page.locator("#passage")).to_have_text(text)
    assert page.locator("mark").count() == 0


def test_reload_keeps_the_task_and_leaving_refunds_what_was_not_answered(start, sign_in):
    site = start(lakes(6))
    page = review(sign_in, site)
    first = on_screen(page)
    expect(page.locator("#task")).to_have_attribute("data-ahead", "1")
    page.reload()
    assert on_screen(page) == first
    expect(page.locator("#task")).to_have_attribute("data-ahead", "1")
    page.keyboard.press("y")
    page.get_by_role("button", name="Finish").click()
    expect(page.get_by_label("Token")).to_be_visible()
    eventually(lambda: (site.account().charged, site.account().claimed) == (1, 0))
    assert site.account().answered == 1


def test_closing_the_page_releases_the_task_fetched_ahead(start, sign_in):
    site = start(lakes(4))
    page = review(sign_in, site)
    expect(page.locator("#task")).to_have_attribute("data-ahead", "1")
    page.close(run_before_unload=True)
    eventually(lambda: (site.account().charged, site.account().claimed) == (1, 1))


def test_absent_reviewer_holds_no_task_ahead_and_extends_on_return(start, sign_in):
    site = start(lakes(4))
    page = review(sign_in, site)
    expect(page.locator("#task")).to_have_attribute("data-ahead", "1")
    page.clock.set_system_time(time.time() + 400)  # more than half of the lease
    eventually(lambda: (site.account().charged, site.account().claimed) == (1, 1))
    [held] = [task for task in site.assignments() if task.state == "claimed"]
    page.keyboard.press("Shift")
    eventually(lambda: site.account().claimed == 2)
    eventually(lambda: site.home.view.get(TASKS, held.id).task.expires_at > held.task.expires_at)


def test_answers_given_offline_are_sent_when_the_gateway_is_back(start, sign_in):
    site = start(lakes(2))
    page = review(sign_in, site)
    expect(page.locator("#task")).to_have_attribute("data-ahead", "1")
    page.context.set_offline(True)
    page.keyboard.press("n")
    page.keyboard.press("n")
    expect(page.locator("#saved")).to_have_text("2 not saved yet; retrying")
    page.context.set_offline(False)
    eventually(lambda: [fact["basis"] for fact in site.facts("rejected")] == ["trusted"] * 2)


def test_page_tells_held_by_others_from_capacity_used(start, sign_in):
    site = start(
        lakes(1), agents={"expert": EXPERT | {"capacity": 2, "per": "day", "paced": False}}
    )
    claim_one(site.agent(person="Bob"))
    page = review(sign_in, site)
    expect(page.locator("#empty-title")).to_have_text("The remaining tasks are held by others")
    site.post(lakes(4))
    on_screen(page)
    page.keyboard.press("y")
    expect(page.locator("#empty-title")).to_have_text("Today's capacity is used")


def test_double_click_and_space_answer_no_second_task(start, sign_in):
    page = review(sign_in, start(lakes(4)))
    expect(page.locator("#task")).to_have_attribute("data-ahead", "1")
    page.locator("#yes").dblclick()
    page.keyboard.press("Space")
    assert page.locator("#progress").text_content() == "1 answered"


def test_overview_shows_the_estimate_once_there_are_enough_audits(start, sign_in):
    site = start(
        lakes(40), agents={"expert": EXPERT | {"capacity": 30}}, assigner={"audit_share": 1}
    )
    site.await_offers(30)
    client = site.agent()
    for number, task in enumerate(claim(client, count=30)):
        answer(client, task, number % 5 > 0)
    site.settle()
    estimate = site.operator.get("status").json()["estimate"]
    value, low, high = (100 * share for share in estimate["precision"].values())
    audits = estimate["accepted_audits"]
    assert low < value < high
    page = sign_in(site, "overview", site.token("operator"))
    expect(page.locator("#figures .card", has_text="Precision")).to_contain_text(
        f"{value:.1f}%95% interval: {low:.1f} to {high:.1f} from {audits} audits"
    )


def test_sign_in_refuses_a_token_of_another_role(start, sign_in):
    site = start()
    page = sign_in(site, "overview", site.token("agent", "expert"))
    expect(page.get_by_text("this page needs an operator token")).to_be_visible()
    expect(page.locator("#page")).to_be_hidden()


def test_operator_finds_a_dispute_sees_why_and_settles_it(start, sign_in):
    site = start(doubtful("d", "A <b>pike</b>.", "<b>pike</b>"))
    ann, bob = site.agent(person="Ann"), site.agent(person="Bob")
    late = claim_one(ann, lease=0.1)
    answer(bob, claim_one(bob), True)
    answer(ann, late, False)
    site.post(lakes(3))
    eventually(lambda: site.facts("disputed") and len(site.facts()) == 4)
    page = sign_in(site, "overview", site.token("operator"), "Olga")
    expect(page.locator("#warnings")).to_contain_text("Confidences are not calibrated")
    expect(page.locator("#warnings")).to_contain_text("1 disputed fact")
    expect(page.get_by_text("Too few audits")).to_have_count(2)
    expect(page.locator("#agents")).to_contain_text("expert")
    page.get_by_label("Show").select_option("all")
    page.get_by_label("Search").fill("d002")
    expect(page.locator("#found small")).to_have_text(["fish · d002"])
    page.get_by_label("Search").fill("")
    page.get_by_label("Show").select_option("disputed")
    page.get_by_role("button", name="<b>pike</b>").click()
    expect(page.locator("#explanation")).to_contain_text("Ann (expert) said no")
    expect(page.locator("#explanation mark")).to_have_text("<b>pike</b>")
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("#explanation")).to_contain_text("Olga (operator) accepted it")
    expect(page.locator("#searched")).to_have_text("No such facts.")
    assert site.facts("disputed") == []
