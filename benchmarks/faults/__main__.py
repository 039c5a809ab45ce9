"""`python -m benchmarks.faults`: exits with 1 if the history breaks the promise."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import msgspec

from benchmarks.faults.checker import violations
from benchmarks.faults.history import History
from benchmarks.faults.run import run
from benchmarks.faults.saboteur import schedule
from benchmarks.faults.safeguards import SAFEGUARDS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--brokers", type=int, choices=(1, 3), default=1)
    parser.add_argument("--at-once", type=int, default=4, help="how many faults may overlap")
    parser.add_argument("--only", action="append", help="a fault such as 'kill redis'; repeatable")
    parser.add_argument("--without", action="append", choices=SAFEGUARDS, default=[])
    parser.add_argument("--check", type=Path, help="check this history.json, and run nothing")
    options = parser.parse_args()
    if (file := options.check) is None:
        folder = Path(tempfile.mkdtemp(prefix="veriroute-faults-"))
        print(f"Logs and the history go to {folder}", file=sys.stderr)
        faults = options.only or schedule(options.seed, options.faults, options.brokers)
        file = folder / "history.json"
        how = options.without, options.brokers, options.at_once
        file.write_bytes(msgspec.json.encode(run(folder, faults, options.seed, *how)))
    history = msgspec.json.decode(file.read_bytes(), type=History)
    summarise(history)
    broken = violations(history)
    for rule, culprits in broken.items():
        print(f"BROKEN: {rule} ({len(culprits)}), such as {culprits[0]}")
    print(f"{len(broken)} rules broken" if broken else "The promise held")
    return bool(broken)


def summarise(history):
    def counted(items):
        return ", ".join(f"{count} {item}" for item, count in sorted(Counter(items).items()))

    documents = {doc_id for doc_id, *_ in history.votes}
    print(f"{len(history.faults)} faults: {counted(history.faults)}")
    print(f"{len(documents)} documents, {len(history.votes)} extractions")
    print(f"{len(history.states)} tasks: {counted(s[-1] for s in history.states.values())}")
    for name, agent in history.agents.items():
        print(f"{name}: {agent.answered} verdicts, charged {agent.paid} of {agent.capacity}")
        if choices := [task for task in agent.offers if task.asks == "choice"]:
            print(f"  choices, by options: {counted(f'of {len(t.options)}' for t in choices)}")
        if corrected := {verdict.task for verdict in agent.verdicts if verdict.values}:
            print(f"  {len(corrected)} with a correction")
    revised, rulings = sum(answer.number > 1 for answer in history.log), len(history.rulings)
    print(f"{len(history.log)} answers in the log: {revised} revised, {rulings} facts ruled on")
    print(f"{len(history.exits)} exits by services themselves")
    for reason in history.exits:
        print(f"  {reason}")


if __name__ == "__main__":
    sys.exit(main())
