"""`veriroute.fuse` without gold beside crowd-kit's Dawid-Skene: time, F1 and peak memory.

Both start from the same data frame of extractions, and end with the accepted spans.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

from tests.support.folds import read_rows

DATA = Path(__file__).parents[2] / "shared" / "data" / "hipe2020-fr"
SPAN = ["doc_id", "attribute", "start", "end"]
REPEATS = 5


def frame(source, name, copies):
    rows = pd.DataFrame(read_rows(source / f"{name}.jsonl"))
    each = (rows.assign(doc_id=rows["doc_id"] + f"/{copy}") for copy in range(copies))
    return pd.concat(each, ignore_index=True)


def with_veriroute():
    from veriroute import fuse

    return lambda extractions, documents: fuse(extractions, documents).accepted[SPAN]


def with_crowd_kit():
    from crowdkit.aggregation import DawidSkene

    def accepted(extractions, documents):
        votes = extractions.dropna(subset=SPAN)
        votes = votes.assign(task=votes.groupby(SPAN).ngroup())
        table = pd.crosstab(votes["task"], votes["system"].rename("worker")).clip(upper=1)
        labels = DawidSkene(n_iter=100).fit_predict(table.stack().rename("label").reset_index())
        return votes[votes["task"].isin(labels.index[labels == 1])][SPAN].drop_duplicates()

    return accepted


METHODS = {"veriroute.fuse": with_veriroute, "Dawid-Skene": with_crowd_kit}


def megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(name, source, copies, repeats):
    """In a process of its own, so that the peak is this method's."""
    method = METHODS[name]()
    extractions, documents = (frame(source, one, copies) for one in ("extractions", "documents"))
    before, seconds = megabytes(), []
    for _ in range(repeats):
        started = time.process_time()
        accepted = method(extractions, documents)
        seconds.append(time.process_time() - started)
    peak, gold = megabytes(), frame(source, "gold", copies).dropna(subset=SPAN)
    f1 = 200 * len(accepted.merge(gold, on=SPAN)) / (len(accepted) + len(gold))
    return (
        f"| {name} | {len(extractions):,} | {seconds[0]:.2f} | {min(seconds):.2f} | {f1:.1f} "
        f"| {peak:,.0f} | {peak - before:,.0f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    source = parser.parse_args().data
    print("| | Rows | CPU s, first call | CPU s, best | F1 | Peak MB | Of that, the call's |")
    print("|---|---|---|---|---|---|---|")
    for copies, repeats in ((1, REPEATS), (10, 1)):
        for name in METHODS:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                print(process.submit(measure, name, source, copies, repeats).result(), flush=True)


if __name__ == "__main__":
    main()
