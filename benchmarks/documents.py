"""Whole documents on the shared sets: how many are ready, how sure, and what finishes them.

python -m benchmarks.documents ../shared/data [ready] [questions]
"""

import random
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

import veriroute
from tests.support.folds import read_rows
from tests.support.measures import filled_cells, key
from tests.support.trials import Trial, only
from veriroute.api.documents import Assessments
from veriroute.settings.documents import DocumentSettings

HALVES, MAX_ERROR = 20, 0.1
READERS = 5  # of the 28 that read the cards, drawn anew for each half


def cells_of(source, doc_id, output):
    if source.name == "cards":
        return filled_cells(output)
    values = ((name, value) for name, value in output.items() if value is not None)
    return {key({"doc_id": doc_id, "attribute": name, "value": value}) for name, value in values}


def truths_in(source):
    truths = {}
    for row in read_rows(source / "gold.jsonl"):
        output = row.get("output") or {row["attribute"]: row["value"]}
        truths.setdefault(row["doc_id"], {}).update(output)
    return truths


def wholly_right(source, rows, truths):
    return np.array(
        [
            cells_of(source, row["doc_id"], row["output"])
            == cells_of(source, row["doc_id"], truths[row["doc_id"]])
            for row in rows
        ]
    )


def ready(data):
    print(f"Half labelled, `max_error = {MAX_ERROR}`. Means of {HALVES} random halves.")
    print("| | Wholly right | `document_confidence` | Ready | Wrong among those | Halves shown |")
    print("|---" * 6 + "|")
    for source in (data / "sroie", data / "cards"):
        trial, truths, halves = Trial(source), truths_in(source), []
        bound = {"documents": DocumentSettings(max_error=MAX_ERROR)}
        trial.settings = trial.settings.model_copy(update=bound)
        for draw in map(random.Random, range(HALVES)):
            labelled = draw.sample(trial.ids, len(trial.ids) // 2)
            readers = draw.sample(trial.systems, min(READERS, len(trial.systems)))
            batch = trial.batch(labelled, only(readers))
            batch.fit()
            rows = [r for r in veriroute.Result(batch).documents() if r["doc_id"] not in labelled]
            right, through = (
                wholly_right(source, rows, truths),
                np.array([r["ready"] for r in rows]),
            )
            claimed = np.mean([row["document_confidence"] for row in rows])
            shown = Assessments(batch, trial.settings).certificate.threshold() is not None
            halves.append((right.mean(), claimed, through.mean(), (through & ~right).mean(), shown))
        right, claimed, through, wrong, shown = np.mean(halves, axis=0)
        cells = (f"{one:.1%}" for one in (right, claimed, through, wrong / (through or np.nan)))
        print("", f"`{source.name}`", *cells, f"{shown * HALVES:.0f}", "", sep=" | ", flush=True)


def answered(result, source, truths, count):
    """A simulated clerk picks one true option or types the true value, and makes no alias."""
    questions = result.questions(count, agent="clerk")
    rows = []
    for _, options in questions.groupby("question"):
        doc_id, name = options.iloc[0][["doc_id", "attribute"]]
        true = truths[doc_id].get(name)
        options = options.to_dict("records")
        wanted = cells_of(source, doc_id, {name: true})
        fitting = (
            row for row in options if cells_of(source, doc_id, {name: row["value"]}) == wanted
        )
        picked = next(fitting, None)
        for row in options:
            row |= {"verdict": row is picked, "same": False if row["alike"] else None}
        if true is not None and picked is None:
            options[0] |= {"correction": str(true), "insist": True}
        rows += options
    return result.answer(rows, agent="clerk")


def questions(data):
    source, rounds = data / "sroie", 4
    truths, extractions = truths_in(source), read_rows(source / "extractions.jsonl")
    clerk = {"trusted": True, "asks": "choice"}
    print(
        f"`sroie`, no labels: wholly right after so many questions a receipt, in {rounds} rounds."
    )
    print("| | None | 0.25 | 0.5 | Receipts put right per question |" + "\n" + "|---" * 5 + "|")
    settings = {"scorer": {"encoder": "none"}, "agents": {"clerk": clerk}}
    for name, policy in (
        ("default", nullcontext()),
        ("by cells alone", patch("veriroute.core.gain.doubts._FINISHING", 0)),
    ):
        result = veriroute.fuse(
            extractions, read_rows(source / "documents.jsonl"), settings=settings
        )
        shares = [wholly_right(source, result.documents(), truths).mean()]
        with policy:
            for _ in range(rounds):
                result = answered(result, source, truths, len(truths) // (2 * rounds))
                shares.append(wholly_right(source, result.documents(), truths).mean())
        cells = (f"{share:.1%}" for share in shares[:: rounds // 2])
        print("", name, *cells, f"{2 * (shares[-1] - shares[0]):.2f}", "", sep=" | ", flush=True)


if __name__ == "__main__":
    for part in sys.argv[2:] or ("ready", "questions"):
        {"ready": ready, "questions": questions}[part](Path(sys.argv[1]))
