"""The scorer's speed against the routing paper's way, and what int8 and fewer layers change.

python -m benchmarks.scorer [speed] [precision] [routing]
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from tests.support.folds import Score
from veriroute.assigner.solver import assign
from veriroute.core.candidates.tally import tally_of
from veriroute.core.examples import Example
from veriroute.core.fusion.fit import fit_ensemble
from veriroute.core.logistic import log_loss, log_odds
from veriroute.core.text.pooling import PARTS
from veriroute.core.text.refiner import FEATURES, Refiner
from veriroute.core.training.scorer import Scorer
from veriroute.core.training.scorer_fit import fit_scorer
from veriroute.evaluation.routing import evaluate_routing
from veriroute.inputs.folder import read_folder
from veriroute.scorer.features import FeatureCache
from veriroute.scorer.service import ScorerService
from veriroute.settings import Settings
from veriroute.storage.blobs import Blobs, Texts

DATA = Path(__file__).parents[2] / "shared" / "data"
ALL_LAYERS = 12
CONTEXT, BATCH = 100, 32
PAPER, PAPER_BATCHES, ROUNDS = "the paper's way", 8, 4


class Corpus:
    """A set's examples in order of `doc_id`, and their texts."""

    def __init__(self, name, scratch):
        self.name, self._scratch, data = name, scratch, read_folder(DATA / name, Settings())
        self.texts = data.texts
        tallies = [tally_of(one, self.texts[one.revision], Settings()) for one in data.snapshots]
        self.examples = [Example.of(tally) for tally in tallies]

    def features(self, settings):
        """With nothing cached."""
        texts = Texts(Blobs(tempfile.mkdtemp(dir=self._scratch)))
        for revision, text in self.texts.items():
            texts.write(revision, text)
        return FeatureCache(settings, texts)

    def folds(self, features, settings):
        """For each of two folds, a scorer fitted on the other, its examples and its messages."""
        for fold in (0, 1):
            train, test = self.examples[fold::2], self.examples[1 - fold :: 2]
            votes = fit_ensemble(train, settings)
            fit = fit_scorer(train, votes.held_out, votes.ensemble.threshold, features, settings)
            unlabelled = [replace(example.tally, gold=None, unfound=[]) for example in test]
            yield fit.scorer, test, votes.ensemble.fuse(unlabelled, settings)


def the_papers_way(corpus):
    """Jobs that each encode a batch in PyTorch, spread evenly over the set."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    torch.set_num_threads(1)
    name = Settings().scorer.encoder
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()
    inputs = []
    for example in corpus.examples:
        text = corpus.texts[example.tally.revision]
        inputs += [
            f"{c.attribute} {c.value} {text[max(c.start - CONTEXT, 0) : c.end + CONTEXT]}"
            for c in example.tally.candidates
        ]

    def encode(batch):
        with torch.inference_mode():
            model(**tokenizer(batch, padding=True, truncation=True, return_tensors="pt"))

    starts = np.linspace(0, len(inputs) - BATCH, PAPER_BATCHES).astype(int)
    encode(inputs[:BATCH])
    return [partial(encode, inputs[start : start + BATCH]) for start in starts]


def our_way(folds, features, settings):
    """Jobs that score the whole set as the service would, cache writes included."""
    size = ScorerService.TEXT_BATCH
    features.encoder(folds[0][0].encoder)
    return [
        partial(scorer.score, messages[start : start + size], features, settings)
        for scorer, _, messages in folds
        for start in range(0, len(messages), size)
    ]


def reading_everything(folds, features, version):
    """The folds with a scorer that skips nothing. Its weights do not affect the time."""
    tallies = [message.tally for _, _, messages in folds for message in messages]
    attributes = sorted({one.attribute for tally in tallies for one in tally.candidates})
    shape = PARTS * features.encoder(version).width + 1, 2 * len(attributes)
    refiner = Refiner(
        encoder=version,
        attributes=attributes,
        typer=np.zeros(shape, dtype="<f4").tobytes(),
        weights=[0.0] * FEATURES,
        intercepts=[0.0] * len(attributes),
        threshold=0.5,
    )
    return [(Scorer(refiner=refiner), *rest) for _, *rest in folds]


def ways_of(corpus):
    default = Settings(scorer={"threads": 1})
    folds, ways = (
        list(corpus.folds(corpus.features(default), default)),
        {PAPER: the_papers_way(corpus)},
    )
    for layers in (ALL_LAYERS, default.scorer.layers):
        settings = Settings(scorer={"layers": layers, "threads": 1})
        features = corpus.features(settings)
        everything = reading_everything(folds, features, features.export())
        ways[f"{layers} layers, every candidate"] = our_way(everything, features, settings)
    if all(scorer.encoder for scorer, _, _ in folds):
        ways["the default, which skips"] = our_way(folds, corpus.features(default), default)
    return ways


def race(corpus, ways):
    """The ways take turns, so that a change in the machine's load reaches them all."""
    seconds = dict.fromkeys(ways, 0.0)
    for turn in range(ROUNDS):
        for way, jobs in ways.items():
            started = time.process_time()
            for job in jobs[turn::ROUNDS]:
                job()
            seconds[way] += time.process_time() - started
    paper = BATCH * PAPER_BATCHES / seconds.pop(PAPER)
    print(f"{corpus.name}: {PAPER}, {paper:.1f} candidates a CPU-second")
    for way, taken in seconds.items():
        rate = sum(len(example.truth) for example in corpus.examples) / taken
        print(f"{corpus.name}: {way}, {rate:.1f}, {rate / paper:.1f} times")


