import numpy as np
import pytest
from msgspec.structs import replace

from tests.ensemble.worlds import SETTINGS, SYSTEMS, document, world
from tests.support.builders import settings_with
from tests.support.folds import never_labelled
from veriroute.core.candidates.tally import tally_of
from veriroute.core.examples import Example
from veriroute.errors import VerirouteError
from veriroute.evaluation import ablation, analysis, plots
from veriroute.evaluation.ablation import Refitter, contributions
from veriroute.evaluation.fusion import evaluate_fusion
from veriroute.evaluation.plan import dearest_task, make_plan
from veriroute.evaluation.report import render_report
from veriroute.evaluation.routing import Routing
from veriroute.evaluation.scores import AnswerKey, CalibrationCurve, Score, interval, resampled_f1
from veriroute.inputs.folder import Folder
from veriroute.messages.candidates import Candidate, Tally
from veriroute.messages.values import CollectedVerdict
from veriroute.scorer.features import FeatureCache
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.trainer.folder import labelled_examples

VOTING = Settings(scorer={"encoder": "none"}, ensemble={"method": "simple"})


@pytest.fixture
def evaluate(blobs):
    def fusion(examples, settings=VOTING, folds=2):
        return evaluate_fusion(examples, FeatureCache(settings, Texts(blobs)), settings, folds)

    return fusion


def labelled(doc_id, true, false, unfound=0, category=""):
    """`true` and `false` hold a string of one-letter systems for each candidate."""
    candidates = [
        Candidate(id=str(n), attribute="x" if systems else "y", value=str(n), systems=list(systems))
        for n, systems in enumerate([*true, *false, *[""] * unfound])
    ]
    found = len(true) + len(false)
    tally = Tally(
        doc_id=doc_id,
        revision=doc_id,
        category=category,
        voters=["a", "b"],
        candidates=candidates[:found],
        gold=[candidate.id for candidate in candidates[: len(true)]],
        unfound=candidates[found:],
    )
    return Example.of(tally)


def test_systems_are_scored_on_all_gold_found_or_not(evaluate):
    fusion = evaluate([labelled("1", ["ab", "a"], ["a"], unfound=2), labelled("2", ["a"], ["b"])])
    assert fusion.systems == {"a": Score(3 / 4, 3 / 5, 6 / 9), "b": Score(1 / 2, 1 / 5, 2 / 7)}


def test_the_best_single_system_is_chosen_on_the_other_fold(evaluate):
    # Sorted as strings the ids are 1, 10, 2, 20, so the folds are {1, 2} and {10, 20}.
    habits = {"1": "ab", "2": "ab", "10": "ba", "20": "ba"}
    examples = [labelled(doc_id, [right], [wrong]) for doc_id, (right, wrong) in habits.items()]
    assert evaluate(examples).methods["best_single"].f1 == 0
    assert evaluate(examples[:2]).methods["best_single"].f1 == 1


def test_the_best_single_system_is_chosen_for_each_category(evaluate):
    examples = [labelled(n, ["a"], ["b"], category="lakes") for n in "12"]
    examples += [labelled(n, ["b"], ["a"], category="rivers") for n in "34"]
    assert evaluate(examples).methods["best_single"].f1 == 1


def test_fusion_uses_no_verdicts(evaluate):
    def told(number):
        snapshot, text = document(number)
        snapshot.collected = [
            CollectedVerdict(
                attribute=g.attribute, value=g.value, start=g.start, end=g.end,
                agent="expert", verdict=True,
            )
            for g in snapshot.gold
        ]  # fmt: skip
        return Example.answered(tally_of(snapshot, text, trusting), text, trusting)

    trusting = Settings(
        **VOTING.model_dump(exclude={"agents"}), agents={"expert": {"trusted": True}}
    )
    examples = list(map(told, range(20)))
    assert any(not c.systems for example in examples for c in example.tally.candidates)
    assert evaluate(examples, trusting).methods == evaluate(world(range(20))).methods


@pytest.mark.parametrize(
    ("examples", "cause"),
    [
        ([labelled("1", ["a"], [])], "2 folds need 2 labelled documents"),
        ([labelled(n, [], ["a"]) for n in "12"], "0 gold values"),
        ([labelled(n, [], [], unfound=1) for n in "12"], "0 candidates"),
    ],
)
def test_gold_that_cannot_be_scored_is_refused(evaluate, examples, cause):
    with pytest.raises(VerirouteError, match=cause):
        evaluate(examples)


def test_a_fold_without_candidates_is_scored(evaluate):
    fusion = evaluate([labelled("1", ["ab"], []), labelled("2", [], [], unfound=1)], SETTINGS)
    assert fusion.methods["auto"] == Score(1, 1 / 2, 2 / 3)


def test_the_parts_show_what_was_found_and_then_lost(evaluate):
    fusion = evaluate([labelled(n, ["ab", "ab", "a"], ["a"] * 9, unfound=1) for n in "12"])
    [whole] = analysis.by_category(fusion)
    assert (whole.gold, whole.union, whole.lost) == (8, 3 / 4, 1 / 4)
    attributes = [(part.name, part.gold, part.union) for part in analysis.by_attribute(fusion)]
    assert attributes == [("x", 6, 1), ("y", 2, 0)]


