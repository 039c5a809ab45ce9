"""The assignment of Moriyama, Nakayama and Baba, with "at most" in place of "exactly" one agent.

    maximise Σ w[i,j]·e[i,j]   subject to   Σ_j e[i,j] ≤ 1,   Σ_i e[i,j] ≤ N[j],   e ∈ {0, 1}

CBC gets only the part that is open to question. Estimated prices for the agents' capacities give
a feasible assignment near the optimum, and CBC picks the best set among the cheapest moves away
from it. This is a min-cost flow, so that relaxation is integral, and an assignment is optimal
exactly when no cycle of moves improves it. Until then CBC is given twice as many moves.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pulp
from numpy.typing import NDArray

from veriroute.assigner.cbc import Cbc
from veriroute.core.arrays import Floats

Choices = NDArray[np.intp]

NOBODY = -1  # also the index of a last column of zeros, which stands for leaving a candidate out

_SCALE = 1e4  # lifts small differences in weight above CBC's absolute tolerance
_TOLERANCE = 1e-6
_PRICE_ROUNDS = 8
_FIRST_MOVES = 8


def assign(
    weights: Floats,
    capacities: Sequence[int],
    costs: Sequence[float] = (),
    budget: float | None = None,
    cbc: Cbc | None = None,
) -> Choices:
    """Each candidate's agent in an optimal assignment, or `NOBODY`. Raises `SolverError`.

    A pair whose weight is NaN or not positive is never chosen.
    """
    cbc = cbc or Cbc()
    choices = np.full(len(weights), NOBODY)
    worth = _worth(weights)
    contenders = _contenders(worth, capacities)
    if not contenders.size:
        return choices
    worth = worth[:, contenders]
    chosen = _optimise(worth, capacities, cbc)
    if budget is not None and _loads(chosen, len(capacities)) @ np.array(costs) > budget:
        chosen = _optimise(worth, _affordable_loads(worth, capacities, costs, budget, cbc), cbc)
    choices[contenders] = chosen
    return choices


def assign_greedily(
    weights: Floats,
    capacities: Sequence[int],
    costs: Sequence[float] = (),
    budget: float | None = None,
) -> Choices:
    """Feasible without CBC: the best pairs first, by weight per cost under a budget."""
    prices = np.zeros(len(capacities)) if budget is None else np.array(costs, dtype=float)
    left, room = budget or 0.0, list(capacities)
    choices = np.full(len(weights), NOBODY)
    candidates, agents = np.nonzero(weights > 0)
    merit = weights[candidates, agents] / np.maximum(prices[agents], 1e-12)
    for pair in np.argsort(-merit, kind="stable"):
        candidate, agent = candidates[pair], agents[pair]
        if choices[candidate] == NOBODY and room[agent] > 0 and prices[agent] <= left:
            choices[candidate] = agent
            room[agent] -= 1
            left -= prices[agent]
    return choices


def _worth(weights: Floats) -> Floats:
    """Scaled weights by agent and then candidate, with -inf where barred, and a row for nobody."""
    allowed = np.where(weights > 0, weights, -np.inf).T
    scaled = allowed * (_SCALE / allowed.max(initial=1e-30))
    return np.vstack([scaled, np.zeros(len(weights))])


def _contenders(worth: Floats, capacities: Sequence[int]) -> Choices:
    """With K places in all, some optimum uses only candidates that are in an agent's best K."""
    places = sum(capacities)
    keep = np.zeros(worth.shape[1], dtype=bool)
    for row, capacity in zip(worth, capacities, strict=False):
        if capacity > 0:
            best = _highest(row, places)
            keep[best[row[best] > 0]] = True
    return np.flatnonzero(keep)


def _highest(values: Floats, count: int) -> Choices:
    if count >= len(values):
        return np.arange(len(values))
    return np.argpartition(-values, count)[:count]


def _loads(choices: Choices, agents: int) -> Choices:
    return np.bincount(choices[choices != NOBODY], minlength=agents)


def _optimise(worth: Floats, capacities: Sequence[int], cbc: Cbc) -> Choices:
    choices = _start(worth, capacities)
    per_pair = _FIRST_MOVES
    while True:
        _make_best_moves(worth, capacities, choices, per_pair, cbc)
        if per_pair >= len(choices) or not _can_improve(worth, capacities, choices):
            return choices
        per_pair *= 2


def _start(worth: Floats, capacities: Sequence[int]) -> Choices:
    """Candidates take their best agent net of prices; a full agent keeps those who lose most."""
    net = _net_of_prices(worth, capacities)
    choices = np.full(worth.shape[1], NOBODY)
    room, waiting = list(capacities), np.arange(worth.shape[1])
    while waiting.size:
        net[np.flatnonzero(np.array(room) == 0)] = -np.inf
        options = net[:, waiting]
        wanted = options.argmax(axis=0)
        runner_up, best = np.sort(options, axis=0)[-2:]
        placed = wanted == len(capacities)
        for agent in range(len(capacities)):
            suitors = np.flatnonzero(wanted == agent)
            taken = suitors[_highest((best - runner_up)[suitors], room[agent])]
            choices[waiting[taken]] = agent
            room[agent] -= len(taken)
            placed[taken] = True
        waiting = waiting[~placed]
    return choices


