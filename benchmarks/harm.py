"""What few, one-sided or sought-out labels do to the facts, against no labels at all.

Each cell is the mean change in F1 over the seeds, with the worst run in brackets.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.quality import DATA, FIELD_SETS, SETS, TYPED_SETS
from tests.support.trials import Trial, harm

CELLS = [(kind, count) for kind in ("yes", "no", "doubtful", "random") for count in (1, 10, 100)]
CELLS += [("gold", count) for count in (1, 3, 10, 30)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--sets", nargs="+", default=[*SETS, *TYPED_SETS, *FIELD_SETS, "medrelex"])
    parser.add_argument("--cells", nargs="+", default=[""], help='such as "gold" or "yes 100"')
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    cells = [cell for cell in CELLS if any(p in "{} {} ".format(*cell) for p in options.cells)]
    names = " | ".join(f"{kind} {count}" for kind, count in cells)
    print(f"| | No labels | {names} | Worst error if calibrated |\n|{'---|' * (len(cells) + 3)}")
    for name in options.sets:
        trial, row, errors = Trial(options.data / name), [], []
        for cell in cells:
            runs = [harm(trial, *cell, seed) for seed in range(options.seeds)]
            changes = [change for change, _ in runs]
            errors += [error for _, error in runs if error is not None]
            row.append(f"{np.mean(changes):+z.1f} ({min(changes):+z.1f})")
        claimed = f"{max(errors):.3f} in {len(errors)} runs" if errors else "never claimed"
        untrained = trial.score(trial.unlabelled[1])
        print(f"| {name} | {untrained:.1f} | {' | '.join(row)} | {claimed} |", flush=True)


if __name__ == "__main__":
    main()