def lost_without_each(systems, blobs, settings):
    snapshots = [document(number, systems=systems) for number in range(30)]
    folder = Folder(
        snapshots=[replace(one, revision=one.doc_id) for one, _ in snapshots],
        texts={one.doc_id: text for one, text in snapshots},
    )
    features = FeatureCache(settings, Texts(blobs))
    fusion = evaluate_fusion(world(range(30), systems=systems), features, settings, only="auto")
    refitter = Refitter(folder, fusion, Texts(blobs), settings)
    return fusion, {one.name: one for one in contributions(fusion, refitter, settings)}


def test_clones_contribute_only_as_a_group(blobs):
    systems = {"best/1": (0.95, 0.02), "best/2": (0.95, 0.02), "loose": SYSTEMS["loose"]}
    twins = {name: {"group": "twins"} for name in ("best/1", "best/2")}
    settings = settings_with(systems=twins, ensemble={"method": "ga"})
    _, lost = lost_without_each(systems, blobs, settings)
    assert lost.pop("twins").f1_interval[0] > 0.2
    assert [one.f1 for one in lost.values()] == pytest.approx([0, 0, 0], abs=0.01)


@pytest.mark.parametrize("in_full", [6, 0])
def test_a_contribution_is_what_the_method_that_runs_loses(evaluate, blobs, monkeypatch, in_full):
    monkeypatch.setattr(ablation, "MOST_FITTED_IN_FULL", in_full)
    # Its votes mean "false". A vote can only ignore them, and the default learns from them.
    others, settings = {"fair": (0.7, 0.3), "poor": (0.6, 0.4)}, settings_with()
    fusion, lost = lost_without_each(others | {"contrary": (0.05, 0.9)}, blobs, settings)
    without = evaluate(world(range(30), systems=others), settings).methods["auto"]
    low, high = lost["contrary"].f1_interval
    assert 0 < low < fusion.methods["auto"].f1 - without.f1 < high


def test_without_the_only_system_all_is_lost(blobs):
    fusion, lost = lost_without_each({"only": (0.9, 0.1)}, blobs, VOTING)
    assert lost["only"].f1 == pytest.approx(fusion.methods["auto"].f1)


@pytest.mark.parametrize("costs", [(1, 0.001), (1, 0), (0, 0)])
def test_every_mix_of_agents_has_a_visible_curve(costs, blobs, monkeypatch):
    agents = {"expert": {"trusted": True, "cost": costs[0]}, "crowd": {"cost": costs[1]}}
    settings = settings_with(agents=agents, ensemble={"method": "simple"})
    curves = make_plan(world(range(6)), FeatureCache(settings, Texts(blobs)), settings).curves
    monkeypatch.setattr(plots, "_data_url", lambda axes: axes.figure.axes)
    panels = plots.budget_plot(curves, [0, dearest_task(settings) / 2])
    assert [panel.get_title() for panel in panels] == ["expert", "crowd", "expert + crowd"]
    for panel, curve in zip(panels, curves, strict=True):
        on_panel = panel.transScale + panel.transLimits
        across, _ = on_panel.transform(panel.lines[-2].get_xydata()).T
        assert 0.02 < across[0] <= across[-1] < 1
        assert across[-1] - across[0] > 0.1 or not curve.points[-1].cost


def test_the_report_plots_the_routing_against_alpha(evaluate):
    routing = Routing(["a", "b"], random=0.6, affinity=0.7, by_alpha={0.3: 0.7, 1.0: 0.65})
    page = render_report("toy", evaluate(world(range(4))), [], routing, None, VOTING)
    assert "Routing accuracy for each α: 0.3, 70.0%; 1.0, 65.0%" in page


def test_the_bootstrap_resamples_whole_documents():
    # Of two documents one is all right and one all wrong: a draw gives F1 of 0, 1/2 or 1.
    key = AnswerKey([labelled("1", ["a"] * 9, []), labelled("2", [], ["a"] * 9, unfound=9)])
    resampled = resampled_f1(key.by_document(key.votes["a"]), seed=0)
    assert (set(resampled), interval(resampled)) == ({0, 0.5, 1}, (0, 1))


def test_calibration_error_weighs_each_bin_by_its_size():
    bins = CalibrationCurve.of(np.array([0.1, 0.1, 0.1, 1.0]), np.array([False, False, True, True]))
    assert bins.error == pytest.approx(3 / 4 * (1 / 3 - 0.1))


@pytest.mark.parametrize(
    ("name", "best_single", "simple", "weighted", "ga", "stack"),
    [
        ("shinra2022-lake", 60.71, 70.04, 69.94, 70.8, 80.5),
        ("wnut17", 39.73, 46.16, 46.35, 47.2, 49.2),
        ("hipe2020-fr", 83.98, 84.03, 84.33, 85.0, 85.1),
    ],
)
def test_real_data_gives_the_reference_figures(
    evaluate, shared_data, blobs, name, best_single, simple, weighted, ga, stack
):
    told = {attribute: {"labelled": True} for attribute in never_labelled(shared_data / name)}
    settings = Settings(scorer={"encoder": "none"}, attributes=told)
    fusion = evaluate(labelled_examples(shared_data / name, settings, Texts(blobs)), settings)
    f1 = {method: 100 * score.f1 for method, score in fusion.methods.items()}
    papers = [f1["best_single"], f1["simple"], f1["weighted"]]
    assert papers == pytest.approx([best_single, simple, weighted], abs=0.3)
    assert f1["ga"] >= ga - 0.5
    assert f1["auto"] >= max(stack, f1["ga"] - 0.3)
    assert CalibrationCurve.of(fusion.outcomes["auto"].confidence, fusion.key.truth).error <= 0.03
