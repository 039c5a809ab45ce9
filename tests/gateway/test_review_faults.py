"""The review page after breaks, on two devices, and with awkward keyboards, values and tokens."""

import time

import pytest
from playwright.sync_api import expect

from tests.gateway.reviewing import on_screen, review
from tests.gateway.site import EXPERT, PHONE, answer, claim_one, doubtful, lakes
from tests.support.processes import eventually
from veriroute.gateway.tokens import Tokens


def test_a_task_that_another_answered_during_a_break_takes_no_answer(start, sign_in):
    site = start(lakes(1), agents={"expert": EXPERT | {"lease": 1}})
    page = review(sign_in, site)
    on_screen(page)
    page.context.set_offline(True)
    bob = site.agent(person="Bob")
    answer(bob, claim_one(bob), True)
    page.keyboard.press("n")
    page.context.set_offline(False)
    expect(page.locator("#empty-title")).to_have_text("All done")
    site.settle()
    assert [verdict["person"] for verdict in site.facts()[0]["verdicts"]] == ["Bob"]


def test_one_name_on_two_devices_gets_different_tasks_and_every_answer_counts(start, sign_in):
    site = start(lakes(6))
    desk = review(sign_in, site)
    expect(desk.locator("#task")).to_have_attribute("data-ahead", "1")
    phone = review(sign_in, site, **PHONE)
    meant = {on_screen(desk): True, on_screen(phone): False}
    assert len(meant) == 2
    desk.keyboard.press("y")
    phone.keyboard.press("n")
    eventually(lambda: {f["doc_id"]: f["accepted"] for f in site.facts() if f["verdicts"]} == meant)


def test_the_whole_document_stays_after_undo_and_after_a_break(start, sign_in):
    text = "Nothing here. " * 100 + "A pike."
    site = start(doubtful("d", text, "pike"))
    page = review(sign_in, site)
    on_screen(page)
    page.keyboard.press("y")
    eventually(lambda: site.account().answered)
    page.clock.set_system_time(time.time() + 3600)
    page.keyboard.press("u")
    assert (on_screen(page), page.locator("#passage").text_content()) == ("d", text)
    page.keyboard.press("n")
    eventually(lambda: [fact["basis"] for fact in site.facts("rejected")] == ["trusted"])


@pytest.mark.parametrize("trusted", [True, False])
def test_nobody_is_asked_about_their_own_correction(start, sign_in, trusted):
    site = start(
        doubtful("d", "A pike perch.", "pike"),
        agents={"expert": {"trusted": trusted}},
        assigner={"audit_share": 0.5},
    )
    page = review(sign_in, site)
    on_screen(page)
    page.keyboard.press("f")
    page.keyboard.type("pike perch\n")
    eventually(lambda: len(site.facts()) == 2)
    site.settle()
    assert len(site.assignments()) == 1


def test_a_long_value_on_a_phone_says_that_there_is_more_and_can_be_read(start, sign_in):
    value = "a very long value " * 40 + "END"
    page = review(sign_in, start(doubtful("d", f"See {value}.", value)), **PHONE)
    more = page.get_by_role("button", name="More below")
    expect(more).to_be_in_viewport()
    while more.is_visible():
        more.tap()
        page.evaluate("new Promise(requestAnimationFrame)")
    shown, panel = (page.locator(part).bounding_box() for part in ("#value", "#prompt"))
    assert shown["y"] + shown["height"] <= panel["y"] + panel["height"] + 8
    assert page.locator("#value").evaluate("value => value.scrollHeight <= value.clientHeight + 2")


def test_keys_work_by_their_place_on_a_non_latin_layout(start, sign_in):
    site = start(lakes(1))
    page = review(sign_in, site)
    on_screen(page)
    page.locator("body").dispatch_event("keydown", {"key": "н", "code": "KeyY"})
    eventually(lambda: [fact["basis"] for fact in site.facts("accepted")] == ["trusted"])


def test_a_revoked_token_is_named_and_the_unsent_answer_waits_for_the_next(start, sign_in):
    site = start(lakes(1))
    token = site.token("agent", "expert")
    page = sign_in(site, "review", token)
    on_screen(page)
    page.context.set_offline(True)
    page.keyboard.press("y")
    tokens = Tokens(site.home.blobs)
    tokens.revoke(tokens.find(token).id)
    page.context.set_offline(False)
    expect(page.get_by_text("Your token was revoked")).to_be_visible()
    page.get_by_label("Token").fill(site.token("agent", "expert"))
    page.keyboard.press("Enter")
    eventually(lambda: [fact["basis"] for fact in site.facts("accepted")] == ["trusted"])
