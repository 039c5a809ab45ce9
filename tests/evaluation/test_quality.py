"""Quality by attribute and system, from gold and from audits, and what to pay for."""

import json
import random

import numpy as np
import pytest
from scipy.stats import beta
from typer.testing import CliRunner

import veriroute
from benchmarks.intervals import Audited
from tests.support import trials
from tests.support.folds import write_rows
from veriroute.cli import app
from veriroute.core.quality.checked import Checked, CheckedDocument
from veriroute.core.quality.table import quality_table
from veriroute.evaluation.throughput import Throughput
from veriroute.messages.candidates import Candidate, Tally
from veriroute.messages.documents import Trial
from veriroute.messages.evidence import Evidence
from veriroute.messages.facts import Fact
from veriroute.messages.rates import Audit

ERRORS = {"good": 0.04, "fair": 0.15, "poor": 0.4}
QUICK = {
    "scorer": {"encoder": "none"},
    "trainer": {"retrain": False},
    "ensemble": {"method": "weighted"},
}
TOML = '[scorer]\nencoder = "none"\n[trainer]\nretrain = false\n[agents.reviewer]\ntrusted = true\n'


def forms(count, errors=ERRORS):
    """Synthetic extractions and their gold."""
    draw, extractions, gold = random.Random(0), [], []
    for number in range(count):
        true = {"age": 100 + number, "dose": 5000 + number}
        gold.append({"doc_id": str(number), "output": true})
        for system, rate in errors.items():
            output = {k: v + (draw.random() < rate) * draw.randrange(1, 4) for k, v in true.items()}
            extractions.append({"doc_id": str(number), "system": system, "output": output})
    return extractions, gold


def audited(result, gold, count, **more):
    asked = result.questions(count, random=True, **more)
    truth = [str(gold[int(r.doc_id)]["output"][r.attribute]) == r.value for r in asked.itertuples()]
    return result.answer(asked.assign(verdict=truth))


def folder(path, settings=TOML, **files):
    for name, rows in files.items():
        write_rows(path / f"{name}.jsonl", rows)
    (path / "veriroute.toml").write_text(settings)
    return path


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_with_one_stratum_the_interval_is_clopper_and_pearsons():
    def document(number):
        known, true, name = number < 50, number >= 5, str(number)
        fact = Fact(
            **{
                "doc_id": name,
                "id": name,
                "attribute": "a",
                "value": "v",
                "start": None,
                "end": None,
            },
            **{"confidence": 0.99, "accepted": true or not known, "systems": ["s"], "verdicts": []},
            **{"basis": "trusted" if known else "votes", "calibrated": False, "in_text": True},
            category="",
            model=0,
        )
        audit = Audit(probability=0.01, confidence=0.99, accepted=True)
        said = [Evidence(candidate=name, agent="ann", verdict=true, audit=audit)] * known
        tally = Tally(
            doc_id=name,
            revision="",
            voters=["s"],
            candidates=[Candidate(id=name, attribute="a", value="v")],
        )
        return CheckedDocument(tally, [fact], said)

    documents = list(map(document, range(5000)))
    own = quality_table(Checked(documents, {"ann"}))[1].precision
    assert (own.low, own.high) == pytest.approx(
        (beta.ppf(0.025, 45, 6), beta.ppf(0.975, 46, 5)), abs=0.012
    )
    sampled = quality_table(Checked(documents[:200], {"ann"}, set(map(str, range(50, 200)))))[
        1
    ].precision
    assert sampled.low < own.low
    assert quality_table(Checked(documents, ()))[1].precision is None


def test_audits_alone_give_intervals_that_hold_the_truth(tmp_path):
    extractions, gold = forms(150)
    simulated = Audited(trials.Trial(folder(tmp_path, extractions=extractions, gold=gold)))
    outcomes = [
        one[2:] for seed in range(15) for one in simulated.outcomes(simulated.run(80, seed))
    ]
    holds, widths = np.transpose(outcomes)
    assert holds.mean() >= 0.93
    assert np.median(widths) < 0.2


def test_a_comparison_says_how_many_more_audits_would_settle_it(tmp_path):
    extractions, gold = forms(200)
    few = audited(veriroute.fuse(extractions, settings=QUICK), gold, 15)
    unsettled = few.compare("good", "fair")
    assert (unsettled.better, unsettled.basis, unsettled.more > 0) == (None, "audits", True)
    many = audited(few, gold, 150)
    assert many.compare("poor", "good").better == "good"
    assert many.estimate.precision.low > 0.8

    many.verdicts.to_csv(folder(tmp_path, extractions=extractions) / "verdicts.csv", index=False)
    home = "--home", tmp_path / ".home"
    from_files = command("evaluate", tmp_path, "--compare", "poor", "good", *home)
    command("run", tmp_path, "--until-idle", *home)
    (tmp_path / "verdicts.csv").unlink()
    assert "good is better" in from_files
    assert "good is better" in command("evaluate", tmp_path, "--compare", "poor", "good", *home)
    rows = json.loads(command("status", "--json", *home))["quality"]
    assert [(row["attribute"] or row["system"], row["basis"]) for row in rows] == [
        (name, "audits") for name in ("age", "dose", "fair", "good", "poor")
    ]


