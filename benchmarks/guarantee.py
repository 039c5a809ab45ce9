"""Whether `max_error` holds on simulated streams of documents, and how many go through.

Documents arrive 50 at a time. A simulated auditor checks whole those that the product's policy
draws. A document is shipped as soon as it is ready, so a threshold that is withdrawn later has
still done its harm. The bound is broken if more than `max_error` of those shipped unchecked are
wrong, which is stricter than counting the checked ones in.
"""

import argparse
import warnings

import numpy as np
from scipy.special import expit, logit

from veriroute.core.documents.certificate import certify
from veriroute.messages.documents import Trial

BATCH, AUDITS_AT_ONCE, AUDIT_SHARE = 50, 25, 0.05
WORLDS = ("calibrated", "overconfident", "meaningless", "refitted", "drifting")


def stream(world, size, max_error, random):
    """Each document's confidence, whether it is wrong, and whether all systems agree on it."""
    doubt = random.normal(logit(max_error) - 0.7, 2.0, size)
    risk = expit(doubt)
    if world == "overconfident":
        doubt = 1.5 * doubt - 1
    elif world == "meaningless":  # just past the bound, where a false claim is likeliest
        risk = np.full(size, 1.25 * max_error)
    elif world == "refitted":  # each fifth has a model with its own scale
        era = np.arange(size) * 5 // size
        doubt = doubt * random.lognormal(0, 0.2, 5)[era] + random.normal(0, 0.5, 5)[era]
    elif world == "drifting":  # halfway, the odds of an error grow sixfold unseen
        risk = expit(doubt + np.log(6) * (np.arange(size) >= size // 2))
    agree = random.random(size) < expit(logit(max_error) + 0.5 - logit(risk))
    return 1 - expit(doubt), random.random(size) < risk, agree


def run(confidence, wrong, max_error, random):
    """Which documents were shipped unchecked, which were audited, and whether drift was noticed."""
    size, draw = len(wrong), random.random(len(wrong))
    shipped, audited, trials = np.zeros(size, bool), np.zeros(size, bool), []
    certificate = certify([], [], max_error)
    for end in range(BATCH, size + 1, BATCH):
        threshold = certificate.threshold() or np.inf
        pool = np.flatnonzero(~audited[:end])
        pool = pool[np.argsort(draw[pool])]
        count = max(np.sum(draw[pool] < AUDIT_SHARE), min(certificate.missing, AUDITS_AT_ONCE))
        for at in pool[:count]:
            audited[at], own = True, float(confidence[at])
            trials.append(Trial(confidence=own, right=not wrong[at], was_ready=own >= threshold))
        certificate = certify([], trials, max_error)
        shipped[:end] |= ~audited[:end] & (confidence[:end] >= (certificate.threshold() or np.inf))
    return shipped, audited, certificate.drifted_at is not None


def by_mapie(confidence, wrong, audited, max_error):
    """MAPIE's precision control, once, on all the audits that the run ended with."""
    from mapie.risk_control import BinaryClassificationController

    control = BinaryClassificationController(
        predict_function=lambda own: np.column_stack([1 - own, own]),
        risk="precision",
        target_level=1 - max_error,
        confidence_level=0.95,
        list_predict_params=np.quantile(confidence, np.linspace(0, 0.95, 20)),
    )
    with warnings.catch_warnings(action="ignore"):
        control.calibrate(confidence[audited], (~wrong[audited]).astype(int))
    threshold = control.best_predict_param
    return ~audited & (confidence >= (np.inf if threshold is None else threshold))


def row(world, max_error, size, runs):
    results = []
    for seed in range(runs):
        random = np.random.default_rng(seed)
        confidence, wrong, agree = stream(world, size, max_error, random)
        shipped, audited, drifted = run(confidence, wrong, max_error, random)
        ways = shipped, by_mapie(confidence, wrong, audited, max_error), agree & ~audited
        broken = [wrong[way].sum() > max_error * way.sum() for way in ways]
        results.append([audited.sum() / 100, drifted, *(way.mean() for way in ways), *broken])
    audits, alerts, *rest = 100 * np.mean(results, axis=0)
    cells = (
        f"{through:.0f}%, {broken:.1f}%" for through, broken in zip(rest[:3], rest[3:], strict=True)
    )
    print(
        "",
        world,
        f"{max_error:.0%}",
        f"{audits:.0f}",
        f"{alerts:.0f}%",
        *cells,
        "",
        sep=" | ",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--worlds", nargs="+", default=WORLDS)
    options = parser.parse_args()
    print("Each cell has the share that went through unchecked, and the runs that broke the bound.")
    print("| | `max_error` | Audits | Drift alerts | veriroute | MAPIE | All systems agree |")
    print("|---" * 7 + "|")
    for world in options.worlds:
        for max_error in (0.01, 0.02, 0.05):
            row(world, max_error, options.documents, options.runs)


if __name__ == "__main__":
    main()