def _net_of_prices(worth: Floats, capacities: Sequence[int]) -> Floats:
    """Descent on the dual: shift a group of agents' prices until its demand meets its capacity.

    Agents that suit the same candidates would outbid each other in tiny steps, so besides single
    agents the groups are the strongest two, the strongest three, and so on.
    """
    places = np.array(capacities)
    net, prices = worth.copy(), np.zeros(len(places))
    net[np.flatnonzero(places == 0)] = -np.inf
    ranked = [a for a in np.argsort(-np.maximum(worth[:NOBODY], 0).sum(axis=1)) if places[a] > 0]
    groups = [ranked[:size] for size in range(len(ranked), 1, -1)] + [[a] for a in ranked]
    for group in groups * _PRICE_ROUNDS:
        bids = net[group].max(axis=0) - np.delete(net, group, axis=0).max(axis=0)
        room = places[group].sum()
        clearing = -np.partition(-bids, room)[room] if room < len(bids) else -np.inf
        shift = max(clearing, -prices[group].min())
        prices[group] += shift
        net[group] -= shift
    return net


def _move_gains(worth: Floats, choices: Choices, holder: int) -> tuple[Choices, Floats]:
    """The holder's candidates, and what moving each one to each agent would add."""
    held = np.flatnonzero(choices == holder)
    return held, worth[:, held] - worth[holder, held]


def _make_best_moves(
    worth: Floats, capacities: Sequence[int], choices: Choices, per_pair: int, cbc: Cbc
) -> None:
    problem = pulp.LpProblem("moves", pulp.LpMaximize)
    agents = [*range(len(capacities)), NOBODY]
    moves: dict[pulp.LpVariable, tuple[int, int]] = {}
    objective = {}
    intake: dict[int, dict[pulp.LpVariable, int]] = defaultdict(dict)
    of_candidate: dict[int, dict[pulp.LpVariable, int]] = defaultdict(dict)
    for holder in agents:
        held, gains = _move_gains(worth, choices, holder)
        for target in agents:
            for index in _highest(gains[target], per_pair if target != holder else 0):
                if gains[target, index] > -np.inf:
                    move = problem.add_variable(f"m{len(moves)}", 0, 1)
                    moves[move] = (held[index], target)
                    objective[move] = float(gains[target, index])
                    of_candidate[held[index]][move] = intake[target][move] = 1
                    intake[holder][move] = -1
    if not moves:
        return
    problem += pulp.LpAffineExpression(objective)
    for terms in of_candidate.values():
        if len(terms) > 1:
            problem += pulp.LpAffineExpression(terms) <= 1
    for agent, load in enumerate(_loads(choices, len(capacities))):
        if intake[agent]:
            problem += pulp.LpAffineExpression(intake[agent]) <= int(capacities[agent] - load)
    cbc.solve(problem)
    for move, (candidate, target) in moves.items():
        if move.value() > 0.5:
            choices[candidate] = target


def _can_improve(worth: Floats, capacities: Sequence[int], choices: Choices) -> bool:
    """Floyd–Warshall over the agents, where an edge is the best single move from one to another."""
    agents = [*range(len(capacities)), NOBODY]
    best = np.array(
        [_move_gains(worth, choices, holder)[1].max(axis=1, initial=-np.inf) for holder in agents]
    )
    # A chain of moves may start anywhere, and end at any agent with room.
    with_room = [*(_loads(choices, len(capacities)) < capacities), True]
    best[with_room] = np.maximum(best[with_room], 0)
    for via in agents:
        best = np.maximum(best, best[:, [via]] + best[[via]])
    return bool(best.diagonal().max() > _TOLERANCE)


def _affordable_loads(
    worth: Floats, capacities: Sequence[int], costs: Sequence[float], budget: float, cbc: Cbc
) -> list[int]:
    """Each agent's number of tasks in an optimum under the budget.

    Only these totals need be integers: given them, what is left is a flow again.
    """
    problem = pulp.LpProblem("budget", pulp.LpMaximize)
    loads, objective = [], {}
    of_candidate: dict[int, list[pulp.LpVariable]] = defaultdict(list)
    for agent, capacity in enumerate(capacities):
        load = problem.add_variable(f"n{agent}", 0, int(capacity), pulp.LpInteger)
        loads.append(load)
        terms = {load: -1}
        for candidate in np.flatnonzero(worth[agent] > 0).tolist():
            pair = problem.add_variable(f"e{agent}_{candidate}", 0, 1)
            objective[pair], terms[pair] = float(worth[agent, candidate]), 1
            of_candidate[candidate].append(pair)
        problem += pulp.LpAffineExpression(terms) == 0
    for pairs in of_candidate.values():
        problem += pulp.lpSum(pairs) <= 1
    problem += pulp.lpDot(loads, list(costs)) <= budget
    problem += pulp.LpAffineExpression(objective)
    cbc.solve(problem)
    return [round(load.value()) for load in loads]
