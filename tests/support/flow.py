"""An independent solver for the assignment: OR-Tools' min-cost flow, on integer weights."""

import numpy as np
from ortools.graph.python import min_cost_flow


def flow_optimum(weights, capacities):
    count, agents = weights.shape
    sink = count + agents
    rows, columns = np.nonzero(weights > 0)
    flow = min_cost_flow.SimpleMinCostFlow()
    add = flow.add_arcs_with_capacity_and_unit_cost
    add(rows, count + columns, np.ones_like(rows), -weights[rows, columns].astype(np.int64))
    add(np.arange(count), np.full(count, sink), np.ones(count, int), np.zeros(count, int))
    add(count + np.arange(agents), np.full(agents, sink), capacities, np.zeros(agents, int))
    flow.set_nodes_supplies(np.append(np.arange(count), sink), np.append([1] * count, -count))
    assert flow.solve() == flow.OPTIMAL
    return -flow.optimal_cost()


def total_weight(weights, choices):
    chosen = np.flatnonzero(choices >= 0)
    return weights[chosen, choices[chosen]].sum()
