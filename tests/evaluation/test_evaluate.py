import json
import re

import msgspec
import pytest
from structlog.testing import capture_logs
from typer.testing import CliRunner

from tests.ensemble.worlds import SYSTEMS, document
from tests.support.encoder import ENCODER
from tests.support.folds import Fold, write_rows
from veriroute.cli import app
from veriroute.cli.commands import evaluate
from veriroute.errors import VerirouteError
from veriroute.sample.lakes import write_sample

MARKUP = "<script>alert(1)</script>"


def veriroute(*words):
    with capture_logs():  # only `main` sends them to standard error
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def write_folder(folder, **options):
    documents, extractions, gold = [], [], []
    for snapshot, text in (document(number, **options) for number in range(24)):
        of = {"doc_id": snapshot.doc_id}
        documents.append({**of, "text": text, "category": snapshot.category})
        gold += [{**of, **msgspec.to_builtins(value)} for value in snapshot.gold]
        for system, values in snapshot.reports.items():
            extractions += [{"system": system, **of, **msgspec.to_builtins(v)} for v in values]
    folder.mkdir()
    for name, rows in (("documents", documents), ("extractions", extractions), ("gold", gold)):
        write_rows(folder / f"{name}.jsonl", rows)
    (folder / "veriroute.toml").write_text('[scorer]\nencoder = "none"\n')
    return folder


@pytest.fixture
def data(tmp_path):
    return write_folder(tmp_path / "data")


def test_the_json_follows_the_contract(data):
    result = json.loads(veriroute("evaluate", data, "--json"))
    assert list(result["fusion"]) == ["best_single", "simple", "weighted", "ga", "auto"]
    assert (set(result["systems"]), result["routing"]) == (set(SYSTEMS), None)
    for score in (*result["fusion"].values(), *result["systems"].values()):
        assert list(score) == ["precision", "recall", "f1"]
        assert all(0 < share <= 1 for share in score.values())
    assert re.search(
        rf"auto .* {100 * result['fusion']['auto']['f1']:.1f}", veriroute("evaluate", data)
    )


def test_auto_is_what_run_and_export_give(data, tmp_path):
    scores = []
    for half in (0, 1):
        fold, home = Fold(data, half), tmp_path / f"home{half}"
        folder = fold.write(tmp_path / f"fold{half}", (data / "veriroute.toml").read_text())
        veriroute("run", folder, "--until-idle", "--home", home)
        rows = veriroute("export", "--all", "--home", home).splitlines()
        scores.append(fold.score(map(json.loads, rows)))
    auto = json.loads(veriroute("evaluate", data, "--json"))["fusion"]["auto"]
    assert 100 * auto["f1"] == pytest.approx((scores[0] + scores[1]).f1)


def test_the_report_stands_alone_and_keeps_names_as_text(tmp_path):
    systems = SYSTEMS | {MARKUP: (0.5, 0.5)}
    data = write_folder(tmp_path / "data", systems=systems, attribute=MARKUP, category=MARKUP)
    veriroute("evaluate", data, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 5
    assert re.findall(r'(?:src|href)="(.{14})', page) == ["data:image/svg"] * 4


def test_with_an_encoder_the_routing_is_reported_for_each_alpha(data, monkeypatch):
    monkeypatch.setattr(evaluate, "_ALPHAS", [1.0])  # each costs two trainings
    (data / "veriroute.toml").write_text(f'[scorer]\nencoder = "{ENCODER}"\nalpha = 0.3\n')
    monkeypatch.setenv("VERIROUTE_ENSEMBLE__METHOD", "simple")
    report = data.with_name("report.html")
    result = json.loads(veriroute("evaluate", data, "--json", "--alpha-sweep", "--report", report))
    for score in result["routing"].values():
        assert f"{100 * score['accuracy']:.1f}" in report.read_text().partition("<h2>Routing")[2]
    assert list(result["routing"]) == ["random", "affinity"]
    assert 0.5 < result["routing"]["random"]["accuracy"] < 0.8
    sweep = {row["alpha"]: row["accuracy"] for row in result["alpha_sweep"]}
    assert (list(sweep), sweep[0.3]) == ([0.3, 1], result["routing"]["affinity"]["accuracy"])


def test_a_plan_settles_the_doubts_with_fewer_choices_than_yes_or_no(tmp_path):
    data = tmp_path / "data"
    write_sample(data, documents=12, labelled=10)

    def planned(asks):
        settings = f'scorer.encoder = "none"\n[agents.expert]\ntrusted = true\nasks = "{asks}"'
        (data / "veriroute.toml").write_text(settings)
        return json.loads(veriroute("plan", data, "--budget", 1000, "--json"))["budgets"][-1]

    choices, verdicts = planned("choice"), planned("yes-no")
    assert choices["cost"] < verdicts["cost"]
    assert choices["f1"] >= verdicts["f1"]


def test_a_report_with_nowhere_to_go_is_refused_before_any_work(data):
    with pytest.raises(VerirouteError, match="folder that exists"):
        veriroute("evaluate", data, "--report", data / "missing" / "report.html")


def test_a_folder_without_gold_is_refused(data):
    (data / "gold.jsonl").unlink()
    with pytest.raises(VerirouteError, match="labelled documents"):
        veriroute("evaluate", data)
