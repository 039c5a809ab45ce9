"""Choice questions and whole documents, over HTTP and on the review page."""

import re

from playwright.sync_api import expect

from tests.gateway.reviewing import on_screen, review, select
from tests.gateway.site import EXPERT, PHONE, answer, claim, claim_one, spans, totals
from tests.support.processes import eventually
from veriroute.agents.http import AgentClient
from veriroute.messages.tasks import Proposal

CHOOSER = {"expert": EXPERT | {"asks": "choice"}}


def settled(site):
    facts = (fact for fact in site.facts() if fact["basis"] == "trusted")
    return [(fact["value"], fact["accepted"]) for fact in facts]


def digit_of(page, value):
    """Waits for an option with this value, and gives its key."""
    name = page.locator("strong", has_text=re.compile(f"^{re.escape(value)}$"))
    return page.locator(".option", has=name).locator("b").text_content()


def test_a_choice_is_answered_and_revised_over_http_and_a_misfit_is_refused(start):
    site = start(totals("d", 10, 70, 90), agents=CHOOSER)
    client = site.agent()
    task = claim_one(client, by_document=True, count=9)
    ids = {option["value"]: option["id"] for option in task["options"]}
    assert (task["single"], sorted(ids)) == (True, ["10", "70", "90"])
    for misfit, cause in [
        ({"picked": ["4"]}, "no option"),
        ({"picked": ["1", "2"]}, "at most one"),
        ({"values": [{"value": " "}]}, "blank"),
        ({"picked": [ids["10"]], "values": [{"value": "70"}]}, "on offer"),
        ({"values": [{"value": "11", "start": 0, "end": 2}]}, "11"),
    ]:
        refusal = answer(client, task, True, **misfit)
        assert (refusal.status_code, cause in refusal.json()["detail"]) == (422, True)
    answer(client, task, False, picked=[], values=[{"value": "55"}]).raise_for_status()
    eventually(lambda: [fact["value"] for fact in site.facts("accepted")] == ["55"])
    answer(client, task, True, picked=[ids["70"]]).raise_for_status()
    site.settle()
    assert sorted(settled(site)) == [("10", False), ("70", True), ("90", False)]
    assert site.account().charged == 1


def test_a_value_that_is_added_to_a_pick_stands_beside_it_until_the_answer_is_revised(start):
    site = start(totals("d", 10, 70), agents=CHOOSER)

    def accepted():
        return sorted(fact["value"] for fact in site.facts("accepted"))

    with AgentClient(site.url, site.token("agent", "expert")) as client:
        task = next(client.tasks())
        client.choose(task, ["1"], values=[Proposal(value="90")])
        eventually(lambda: accepted() == ["10", "90"])
        exported = site.operator.get("export", params={"by": "document"}).json()
        assert sorted(map(str, exported["output"]["total"])) == ["10", "90"]
        client.choose(task, values=[Proposal(value="90")])
        eventually(lambda: accepted() == ["90"])


def test_a_field_takes_a_digit_none_or_the_right_value_and_undo_replaces_each(start, sign_in):
    site = start(totals("d", 10, "<i>70</i>", 90), agents=CHOOSER)
    page = review(sign_in, site)

    def then_accepted(*values):
        eventually(lambda: len(settled(site)) >= 3)
        eventually(lambda: tuple(fact["value"] for fact in site.facts("accepted")) == values)
        page.keyboard.press("u")

    digit = digit_of(page, "<i>70</i>")
    expect(page.locator("#several")).to_be_hidden()
    page.keyboard.press("9")  # there is no such option
    page.keyboard.press(digit)
    then_accepted("<i>70</i>")
    page.keyboard.press("n")
    then_accepted()
    page.keyboard.press("f")
    page.keyboard.type("55\n")
    expect(page.locator("#last")).to_have_text("Corrected: 55")
    then_accepted("55")
    eventually(lambda: (settled(site), len(site.facts())) == ([], 3))
    assert (site.account().charged, page.locator("#page i").count()) == (1, 0)


def test_nested_spans_can_both_be_true_on_a_phone(start, sign_in):
    text = "She left the Bank of Avel in May."
    site = start(spans(text, ["Bank of Avel"], ["Avel"], ["the Bank"]), agents=CHOOSER)
    page = review(sign_in, site, **PHONE)
    page.get_by_role("button", name="Several").tap()
    for value in ("Bank of Avel", "Avel"):
        page.locator(".option").nth(int(digit_of(page, value)) - 1).tap()
    page.get_by_role("button", name="Save").tap()
    expected = [("the Bank", False), ("Bank of Avel", True), ("Avel", True)]
    eventually(lambda: settled(site) == expected)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_repeated_value_is_one_question_in_which_a_mention_can_be_unticked(start, sign_in):
    site = start(spans("A pike. " * 20, ["pike"], []), agents=CHOOSER)
    page = review(sign_in, site)
    expect(page.locator(".mention")).to_have_count(20)
    for key in ("i", "d", "ArrowRight", "d"):
        page.keyboard.press(key)
    page.locator(".mention").first.click()
    page.keyboard.press("y")
    eventually(lambda: settled(site) == [("pike", at in (0, 1, 19)) for at in range(20)])
    assert site.account().charged == 1


def test_an_empty_field_that_others_fill_is_asked_for(start, sign_in):
    records = {"documents": [], "reports": []}
    for number in range(30):
        output = {"shop": f"Shop {number}"} | ({"total": 10 + number} if number else {})
        records["documents"].append({"doc_id": number, "text": f"Shop {number}: {10 + number}"})
        records["reports"] += [{"system": s, "doc_id": number, "output": output} for s in "abc"]
    site = start(records, agents=CHOOSER)
    page = review(sign_in, site)
    while on_screen(page) and "No system found" not in page.locator("#question").text_content():
        page.keyboard.press("y")
    page.keyboard.press("f")
    page.keyboard.type("10\n")
    eventually(
        lambda: [f["value"] for f in site.facts("accepted", doc_id=0, attribute="total")] == ["10"]
    )


