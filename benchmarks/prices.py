"""Which card readers to pay for, at their real prices. One half chooses, and the other measures.

python -m benchmarks.prices
"""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import mean

from benchmarks.quality import DATA
from tests.support.folds import read_rows
from tests.support.trials import Trial, only
from veriroute.evaluation.purchase import Shop

SHARES = (0.01, 0.03, 0.1, 0.3, 1)


def prices_in(calls):
    paid = defaultdict(list)
    for row in read_rows(calls):
        if row.get("usd"):
            paid[row["system"]].append(row["usd"])
    return {system: mean(own) for system, own in sorted(paid.items())}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    data = parser.parse_args().data
    trial, prices = Trial(data / "cards"), prices_in(data / "raw/cards/calls.jsonl")
    halves, whole = (trial.ids[0::2], trial.ids[1::2]), sum(prices.values())
    shops = [
        Shop([one.gold_only() for one in trial.batch(half, only(prices)).examples()], prices)
        for half in halves
    ]
    print(f"{len(prices)} priced readers cost ${whole:.4f} a card\n")
    print("| Budget | Cost | F1 | F1 by half | Sets |\n|---|---|---|---|---|")
    for share in SHARES:
        sets = [shop.best(share * whole) if share < 1 else frozenset(prices) for shop in shops]
        tested = [trial.run(half, only(own)) for half, own in zip(halves, sets, strict=True)]
        cost = max(shops[0].cost(own) for own in sets) / whole
        f1, each = trial.score([*tested[0], *tested[1]]), [round(trial.score(t), 1) for t in tested]
        named = "; ".join(", ".join(sorted(own)) for own in sets) if share < 1 else "all"
        print(f"| {share:.0%} | {cost:.1%} | {f1:.2f} | {each} | {named} |", flush=True)


if __name__ == "__main__":
    main()
