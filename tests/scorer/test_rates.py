"""Agents here are simulated, on synthetic candidates whose priors are calibrated."""

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

from tests.support.builders import candidate, said, settings_with, trusting
from veriroute.core.examples import Example
from veriroute.core.reliability.rates import AgentRates, fit_rates
from veriroute.core.reliability.record import split_yes
from veriroute.core.reliability.weighing import answer_weights
from veriroute.messages.candidates import Tally

SETTINGS = settings_with(agents={"crowd": {}, "expert": {"trusted": True}})
SYSTEMS = list("abcdef")


class World:
    def __init__(self, count, seed=0):
        self.rng = np.random.default_rng(seed)
        self.votes = self.rng.integers(1, 7, count)
        self.priors = self.votes / 7
        self.truth = self.rng.random(count) < self.priors
        self.attributes = self.rng.choice(["depth", "area"], count)
        candidates = [
            candidate(f"c{i}", attribute=str(self.attributes[i]), systems=SYSTEMS[: self.votes[i]])
            for i in range(count)
        ]
        gold = [f"c{i}" for i in np.flatnonzero(self.truth)]
        self.tally = Tally(
            doc_id="d", revision="r", voters=SYSTEMS, candidates=candidates, gold=gold
        )

    def right(self, accuracy):
        return self.truth == (self.rng.random(len(self.truth)) < accuracy)

    def fit(self, answers, scores=None, changed_at=None):
        evidence = [
            said("crowd", bool(answer), f"c{i}", at=i, score=None if scores is None else scores[i])
            for i, answer in enumerate(answers)
        ]
        return fit_rates([Example.of(self.tally, evidence)], [self.priors], SETTINGS, changed_at)

    def rates(self, answers, scores=None):
        return self.fit(answers, scores).on(self.tally, self.priors, SETTINGS)[0]["crowd"]


def dismissed(rates):
    return rates.true_yes == rates.false_yes and not rates.probation


def margins(rates):
    return np.subtract(rates.true_yes, rates.false_yes)


@given(st.floats(0.2, 0.8), st.floats(0.01, 0.99), st.floats(0, 4))
def test_rates_keep_the_chance_of_a_yes_and_differ_by_the_skill(yes, prior, skill):
    true_yes, false_yes = split_yes(np.array(yes), np.array(prior), skill)
    assert prior * true_yes + (1 - prior) * false_yes == pytest.approx(yes)
    assert logit(true_yes) - logit(false_yes) == pytest.approx(skill, abs=1e-9)


def test_an_agents_true_rates_are_recovered():
    world = World(4000)
    rates = world.rates(world.rng.random(4000) < np.where(world.truth, 0.9, 0.3))
    assert np.mean(rates.true_yes) == pytest.approx(0.9, abs=0.03)
    assert np.mean(rates.false_yes) == pytest.approx(0.3, abs=0.03)
    assert (rates.answers, rates.probation, rates.score_weight) == (4000, False, 0)


def test_a_good_agent_has_weight_after_35_answers():
    worlds = [World(35, seed) for seed in range(20)]
    found = [world.rates(world.right(0.9)) for world in worlds]
    assert not any(map(dismissed, found))
    assert np.median([margins(rates).mean() for rates in found]) > 0.6


@pytest.mark.parametrize(
    ("answers", "count"),
    [
        pytest.param(lambda world: world.right(0.5), 200, id="coin"),
        pytest.param(lambda world: world.votes > 0, 40, id="always yes"),
        pytest.param(lambda world: world.votes < 0, 40, id="always no"),
        pytest.param(lambda world: world.votes >= 3, 300, id="repeats the votes"),
        pytest.param(lambda world: world.right(0.1), 40, id="reliably wrong"),
    ],
)
def test_an_agent_that_adds_nothing_is_dismissed(answers, count):
    worlds = [World(count, seed) for seed in range(20)]
    found = [world.rates(answers(world)) for world in worlds]
    assert sum(map(dismissed, found)) >= 17
    assert all(margins(rates).min() >= 0 for rates in found)


def test_a_few_answers_that_are_all_alike_do_not_end_probation():
    world = World(8)
    assert world.rates(np.zeros(8)).probation


def test_skill_is_learned_per_attribute():
    world = World(2000)
    found = margins(world.rates(world.right(np.where(world.attributes == "depth", 0.9, 0.5))))
    assert found[world.attributes == "depth"].mean() > 0.7
    assert found[world.attributes == "area"].mean() < 0.1


def test_a_score_has_weight_only_if_it_says_more_than_its_verdict():
    world = World(1500)
    scores = world.rng.binomial(10, np.where(world.truth, 0.6, 0.4)) / 10
    assert world.rates(scores >= 0.5, scores.tolist()).score_weight > 5
    assert world.rates(scores >= 0.5, world.rng.random(1500).tolist()).score_weight == 0


