"""How often the intervals of `quality` hold the truth, with no gold and simulated audits alone.

python -m benchmarks.intervals [--sets sroie cards] [--runs 200]
"""

import argparse
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.quality import DATA
from tests.support.trials import Trial
from veriroute.core.belief.belief import Belief
from veriroute.core.quality.checked import Checked, CheckedDocument
from veriroute.core.quality.table import compared, quality_table
from veriroute.messages.evidence import Evidence
from veriroute.messages.rates import Audit

MEASURES = ("precision", "recall", "f1")


class Audited:
    """A set fused with no labels, and an auditor who answers from its gold."""

    def __init__(self, trial):
        self._settings = trial.settings
        self._beliefs = list(trial.batch().beliefs(trial.settings))
        self._documents = [CheckedDocument(b.scored.tally, b.facts()) for b in self._beliefs]
        self._true = {one for tally in trial.batch(trial.ids).tallies for one in tally.gold}

    def run(self, audits, seed):
        """Drawn as the assigner does: four in five among the accepted, and aimed at doubt."""
        rows = [(at, fact) for at, one in enumerate(self._documents) for fact in one.facts]
        confidence, accepted = (
            np.array([getattr(f, n) for _, f in rows]) for n in ("confidence", "accepted")
        )
        aim = np.maximum(2 * np.sqrt(confidence * (1 - confidence)), 0.35)
        order = np.argsort(np.random.default_rng(seed).random(len(rows)) / aim)
        drawn = [
            *order[accepted[order]][: audits - audits // 5],
            *order[~accepted[order]][: audits // 5],
        ]
        evidence, documents = defaultdict(list), list(self._documents)
        for at, fact in map(rows.__getitem__, drawn):
            audit = Audit(probability=0.1, confidence=fact.confidence, accepted=fact.accepted)
            said = Evidence(
                candidate=fact.id, agent="expert", verdict=fact.id in self._true, audit=audit
            )
            evidence[at].append(said)
        for at, own in evidence.items():
            before = self._beliefs[at]
            after = Belief(before.scored, own, before.links, self._settings)
            documents[at] = CheckedDocument(before.scored.tally, after.facts(), own)
        return Checked(documents, self._settings.trusted)

    def outcomes(self, checked):
        """For each interval: its kind, whether it holds the truth, and its width."""
        true = np.array([fact.id in self._true for one in checked.documents for fact in one.facts])
        for row in quality_table(checked):
            if row.system:
                kind, rows, given = (
                    "system",
                    checked.read_by(row.system),
                    checked.given_by(row.system),
                )
            else:
                kind, rows, given = (
                    "attribute",
                    checked.attribute == row.attribute,
                    checked.accepted,
                )
            for name, truth in zip(MEASURES, scores(true[rows], given[rows]), strict=True):
                if own := getattr(row, name):
                    yield f"{kind} {name}", row.system or row.attribute, *held(own, truth)
        for pair in list(pairwise(checked.systems))[:4]:
            rows = checked.read_by(pair[0]) & checked.read_by(pair[1])
            first, second = (scores(true[rows], checked.given_by(s)[rows])[2] for s in pair)
            yield "paired f1", pair, *held(compared(checked, *pair).difference, first - second)


def scores(true, given):
    hits = (true & given).sum()
    return (
        hits / max(given.sum(), 1),
        hits / max(true.sum(), 1),
        2 * hits / max(given.sum() + true.sum(), 1),
    )


def held(interval, truth):
    return interval.low <= round(truth, 6) <= interval.high, interval.high - interval.low


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--sets", nargs="+", default=["sroie", "cards"])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--audits", type=int, default=200)
    options = parser.parse_args()
    print(
        "| Set | Interval | Holds the truth | Its worst row | Median width |\n|---|---|---|---|---|"
    )
    for source in (options.data / name for name in options.sets):
        audited, found = Audited(Trial(source)), defaultdict(lambda: defaultdict(list))
        for seed in range(options.runs):
            for kind, name, *outcome in audited.outcomes(audited.run(options.audits, seed)):
                found[kind][name].append(outcome)
        for kind, by_name in found.items():
            holds, widths = np.concatenate(list(by_name.values())).T
            worst = min(np.mean(own, axis=0)[0] for own in by_name.values())
            print(
                f"| {source.name} | {kind} | {holds.mean():.1%} | {worst:.1%} "
                f"| {100 * np.median(widths):.1f} |"
            )


if __name__ == "__main__":
    main()
