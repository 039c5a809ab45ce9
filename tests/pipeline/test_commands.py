"""The commands, as a user types them, on the synthetic sample."""

import gc
import json
import re
import signal
import subprocess
import sys
import time
from urllib.request import urlopen

import pytest

from tests.support.folds import read_rows, replayed, write_rows
from veriroute.cli.options import existing_home, settings_for
from veriroute.messages.base import Message
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home
from veriroute.sample.lakes import write_sample

NO_TEXT = '[scorer]\nencoder = "none"\n'
EXPERT = replayed("expert", trusted=True, capacity=60)


class Project:
    def __init__(self, folder, settings="", **sample):
        self.folder, self.data = folder, folder / "data"
        write_sample(self.data, **{"documents": 50, "labelled": 15, **sample})
        self.configure(settings)

    def configure(self, settings):
        (self.data / "veriroute.toml").write_text(NO_TEXT + settings)

    def call(self, *arguments, code=0):
        command = [sys.executable, "-m", "veriroute", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == code, done.stderr
        return done

    def __call__(self, *arguments, code=0):
        done = self.call(*arguments, code=code)
        return done.stderr if code else done.stdout

    def run(self, code=0):
        return self("run", "data", "--until-idle", code=code)

    def facts(self, *options):
        return [json.loads(line) for line in self("export", *options).splitlines()]

    def status(self):
        return json.loads(self("status", "--json"))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"), EXPERT + replayed("crowd", capacity=150))
    project.run()
    return project


def test_export_has_a_row_per_candidate_and_gold_decides_where_there_is_any(finished):
    def keys(rows):
        return {(r["doc_id"], r["attribute"], r["start"], r["end"]) for r in rows if "value" in r}

    facts, gold = finished.facts("--all"), read_rows(finished.data / "gold.jsonl")
    assert keys(facts) == keys(read_rows(finished.data / "extractions.jsonl")) | keys(gold)
    assert len(facts) == len({fact["id"] for fact in facts}) == len(keys(facts))
    labelled = [fact for fact in facts if fact["doc_id"] in {row["doc_id"] for row in gold}]
    assert keys(fact for fact in labelled if fact["accepted"]) == keys(gold)
    assert all(v["agent"] == "crowd" for fact in labelled for v in fact["verdicts"])
    assert finished.facts() == [fact for fact in facts if fact["accepted"]]


def test_export_filters(finished):
    facts = finished.facts("--attribute", "fish", "--min-confidence", "0.9", "--category", "lake")
    assert {(fact["attribute"], fact["confidence"] >= 0.9) for fact in facts} == {("fish", True)}
    assert finished.facts("--category", "river") == []


def test_run_names_a_verdict_that_matches_nothing_until_it_is_corrected(tmp_path):
    project = Project(tmp_path, documents=5, labelled=0)
    found = next(row for row in read_rows(project.data / "extractions.jsonl") if "value" in row)
    verdict = {key: found[key] for key in ("doc_id", "attribute")} | {"agent": "eve"}

    def told_after(*values):
        rows = [verdict | {"value": value, "verdict": False} for value in values]
        write_rows(project.data / "verdicts.jsonl", rows)
        return project.call("run", "data", "--until-idle").stderr

    warning = f"1 verdicts match no candidate and count for nothing: {found['attribute']} = 'Rome'"
    assert warning in told_after(found["value"], "Rome")
    assert warning in told_after(found["value"], "Rome")
    assert "match no candidate" not in told_after(found["value"])


def test_no_message_waits_for_the_cycle_collector_which_the_command_rarely_runs(tmp_path):
    data = Project(tmp_path, "[agents.expert]\ntrusted = true\n", documents=10, labelled=0).data
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        with Home(tmp_path / "home", settings_for(data, None)) as home:
            Embedded(home, data).run_until_idle()
            gc.collect()
            in_cycles = {type(one).__name__ for one in gc.garbage if isinstance(one, Message)}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert not in_cycles


def test_a_second_run_spends_nothing_and_changes_nothing(finished):
    before = finished.facts("--all")
    finished.run()
    assert finished.facts("--all") == before
    assert finished.status()["agents"]["expert"]["paid"] == 60


def test_explain_follows_a_fact_from_its_votes_through_its_verdicts(finished):
    fact = next(fact for fact in finished.facts() if fact["basis"] == "trusted")
    explanation = json.loads(finished("explain", fact["id"], "--json"))
    assert [vote["system"] for vote in explanation["votes"] if vote["voted"]] == fact["systems"]
    assert 0 < explanation["steps"][0]["before"] == explanation["prior"] < 1
    assert explanation["steps"][-1]["after"] == 1
    assert re.search(r"expert said yes: 0\.\d+ → 1.000\n  Why: ", finished("explain", fact["id"]))
    assert "no fact has the id" in finished("explain", "nothing", code=1)


def test_status_and_models_read_well(finished):
    assert re.search(r"expert +60 of 60 \(total\)", finished("--home", ".veriroute", "status"))
    assert "(live)" in finished("models")
    assert "standard error" in finished("models", "compare", "0", "1")


def test_plan_finds_the_cheapest_mix_for_a_target(finished):
    plan = json.loads(finished("plan", "data", "--json", "--f1", "0.93"))
    first, last = plan["budgets"][0], plan["budgets"][-1]
    assert (first["cost"], first["f1"] < 0.93 < last["f1"]) == (0, True)
    assert plan["cheapest"]["f1"] >= 0.93
    assert 0 < plan["cheapest"]["cost"] <= last["cost"]
    assert "No budget reaches" in finished("plan", "data", "--recall", "1")


def test_a_bad_row_is_reported_once_and_the_rest_go_on(tmp_path):
    project = Project(tmp_path, labelled=0)
    rows = read_rows(project.data / "extractions.jsonl")
    write_rows(project.data / "extractions.jsonl", [rows[0], {**rows[1], "start": 1}, *rows[2:]])
    assert re.search(r"1 records? rejected.*extractions.jsonl, line 2", project.run(3), re.DOTALL)
    project.run()
    assert (project.status()["resolved"], project.status()["dead_letters"]) == (50, 1)


def test_without_gold_a_trusted_agent_teaches_a_model_that_claims_no_calibration_yet(tmp_path):
    project = Project(tmp_path, labelled=0)
    project.run()
    assert {fact["calibrated"] for fact in project.facts()} == {False}
    assert "not calibrated" in project("status")
    project.configure(replayed("expert", trusted=True, capacity=120))
    project.run()
    facts = project.facts()
    assert all(fact["model"] > 0 for fact in facts)
    assert {(f["basis"], f["calibrated"]) for f in facts} == {("trusted", True), ("votes", False)}
    assert "more candidates in gold or audits" in project("status")


def test_the_papers_objective_asks_about_each_candidate_once(tmp_path):
    agents = replayed("expert", trusted=True, capacity=100) + replayed("crowd")
    paper = '[assigner]\nobjective = "affinity"\n[trainer]\nretrain = false\n'
    project = Project(tmp_path, paper + agents, documents=35)
    project.run()
    unlabelled = [fact for fact in project.facts("--all") if fact["basis"] != "gold"]
    assert {len(fact["verdicts"]) for fact in unlabelled} == {1}


def test_a_new_method_in_the_settings_is_fitted(tmp_path):
    project = Project(tmp_path, '[ensemble]\nmethod = "simple"\n')
    project("fit", "data")
    project.configure('[ensemble]\nmethod = "ga"\n[trainer]\nretrain = false\n')
    project.run()
    assert project.status()["model"]["method"] == "ga"


def test_commands_name_what_is_missing(tmp_path):
    project = Project(tmp_path)
    assert "nothing has run" in project("export", code=1)
    assert "is not a folder" in project("run", "elsewhere", code=1)
    assert "already set up" in project("init", "data", code=1)
    project("init", "new")
    project("run", "new", "--until-idle")
    assert project.facts() == []


def until(condition):
    for _ in range(240):
        if condition():
            return
        time.sleep(0.25)
    pytest.fail("it never happened")


def test_a_live_run_retrains_and_rolls_back_without_a_restart(tmp_path):
    servers = "[metrics]\nport = 0\n[gateway]\nport = 0\n"
    project = Project(tmp_path, f'{servers}[assigner]\nwindow = "100ms"\n', documents=70)
    command = [sys.executable, "-m", "veriroute", "run", "data"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        try:
            metrics = next(filter(None, (re.search(r"http\S+/metrics", x) for x in run.stderr)))[0]

            def models():
                return {fact["model"] for fact in project.facts()}

            until(lambda: project.status()["resolved"] == 70)
            assert urlopen(metrics.replace("metrics", "healthz")).status == 200
            assert b'veriroute_messages_in_total{service="resolver"}' in urlopen(metrics).read()

            gold = read_rows(project.data / "truth.jsonl")
            write_rows(project.data / "gold.jsonl", (r for r in gold if r["doc_id"] < "lake-0060"))
            until(lambda: min(models()) > 1)
            project("models", "rollback", "1")
            until(lambda: models() == {1})
        finally:
            run.send_signal(signal.SIGTERM)
        assert run.wait(30) == 0


def test_an_attribute_is_exported_as_it_was_written(tmp_path):
    project = Project(tmp_path, EXPERT, documents=5, labelled=0)
    for name in ("extractions.jsonl", "expert.jsonl"):
        file = project.data / name
        file.write_text(file.read_text("utf-8").replace('"fish"', '"魚（種）"'), "utf-8")
    project.run()
    facts = project.facts("--attribute", "魚(種)")
    assert {(fact["attribute"], fact["basis"]) for fact in facts} == {("魚（種）", "trusted")}


def test_tasks_for_people_stay_on_offer_and_leave_no_copies_behind(tmp_path):
    project = Project(tmp_path, "[agents.ann]\ntrusted = true\n", documents=5, labelled=0)
    project.run()
    assert project.status()["agents"]["ann"]["offered"] > 0
    with existing_home(tmp_path / ".veriroute", None) as home:
        assert list(home.backend.history("tasks.ann")) == []
