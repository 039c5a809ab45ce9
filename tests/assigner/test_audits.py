"""The real assigner and resolver on synthetic facts, with a simulated auditor."""

import numpy as np
import pytest

from tests.support.bench import Bench, Clock
from tests.support.builders import candidate, scored, settings_with
from tests.support.stream import SimulatedAgent
from veriroute.assigner.service import Assigner
from veriroute.assigner.tables import TASKS
from veriroute.resolver.service import Resolver
from veriroute.resolver.tables import current_estimate
from veriroute.storage.blobs import Texts
from veriroute.storage.models import Models


class Deployment:
    """Nothing is worth a task for its own sake, so every task is an audit."""

    def __init__(self, backend, blobs, confidences, capacity, width=None, **assigner):
        settings = settings_with(
            agents={"ann": {"trusted": True, "capacity": capacity, "max_open": capacity}},
            assigner={"min_gain": 1, "precision_width": width, **assigner},
        )
        Texts(blobs).write("r", "x" * len(confidences))
        spans = [candidate(f"c{i}", i, i + 1, value="x") for i in range(len(confidences))]
        true = np.flatnonzero(np.random.default_rng(0).random(len(spans)) < confidences)
        clock, self._width = Clock(), width
        self.resolver = Bench(Resolver(settings, Texts(blobs), Models(blobs)), backend, clock)
        service = Assigner(settings, Texts(blobs), missing_audits=self._missing)
        self.assigner = Bench(service, backend, clock)
        auditor = SimulatedAgent("ann", {("d", "depth", i, i + 1) for i in true})
        self.auditor = Bench(auditor, backend, clock)
        self.resolver.send(scored(confidences, spans))

    def _missing(self, view):
        return current_estimate(view, self._width).missing_for_width

    def window(self, answered=True):
        self.assigner.send()
        self.assigner.tick(10)
        for bench in (self.auditor, self.assigner) * 2 + (self.resolver,) if answered else ():
            bench.send()
        return [task.audits.get("1.1") for _, task in self.assigner.view.scan(TASKS)]


def test_audits_favour_the_doubtful_and_their_probabilities_undo_it(backend, blobs):
    confidences = [0.55] * 1000 + [0.99] * 1000
    audits = Deployment(backend, blobs, confidences, 1000, audit_share=1).window(answered=False)
    doubtful, sure = ([a.probability for a in audits if a.confidence == c] for c in (0.55, 0.99))
    assert len(doubtful) > 2 * len(sure)
    for probabilities in (doubtful, sure):
        assert sum(1 / chance for chance in probabilities) == pytest.approx(1000, rel=0.15)


def test_audits_go_on_until_the_interval_is_as_narrow_as_was_asked_for(backend, blobs):
    deployment = Deployment(backend, blobs, [0.85] * 500, 400, width=0.12, audit_share=0)
    counts = [len(deployment.window()) for _ in range(14)]
    precision = current_estimate(deployment.resolver.view).precision
    assert 0.1 < precision.high - precision.low <= 0.12
    assert counts[-2] == counts[-1] < 200


def test_audits_that_await_an_answer_are_not_asked_for_twice(backend, blobs):
    deployment = Deployment(backend, blobs, [0.85] * 500, 400, width=0.12, audit_share=0)
    missing = current_estimate(deployment.resolver.view, 0.12).missing_for_width
    assert [len(deployment.window(answered=False)) for _ in range(10)][-1] == missing
