import json
import sys
from contextlib import ExitStack, closing

from msgspec.structs import replace
from playwright.sync_api import expect

from tests.agents.test_spreadsheet import command, rows_of, save
from tests.gateway.reviewing import on_screen, press, review
from tests.gateway.site import Gateway, quick_settings
from tests.support.builders import candidate, scored
from tests.support.processes import Process, environment_of, eventually, free_port
from veriroute.agents.http import AgentClient
from veriroute.runtime.home import Home

AGENTS = {"expert": {"trusted": True, "asks": "choice"}, "other": {"capacity": 0}}


def add_document(home, doc_id):
    """Its total is 5 or 6, and the votes favour 5."""
    totals = [replace(candidate(f"{doc_id}{v}", attribute="total", value=v), field=0) for v in "56"]
    home.texts.write("r", "It is 5 or 6.")
    home.backend.publish([scored([0.55, 0.4], totals, doc_id=doc_id)])


def test_a_program_a_workbook_and_both_pages_work_through_a_restart(
    tmp_path, kafka_settings, sign_in, monkeypatch
):
    folder, workbook = tmp_path / "home", tmp_path / "questions.xlsx"
    listening = {"claim_timeout": 60, "port": free_port()}
    settings = kafka_settings(**quick_settings(AGENTS, gateway=listening), metrics={"port": 0})
    for name, value in (
        environment_of(settings) | {"VERIROUTE_AGENTS": json.dumps(AGENTS)}
    ).items():
        monkeypatch.setenv(name, value)
    services = [
        Process(
            [sys.executable, "-m", "veriroute", "serve", name, "--home", folder],
            tmp_path / f"{name}.log",
        )
        for name in ("resolver", "assigner")
    ]
    with ExitStack() as running:
        first_life = running.enter_context(ExitStack())
        gateway = first_life.enter_context(closing(Gateway(Home(folder, settings))))
        add_document(gateway.home, "http")
        for service in services:
            running.callback(service.start().kill)
        services[1].wait_until(lambda: gateway.account().offered, "an offer")
        with AgentClient(gateway.url, gateway.token("agent", "expert"), person="Ann") as client:
            task = next(client.tasks(idle=60))
            forged = gateway.agent("other").post(
                f"tasks/{task.id}/verdict", json={"verdict": False}
            )
            client.choose(task, ["2"])
        assert (task.before, task.marked, forged.status_code) == ("It is ", "5", 404)

        add_document(gateway.home, "workbook")
        eventually(lambda: (gateway.account().answered, gateway.account().offered) == (1, 1))
        command(folder, "spreadsheet", "export", "expert", "--out", workbook, "--person", "Cy")
        save(workbook, [row | {"Answer": "2"} for row in rows_of(workbook)])
        assert command(folder, "spreadsheet", "import", "expert", workbook).stdout[:5] == "1 new"

        add_document(gateway.home, "page")
        page = review(sign_in, gateway, person="Bob")
        overview = sign_in(gateway, "overview", gateway.token("operator"))
        overview.get_by_role("link", name="Facts").click()
        accepted = overview.locator("#facts a")
        assert on_screen(page) == "page"
        expect(accepted).to_have_text(["6", "5", "6"])
        for service in services:
            service.kill()
        first_life.close()
        press(page, "2 Enter")
        expect(page.locator("#saved")).to_have_text("1 not saved yet; retrying")
        expect(overview.locator("#notice")).to_contain_text("out of date")

        again = running.enter_context(closing(Gateway(Home(folder, settings))))
        for service in services:
            service.start()
        services[0].wait_until(
            lambda: len(again.facts("accepted", basis="trusted")) == 3, "the third answer"
        )
        expect(accepted).to_have_text(["6", "6", "6"])
        expect(overview.locator("#notice")).to_be_hidden()
        accepted.last.click()
        overview.get_by_role("button", name="Reject").click()
        expect(accepted).to_have_text(["6", "6"])
        people = [v["person"] for fact in again.facts("accepted") for v in fact["verdicts"]]
        assert (people, again.account().charged) == (["Ann", "Bob"], 3)
