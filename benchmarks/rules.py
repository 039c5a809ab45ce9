"""Rules: what they repair and break, what a false one costs, and their time and memory."""

import argparse
import time
import tracemalloc
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import veriroute
from benchmarks.quality import DATA
from benchmarks.typed import LLMS
from tests.support.folds import read_rows
from tests.support.ledgers import RULES, all_proposed, ledger, right_ones
from tests.support.measures import cell_accuracy
from veriroute.api.batch import Batch
from veriroute.api.reading import read
from veriroute.sample.invoices import write_invoices
from veriroute.settings import Settings

FALSE_RULES = [
    "sum(lines.amount) == total",
    "subtotal == total",
    "lines.unit_price == lines.amount",
    "lines.quantity <= 6",
    "total < subtotal",
    "lines.amount > 500",
]


def settings_with(rules, **more):
    return {"documents": {"rules": list(rules)}, "scorer": {"encoder": "none"}, **more}


def fused(rows, rules=(), gold=None, **attributes):
    settings = settings_with(rules, attributes=attributes)
    return veriroute.fuse(rows, gold=gold, settings=settings).documents()


def accuracy(documents, truths):
    own = [one for one in documents if one["doc_id"] in truths]
    return 100 * np.mean([cell_accuracy(one["output"], truths[one["doc_id"]]) for one in own])


def repairs(_):
    """300 synthetic invoices for each row. Without rules, the IBAN is a plain code."""
    print("| Invoices | Right without rules | With | Repaired, of those proposed | Broken |")
    print("|---|---|---|---|---|")
    for name, options, labelled in (
        ("Three readers", {}, 0),
        ("Five readers", {"systems": "abcde"}, 0),
        ("Two readers", {"systems": "ab"}, 0),
        ("Three readers, three times the slips", {"slips": 0.09}, 0),
        ("A fifth really do not add up", {"sloppy": 0.2}, 0),
        ("100 more are labelled", {}, 100),
    ):
        truths, rows = ledger(300 + labelled, seed=1, **options)
        gold = [{"doc_id": i, "output": truths[i]} for i in list(truths)[300:]] or None
        scored = set(list(truths)[:300])
        before = right_ones(fused(rows, gold=gold, iban={"type": "code"}), truths) & scored
        after = right_ones(fused(rows, RULES, gold), truths) & scored
        mendable = all_proposed(rows, truths) & scored - before
        print(
            f"| {name} | {len(before)} | {len(after)} | {len(mendable & after)} of {len(mendable)} "
            f"| {len(before - after)} |",
            flush=True,
        )


def false_rules(_):
    """The change in the share of cells that are right, in points."""
    truths, rows = ledger(100, seed=2)
    plain = accuracy(fused(rows), truths)
    for rule in FALSE_RULES:
        print(f"{rule}: {accuracy(fused(rows, [rule]), truths) - plain:+.2f}", flush=True)
    # The hard case: the sample's readers now and then take the subtotal for the total.
    for count, seeds in ((300, 1), (40, 5), (10, 20), (5, 40), (3, 40), (1, 100)):
        changes = [_with_the_tax_forgotten(count, seed) for seed in range(seeds)]
        print(f"{count} of the sample, the tax forgotten: {np.mean(changes):+.2f}", flush=True)


def _with_the_tax_forgotten(count, seed):
    with TemporaryDirectory() as scratch:
        write_invoices(folder := Path(scratch), count, seed)
        truths = {row["doc_id"]: row["output"] for row in read_rows(folder / "truth.jsonl")}
        before, after = (
            veriroute.fuse(folder, settings=settings_with(rules)).documents(normalized=True)
            for rules in ([], ["sum(items.amount) == total"])
        )
    return accuracy(after, truths) - accuracy(before, truths)


def docubench(data):
    """The rules were written by a model from the attributes' names. Gold must keep each."""
    gold = {row["doc_id"]: row["output"] for row in read_rows(data / "docubench/gold.jsonl")}
    rules = Path(__file__).with_name("docubench-rules.txt").read_text().splitlines()
    settings = Settings(**settings_with(rules))
    truth = [{"doc_id": i, "system": "gold", "output": output} for i, output in gold.items()]
    for belief in Batch(read(settings, truth, *[None] * 3, strict=True), settings).beliefs(
        settings
    ):
        for sentence in belief.broken:
            print(f"The gold of {belief.scored.doc_id} breaks a rule: {sentence}")
    rows = read_rows(data / "docubench/extractions.jsonl")
    others = sorted({row["system"] for row in rows}.difference(LLMS))
    for systems in ((*LLMS, *others), LLMS, *combinations(LLMS, 2)):
        own = [row for row in rows if row["system"] in systems]
        before, after = fused(own), fused(own, rules)
        moves = [
            accuracy([b], gold) - accuracy([a], gold) for a, b in zip(before, after, strict=True)
        ]
        print(
            f"{', '.join(systems)}: {accuracy(before, gold):.2f} to {accuracy(after, gold):.2f}, "
            f"{sum(m > 0 for m in moves)} documents better, {sum(m < 0 for m in moves)} worse",
            flush=True,
        )


def size(_):
    for count in (20, 200, 2000):  # the first run pays for imports
        truths, rows = ledger(1, seed=3, lines=count, slips=0.01, smudges=0.005)
        for rules in ([], RULES[:2]):
            started = time.process_time()
            documents = fused(rows, rules)
            seconds = time.process_time() - started
            tracemalloc.start()
            fused(rows, rules)
            peak = tracemalloc.get_traced_memory()[1] / 2**20
            tracemalloc.stop()
            print(
                f"{count} lines, {len(rules)} rules: {seconds:.2f} s, {peak:.0f} MiB, "
                f"{accuracy(documents, truths):.2f}% of cells right",
                flush=True,
            )


def main():
    parts = {one.__name__: one for one in (repairs, false_rules, docubench, size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
