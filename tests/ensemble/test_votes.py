import numpy as np
import pytest
from msgspec.structs import replace

from tests.ensemble.worlds import SETTINGS, SYSTEMS, f1, priors, settings_with, world
from veriroute.core.examples import Example
from veriroute.core.fusion import genetic
from veriroute.core.fusion.fit import fit_ensemble
from veriroute.core.fusion.model import Ensemble
from veriroute.core.threshold import best_cut, choose_threshold
from veriroute.messages.candidates import Candidate, Tally


def tally(votes, voters="abc", **more):
    """A candidate for each string of one-letter systems."""
    candidates = [
        Candidate(id=str(index), attribute="x", value=f"v{index}", systems=list(systems))
        for index, systems in enumerate(votes)
    ]
    return Tally(doc_id="d", revision="r", voters=list(voters), candidates=candidates, **more)


def test_the_untrained_vote_rises_with_the_share_and_accepts_from_a_third():
    ensemble = Ensemble.from_files({})
    [own] = ensemble.predict([tally(["a", "ab", "abcd", "abcdef"], "abcdef")])
    assert (np.diff(own) > 0).all()
    assert (own >= ensemble.threshold).tolist() == [False, True, True, True]
    assert not ensemble.calibrated


def test_a_missing_system_is_not_a_no():
    said_no, missing = Ensemble().predict([tally(["a"], "abcd"), tally(["a"], "ab")])
    assert said_no[0] < Ensemble().threshold < missing[0]


def test_the_weighted_vote_weighs_each_system_by_its_precision():
    example = Example.of(tally(["ab", "ac", "bc", "c", ""], gold=["0", "1", "4"]))
    ensemble = fit_ensemble([example], SETTINGS, "weighted").ensemble
    assert ensemble.weights("") == pytest.approx({"a": 1, "b": 1 / 2, "c": 1 / 3})
    assert (priors(ensemble, [example]) >= ensemble.threshold).tolist() == [1, 1, 0, 0, 0]


@pytest.mark.parametrize("method", ["simple", "weighted", "ga"])
def test_the_threshold_counts_the_gold_that_no_system_found(method):
    # Taking the lone votes too, F1 goes from 2/3 to 4/7; with four values unfound, 2/7 to 4/11.
    votes, unfound = ["ab", "a", "a", "a", "a"], tally(["a"] * 4).candidates
    for missed, accepted in (([], 1), (unfound, 5)):
        example = Example.of(tally(votes, "ab", gold=["0", "1"], unfound=missed))
        ensemble = fit_ensemble([example], SETTINGS, method).ensemble
        assert (priors(ensemble, [example]) >= ensemble.threshold).sum() == accepted


@pytest.mark.parametrize("method", ["simple", "weighted", "ga"])
def test_one_threshold_gives_the_papers_decision_in_every_category(method):
    swapped = dict(zip(SYSTEMS, [(0.3, 0.6), (0.9, 0.6), (0.9, 0.6), (0.9, 0.05)], strict=True))
    examples = [
        *world(range(20), category="lakes"),
        *world(range(20, 40), category="rivers", systems=swapped),
        *world([40], category="rare"),
    ]
    ensemble = fit_ensemble(examples, SETTINGS, method).ensemble
    assert set(ensemble.vote.categories) == {"lakes", "rivers"}
    assert ensemble.weights("rare") == ensemble.weights("unseen")
    if method != "simple":
        assert ensemble.weights("lakes")["good"] > ensemble.weights("lakes")["shy"]
        assert ensemble.weights("rivers")["good"] < ensemble.weights("rivers")["shy"]
    for example in examples:
        rule = ensemble.vote.rule(example.tally.category)
        needed = rule.threshold * sum(rule.weights.values())
        expected = [
            sum(map(rule.weights.get, c.systems)) > needed for c in example.tally.candidates
        ]
        assert (priors(ensemble, [example]) >= ensemble.threshold).tolist() == expected