def test_answers_before_a_change_are_fitted_apart():
    world = World(800)
    fitted = world.fit(world.right(np.repeat([0.9, 0.5], 400)), changed_at={"crowd": 400})
    stored = msgspec.json.decode(msgspec.json.encode(fitted), type=AgentRates)
    now, earlier = stored.on(world.tally, world.priors, SETTINGS)
    assert dismissed(now["crowd"])
    assert margins(earlier["crowd"]).mean() > 0.7


def test_an_agent_whose_latest_answers_are_poor_is_tested_again():
    world = World(72)
    assert not world.rates(world.right(0.95)).probation
    assert world.rates(
        np.r_[world.right(0.95)[:60], world.truth[60:66], ~world.truth[66:]]
    ).probation


def test_only_the_last_untrusted_yes_or_no_on_known_truth_counts():
    tally = World(4).tally
    tally.gold = None
    evidence = [said("expert", True, about) for about in ("c0", "c1", "c2")] + [
        said("crowd", False, "c0", at=1),
        said("crowd", True, "c0", at=2),
        said("crowd", None, "c1"),
        said("crowd", True, "c2", override=True),
        said("crowd", True, "c3"),
    ]
    fitted = fit_rates(
        [Example.of(tally, evidence, trusting("expert"))], [np.full(4, 0.5)], SETTINGS
    )
    assert {agent: record.answers for agent, record in fitted.records.items()} == {"crowd": 1}
    assert fitted.records["crowd"].habit[0] > 0


def test_an_unmeasured_agent_has_its_assumed_accuracy_on_probation():
    settings = settings_with(agents={"llm": {"assumed_accuracy": 0.9}, "expert": {"trusted": True}})
    tally = World(1).tally
    evidence = [said("visitor", True), said("expert", True)]
    rates, _ = AgentRates().on(tally, np.array([0.3]), settings, evidence)
    assert {agent: (r.true_yes, r.false_yes, r.probation) for agent, r in rates.items()} == {
        "llm": ([0.9], [0.1], True),
        "visitor": ([0.75], [0.25], True),
    }


def rates_from_verdicts(world, answers, picked, task=None):
    """The truth of the `picked` candidates comes from a trusted agent, and there is no gold."""
    evidence = [
        said(agent, bool(verdicts[index]), f"c{index}", task=task)
        for agent, verdicts in (("expert", world.truth), ("crowd", answers))
        for index in picked
    ]
    example = Example.of(
        msgspec.structs.replace(world.tally, gold=None), evidence, trusting("expert")
    )
    fitted = fit_rates([example], [world.priors], SETTINGS)
    return fitted.on(world.tally, world.priors, SETTINGS)[0]["crowd"]


def errors(world, answers, rates):
    """The share of candidates that these answers and rates leave wrongly decided."""
    weights = answer_weights(answers, np.array(rates.true_yes), np.array(rates.false_yes))
    return np.mean((logit(world.priors) + weights > 0) != world.truth)


@pytest.mark.parametrize("count", [1, 10, 100])
@pytest.mark.parametrize(
    "pool",
    [
        pytest.param(lambda world, answers: world.votes > 0, id="random"),
        pytest.param(lambda world, answers: world.truth, id="all true"),
        pytest.param(lambda world, answers: ~world.truth, id="all false"),
        pytest.param(lambda world, answers: answers, id="where it said yes"),
        pytest.param(lambda world, answers: answers != world.truth, id="where it was wrong"),
        pytest.param(lambda world, answers: answers != (world.votes > 3), id="against the votes"),
    ],
)
def test_scarce_or_picked_truth_leaves_the_facts_no_worse_than_none(pool, count):
    harm = []
    for world in (World(1500, seed) for seed in range(4)):
        answers = world.right(0.8)
        picked = np.flatnonzero(pool(world, answers))[:count]
        some, none = (rates_from_verdicts(world, answers, own) for own in (picked, []))
        harm.append(errors(world, answers, some) - errors(world, answers, none))
    assert np.mean(harm) < 0.01


def test_probes_that_are_all_true_leave_the_assumed_accuracy():
    world = World(200)
    rates = rates_from_verdicts(world, world.right(0.9), np.flatnonzero(world.truth), "a probe")
    assert (set(rates.true_yes), set(rates.false_yes), rates.probation) == ({0.75}, {0.25}, True)


def test_rates_move_from_the_assumed_accuracy_as_the_evidence_grows():
    worlds = [World(count) for count in (2, 16, 400)]
    few, some, many = (margins(world.rates(world.truth)).mean() for world in worlds)
    assert few == pytest.approx(0.5, abs=0.02)
    assert 0.55 < some < 0.9 < many


def test_trusted_verdicts_without_gold_still_expose_a_guesser():
    world = World(600)
    answers = world.right(0.53)
    assert dismissed(rates_from_verdicts(world, answers, range(600)))


def test_picked_truth_does_not_make_a_lenient_agents_yes_count_for_more():
    world = World(600)
    lenient = rates_from_verdicts(world, world.truth | (world.rng.random(600) < 0.6), range(600))
    sharp = rates_from_verdicts(world, world.right(0.95), range(600))
    assert max(lenient.true_yes) == 0.75
    assert min(sharp.true_yes) > 0.85
