"""A real-coded genetic algorithm, as in Nakayama, Kobayashi and Sekine, section 4.3.

Crossover is BLX-α: each gene of a child is uniform on its parents' interval, widened by α times
its length at both ends. That explores enough to need no mutation. Generations change by minimal
generation gap (MGG): two random parents breed, and of the whole family the fittest and one drawn
by roulette on rank take their places.
"""

from collections.abc import Callable

import numpy as np

from veriroute.core.arrays import Floats

ALPHA = 0.5
POPULATION = 64
CHILDREN = 8
# Families are disjoint, so a round breeds the whole population at once: 32 generations of MGG.
ROUNDS = 60


def evolve(
    fitness: Callable[[Floats], Floats], founders: Floats, random: np.random.Generator
) -> Floats:
    """The fittest genes in [0, 1]. `fitness` scores an individual a row.

    The `founders` join a random first population. The fittest always survives, so the result is
    at least as fit as they are.
    """
    genes = founders.shape[1]
    population = np.vstack([founders, random.random((POPULATION - len(founders), genes))])
    scores = fitness(population)
    families = np.arange(POPULATION // 2)[:, None]
    for _ in range(ROUNDS):
        pairs = random.permutation(POPULATION).reshape(-1, 2)
        children = blend(population[pairs[:, 0]], population[pairs[:, 1]], random)
        members = np.concatenate([population[pairs], children], axis=1)
        child_scores = fitness(children.reshape(-1, genes)).reshape(-1, CHILDREN)
        member_scores = np.concatenate([scores[pairs], child_scores], axis=1)
        kept = survivors(member_scores, random)
        population[pairs], scores[pairs] = members[families, kept], member_scores[families, kept]
    fittest: Floats = population[np.argmax(scores)]
    return fittest


def blend(mothers: Floats, fathers: Floats, random: np.random.Generator) -> Floats:
    """BLX-α: children by family, child and gene."""
    position = random.uniform(-ALPHA, 1 + ALPHA, (len(mothers), CHILDREN, mothers.shape[1]))
    children: Floats = np.clip(mothers[:, None] + position * (fathers - mothers)[:, None], 0, 1)
    return children


def survivors(scores: Floats, random: np.random.Generator) -> np.typing.NDArray[np.intp]:
    """For each family, a row of `scores`: its fittest, and another with odds by rank."""
    ranking = np.argsort(scores, axis=1, kind="stable")
    odds = np.arange(1, scores.shape[1])
    drawn = random.choice(len(odds), size=len(scores), p=odds / odds.sum())
    return np.column_stack([ranking[:, -1], ranking[np.arange(len(scores)), drawn]])
