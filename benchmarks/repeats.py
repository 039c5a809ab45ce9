"""What questions go to when documents repeat each other. The reviewer is simulated from the truth.

python -m benchmarks.repeats [--parts vendors triples wordings]
"""

import argparse
import json
import re
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import veriroute
from benchmarks.quality import DATA
from tests.support.folds import read_rows
from tests.support.measures import key
from tests.support.vendors import VENDOR_OF, invoices

SETTINGS = {"scorer": {"encoder": "none"}}


def policies():
    """The rival is the same router, with each document taken by itself."""
    yield "each document alone", patch("veriroute.core.gain.doubts.note_repeats")
    yield "default", nullcontext()


def review(result, rounds, size, is_true):
    asked = []
    for _ in range(rounds):
        rows = result.questions(size).to_dict("records")
        result = result.answer([row | {"verdict": is_true(row)} for row in rows])
        asked += rows
    return result, asked


def f1(found, true):
    return 200 * len(found & true) / (len(found) + len(true))


def vendors(_):
    print(
        "| Seed | Spellings before | Questions on spellings | Vendors after | Right |"
        "\n|---|---|---|---|---|"
    )
    for seed in range(5):
        documents, extractions, truth = invoices(seed=seed)
        before = veriroute.fuse(extractions, documents, settings=SETTINGS)
        rows = before.questions(20).to_dict("records")
        for row in rows:
            meant = VENDOR_OF.get(row["value"], row["value"])
            if row["alike"] and meant == VENDOR_OF[row["alike"]]:
                row["same"] = meant
            else:
                row["verdict"] = meant == truth[row["doc_id"]][row["attribute"]]
        old, new = (
            r.accepted.query("attribute == 'vendor'") for r in (before, before.answer(rows))
        )
        right = sum(one.value == truth[one.doc_id]["vendor"] for one in new.itertuples())
        alike = sum(bool(row["alike"]) for row in rows)
        print(
            f"| {seed} | {old['value'].nunique()} | {alike} of 20 "
            f"| {new['value'].nunique()} | {right} of {len(truth)} |"
        )


def triples(data):
    source = data / "webnlg"
    true = set(map(key, read_rows(source / "gold.jsonl")))
    start = veriroute.fuse(
        source / "extractions.jsonl", source / "documents.jsonl", settings=SETTINGS
    )

    def scores(result):
        by_fact = f1(set(map(key, result.accepted.assign(start=None).to_dict("records"))), true)
        values = {key(row | {"doc_id": ""})[1:] for row in result.values.to_dict("records")}
        return f"{by_fact:.1f} | {f1(values, {one[1:] for one in true}):.1f}"

    print("| Router | Rounds | Distinct triples | F1 | F1 by value |\n|---|---|---|---|---|")
    print(f"| no questions | | | {scores(start)} |")
    for rounds in (1, 4):
        for name, policy in policies():
            with policy:
                result, asked = review(start, rounds, 300 // rounds, lambda row: key(row) in true)
            distinct = len({key(row)[1:] for row in asked})
            print(
                f"| {name} | {rounds} | {distinct} of {len(asked)} | {scores(result)} |", flush=True
            )


def wordings(data):
    source = data.parent / "cases/samples"
    truth = json.loads((source / "truth.json").read_text())

    def is_true(row):
        true, value = truth[row["doc_id"]][row["attribute"]], row["value"]
        if row["attribute"] == "outcome":
            return true[0] in value and bool(re.search(rf"\b{true[1]}\b", value))
        return value in map(str, true if isinstance(true, list) else [true])

    def shares(result):
        right = Counter(r["attribute"] for r in result.accepted.to_dict("records") if is_true(r))
        return " | ".join(f"{right[name] / len(truth):.3f}" for name in columns)

    start, columns = veriroute.fuse(source), ("phase", "blinding", "label", "n", "outcome")
    print(f"| Router | Rounds | On `outcome` | {' | '.join(columns)} |\n|{'---|' * 8}")
    print(f"| no questions | | | {shares(start)} |")
    for rounds in (1, 4):
        for name, policy in policies():
            with policy:
                result, asked = review(start, rounds, 300 // rounds, is_true)
            count = sum(row["attribute"] == "outcome" for row in asked)
            print(f"| {name} | {rounds} | {count} of {len(asked)} | {shares(result)} |", flush=True)


def main():
    parts = {part.__name__: part for part in (vendors, triples, wordings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
