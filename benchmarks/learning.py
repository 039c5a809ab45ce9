"""On the lake data, with simulated agents: whether the live estimate's intervals hold, and how
soon a change in an agent or a system is noticed."""

import argparse
import random
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from scipy.special import expit, logit
from scipy.stats import binomtest

from benchmarks.quality import DATA, LAKE
from tests.support.bench import Bench, Clock
from tests.support.builders import settings_with
from tests.support.folds import Fold, never_labelled
from tests.support.stream import SimulatedAgent, Stream
from veriroute.assigner.service import Assigner
from veriroute.core.training.fit import Training
from veriroute.resolver.service import Resolver
from veriroute.resolver.tables import CASES, current_estimate
from veriroute.runtime.sqlite import SqliteBackend
from veriroute.scorer.features import FeatureCache
from veriroute.storage.blobs import Blobs, Texts
from veriroute.storage.models import Models
from veriroute.trainer.folder import labelled_examples

HOURS, TASKS = 8, 400


def simulate(scored, truth, blobs, seed, streaming):
    """The real assigner and resolver. Gives the estimate, and the truth of the accepted facts."""
    capacity = {"capacity": TASKS // HOURS, "per": "hour"}
    settings = settings_with(agents={"expert": {"trusted": True, **capacity}}, seed=seed)
    scratch = tempfile.TemporaryDirectory()
    backend, clock = SqliteBackend(Path(scratch.name, "state.sqlite")), Clock()
    resolver = Bench(
        Resolver(settings, Texts(blobs), Models(blobs), publish_facts=False), backend, clock
    )
    assigner = Bench(Assigner(settings, Texts(blobs)), backend, clock)
    expert = Bench(SimulatedAgent("expert", truth), backend, clock)
    order = random.Random(seed).sample(scored, len(scored))
    for hour in range(HOURS):
        resolver.send(*(order[hour::HOURS] if streaming else order if hour == 0 else ()))
        assigner.send()
        assigner.tick(3600, draining=True)
        for bench in (expert, assigner, expert, assigner, resolver):
            bench.send()
    facts = [fact for _, case in resolver.view.scan(CASES) for fact in case.facts()]
    true = [((f.doc_id, f.attribute, f.start, f.end) in truth, f.accepted) for f in facts]
    estimate = current_estimate(resolver.view)
    backend.close()
    scratch.cleanup()
    return estimate, *np.array(true).T


def coverage(source, runs, cases):
    truth = Fold(source, None).truth
    settings = settings_with(attributes={n: {"labelled": True} for n in never_labelled(source)})
    with tempfile.TemporaryDirectory() as scratch:
        blobs = Blobs(scratch)
        texts, models = Texts(blobs), Models(blobs)
        examples = labelled_examples(source, settings, texts)
        features, folds = FeatureCache(settings, texts), []
        for fold in (0, 1):
            bundle = Training(examples[fold::2], features, settings).fit()
            tallies = [
                replace(e.tally, gold=None, unfound=[], collected=[])
                for e in examples[1 - fold :: 2]
            ]
            version = models.save(bundle.to_files())
            folds.append(
                [replace(one, model=version) for one in bundle.score(tallies, features, settings)]
            )
        for name, (scored, actual, streaming) in _cases(folds, truth).items():
            if not any(part in name for part in cases):
                continue
            rows = [
                _row(*simulate(scored[seed % 2], actual, blobs, seed, streaming), seed)
                for seed in range(runs)
            ]
            covers, width, recall_covers, recall_width, plain, audits = np.mean(rows, axis=0)
            print(
                f"{name}, {runs} runs, {audits:.0f} audits: precision covered {covers:.1%}, width "
                f"{width:.3f} ({width / plain:.2f} of plain sampling's {plain:.3f}); "
                f"recall covered {recall_covers:.1%}, width {recall_width:.3f}",
                flush=True,
            )


def _cases(folds, truth):
    """By name: two folds of scored documents, what is true, and whether they come as a stream."""

    def changed(priors_of, **more):
        return [[replace(one, priors=priors_of(one), **more) for one in fold] for fold in folds]

    # The estimate's model of errors knows nothing of attributes, and expects few among the surest.
    surest = Counter(
        candidate.attribute
        for one in folds[0] + folds[1]
        for candidate, prior in zip(one.tally.candidates, one.priors, strict=True)
        if prior > 0.95
    ).most_common(1)[0][0]
    return {
        "finite run": (folds, truth, False),
        "stream": (folds, truth, True),
        "stream, overconfident model": (changed(partial(_stretched, by=2)), truth, True),
        "timid model": (changed(partial(_stretched, by=0.5)), truth, True),
        "shuffled confidences": (changed(_shuffled), truth, True),
        "uncalibrated vote": (changed(_vote_shares, threshold=0.4, calibrated=False), truth, True),
        "surest attribute all false": (folds, {v for v in truth if v[1] != surest}, True),
    }


def _stretched(scored, by):
    """The same decisions, with the log-odds so many times as far from the threshold."""
    cut = logit(scored.threshold)
    return expit(cut + by * (logit(np.array(scored.priors)) - cut)).tolist()


def _shuffled(scored):
    """The same decisions, with confidences that say nothing more."""
    priors, rng = np.array(scored.priors), random.Random(scored.doc_id)
    for side in (priors >= scored.threshold, priors < scored.threshold):
        priors[side] = rng.sample(priors[side].tolist(), side.sum())
    return priors.tolist()


def _vote_shares(scored):
    return [len(c.systems) / (len(scored.tally.voters) + 0.2) for c in scored.tally.candidates]


def _row(estimate, true, accepted, seed):
    """The baseline spends every audit on a uniform sample of the final accepted facts."""
    audits = estimate.accepted_audits + estimate.rejected_audits
    sample = np.random.default_rng(seed).choice(true[accepted], audits, replace=False)
    plain = binomtest(int(sample.sum()), audits).proportion_ci()
    row = []
    for interval, actual in (
        (estimate.precision, true[accepted]),
        (estimate.recall, accepted[true]),
    ):
        row += [interval.low <= actual.mean() <= interval.high, interval.high - interval.low]
    return [*row, plain.high - plain.low, audits]


def agent_drift(source, seed):
    with tempfile.TemporaryDirectory() as scratch:
        stream = Stream(source, "gold.jsonl", Path(scratch), {"crowd": {}}, seed)
        stream.agents["crowd"].accuracy = 0.9
        start = stream.hour(30, labelled=True).agents["crowd"]
        before = last = [stream.hour(2) for _ in range(10)][-1].agents["crowd"]
        stream.agents["crowd"].accuracy = 0.5
        while stream.waiting and not last.changed_at:
            last = stream.hour(2).agents["crowd"]
        left = len(stream.waiting)
        end = stream.hour(left).agents["crowd"]
        stream.home.close()
    verdicts, known = last.paid - before.paid, last.checks - before.checks
    noticed = f"after {verdicts} verdicts ({known} of known truth)" if last.changed_at else "missed"
    print(
        f"agent, seed {seed}: {'false alarm' if before.changed_at else noticed}; "
        f"weight {before.weight:.2f} to {end.weight:.2f}; tasks per document "
        f"{(before.paid - start.paid) / 20:.1f} to {(end.paid - last.paid) / max(left, 1):.1f}",
        flush=True,
    )


def system_drift(source, seed):
    agents = {"expert": {"trusted": True, "capacity": 16, "per": "hour"}}
    with tempfile.TemporaryDirectory() as scratch:
        stream = Stream(source, "gold.jsonl", Path(scratch), agents, seed)
        stream.hour(30, labelled=True)
        before = last = [stream.hour(2) for _ in range(10)][-1]
        stream.noisy = system = max(before.systems, key=lambda name: before.systems[name].weight)
        while stream.waiting and not last.systems[system].changed_at:
            last = stream.hour(2)
        end = last
        while stream.waiting:
            end = stream.hour(4)
        stream.home.close()
    flagged = [name for name, one in end.systems.items() if one.changed_at]
    print(
        f"system {system}, seed {seed}: flagged {flagged} "
        f"after {last.verdicts - before.verdicts} verdicts; "
        f"weight {before.systems[system].weight:.3f} to {end.systems[system].weight:.3f}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA / LAKE)
    parser.add_argument("--runs", type=int, default=200, help="simulations of the estimate")
    parser.add_argument("--cases", nargs="+", default=[""], help="parts of their names")
    parser.add_argument("--streams", type=int, default=3, help="streams with a change")
    options = parser.parse_args()
    if options.runs:
        coverage(options.data, options.runs, options.cases)
    for number in range(options.streams):
        agent_drift(options.data, number)
        system_drift(options.data, number)
