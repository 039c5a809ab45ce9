"""What real crowds' verdicts are worth: when every person counts, and when their rates are
learned from known truth that is scarce or picked by hand."""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.quality import DATA, LAKE, NO_TEXT, veriroute
from tests.support.builders import settings_with, trusting
from tests.support.folds import Score, never_labelled, read_rows, write_rows
from veriroute.core.belief.belief import Belief
from veriroute.core.examples import Example
from veriroute.core.reliability.rates import fit_rates
from veriroute.core.training.bundle import Bundle
from veriroute.core.training.fit import Training
from veriroute.messages.evidence import Evidence
from veriroute.scorer.features import FeatureCache
from veriroute.storage.blobs import Blobs, Texts
from veriroute.trainer.folder import labelled_examples

COUNTS = (1, 10, 30, 100)


def every_person(source, folds):
    """Through `run` and `export`. Each document of this set has one candidate."""
    rows = {path.name: read_rows(path) for path in source.glob("*.jsonl")}
    rows["verdicts.jsonl"] = [row for row in rows["verdicts.jsonl"] if row["agent"] == "crowd"]
    ids, gold = sorted(row["doc_id"] for row in rows["documents.jsonl"]), rows.pop("gold.jsonl")
    true, facts = {row["doc_id"] for row in gold if "value" in row}, []
    for fold in folds:
        labelled = set() if fold is None else set(ids[fold::2])
        with tempfile.TemporaryDirectory() as scratch:
            data, home = Path(scratch, "data"), Path(scratch, "home")
            data.mkdir()
            for name, own in rows.items():
                write_rows(data / name, own)
            if labelled:
                write_rows(data / "gold.jsonl", (r for r in gold if r["doc_id"] in labelled))
            (data / "veriroute.toml").write_text(NO_TEXT)
            veriroute("run", data, "--until-idle", "--home", home)
            lines = veriroute("export", "--all", "--home", home).split("\n")[:-1]
        facts += [fact for fact in map(json.loads, lines) if fact["doc_id"] not in labelled]
    confidence, accepted = ([fact[name] for fact in facts] for name in ("confidence", "accepted"))
    score = Score(confidence, accepted, [fact["doc_id"] in true for fact in facts], len(true))
    return f"F1 {score.f1:.1f}, calibration error {score.calibration_error:.3f}"


class Crowd:
    """A set's crowd verdicts. Trusted verdicts teach only the rates, and gold the whole model."""

    def __init__(self, source):
        labelled = {name: {"labelled": True} for name in never_labelled(source)}
        self.settings = settings_with(agents={"expert": {"trusted": True}}, attributes=labelled)
        self.bundle = Bundle.from_files({})
        with tempfile.TemporaryDirectory() as scratch:
            texts = Texts(Blobs(scratch))
            examples = labelled_examples(source, self.settings, texts)
            tallies = [replace(example.tally, gold=None) for example in examples]
            self.said = [[v for v in e.evidence if v.agent == "crowd"] for e in examples]
            self.features = FeatureCache(self.settings, texts)
            self.scored = self.bundle.score(tallies, self.features, self.settings)
        self.truth = np.concatenate([example.truth for example in examples]) == 1
        self.gold = [example.tally.gold for example in examples]
        self.places = [(n, c) for n, tally in enumerate(tallies) for c in tally.candidates]
        self.learning = np.array([number % 2 == 0 for number, _ in self.places])

    def verdicts_on(self, rows):
        """Examples by document number, with an expert's verdicts on these candidates."""
        verdicts = defaultdict(list)
        for row in rows:
            number, candidate = self.places[row]
            said = Evidence(candidate=candidate.id, agent="expert", verdict=bool(self.truth[row]))
            verdicts[number].append(said)
        return {
            n: Example.of(self.scored[n].tally, self.said[n] + own, trusting("expert"))
            for n, own in verdicts.items()
        }

    def gold_of(self, numbers):
        return {
            n: Example.of(replace(self.scored[n].tally, gold=self.gold[n]), self.said[n])
            for n in numbers
        }

    def beliefs(self, examples, numbers):
        bundle, scored = self.bundle, [replace(self.scored[number]) for number in numbers]
        if any(example.complete for example in examples.values()):
            bundle = Training(list(examples.values()), self.features, self.settings).fit()
            scored = bundle.score([one.tally for one in scored], self.features, self.settings)
            rates = bundle.scorer.rates
        else:
            priors = [np.array(self.scored[number].priors) for number in examples]
            rates = fit_rates(list(examples.values()), priors, self.settings)
        for number, one in zip(numbers, scored, strict=True):
            rates.apply(one, self.said[number], self.settings)
            yield Belief(one, self.said[number], bundle.links, self.settings)

    def f1(self, examples):
        """On the documents from which no truth is taken."""
        beliefs = self.beliefs(examples, range(1, len(self.scored), 2))
        accepted, truth = np.concatenate([b.accepted for b in beliefs]), self.truth[~self.learning]
        return 200 * (accepted & truth).sum() / (accepted.sum() + truth.sum())

    def pools(self):
        """Ways in which known truth comes about."""
        beliefs = list(self.beliefs({}, range(len(self.scored))))
        accepted = np.concatenate([belief.accepted for belief in beliefs])
        doubt = np.concatenate([abs(b.confidence - b.scored.threshold) for b in beliefs])
        backed = np.concatenate([belief.own > belief.prior for belief in beliefs])
        return {
            "random": np.ones(len(accepted), dtype=bool),
            "all true": self.truth,
            "all false": ~self.truth,
            "most doubtful": doubt <= np.quantile(doubt, 0.2),
            "the crowd said yes": backed,
            "accepted facts": accepted,
            "corrections": accepted != self.truth,
        }


def scarce_truth(source, seeds):
    crowd = Crowd(source)
    none = crowd.f1({})
    print(f"\n{source.name}: F1 {none:.1f} with no known truth. Mean change (worst):")
    print(f"| Known truth | {' | '.join(map(str, COUNTS))} |\n|---|{'---|' * len(COUNTS)}")
    sources = {"gold documents": (crowd.gold_of, range(0, len(crowd.scored), 2))}
    for name, pool in crowd.pools().items():
        sources[f"verdicts: {name}"] = crowd.verdicts_on, np.flatnonzero(pool & crowd.learning)
    for name, (examples_from, pool) in sources.items():
        cells = []
        for count in COUNTS:
            draws = (np.random.default_rng(seed).permutation(pool)[:count] for seed in range(seeds))
            changes = [crowd.f1(examples_from(drawn)) - none for drawn in draws]
            cells.append(f"{np.mean(changes):+z.1f} ({min(changes):+z.1f})")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["people", "truth"])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    if options.part == "people":
        print(f"medrelex, half labelled: {every_person(options.data / 'medrelex', (0, 1))}")
        print(f"medrelex, no labels: {every_person(options.data / 'medrelex', [None])}")
    else:
        for name in (LAKE, "medrelex"):
            scarce_truth(options.data / name, options.seeds)
