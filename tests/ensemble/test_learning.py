import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.ensemble.worlds import (
    SETTINGS,
    SYSTEMS,
    calibration_error,
    f1,
    partly_known,
    priors,
    settings_with,
    world,
)
from veriroute.core.candidates.overlaps import MAX_OVERLAPS
from veriroute.core.examples import Example
from veriroute.core.fusion import fit, trees
from veriroute.core.fusion.fit import fit_ensemble
from veriroute.core.fusion.labelled import Labelled
from veriroute.core.fusion.model import Ensemble
from veriroute.core.fusion.options import Options
from veriroute.core.fusion.positions import Positions
from veriroute.core.model_files import DamagedModelError
from veriroute.evaluation.scores import AnswerKey
from veriroute.messages.candidates import Candidate, Tally

TRAINING, TEST = range(40), range(100, 250)


@pytest.fixture(scope="module")
def fitted():
    return fit_ensemble(world(TRAINING), SETTINGS).ensemble


def stacked(examples, settings=SETTINGS):
    return fit_ensemble(examples, settings, "stack").ensemble


def spans_tally(spans):
    candidates = [
        Candidate(
            id=str(n), attribute="x", value="v" * size, start=at, end=at + size, systems=["a"]
        )
        for n, (at, size) in enumerate(spans)
    ]
    return Tally(doc_id="d", revision="r", voters=["a"], candidates=candidates)


def test_auto_learns_where_context_tells_more_than_the_votes(fitted):
    test, ga = world(TEST), fit_ensemble(world(TRAINING), SETTINGS, "ga").ensemble
    assert f1(fitted, test) > f1(ga, test) + 0.02
    assert calibration_error(fitted, test) < 0.04


def test_auto_stays_by_the_untrained_model_when_gold_cannot_tell_the_methods_apart():
    ensemble, test = fit_ensemble(world([0]), SETTINGS).ensemble, world(TEST)
    accepted = priors(ensemble, test) >= ensemble.threshold
    assert np.mean(accepted == (priors(Ensemble(), test) >= 0.5)) > 0.95
    assert not ensemble.calibrated


def test_a_prior_depends_neither_on_the_batch_nor_on_storage(fitted):
    others = world(range(300, 305), systems={"new": (0.5, 0.5), "good": (0.8, 0.1)}, category="c")
    empty = Tally(doc_id="empty", revision="r")
    tallies = [empty, *(example.tally for example in [*others, *world(TEST)]), empty]
    loaded = Ensemble.from_files(fitted.to_files())
    for tally, together in zip(tallies, fitted.predict(tallies), strict=True):
        assert loaded.predict([tally])[0].tolist() == together.tolist()
    assert fitted.predict([]) == []


def test_a_fit_is_repeatable_whatever_the_order_of_its_examples(fitted):
    assert fit_ensemble(world(TRAINING)[::-1], SETTINGS).ensemble.to_files() == fitted.to_files()


def test_a_model_of_another_format_is_refused(fitted):
    files = fitted.to_files()
    files["fusion.json"] = files["fusion.json"].replace(b'"format":3', b'"format":4')
    with pytest.raises(DamagedModelError, match="format"):
        Ensemble.from_files(files)


def test_held_out_priors_cannot_predict_labels_that_are_noise():
    random = np.random.default_rng(0)
    examples = [
        Example(e.tally, random.integers(2, size=len(e.truth)).astype(float), [])
        for e in world(TRAINING)
    ]
    held_out = np.concatenate(fit_ensemble(examples, SETTINGS, "stack").held_out)
    assert np.corrcoef(held_out, AnswerKey(examples).truth)[0, 1] < 0.12


def test_a_missing_system_costs_little_and_is_not_counted_as_a_no(fitted):
    rest = {system: habits for system, habits in SYSTEMS.items() if system != "fair"}
    missing, silent = world(TEST, systems=rest), world(TEST, systems=rest | {"fair": (0, 0)})
    assert f1(fitted, missing) > f1(fitted, world(TEST)) - 0.05
    assert calibration_error(fitted, missing) < calibration_error(fitted, silent)


def test_an_unknown_system_is_heard_but_cannot_wreck_the_result(fitted):
    usual = f1(fitted, world(TEST))
    assert f1(fitted, world(TEST, systems=SYSTEMS | {"new": (0.5, 0.5)})) > usual - 0.02
    assert f1(fitted, world(TEST, systems=SYSTEMS | {"new": (1, 0)})) > usual + 0.01


def test_a_renamed_system_is_learned_from_verdicts_alone(fitted):
    later = {name: habits for name, habits in SYSTEMS.items() if name != "loose"} | {"new": (1, 0)}
    checked = [
        partly_known(example, np.abs(priors(fitted, [example]) - fitted.threshold) < 0.3)
        for example in world(range(40, 100), systems=later)
    ]
    refitted = fit_ensemble([*world(TRAINING), *checked], SETTINGS).ensemble
    test = world(TEST, systems=later)
    assert f1(refitted, test) > f1(fitted, test) + 0.02
    assert refitted.weights("")["new"] > refitted.weights("")["shy"]


def test_clones_do_not_outvote_a_better_system(fitted):
    cloned = SYSTEMS | {f"loose/{copy}": SYSTEMS["loose"] for copy in range(4)}
    ensemble = stacked(world(TRAINING, systems=cloned))
    assert f1(ensemble, world(TEST, systems=cloned)) > f1(fitted, world(TEST)) - 0.03


