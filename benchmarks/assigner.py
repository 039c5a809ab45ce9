"""The assigner's speed: against the plain integer program and min-cost flow, and by backlog."""

import gc
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pulp

from tests.support.bench import Bench
from tests.support.builders import candidate, settings_with
from tests.support.flow import flow_optimum, total_weight
from veriroute.assigner.cbc import Cbc
from veriroute.assigner.service import Assigner
from veriroute.assigner.solver import assign
from veriroute.messages.doubts import Doubt, Doubts
from veriroute.runtime.sqlite import SqliteBackend
from veriroute.storage.blobs import Blobs, Texts

CANDIDATES, AGENTS = 10_000, 6


def timed(work, repeats=1, clock=time.perf_counter):
    """The result, and the median of the seconds taken."""
    seconds = []
    for _ in range(repeats):
        started = clock()
        result = work()
        seconds.append(clock() - started)
    return result, float(np.median(seconds))


def plain_integer_program(weights, capacities):
    problem = pulp.LpProblem("plain", pulp.LpMaximize)
    edges = np.array(
        [problem.add_variable(f"e{n}", 0, 1, pulp.LpInteger) for n in range(weights.size)]
    ).reshape(weights.shape)
    problem += pulp.LpAffineExpression(zip(edges.flat, weights.flat, strict=True))
    for row in edges:
        problem += pulp.lpSum(row) == 1
    for column, capacity in zip(edges.T, capacities, strict=True):
        problem += pulp.lpSum(column) <= int(capacity)
    Cbc().solve(problem)
    return round(problem.objective.value())


def compare_solvers(name, shares):
    weights = np.ceil(shares * 10**6)
    capacities = np.bincount(np.arange(CANDIDATES) % AGENTS)
    choices, ours = timed(lambda: assign(weights, capacities.tolist()), 7)
    by_flow, flow = timed(lambda: flow_optimum(weights, capacities), 7)
    by_program, plain = timed(lambda: plain_integer_program(weights, capacities))
    assert total_weight(weights, choices) == by_flow == by_program
    print(
        f"{name}: {ours:.3f} s; plain integer program {plain:.1f} s ({plain / ours:.0f} times "
        f"ours); min-cost flow {flow:.3f} s (ours is {ours / flow:.1f} times that); one optimum"
    )


def cpu_seconds():
    """CBC's are included."""
    return sum(os.times()[:4])


def doubts_of(doc_id, agents, rng):
    weights = rng.random((100, 1)) * rng.random((100, AGENTS)) / 4
    doubts = [
        Doubt(
            candidate=candidate(f"{doc_id}/{i}", i, i + 1),
            confidence=0.5,
            accepted=i % 3 == 0,
            weights=dict(zip(agents, row, strict=True)),
        )
        for i, row in enumerate(weights.round(5).tolist())
    ]
    return Doubts(doc_id=doc_id, revision="r", doubts=doubts)


def window_seconds(backlog):
    rng, agents = np.random.default_rng(0), {f"agent{n}": {} for n in range(AGENTS)}
    agents["agent0"] = {"trusted": True}
    with tempfile.TemporaryDirectory() as scratch:
        texts, backend = Texts(Blobs(scratch)), SqliteBackend(Path(scratch, "state.sqlite"))
        texts.write("r", "".join(chr(0x4E00 + n) for n in range(1000)))  # no value is repeated
        bench = Bench(Assigner(settings_with(agents=agents), texts), backend)
        for first in range(0, backlog // 100, 100):
            bench.send(*(doubts_of(str(first + n), agents, rng) for n in range(100)))
        _, seconds = timed(lambda: bench.tick(10), clock=cpu_seconds)
        offers = sum(len(bench.sent(f"tasks.{agent}")) for agent in agents)
        backend.close()
    print(f"backlog of {backlog:,}: a window of {offers} offers takes {seconds:.2f} CPU s")
    return seconds


if __name__ == "__main__":
    random = np.random.default_rng(0)
    compare_solvers("affinities", random.dirichlet(np.ones(AGENTS), CANDIDATES))
    compare_solvers("gains", random.random((CANDIDATES, 1)) * random.random(AGENTS))
    gc.set_threshold(200_000)  # as the command does
    short, long = window_seconds(10_000), window_seconds(1_000_000)
    print(f"{long / short:.1f} times as long with 100 times the backlog")
