"""The routing paper's experiment: who should verify each candidate, judging by its text alone.

The labelled documents alternate between two folds. The network is trained on one, the other is
assigned under equal capacities that sum to its candidates, and the chosen agents' answers are
scored. As in the paper, only candidates that every agent answered take part.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from veriroute.assigner.solver import assign
from veriroute.core.arrays import Floats
from veriroute.core.examples import Example
from veriroute.core.reliability.affinity import NetworkLayout, who_was_right
from veriroute.core.text.pooling import SpanFeatures
from veriroute.scorer.features import FeatureCache
from veriroute.scorer.subprocesses import require_train_extra
from veriroute.settings import Settings
from veriroute.telemetry.progress import progress


@dataclass(frozen=True)
class Routing:
    """Accuracies of the chosen agents' answers. `random` is the exact mean over all draws."""

    agents: list[str]
    random: float
    affinity: float
    by_alpha: dict[float, float]


def evaluate_routing(
    examples: Sequence[Example],
    features: FeatureCache,
    settings: Settings,
    alphas: Sequence[float] = (),
) -> Routing | None:
    """`None` without an encoder, or without two agents or systems that answered in both folds."""
    if not features.trainable():
        return None
    labelled = sorted((e.gold_only() for e in examples if e.complete), key=lambda e: e.tally.doc_id)
    folds = np.repeat(np.arange(len(labelled)) % 2, [len(e.truth) for e in labelled])
    for answers_of in (_agents_answers, _systems_answers):
        agents, right = answers_of(labelled)
        answered = ~np.isnan(right).any(axis=1)
        if len(agents) >= 2 and len(np.unique(folds[answered])) == 2:
            break
    else:
        return None
    require_train_extra("the routing experiment", 'set `encoder = "none"` under [scorer]')
    labelled = [example for example in labelled if example.tally.candidates]
    version, rows = _encode(labelled, features)
    attributes = np.array([c.attribute for e in labelled for c in e.tally.candidates])
    trial = _Trial(agents, version, attributes[answered], rows[answered], right[answered])
    tests = [folds[answered] == fold for fold in (0, 1)]
    by_alpha = {
        alpha: sum(trial.routed_hits(test, alpha, settings.seed) for test in tests)
        / len(trial.right)
        for alpha in progress(sorted({*alphas, settings.scorer.alpha}), "Routing")
    }
    random = sum(map(trial.random_hits, tests)) / len(trial.right)
    return Routing(agents, random, by_alpha[settings.scorer.alpha], by_alpha)


@dataclass(frozen=True)
class _Trial:
    agents: list[str]
    encoder: str
    attributes: NDArray[np.str_]
    rows: SpanFeatures
    right: Floats

    def routed_hits(self, test: NDArray[np.bool_], alpha: float, seed: int) -> float:
        from veriroute.scorer import mlp

        layout = NetworkLayout.of(
            self.agents, self.attributes[~test].tolist(), self.encoder, self.rows[~test]
        )
        inputs = layout.inputs(self.attributes.tolist(), self.rows, None)
        network = mlp.train(inputs[~test], self.right[~test], alpha, seed)
        # Every candidate gets an agent, and the solver leaves out what is worth nothing.
        choices = assign(1 + mlp.apply(network, inputs[test]), self._capacities(test))
        return float(self.right[test][np.arange(len(choices)), choices].sum())

    def random_hits(self, test: NDArray[np.bool_]) -> float:
        return float(self.right[test].mean(axis=0) @ self._capacities(test))

    def _capacities(self, test: NDArray[np.bool_]) -> list[int]:
        return [(int(test.sum()) + index) // len(self.agents) for index in range(len(self.agents))]


def _agents_answers(examples: Sequence[Example]) -> tuple[list[str], Floats]:
    agents = sorted({item.agent for e in examples for item in e.evidence if not item.override})
    right = [who_was_right(example, agents, frozenset()) for example in examples]
    return agents, np.vstack([np.empty((0, len(agents))), *right])


def _systems_answers(examples: Sequence[Example]) -> tuple[list[str], Floats]:
    """A system says yes to what it extracted, and no to the rest of a document it reported on."""
    systems = sorted({system for example in examples for system in example.tally.voters})
    right = [
        [(s in c.systems) == truth if s in e.tally.voters else np.nan for s in systems]
        for e in examples
        for c, truth in zip(e.tally.candidates, e.truth, strict=True)
    ]
    return systems, np.array(right, dtype=float).reshape(len(right), len(systems))


def _encode(examples: Sequence[Example], features: FeatureCache) -> tuple[str, SpanFeatures]:
    version, parts = features.export(), []
    encoded = features.of([example.tally for example in examples], version, announce=True)
    for example, rows in zip(examples, encoded, strict=True):
        assert rows is not None, "the features must hold every example's text"
        parts.append(rows[: len(example.truth)])
    return version, np.concatenate(parts)