def test_a_new_attribute_and_category_start_from_what_the_others_taught(fitted):
    test = world(TEST, attribute="unseen", category="unseen")
    assert f1(fitted, test) > f1(Ensemble(), test) + 0.04


def test_context_is_learned_without_offsets_too():
    training, test = world(TRAINING, offsets=False), world(TEST, offsets=False)
    assert f1(stacked(training), test) > f1(fit_ensemble(training, SETTINGS, "ga").ensemble, test)


@pytest.mark.parametrize("method", ["auto", "stack"])
@pytest.mark.parametrize("documents", [1, 5])
def test_a_few_labelled_documents_do_no_harm(method, documents):
    ensemble, test = fit_ensemble(world(range(documents)), SETTINGS, method).ensemble, world(TEST)
    assert f1(ensemble, test) > f1(Ensemble(), test) - 0.03


@pytest.mark.parametrize("method", ["auto", "simple", "weighted", "ga", "stack"])
@pytest.mark.parametrize("complete", [True, False])
@pytest.mark.parametrize("label", [0.0, 1.0])
def test_gold_of_one_kind_moves_the_priors_its_way_and_verdicts_do_not(method, complete, label):
    examples = [
        Example(replace(e.tally, gold=[] if complete else None), np.full(len(e.truth), label), [])
        for e in world(range(3))
    ]
    result = fit_ensemble(examples, SETTINGS, method)
    for own in (priors(result.ensemble, world(range(5, 10))), np.concatenate(result.held_out)):
        assert ((own > 0) & (own < 1)).all()
        expected = label if complete else priors(Ensemble(), world(range(5, 10))).mean()
        assert abs(own.mean() - expected) < (0.25 if complete else 0.1)


def test_no_label_gives_the_untrained_vote():
    unlabelled = [partly_known(example, False) for example in world(range(2))]
    for examples in ([], unlabelled):
        result = fit_ensemble(examples, SETTINGS)
        assert (result.ensemble, len(result.held_out)) == (Ensemble(), len(examples))


def test_verdicts_on_doubtful_candidates_teach_it_without_any_gold():
    examples, ensemble, scores = world(range(60)), Ensemble(), []
    ends = np.cumsum([len(example.truth) for example in examples])
    known = np.zeros(ends[-1], dtype=bool)
    for _ in range(4):
        doubt = np.abs(priors(ensemble, examples) - ensemble.threshold) + known
        known[np.argsort(doubt, kind="stable")[:40]] = True
        checked = map(partly_known, examples, np.split(known, ends[:-1]))
        ensemble = fit_ensemble(list(checked), SETTINGS).ensemble
        scores.append(f1(ensemble, world(TEST)))
    untrained = f1(Ensemble(), world(TEST))
    assert min(scores) > untrained - 0.01
    assert scores[-1] > untrained + 0.01


def test_a_precision_target_holds_on_new_documents():
    ensemble, test = stacked(world(TRAINING), settings_with(min_precision=0.9)), world(TEST)
    score = AnswerKey(test).score(priors(ensemble, test) >= ensemble.threshold)
    assert score.precision > 0.9
    assert score.recall > 0.4


def test_past_the_limit_a_sample_is_fitted_and_every_example_gets_priors(monkeypatch):
    monkeypatch.setattr(fit, "MAX_CANDIDATES", 100)
    late = partly_known(world([99], systems=SYSTEMS | {"new": (1, 0)})[0], True)
    examples = [*world(TRAINING), late]
    result = fit_ensemble(examples, SETTINGS, "stack")
    assert [len(own) for own in result.held_out] == [len(example.truth) for example in examples]
    assert "new" in result.ensemble.weights("")
    served = result.ensemble.predict([example.tally for example in examples])
    assert 30 < sum(map(np.array_equal, served, result.held_out)) < 40


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 8)), min_size=1, max_size=20))
def test_rivals_are_the_overlapping_spans_of_the_same_document(spans):
    positions = Positions(Options([spans_tally(spans)] * 2))
    expected = [
        (first + offset, second + offset)
        for offset in (0, len(spans))
        for first, (a, a_size) in enumerate(spans)
        for second, (b, b_size) in enumerate(spans)
        if first != second and a < b + b_size and b < a + a_size
    ]
    assert sorted(zip(positions.row.tolist(), positions.rival.tolist(), strict=True)) == expected


def test_a_heap_of_overlapping_spans_gives_a_linear_number_of_pairs(fitted):
    heap = spans_tally((at, size) for at in range(50) for size in range(50, 90))
    assert len(Positions(Options([heap])).row) <= 2 * MAX_OVERLAPS * len(heap.candidates)
    assert np.isfinite(fitted.predict([heap])[0]).all()


@pytest.mark.parametrize("documents", [1, 25])
def test_the_onnx_trees_give_what_lightgbm_gives(documents):
    labelled = Labelled.of(world(range(documents)))
    noise = np.random.default_rng(0).normal(size=(len(labelled.truth), 5))
    features = (noise + labelled.truth[:, None]).round(1).astype(np.float32)
    features[::7, 0] = np.nan
    booster = trees.fit_trees(features, 0 * labelled.truth, labelled, seed=0)
    features[::5, 1] = np.nan
    served = onnxruntime.InferenceSession(trees.to_onnx(booster)).run(None, {"features": features})
    assert served[0][:, 0] == pytest.approx(trees.correction(booster, features), abs=1e-5)


def test_serving_loads_no_training_library():
    code = "import sys, veriroute.ensemble.service; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "onnxruntime" in loaded
    assert not {"sklearn", "lightgbm", "scipy", "torch"} & set(loaded)
