import sys
from contextlib import ExitStack, closing

from msgspec.structs import replace
from playwright.sync_api import expect

from tests.gateway.reviewing import on_screen, review
from tests.gateway.site import Gateway, quick_settings
from tests.support.processes import Process, environment_of, eventually, free_port
from veriroute.agents.http import AgentClient
from veriroute.messages import decode
from veriroute.messages.candidates import Candidate, Doubt, Doubts
from veriroute.messages.evidence import Judged
from veriroute.runtime.home import Home


def judgements(home):
    return [decode(message.payload) for message in home.backend.history(Judged.TOPIC)]


def test_tasks_are_answered_over_http_and_on_the_page_through_a_restart(
    tmp_path, kafka_settings, sign_in
):
    agents = {"expert": {"trusted": True}, "other": {"capacity": 0}}
    listening = {"claim_timeout": 60, "port": free_port()}
    settings = kafka_settings(**quick_settings(agents, gateway=listening), metrics={"port": 0})
    assigner = Process(
        [sys.executable, "-m", "veriroute", "serve", "assigner", "--home", tmp_path / "home"],
        tmp_path / "assigner.log",
        environment_of(settings),
    )
    pike = Candidate(id="c", attribute="fish", value="pike", start=2, end=6)
    doubt = Doubt(candidate=pike, confidence=0.5, accepted=True, weights={"expert": 0.5})
    with ExitStack() as running:
        first_life = running.enter_context(ExitStack())
        gateway = first_life.enter_context(closing(Gateway(Home(tmp_path / "home", settings))))
        home = gateway.home
        home.texts.write("r1", "A pike.")
        home.backend.publish([Doubts(doc_id="d", revision="r1", doubts=[doubt])])
        running.callback(assigner.start().kill)
        assigner.wait_until(lambda: gateway.account().offered, "an offer")
        with AgentClient(gateway.url, gateway.token("agent", "expert"), person="Ann") as client:
            task = next(client.tasks(idle=60))
            forged = gateway.agent("other").post(
                f"tasks/{task.id}/verdict", json={"verdict": False}
            )
            client.answer(task, True)
        [judged] = eventually(lambda: judgements(home))

        second = replace(doubt, candidate=replace(pike, id="c2"))
        home.backend.publish([Doubts(doc_id="d2", revision="r1", doubts=[second])])
        page = review(sign_in, gateway, person="Bob")
        overview = sign_in(gateway, "overview", gateway.token("operator"))
        assert on_screen(page) == "d2"
        assigner.kill()
        first_life.close()
        page.keyboard.press("n")
        expect(page.locator("#saved")).to_have_text("1 not saved yet; retrying")
        expect(overview.locator("#notice")).to_contain_text("out of date")
        again = running.enter_context(closing(Gateway(Home(tmp_path / "home", settings))))
        assigner.start().wait_until(lambda: len(judgements(again.home)) == 2, "the second verdict")
        last = next(one.evidence for one in judgements(again.home) if one.doc_id == "d2")
        assert (last.verdict, last.person, again.account().charged) == (False, "Bob", 2)
        expect(overview.locator("#notice")).to_be_hidden()
        expect(overview.locator("#agents td").nth(4)).to_have_text("2")
    assert (task.before, task.marked, forged.status_code) == ("A ", "pike", 404)
    evidence = judged.evidence
    assert (evidence.candidate, evidence.verdict, evidence.person) == ("c", True, "Ann")
