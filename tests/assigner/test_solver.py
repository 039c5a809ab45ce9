import itertools
import os

import numpy as np
import pytest

from tests.support.flow import flow_optimum, total_weight
from veriroute.assigner.cbc import Cbc, SolverError
from veriroute.assigner.solver import NOBODY, assign, assign_greedily


def random_weights(rng, count, agents):
    """Integers, so that optima compare exactly: independent, proportional, or full of ties."""
    shape = rng.choice(["independent", "proportional", "tied", "identical"])
    weights = {
        "independent": rng.integers(1, 10**6, (count, agents)),
        "proportional": rng.integers(1, 1000, (count, 1)) * rng.integers(1, 1000, agents),
        "tied": rng.integers(0, 4, (count, agents)),
        "identical": rng.integers(1, 10**6, (count, 1)).repeat(agents, axis=1),
    }[shape].astype(float)
    weights[rng.random(weights.shape) < rng.choice([0, 0.4])] = np.nan
    return weights


@pytest.fixture(params=["CBC", "HiGHS"])
def solver(request):
    return Cbc() if request.param == "CBC" else Cbc(program="/no/such/cbc")


def loads(choices, agents):
    return np.bincount(choices[choices >= 0], minlength=agents)


@pytest.mark.parametrize("supply", [0, 0.1, 0.6, 1, 3])
@pytest.mark.parametrize("seed", range(16))
def test_the_optimum_equals_min_cost_flow(seed, supply, solver):
    rng = np.random.default_rng(seed)
    count, agents = int(rng.integers(1, 600)), int(rng.integers(1, 7))
    weights = random_weights(rng, count, agents)
    capacities = rng.multinomial(int(count * supply), rng.dirichlet(np.ones(agents) / 2))

    choices = assign(weights / 10**6, list(capacities), cbc=solver)

    assert (loads(choices, agents) <= capacities).all()
    assert total_weight(weights, choices) == flow_optimum(weights, capacities)


def test_the_best_pair_gives_way_to_a_better_whole():
    assert list(assign(np.array([[0.9, 0.8], [0.7, 0.1]]), [1, 1])) == [1, 0]


def test_nothing_to_assign():
    assert assign(np.empty((0, 2)), [1, 1]).size == 0
    assert list(assign(np.array([[np.nan, 0.0]]), [1, 1])) == [NOBODY]


@pytest.mark.parametrize("seed", range(12))
def test_the_optimum_under_a_budget_equals_exhaustive_search(seed, solver):
    rng = np.random.default_rng(seed)
    weights = np.nan_to_num(random_weights(rng, 6, 3))
    capacities, costs, budget = [2, 3, 6], rng.choice([0, 0.5, 1, 3.5], 3), rng.uniform(0, 6)

    def feasible(choices):
        used = loads(choices, 3)
        return (used <= capacities).all() and used @ costs <= budget

    every = map(np.array, itertools.product(range(-1, 3), repeat=6))
    best = max(total_weight(weights, choices) for choices in every if feasible(choices))

    choices = assign(weights, capacities, costs, budget, solver)
    assert feasible(choices)
    assert total_weight(weights, choices) == best
    assert feasible(assign_greedily(weights, capacities, costs, budget))


def test_a_hung_solver_is_ended(tmp_path):
    program = tmp_path / "cbc"
    program.write_text(f"#!/bin/sh\necho $$ > {tmp_path}/pid\nexec sleep 600\n")
    program.chmod(0o755)
    with pytest.raises(SolverError, match="timed out"):
        assign(np.ones((2, 1)), [1], cbc=Cbc(1, str(program)))
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


@pytest.mark.parametrize("program", ["false", "true", "/no/such/cbc"])
def test_a_cbc_that_gives_no_solution_is_replaced(program):
    assert list(assign(np.array([[0.9, 0.8], [0.7, 0.1]]), [1, 1], cbc=Cbc(9, program))) == [1, 0]
