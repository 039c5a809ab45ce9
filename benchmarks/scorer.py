"""The scorer's speed against the routing paper's way, and what int8 and fewer layers change.

python -m benchmarks.scorer [speed] [precision] [routing]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from veriroute.assigner.solver import assign
from veriroute.core.candidates.tally import tally_of
from veriroute.core.examples import Example
from veriroute.core.fusion.fit import fit_ensemble
from veriroute.core.text.encoder import usable_cores
from veriroute.core.text.pooling import PARTS
from veriroute.core.text.refiner import FEATURES, Refiner
from veriroute.core.training.scorer import Scorer
from veriroute.core.training.scorer_fit import fit_scorer
from veriroute.evaluation.routing import evaluate_routing
from veriroute.inputs.folder import read_folder
from veriroute.messages.candidates import Fused
from veriroute.scorer.features import FeatureCache
from veriroute.settings import Settings
from veriroute.storage.blobs import Blobs, Texts

DATA = Path(__file__).parents[2] / "shared" / "data"
ALL_LAYERS = 12
CONTEXT, BATCH = 100, 32
PAPER_BATCHES, ROUNDS = 8, 4


def load(name, folder):
    """The set's examples in order of `doc_id`, and a store of their texts with nothing cached."""
    data, texts = read_folder(DATA / name, Settings()), Texts(Blobs(folder))
    for revision, text in data.texts.items():
        texts.write(revision, text)
    tallies = [tally_of(one, data.texts[one.revision], Settings()) for one in data.snapshots]
    return [Example.of(tally) for tally in tallies], texts


def fused(tally, priors, threshold):
    return Fused(
        doc_id=tally.doc_id,
        tally=tally,
        priors=list(priors),
        threshold=threshold,
        calibrated=True,
        model=1,
    )


def the_papers_way(examples, texts):
    """A function that encodes a batch in PyTorch, and batches spread evenly over the set."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    torch.set_num_threads(Settings().scorer.threads or usable_cores())
    name = Settings().scorer.encoder
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()
    inputs = []
    for example in examples:
        text = texts.read(example.tally.revision)
        inputs += [
            f"{c.attribute} {c.value} {text[max(c.start - CONTEXT, 0) : c.end + CONTEXT]}"
            for c in example.tally.candidates
        ]

    def encode(batch):
        with torch.inference_mode():
            model(**tokenizer(batch, padding=True, truncation=True, return_tensors="pt"))

    starts = np.linspace(0, len(inputs) - BATCH, PAPER_BATCHES).astype(int)
    return encode, [inputs[start : start + BATCH] for start in starts]


def our_way(examples, texts, layers):
    """A function that scores messages, cache writes included, and the whole set's messages."""
    settings = Settings(scorer={"layers": layers})
    features = FeatureCache(settings, texts)
    version = features.exports.export()
    attributes = sorted({c.attribute for e in examples for c in e.tally.candidates})
    shape = PARTS * features.encoder(version).width + 1, 2 * len(attributes)
    refiner = Refiner(  # its weights do not affect the time
        encoder=version,
        attributes=attributes,
        typer=np.zeros(shape, dtype="<f4").tobytes(),
        weights=[0.0] * FEATURES,
        intercepts=[0.0] * len(attributes),
        threshold=0.5,
    )
    messages = [fused(e.tally, [0.5] * len(e.truth), 0.5) for e in examples]
    for message in messages:
        message.tally.unfound = []  # documents in production have no gold
    return lambda batch: Scorer(refiner=refiner).score(batch, features, settings), messages


def speed(name, folder):
    """The three ways take turns, so that a change in the machine's load reaches them all."""
    examples, texts = load(name, folder)
    encode, batches = the_papers_way(examples, texts)
    encode(batches[0])
    ways = {"the paper's way": lambda turn: [encode(one) for one in batches[turn::ROUNDS]]}
    for layers in (ALL_LAYERS, Settings().scorer.layers):
        score, messages = our_way(examples, texts, layers)
        ways[f"{layers} layers"] = lambda turn, s=score, m=messages: s(m[turn::ROUNDS])
    seconds = {way: np.zeros(2) for way in ways}
    for turn in range(ROUNDS):
        for way, work in ways.items():
            started = np.array([time.perf_counter(), time.process_time()])
            work(turn)
            seconds[way] += [time.perf_counter(), time.process_time()] - started
    paper = BATCH * PAPER_BATCHES / seconds.pop("the paper's way")
    print(f"{name}: the paper's way, {paper[0]:.1f} candidates/s")
    for way, taken in seconds.items():
        rate = sum(len(example.truth) for example in examples) / taken
        wall, cpu = rate / paper
        print(
            f"{name}: {way}, {rate[0]:.1f} candidates/s, {wall:.1f} times ({cpu:.1f} by CPU time)"
        )


def held_out(examples, texts, settings):
    """Each candidate's prior, threshold and truth, from a fit on the other of two folds."""
    features, outcomes = FeatureCache(settings, texts), []
    for fold in (0, 1):
        train, test = examples[fold::2], examples[1 - fold :: 2]
        votes = fit_ensemble(train, settings)
        threshold, tallies = votes.ensemble.threshold, [example.tally for example in test]
        fit = fit_scorer(train, votes.held_out, threshold, features, settings)
        priors = votes.ensemble.predict(tallies)
        messages = [fused(*pair, threshold) for pair in zip(tallies, priors, strict=True)]
        for example, one in zip(test, fit.scorer.score(messages, features, settings), strict=True):
            outcomes += [
                (p, one.threshold, t) for p, t in zip(one.priors, example.truth, strict=True)
            ]
    return np.transpose(outcomes)


def precision(name, folder):
    examples, texts = load(name, folder)
    gold = sum(example.truth.sum() + len(example.tally.unfound) for example in examples)
    asked = {}
    for arithmetic in ("int8", "fp32"):
        settings = Settings(scorer={"precision": arithmetic})
        priors, thresholds, truth = held_out(examples, texts, settings)
        accepted = priors >= thresholds
        print(
            f"{name}: {arithmetic}, F1 {200 * truth[accepted].sum() / (accepted.sum() + gold):.2f}"
        )
        gains = np.minimum(priors * (1 - thresholds), (1 - priors) * thresholds)
        asked[arithmetic] = assign(gains[:, None], [len(gains) // 10]) == 0
    moved = (asked["int8"] & ~asked["fp32"]).sum() / asked["int8"].sum()
    print(f"{name}: of an expert's tasks on a tenth of the candidates, {moved:.1%} change")


def routing(name, folder):
    examples, texts = load(name, folder)
    features = FeatureCache(Settings(), texts)
    for chosen in (examples, [Example(e.tally, e.truth, []) for e in examples]):
        result = evaluate_routing(chosen, features, Settings(), (0, 1))
        sweep = ", ".join(f"α {alpha}: {value:.3f}" for alpha, value in result.by_alpha.items())
        print(f"{name}: {len(result.agents)} agents, random {result.random:.3f}, {sweep}")


PARTS_BY_NAME = {
    "speed": (speed, ["hipe2020-fr", "wnut17"]),
    "precision": (precision, ["wnut17", "hipe2020-fr"]),
    "routing": (routing, ["shinra2022-lake"]),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS_BY_NAME:
        measure, names = PARTS_BY_NAME[part]
        for name in names:
            with tempfile.TemporaryDirectory() as folder:
                measure(name, folder)
