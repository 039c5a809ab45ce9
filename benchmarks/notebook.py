"""What people wait for: start-up, a round of questions, the report, and very many invoices."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.pipeline import RELEASE, measured
from benchmarks.quality import DATA, NO_TEXT
from tests.changes.earlier import source_of
from tests.support.folds import write_rows
from tests.support.ledgers import ledger
from tests.support.processes import ROOT

# It runs under either release, so it uses nothing but their common API.
_ROUNDS = """
import json, statistics, sys, time, veriroute
data = sys.argv[1]
gold = map(json.loads, open(data + "/gold.jsonl"))
true = {(row["doc_id"], row.get("subject"), row.get("attribute"), row.get("value")) for row in gold}
given = (f"{data}/{name}.jsonl" for name in ("extractions", "documents"))
result, seconds = veriroute.fuse(*given, settings={"scorer": {"encoder": "none"}}), []
for _ in range(4):
    started = time.process_time()
    asked = result.questions(25)
    triples = zip(asked.doc_id, asked.subject, asked.attribute, asked.value)
    result = result.answer(asked.assign(verdict=[one in true for one in triples]))
    seconds.append(time.process_time() - started)
print(statistics.mean(seconds))
"""
_FUSE = """
import re, sys, time, veriroute
accepted = len(veriroute.fuse(sys.argv[1]).accepted)
peak = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) >> 10
print(f"{accepted:,} facts, {time.process_time():.0f} CPU-s, {peak:,} MB")
"""


def output_of(program, argument, source=ROOT / "services"):
    variables = os.environ | {"PYTHONPATH": str(source)}
    command = [sys.executable, "-c", program, argument]
    return subprocess.check_output(command, env=variables, text=True).strip()


def compare(name, seconds_under, turns):
    sources = source_of(RELEASE), ROOT / "services"
    before, now = np.median([list(map(seconds_under, sources)) for _ in range(turns)], axis=0)
    print(f"{name}: {before:.2f} CPU-s in 0.2.0, {now:.2f} now, {before / now:.1f} times as fast")


def start(options, scratch):
    compare("--help", lambda source: measured("veriroute", "--help", source=source)[0], 7)


def rounds(options, scratch):
    data = options.data / "webnlg"
    compare("25 answers on webnlg", lambda source: float(output_of(_ROUNDS, data, source)), 1)


def report(options, scratch):
    data, config = options.data / "hipe2020-fr", scratch / "veriroute.toml"
    config.write_text(NO_TEXT)
    fit, _ = measured("veriroute", "fit", data, "--config", config, "--home", scratch / "home")
    page = scratch / "report.html"
    whole, _ = measured("veriroute", "evaluate", data, "--config", config, "--report", page)
    print(f"hipe2020-fr: fit {fit:.0f} CPU-s, report {whole:.0f}, {whole / fit:.1f} times as long")


def invoices(options, scratch):
    write_rows(file := scratch / "invoices.jsonl", ledger(options.invoices)[1])
    print(f"{options.invoices:,} synthetic invoices from three systems:", output_of(_FUSE, file))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, rounds, report, invoices)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--invoices", type=int, default=100_000)
    options = parser.parse_args()
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](options, Path(scratch))
