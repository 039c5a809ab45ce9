"""Broken and repaired LLM agents in whole runs, on the synthetic sample."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from tests.agents.mock_llm import NO, YES, Reply, completion
from tests.support.folds import read_rows
from veriroute.cli import app
from veriroute.sample.lakes import write_sample

SETTINGS = """
scorer.encoder = "none"
[agents.llm]
kind = "llm"
base_url = "{url}"
model = "{model}"
retries = 0
capacity = 400
"""
EXPERT = """
[agents.expert]
kind = "replay"
file = "expert.jsonl"
trusted = true
capacity = 10
cost = 50
"""


class Project:
    def __init__(self, folder, endpoint):
        self.data, self.home, self.endpoint = folder / "data", folder / "home", endpoint
        write_sample(self.data, documents=13, labelled=11)
        rows = read_rows(self.data / "expert.jsonl")
        self.true = {row["value"] for row in rows if row["verdict"]}

    def knowing(self, request):
        return YES if request.value in self.true else NO

    def command(self, *arguments):
        arguments = [*map(str, arguments), "--home", str(self.home)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    def run(self, script, model="small", more=""):
        self.endpoint.script = script
        settings = SETTINGS.format(url=self.endpoint.url, model=model) + more
        (self.data / "veriroute.toml").write_text(settings)
        return self.command("run", self.data, "--until-idle")

    def agent(self, name="llm"):
        return json.loads(self.command("status", "--json").stdout)["agents"][name]


@pytest.fixture
def project(tmp_path, endpoint):
    return Project(tmp_path, endpoint)


def test_empty_replies_cost_nothing_and_the_repaired_agent_is_asked(project):
    broken = project.run(lambda _: completion("", finish_reason="length"))
    assert broken.exit_code == 1
    assert "cut off" in broken.stderr
    assert (project.agent()["charged"], project.agent()["tested"]) == (0, 0)
    assert project.run(project.knowing).exit_code == 0
    assert project.agent()["weight"] > 1


def test_an_agent_without_credit_does_not_stop_the_others(project):
    unpaid = Reply(429, {"error": {"type": "insufficient_quota"}})
    done = project.run(lambda _: unpaid, more=EXPERT)
    assert done.exit_code == 1
    assert "credit" in done.stderr
    assert "credit" in project.command("status").stdout
    assert (project.agent()["charged"], project.agent("expert")["answered"]) == (0, 10)


def test_a_replay_agent_with_an_unreadable_file_stops_no_other_and_works_once_repaired(project):
    crowd = EXPERT + '[agents.crowd]\nkind = "replay"\nfile = "later.jsonl"\ntrusted = true'
    done = project.run(lambda _: YES, more=crowd)
    assert (done.exit_code, "later.jsonl" in done.stderr) == (1, True)
    assert (project.agent("crowd")["charged"], project.agent("expert")["answered"]) == (0, 10)
    shutil.copy(project.data / "expert.jsonl", project.data / "later.jsonl")
    assert project.run(lambda _: YES, more=crowd).exit_code == 0
    assert (project.agent("crowd")["trouble"], project.agent("crowd")["answered"] > 0) == (
        None,
        True,
    )


def test_a_model_that_is_asked_choices_settles_their_options(project):
    def picking(request):
        right = [one["id"] for one in request.record["options"] if one["value"] in project.true]
        return completion(json.dumps({"picked": right[:1]}))

    assert project.run(picking, more='trusted = true\nasks = "choice"').exit_code == 0
    facts = map(json.loads, project.command("export").stdout.splitlines())
    confirmed = [fact["value"] for fact in facts if fact["verdicts"]]
    assert confirmed
    assert set(confirmed) <= project.true
    assert project.agent()["charged"] == len(project.endpoint.requests)


@pytest.mark.parametrize("by", ["command", "another model"])
def test_a_dismissed_agent_is_tried_again(project, by):
    project.run(lambda _: YES)
    dismissed = project.agent()
    assert dismissed["weight"] == 0
    project.run(project.knowing)
    assert project.agent()["charged"] == dismissed["charged"]
    if by == "command":
        assert project.command("agents", "retry", "llm").exit_code == 0
    project.run(project.knowing, model="small" if by == "command" else "large")
    assert project.agent()["weight"] > 1
