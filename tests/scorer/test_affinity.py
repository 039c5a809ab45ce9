from pathlib import Path

import numpy as np
import pytest

from tests.support.builders import said, settings_with, trusting
from tests.support.encoder import cities_and_foods, encoder_settings, fused_from, tally_on
from veriroute.core.examples import Example
from veriroute.core.reliability.affinity import shares_of, who_was_right
from veriroute.core.training.scorer import Scorer
from veriroute.core.training.scorer_fit import fit_scorer
from veriroute.evaluation.routing import evaluate_routing
from veriroute.scorer.features import FeatureCache

NAN = np.nan
ROUTED = {"assigner": {"objective": "affinity"}, "agents": {"yes": {}, "no": {}, "silent": {}}}


def with_answers(examples):
    """Simulated agents: `yes` is right about what is true, and `no` about what is false."""
    return [
        Example.of(
            example.tally,
            [said(a, a == "yes", c.id) for c in example.tally.candidates for a in ("yes", "no")],
        )
        for example in examples
    ]


def test_a_right_answer_is_rewarded_more_the_fewer_share_it():
    from veriroute.scorer.mlp import rewards

    found = rewards(np.array([[1, 0, 0], [1, 1, NAN], [0, 0, 0]]), alpha=0.4)
    np.testing.assert_allclose(found, [[1, 0, 0], [0.8, 0.8, NAN], [0, 0, 0]])


def test_an_agent_that_did_not_answer_is_left_out_of_the_loss():
    import torch

    from veriroute.scorer.mlp import paper_loss

    scores = torch.tensor([[1.0, 3.0, 50.0]]).log().requires_grad_()
    loss = paper_loss(scores, torch.tensor([[0.5, 0.0, NAN]]))
    loss.backward()
    assert loss.item() == pytest.approx(-0.5 * np.log(1 / 4))
    assert scores.grad[0, 2] == 0


def test_a_trusted_agent_is_right_wherever_the_truth_is_known():
    evidence = [
        said("expert", True, "d/0"),
        said("crowd", False, "d/0"),
        said("crowd", True, "d/1"),
    ]
    example = Example.of(tally_on("ab", ["a", "b"]), evidence, trusting("expert"))
    right = who_was_right(example, ["crowd", "expert", "llm"], frozenset({"expert"}))
    np.testing.assert_array_equal(right, [[0, 1, NAN], [NAN, NAN, NAN]])


def test_an_agent_that_was_not_learned_gets_an_even_share():
    learned = {"a": np.array([0.3]), "b": np.array([0.1]), "left": np.array([0.6])}
    assert shares_of(["a", "b", "c", "d"], learned, 1) == {
        "a": [0.375],
        "b": [0.125],
        "c": [0.25],
        "d": [0.25],
    }


def test_affinities_are_even_before_any_answer(texts):
    settings = settings_with(**ROUTED)
    features = FeatureCache(settings, texts)
    scorer = fit_scorer([], [], 0.5, features, settings).scorer
    (scored,) = scorer.score([fused_from(tally_on("a", ["a"]))], features, settings)
    assert scored.affinities == {agent: [0.3333] for agent in ROUTED["agents"]}


@pytest.mark.parametrize(
    ("settings", "priors"),
    [(settings_with(**ROUTED), [0.9, 0.1]), (encoder_settings(**ROUTED), [0.5, 0.5])],
    ids=["by the prior", "by the text"],
)
def test_affinity_favours_the_agent_that_is_right_on_such_candidates(texts, settings, priors):
    features = FeatureCache(settings, texts)
    *examples, unseen = with_answers(cities_and_foods(texts, 30))
    fit = fit_scorer(examples, [np.array(priors)] * 29, 0.5, features, settings)
    files = fit.scorer.to_files()
    assert {Path(name).suffix for name in files} == {".json", ".onnx"}
    (scored,) = Scorer.from_files(files).score(
        [fused_from(unseen.tally, priors)], features, settings
    )
    assert scored.affinities["yes"][0] > 0.6 > 0.06 > scored.affinities["yes"][1]
    assert scored.affinities["silent"] == [0.3333, 0.3333]


def test_routing_by_text_finds_each_agents_candidates(texts):
    examples, settings = with_answers(cities_and_foods(texts, 30)), encoder_settings()
    routing = evaluate_routing(examples, FeatureCache(settings, texts), settings, [1])
    assert (routing.agents, routing.random, routing.affinity) == (["no", "yes"], 0.5, 1)
    assert list(routing.by_alpha) == [0.3, 1]


def test_without_two_agents_the_systems_are_routed(shared_texts, features):
    examples = cities_and_foods(shared_texts, 30)
    assert evaluate_routing(examples, features, encoder_settings()) is None
    for example in examples:
        example.tally.voters.append("finds nothing")
    routing = evaluate_routing(examples, features, encoder_settings())
    assert (routing.agents, routing.random, routing.affinity) == (["a", "finds nothing"], 0.5, 1)
    no_text = settings_with()
    assert evaluate_routing(examples, FeatureCache(no_text, shared_texts), no_text) is None
