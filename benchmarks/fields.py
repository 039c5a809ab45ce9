"""A simulated expert with one question per ten fields and no labels, through the Python API.

A replay agent's rows cannot say which item a cell is in, so nested objects are measured here.
"""

import argparse
from pathlib import Path

from benchmarks.quality import DATA
from tests.support.trials import Trial
from veriroute.api.batch import Batch
from veriroute.api.result import Result
from veriroute.settings.verification import AgentSettings


def verified(trial, asks, tenths=1.0):
    """The score after one round, its questions, and the options that each showed."""
    truth = trial.batch(trial.ids).tallies
    true = {one for tally in truth for one in tally.gold}
    fields = {(t.doc_id, c.attribute, c.item) for t in truth for c in (*t.candidates, *t.unfound)}
    missed = {(t.doc_id, c.attribute, c.item): c.value for t in truth for c in t.unfound}
    agents = {"expert": AgentSettings(trusted=True, asks=asks)}
    batch = Batch(trial.batch().folder, trial.settings.model_copy(update={"agents": agents}))
    result = Result(batch)
    item_of = {c.id: c.item for tally in batch.tallies for c in tally.candidates}
    rows = result.questions(round(tenths * len(fields) / 10), agent="expert")
    questions, answers = rows.groupby("question" if asks == "choice" else "id"), []
    for _, own in questions:
        answers += [{"id": one, "verdict": one in true} for one in own["id"]]
        last = own.iloc[-1]
        if asks == "choice" and true.isdisjoint(own["id"]):
            place = last["doc_id"], last["attribute"], item_of.get(last["id"])
            answers[-1]["correction"] = missed.get(place)
    score = trial.score(result.answer(answers, agent="expert")._documents)
    return score, len(questions), len(rows) / len(questions)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--sets", nargs="+", default=["sroie", "docubench"])
    options = parser.parse_args()
    print("| | No questions | Choices | Yes or no | Yes or no, as many as options |")
    print("|---" * 5 + "|")
    for name in options.sets:
        trial = Trial(options.data / name)
        score, count, shown = verified(trial, "choice")
        rivals = (f"{verified(trial, 'yes-no', tenths)[0]:.2f}" for tenths in (1, shown))
        chosen = f"{score:.2f} ({count} questions, {shown:.2f} options each)"
        print(f"| {name} | {trial.score(trial.run()):.2f} | {chosen} | {' | '.join(rivals)} |")


if __name__ == "__main__":
    main()
