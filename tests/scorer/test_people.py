"""The crowds here are simulated, on synthetic candidates."""

import msgspec
import numpy as np
import pytest

from tests.scorer.test_rates import SETTINGS, World
from tests.support.builders import said, scored
from veriroute.core.examples import Example
from veriroute.core.reliability.rates import AgentRates, fit_rates
from veriroute.core.reliability.threshold import threshold_with_verdicts
from veriroute.core.reliability.weighing import weight_of_answers
from veriroute.messages.rates import Person
from veriroute.settings.ensemble import EnsembleSettings

ONE = np.log(3)  # a "yes" at an accuracy of 0.75


def weight(*answers, people=None):
    message = scored([0.5], rates={"crowd": (0.75, 0.25)})
    message.rates["crowd"].people = people or {}
    verdicts = [said("crowd", yes, person=name, at=at) for at, (name, yes) in enumerate(answers)]
    return weight_of_answers(verdicts, message, 0)


def test_many_people_count_for_more_than_one_but_not_as_independent():
    assert weight(("ann", True)) == pytest.approx(ONE)
    assert weight(*((name, True) for name in "abcde")) == pytest.approx(5 * ONE / (1 + 4 / 4))
    assert weight(*((str(number), True) for number in range(1000))) < 4 * ONE


def test_a_revised_answer_replaces_only_that_persons_earlier_one():
    assert weight(("ann", True), ("bob", False), ("ann", False)) == pytest.approx(-2 * ONE / 1.25)


def test_someone_without_skill_neither_counts_nor_waters_down_the_rest():
    people = {"spam": Person(bias=3, skill=0)}
    assert weight(("ann", True), ("spam", False), people=people) == pytest.approx(ONE)


def fitted(world, answers, **more):
    evidence = [
        said("crowd", bool(answer), f"c{index}", person=name, **more)
        for name, own in answers.items()
        for index, answer in enumerate(own)
    ]
    return fit_rates([Example.of(world.tally, evidence)], [world.priors], SETTINGS)


def test_each_person_is_drawn_from_their_agent_as_far_as_their_answers_carry():
    world = World(300)
    answers = {name: world.right(0.8) for name in "abcd"}
    answers |= {"sharp": world.right(0.97), "coin": world.right(0.5), "yes": np.ones(300)}
    people = fitted(world, answers | {"new": ~world.truth[:2]}).records["crowd"].people
    worth = {name: weight((name, True), people=people) / ONE for name in people}
    assert worth["sharp"] > 1.5 * worth["a"]
    assert max(worth["coin"], worth["yes"]) < 0.3
    assert worth["new"] > 0.6


def test_people_who_copy_each_other_count_as_one():
    world = World(400)
    shared = world.right(0.75)
    copied = fitted(world, dict.fromkeys("abcdef", shared)).records["crowd"]
    apart = fitted(world, {name: world.right(0.75) for name in "abcdef"}).records["crowd"]
    assert copied.shared_errors > 0.75
    assert apart.shared_errors < 0.1


@pytest.mark.parametrize(("task", "carried"), [(None, 1), ("a task", 33)])
def test_a_document_carries_few_of_hundreds_of_people(task, carried):
    world = World(40)
    answers = {f"worker-{number}": world.right(0.85) for number in range(300)}
    rates = fitted(world, answers, task=task)
    present = next(name for name in answers if name not in rates.records["crowd"].regulars)
    evidence = [said("crowd", True, person=present)]
    sent = rates.on(World(1).tally, np.array([0.5]), SETTINGS, evidence)[0]["crowd"]
    assert (len(sent.people), present in sent.people) == (carried, True)
    assert len(msgspec.json.encode(sent)) < 1200


def test_rates_that_release_0_1_0_stored_weigh_as_they_did():
    stored = b"""{"format": 1, "earlier": {}, "changed_at": {}, "records": {"crowd":
        {"habit": [0.5, 1.0, 0.2, 0.3], "skill": 2.0, "skill_by_attribute": {"area": 1.0},
         "habit_by_attribute": {"depth": -0.4}, "answers": 80}}}"""
    world = World(3)
    rates = msgspec.json.decode(stored, type=AgentRates).on(world.tally, world.priors, SETTINGS)
    assert (rates[0]["crowd"].true_yes, rates[0]["crowd"].false_yes) == (
        [0.6988, 0.7432, 0.7432],
        [0.2389, 0.5157, 0.5157],
    )


@pytest.mark.parametrize(
    ("people", "rates", "target", "expected"),
    [
        pytest.param(0, (0.75, 0.25), {}, 0.2, id="no verdicts"),
        pytest.param(1, (0.75, 0.25), {}, 0.26, id="one"),
        pytest.param(15, (0.9, 0.1), {}, 0.47, id="a good crowd"),
        pytest.param(15, (0.6, 0.6), {}, 0.2, id="a useless crowd"),
        pytest.param(15, (0.9, 0.1), {"min_precision": 0.5}, 0.2, id="a set precision"),
    ],
)
def test_a_low_threshold_rises_as_collected_verdicts_remove_doubt(people, rates, target, expected):
    message = scored([0.3], rates={"crowd": rates}, threshold=0.2)
    message.rates["crowd"].measured = 1.0
    evidence = [said("crowd", n % 2 == 0, person=str(n), task=None) for n in range(people)]
    found = threshold_with_verdicts(message, evidence, EnsembleSettings(**target))
    assert found == pytest.approx(expected, abs=0.01)