def speed(corpus):
    race(corpus, ways_of(corpus))


def outcomes(folds, features, settings, skipping):
    """Each candidate's prior, threshold and truth."""
    rows = []
    for scorer, examples, messages in folds:
        if scorer.refiner and not skipping:
            scorer = Scorer(refiner=replace(scorer.refiner, reach=(0, 1)))
        for example, one in zip(examples, scorer.score(messages, features, settings), strict=True):
            rows += [(p, one.threshold, t) for p, t in zip(one.priors, example.truth, strict=True)]
    return np.transpose(rows)


def precision(corpus):
    gold = sum(example.truth.sum() + len(example.tally.unfound) for example in corpus.examples)
    exact = None
    for arithmetic in ("fp32", "int8"):
        settings = Settings(scorer={"precision": arithmetic})
        features = corpus.features(settings)
        folds = list(corpus.folds(features, settings))
        for skipping in (False, True):
            priors, thresholds, truth = outcomes(folds, features, settings, skipping)
            score = Score(priors, priors >= thresholds, truth, gold)
            gains = np.minimum(priors * (1 - thresholds), (1 - priors) * thresholds)
            asked = assign(gains[:, None], [len(gains) // 10]) == 0
            exact = asked if exact is None else exact
            print(
                f"{corpus.name}: {arithmetic}, {'skipping' if skipping else 'every candidate'}: "
                f"F1 {score.f1:.2f}, ECE {score.calibration_error:.3f}, "
                f"log loss {log_loss(log_odds(priors), truth).mean():.3f}, "
                f"{(asked & ~exact).sum() / asked.sum():.0%} of an expert's tasks change"
            )


def routing(corpus):
    examples, features = corpus.examples, corpus.features(Settings())
    for chosen in (examples, [Example(e.tally, e.truth, []) for e in examples]):
        result = evaluate_routing(chosen, features, Settings(), (0, 1))
        sweep = ", ".join(f"α {alpha}: {value:.3f}" for alpha, value in result.by_alpha.items())
        print(f"{corpus.name}: {len(result.agents)} agents, random {result.random:.3f}, {sweep}")


PARTS_BY_NAME = {
    "speed": (speed, ["hipe2020-fr", "wnut17"]),
    "precision": (precision, ["wnut17", "hipe2020-fr"]),
    "routing": (routing, ["shinra2022-lake"]),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS_BY_NAME)
    parser.add_argument("--sets", nargs="+")
    options = parser.parse_args()
    for part in options.parts:
        measure, names = PARTS_BY_NAME[part]
        for name in options.sets or names:
            with tempfile.TemporaryDirectory() as folder:
                measure(Corpus(name, folder))