def test_a_document_is_read_once_from_top_to_bottom(start, sign_in):
    fish = ["pike", "carp", "tench", "bream", "roach", "rudd"]
    text = "".join(f"Here is {name}. And zander.\n" + "Water.\n" * 20 for name in fish)
    site = start(spans(text, fish, []), agents=CHOOSER)
    site.await_offers(6)
    page = review(sign_in, site)
    tops = []
    for number, name in enumerate(fish):
        expect(page.locator("#value")).to_have_text(name)
        expect(page.locator("#left")).to_have_text(f"{number} answered, {6 - number} left")
        expect(page.locator("#passage mark")).to_be_in_viewport()
        assert page.locator("#passage").text_content() == text
        tops.append(page.locator("#passage").evaluate("box => box.scrollTop"))
        page.keyboard.press("yn"[number % 2])
    assert tops == sorted(tops)
    assert tops[0] < tops[-1]
    page.get_by_role("button", name="✗ carp").click()
    page.keyboard.press("y")
    page.locator("#passage").evaluate("box => box.scrollTop = box.scrollHeight - 700")
    select(page, "zander")
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    accepted = ["pike", "carp", "tench", "roach", "zander"]
    eventually(lambda: [fact["value"] for fact in site.facts("accepted")] == accepted)
    assert site.facts("accepted")[-1]["start"] == text.rindex("zander")


def test_a_question_that_an_answer_settles_drops_out_and_is_refunded(start, sign_in):
    site = start(spans("A pike, a carp and a rudd.", ["pike", "carp", "rudd"], []), agents=CHOOSER)
    site.await_offers(3)
    page = review(sign_in, site)
    expect(page.locator("#questions button")).to_have_text(["pike", "carp", "rudd"])
    page.keyboard.press("f")
    select(page, "carp")
    page.keyboard.press("Enter")
    expect(page.locator("#questions button")).to_have_text(["✓ carp", "rudd"])
    assert site.account().charged == 2
    page.keyboard.type("23\n")  # the rows keep their numbers, and the second takes no answer
    eventually(lambda: settled(site) == [("pike", False), ("carp", True), ("rudd", True)])
    assert site.account().charged == 2


def test_neighbours_are_one_list_that_a_key_answers_and_one_undo_takes_back(start, sign_in):
    fish = ["pike", "carp", "rudd", "bream"]
    text = "A pike, a carp and a rudd." + "\nWater." * 40 + " A bream."
    site = start(spans(text, fish, []), agents=CHOOSER)
    site.await_offers(4)
    page = review(sign_in, site)
    for keys, outcome in {
        "y": [True, True, True],
        "n": [False, False, False],
        "2n\n": [False, True, False],
        "312": [True, True, True],
        "s3\n": [None, False, True],
    }.items():
        expect(page.locator(".option strong")).to_have_text(fish[:3])
        page.keyboard.type(keys)
        expect(page.locator("#value")).to_have_text("bream")  # it was out of view
        expected = [pair for pair in zip(fish, outcome, strict=False) if pair[1] is not None]
        eventually(lambda expected=expected: settled(site) == expected)
        page.keyboard.press("u")
    assert site.account().charged == 4


def test_a_value_that_is_added_later_stands_beside_its_fields_pick(start, sign_in):
    records = totals("d", 10, 70)
    records["reports"][0]["output"]["shop"] = "Total"
    site = start(records, agents=CHOOSER)
    site.await_offers(2)
    page = review(sign_in, site)
    expect(page.locator("#value")).to_have_text("Total")
    page.keyboard.press("s")
    page.keyboard.press(digit_of(page, "70"))
    page.get_by_role("button", name="\N{EN DASH} Total").click()
    page.keyboard.press("a")
    page.get_by_label("Attribute").select_option("total")
    page.locator("#corrected").press_sequentially("90\n")
    eventually(lambda: settled(site) == [("10", False), ("70", True), ("90", True)])


def test_items_are_a_table_that_fills_in(start, sign_in):
    def lines(lamps, chairs):
        return {"items": [{"name": "Lamp", "qty": lamps}, {"name": "Chair", "qty": chairs}]}

    outputs = {"a": lines(2, 4), "b": lines(3, 5)}
    records = {
        "documents": [{"doc_id": "d", "text": "Lamp 2 or 3\nChair 4 or 5"}],
        "reports": [{"system": s, "doc_id": "d", "output": own} for s, own in outputs.items()],
    }
    site = start(records, agents={"expert": CHOOSER["expert"] | {"attributes": ["items.qty"]}})
    site.await_offers(2)
    page = review(sign_in, site)
    page.keyboard.press(digit_of(page, "3"))
    expect(page.locator("#items td")).to_have_text(["Lamp", "3", "Chair", "4 / 5"])
    expect(page.locator("#items [aria-current]")).to_have_text("4 / 5")


def test_an_audit_looks_like_any_other_question(start):
    fish = ["pike", "carp", "tench", "bream", "roach", "rudd"]
    site = start(
        spans(" and ".join(fish), fish, []),
        agents={"expert": CHOOSER["expert"] | {"capacity": 6}},
        assigner={"audit_share": 0.5},
    )
    site.await_offers(6)
    tasks = claim(site.agent(), by_document=True, count=9)
    assert {task.purpose for task in site.assignments()} == {"audit", "doubt"}
    assert [task["value"] for task in tasks] == fish
    shapes = {(*task, task["asks"], len(task["options"]), task["expires_at"]) for task in tasks}
    assert len(shapes) == 1