def test_a_sample_of_one_attribute_measures_that_alone():
    extractions, gold = forms(60)
    result = audited(veriroute.fuse(extractions, settings=QUICK), gold, 30, attributes="age")
    table = result.quality(crossed=True)
    assert set(table.dropna(subset="f1")["attribute"]) == {"age"}
    assert result.estimate.precision is None


def test_on_gold_an_attribute_is_measured_by_a_model_that_has_not_seen_it():
    extractions, gold = forms(60, {"a": 0.4, "b": 0.4})
    table = veriroute.fuse(extractions, gold=gold, settings=QUICK).quality()
    assert set(table["basis"]) == {"gold"}
    assert (table["recall_high"] < 0.9).all()
    right = [
        row["output"][name] == gold[int(row["doc_id"])]["output"][name]
        for row in extractions[::2]
        for name in row["output"]
    ]
    assert table.set_index("system").loc["a", "precision"] == pytest.approx(
        np.mean(right), abs=1e-4
    )


@pytest.mark.parametrize(
    ("name", "by"),
    [
        ("gold.jsonl", "fact"),
        ("gold.csv", "fact"),
        ("gold.jsonl", "document"),
        ("gold.xlsx", "document"),
    ],
)
def test_an_unreviewed_export_is_refused_as_a_measure(tmp_path, name, by):
    extractions, _ = forms(12)
    veriroute.fuse(extractions).export(tmp_path / name, by)
    with (
        pytest.raises(veriroute.VerirouteError, match="own guesses"),
        pytest.warns(UserWarning, match="own guesses"),
    ):
        veriroute.evaluate(extractions, gold=tmp_path / name, settings=QUICK)
    reviewed = QUICK | {"ingest": {"reviewed_gold": True}}
    assert len(veriroute.fuse(extractions, gold=tmp_path / name, settings=reviewed).quality()) == 5


@pytest.mark.parametrize("documents", ["", "[documents]\nmax_error = 0.05\n"])
def test_a_plan_says_what_share_of_the_documents_is_ready_for_what_effort(tmp_path, documents):
    extractions, gold = forms(120, dict.fromkeys("abc", 0.25))
    for row in extractions[:18]:  # every system misses these doses, so only a choice can ask
        del row["output"]["dose"]
    settings = f'{TOML}asks = "choice"\n[ensemble]\nmethod = "weighted"\n{documents}'
    data = folder(tmp_path, settings, extractions=extractions, gold=gold)
    plan = json.loads(command("plan", data, "--budget", 1000, "--ready", 0.95, "--json"))
    before, after = plan["budgets"]
    assert before["ready"] < 0.9
    assert after["ready"] == 1
    assert after["ready_error"] <= 0.1
    assert 0 < plan["cheapest"]["cost"] <= after["cost"] < 240
    assert ("after those audits" if documents else "no guarantee") in plan["promise"]


def test_the_share_that_goes_through_is_counted_among_all_documents_and_ties_go_together():
    outcomes = [(0.99, True)] * 60 + [(0.8, True)] * 10 + [(0.8, False)] * 10
    through = Throughput.of([Trial(confidence=c, right=right) for c, right in outcomes], 100)
    assert (through.share.tolist(), through.error.tolist()) == ([0.6, 0.8], [0, 0.125])
    assert [through.in_hindsight(error) for error in (0.01, 0.15)] == [0.6, 0.8]
    assert [through.shown(error) for error in (0.01, 0.15)] == [0, 0.6]


def test_the_cheap_systems_that_add_most_are_chosen_and_the_report_counts_the_rest(tmp_path):
    costs = {"dear": 100, "cheap": 1, "also-cheap": 1, "useless": 0.5, "unpriced": None}
    extractions, gold = forms(90, dict(zip(costs, (0.05, 0.1, 0.1, 0.95, 0.01), strict=True)))
    prices = "".join(f"[systems.{name}]\ncost = {cost}\n" for name, cost in costs.items() if cost)
    data = folder(
        tmp_path,
        TOML + '[ensemble]\nmethod = "weighted"\n' + prices,
        extractions=extractions,
        gold=gold[:60],
    )
    *sets, everything = json.loads(
        command("evaluate", data, "--json", "--report", data / "report.html")
    )["purchases"]
    assert {"cheap", "also-cheap"} <= set(sets[-1]["systems"]) <= {"cheap", "also-cheap", "useless"}
    assert all(one["cost"] <= one["budget"] for one in sets)
    assert (everything["cost"], everything["gain"]) == (102.5, 0)
    page = (data / "report.html").read_text()
    assert all(
        words in page
        for words in ("For the 30 unlabelled", "3,075", "for want of a cost: unpriced")
    )