def test_the_ga_sees_through_clones_that_mislead_the_other_votes():
    systems = {"good": (0.9, 0.05)} | {f"loose/{copy}": (0.7, 0.5) for copy in range(4)}
    training, test = world(range(30), systems=systems), world(range(30, 90), systems=systems)
    scores = {
        method: f1(fit_ensemble(training, SETTINGS, method).ensemble, test)
        for method in ("weighted", "ga")
    }
    assert scores["ga"] > scores["weighted"] + 0.05


def test_blx_children_fill_their_parents_interval_widened_by_alpha():
    parents = np.full((500, 1), 0.4), np.full((500, 1), 0.6)
    children = genetic.blend(*parents, np.random.default_rng(0))
    assert (children.min(), children.max()) == pytest.approx((0.3, 0.7), abs=0.002)


def test_mgg_keeps_the_fittest_and_draws_another_by_rank():
    kept = genetic.survivors(np.tile([0.2, 0.9, 0.1, 0.5], (3000, 1)), np.random.default_rng(0))
    assert (kept[:, 0] == 1).all()
    assert np.bincount(kept[:, 1]) / 3000 == pytest.approx([2 / 6, 0, 1 / 6, 3 / 6], abs=0.03)


def test_the_ga_finds_a_known_optimum():
    optimum = np.array([0.1, 0.9, 0.5, 0.3])
    found = genetic.evolve(
        lambda genes: -((genes - optimum) ** 2).sum(axis=1),
        np.zeros((1, 4)),
        np.random.default_rng(0),
    )
    assert found == pytest.approx(optimum, abs=0.01)


@pytest.mark.parametrize(
    ("target", "cut"),
    [
        ({}, 0.5),  # F1 by cut: 2/4, 2/5, 4/6, 4/7, 4/8, 6/10
        ({"beta": 3}, 0.05),
        ({"beta": 0.3}, 0.85),
        ({"min_precision": 0.6}, 0.5),
        ({"min_precision": 0.9}, 0.85),
    ],
)
def test_the_cut_follows_the_target(target, cut):
    scores, hits = np.array([0.9, 0.8, 0.6, 0.4, 0.2, 0.1]), np.array([1.0, 0, 1, 0, 0, 1])
    counts = np.array([1.0, 1, 1, 1, 1, 2])
    assert best_cut(
        scores, 500 * hits, 500 * counts, 1500, settings_with(**target).ensemble
    ) == pytest.approx(cut)


def test_a_precision_that_few_labels_show_is_not_relied_on():
    target, score = settings_with(min_precision=0.9).ensemble, np.array([0.8])
    assert best_cut(score, np.array([19.0]), np.array([20.0]), 19, target) > 0.8
    assert best_cut(score, np.array([190.0]), np.array([200.0]), 190, target) < 0.8


def test_nothing_is_accepted_when_the_precision_is_out_of_reach():
    target = settings_with(min_precision=0.9).ensemble
    assert best_cut(np.array([0.8]), np.array([1.0]), np.array([2.0]), 1, target) > 0.8


def test_gold_moves_the_threshold_towards_the_best_expected_f_and_verdicts_do_not():
    # Expected F1 by candidates accepted: 1.8/2.6, 3.0/3.6, 3.2/4.6.
    chances, truth = [np.array([0.9, 0.6, 0.1])], np.array([1.0, 1, 0])
    judged = Example(tally(["a"] * 3), truth, [])
    assert choose_threshold(chances * 500, [judged] * 500, SETTINGS, 0.7) == 0.7
    labelled = Example(replace(judged.tally, gold=[]), truth, [])
    assert choose_threshold(chances, [labelled], SETTINGS, 0.7) == 0.7
    assert 0.6 < choose_threshold(chances * 2, [labelled] * 2, SETTINGS, 0.7) < 0.7
    many = choose_threshold(chances * 500, [labelled] * 500, SETTINGS, 0.7)
    assert many == pytest.approx(0.35, abs=0.01)
