"""How right documents get when a simulated truthful reviewer goes through every one."""

import argparse
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks.quality import DATA
from tests.support.measures import cell_accuracy
from tests.support.reviewer import review
from veriroute.sample.invoices import write_invoices


def row(name, folder, truths, accuracy):
    before, after = review(folder, truths)
    exact = (f"{sum(one.exact for one in own)} of {len(own)}" for own in (before, after))
    cells = (
        f"{100 * fmean(cell_accuracy(one.output, one.truth) for one in own):.2f}"
        if accuracy
        else ""
        for own in (before, after)
    )
    left = ", ".join(one.doc_id for one in after if not one.exact)
    print("", name, *exact, *cells, sum(one.edits for one in after), left, "", sep=" | ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    print("| | Right before | After | Cells before | After | Edits | Left wrong |")
    print("|---" * 7 + "|")
    with TemporaryDirectory() as folder:
        write_invoices(Path(folder))
        row("The invoice sample", Path(folder), "truth.jsonl", accuracy=False)
    row("`docubench`", options.data / "docubench", "gold.jsonl", accuracy=True)


if __name__ == "__main__":
    main()
