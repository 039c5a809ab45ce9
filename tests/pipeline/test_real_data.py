"""The lake data with half its documents labelled, embedded. The benchmarks measure both halves."""

import msgspec
import pytest

from tests.support.folds import Fold, replayed
from veriroute.cli.options import settings_for
from veriroute.cli.running import fit_if_untrained
from veriroute.queries.status import read_status
from veriroute.resolver.tables import CASES
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home


@pytest.fixture(scope="module")
def lake(shared_data):
    return Fold(shared_data / "shinra2022-lake", 0)


def run(fold, folder, agents=""):
    data = fold.write(folder / "data", f'[scorer]\nencoder = "none"\n{agents}')
    with Home(folder / "home", settings_for(data, None)) as home:
        fit_if_untrained(home, data)
        Embedded(home, data).run_until_idle()
        facts = [fact for _, case in home.view.scan(CASES) for fact in case.facts()]
        return fold.score(msgspec.to_builtins(facts)), read_status(home)


@pytest.fixture(scope="module")
def unverified(lake, tmp_path_factory):
    return run(lake, tmp_path_factory.mktemp("unverified"))[0]


def test_fusion_alone_is_good_and_calibrated(lake, unverified, tmp_path):
    both = unverified + run(Fold(lake.source, 1), tmp_path)[0]
    assert both.f1 >= 80.5
    assert both.calibration_error <= 0.03


def test_an_expert_and_a_crowd_raise_f1_within_their_capacity(lake, unverified, tmp_path):
    agents = replayed("expert", trusted=True, capacity=lake.tenth) + replayed("crowd", capacity=500)
    score, status = run(lake, tmp_path, f"[trainer]\nmin_labels = 400\n{agents}")  # few refits
    assert score.f1 > unverified.f1 + 5
    assert (status.agents["expert"].paid, status.agents["crowd"].paid <= 500) == (lake.tenth, True)
    assert status.model.promoted > 0
    assert status.estimate.precision is not None


def test_useless_agents_cost_little_and_get_few_tasks(lake, unverified, tmp_path):
    score, status = run(lake, tmp_path, replayed("coin") + replayed("yes"))
    assert score.f1 > unverified.f1 - 0.3
    assert all(agent.paid < len(score.true) / 20 for agent in status.agents.values())
