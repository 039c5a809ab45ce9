import numpy as np
import pytest

from tests.support.alerts import assert_firing
from tests.support.stream import Stream
from veriroute.core.training.drift import Readings
from veriroute.resolver.tables import CASES
from veriroute.sample.lakes import TRUTH_FILE, write_sample


def track_of(readings):
    return Readings(readings={str(at): (at, float(value)) for at, value in enumerate(readings)})


def test_a_step_is_placed_where_it_happened():
    assert track_of([1] * 60 + [0, 1] * 15).change(since=0, least_step=0.15) == 59.5


def test_a_step_is_reported_once():
    assert track_of([1] * 60 + [0, 1] * 15).change(since=59.5, least_step=0.15) is None


@pytest.mark.parametrize("accuracy", [0.6, 0.8, 0.95])
def test_a_steady_agent_seldom_raises_an_alarm(accuracy):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(50):
        answers = rng.random(500) < accuracy
        alarms += any(track_of(answers[:end]).change(0, 0.15) for end in range(20, 500, 10))
    assert alarms <= 3


@pytest.fixture
def stream(tmp_path):
    write_sample(tmp_path / "sample", documents=400)

    def stream(agents):
        started.append(Stream(tmp_path / "sample", TRUTH_FILE, tmp_path, agents))
        return started[0]

    started = []
    yield stream
    started[0].home.close()


def test_an_agent_that_turns_to_coin_flips_loses_its_weight_and_its_tasks(stream):
    one = stream({"crowd": {}})
    one.agents["crowd"].accuracy = 0.95
    start = one.hour(60, labelled=True).agents["crowd"]
    before = one.hour(60).agents["crowd"]
    assert (before.changed_at, before.weight > 2) == (None, True)
    assert_firing(one.home, "AgentChanged")

    one.agents["crowd"].accuracy, turned_at = 0.5, one.clock.now
    noticed = [one.hour(55) for _ in range(4)][-1].agents["crowd"]
    after = one.hour(60).agents["crowd"]

    assert after.changed_at == pytest.approx(turned_at, abs=3601)
    assert after.weight < before.weight / 4
    assert after.paid - noticed.paid < (before.paid - start.paid) / 4
    assert_firing(one.home, "AgentChanged", {"agent": "crowd"})


def test_a_system_that_turns_to_noise_is_weighed_anew(stream):
    one = stream({"expert": {"trusted": True, "capacity": 40, "per": "hour"}})
    one.hour(60, labelled=True)
    before = one.hour(40)
    assert not any(system.changed_at for system in before.systems.values())
    assert_firing(one.home, "SystemChanged")

    one.noisy = "rules"
    after = [one.hour(40) for _ in range(3)][-1]

    assert [name for name, system in after.systems.items() if system.changed_at] == ["rules"]
    assert after.systems["rules"].weight < before.systems["rules"].weight / 2
    noise = [
        fact
        for _, case in one.home.view.scan(CASES)
        for fact in case.facts()
        if case.scored.tally.received_at > after.systems["rules"].changed_at
        and fact.systems == ["rules"]
    ]
    assert sum(fact.accepted for fact in noise) < len(noise) / 20
    assert_firing(one.home, "SystemChanged", {"system": "rules"})
