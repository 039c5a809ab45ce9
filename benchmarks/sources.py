"""Many, uneven and sparse sources, against a plurality vote and the best single system."""

import argparse
import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from msgspec.structs import replace

import veriroute
from benchmarks.quality import DATA, FIELD_SETS, NO_TEXT, ROUNDS, SETS, pipeline, records
from benchmarks.typed import decided
from tests.changes.saved_model import facts_then_and_now
from tests.support.folds import Fold, read_rows, replayed
from tests.support.measures import author_words, filled_cells, key
from tests.support.trials import Trial, only


def outputs_of(trial):
    """By document with gold and by system, as the files have them."""
    outputs = {doc_id: {} for doc_id in trial.ids}
    for row in read_rows(trial.source / "extractions.jsonl"):
        outputs.get(row["doc_id"], {})[row["system"]] = row.get("output") or {}
    return outputs


def plurality(trial, outputs, systems):
    """On the measure's own keys, which flatters it. "None" is an answer. The first wins a tie."""
    given = {i: [own[s] for s in systems if s in own] for i, own in outputs.items()}
    if trial.source.name == "books":
        return trial.score_objects(
            (
                i,
                {
                    "authors": commonest(
                        " ".join(sorted(author_words(o.get("authors")))) for o in own
                    )
                },
            )
            for i, own in given.items()
        )
    return trial.score_cells((i, commonest_cells(own)) for i, own in given.items())


def commonest(votes):
    counts = Counter(votes)
    return max(counts, key=counts.get, default=None)


def commonest_cells(objects):
    cells = [dict(filled_cells(one)) for one in objects]
    best = {name: commonest(one.get(name) for one in cells) for name in set().union(*cells)}
    return {(name, value) for name, value in best.items() if value is not None}


def quality(data):
    print("| | Best single system | Plurality | No labels | Half labelled |\n|---|---|---|---|---|")
    for name in FIELD_SETS:
        trial = Trial(data / name)
        outputs = outputs_of(trial)
        best = max(plurality(trial, outputs, [system]) for system in trial.systems)
        scores = [best, plurality(trial, outputs, trial.systems)]
        scores += [trial.score(trial.run()), trial.score(trial.halves())]
        print(f"| {name} | {' | '.join(f'{one:.1f}' for one in scores)} |", flush=True)


def readers(data, draws=6):
    print("| `cards`, no labels | Plurality | Default |\n|---|---|---|")
    trial, draw = Trial(data / "cards"), random.Random(0)
    outputs = outputs_of(trial)
    for count in (3, 5):
        picks = [draw.sample(trial.systems, count) for _ in range(draws)]
        rival = np.mean([plurality(trial, outputs, systems) for systems in picks])
        own = np.mean([trial.score(trial.run(edit=only(systems))) for systems in picks])
        print(f"| {count} readers | {rival:.1f} | {own:.1f} |", flush=True)


def dealt(data):
    """Each document goes to two or three random systems. The rest are silent, as in files."""
    print("| Dealt, no labels | Best simple vote | Default |\n|---|---|---|")
    for name in ("cards", "sroie", "hipe2020-fr"):
        trial = Trial(data / name)

        def edit(snapshot, systems=trial.systems):
            draw = random.Random(snapshot.doc_id)
            present = draw.sample(systems, draw.choice((2, 3)))
            reports = {s: snapshot.reports.get(s, []) if s in present else [] for s in systems}
            return replace(snapshot, reports=reports, silent=[s for s in systems if not reports[s]])

        fused = trial.run(edit=edit)
        rivals = (decided(fused, simple_vote(fused, share)) for share in (0, 0.5, 0.51))
        best = max(trial.score(list(one)) for one in rivals)
        print(f"| {name} | {best:.1f} | {trial.score(fused):.1f} |", flush=True)


def simple_vote(documents, share):
    """Accepts what this share of those present found, and in a field its commonest value."""
    accepted = set()
    for tally in (one.tally for one in documents):
        places, present = defaultdict(list), {s for c in tally.candidates for s in c.systems}
        for one in tally.candidates:
            places[one.id if one.field is None else one.field].append(one)
        for rivals in places.values():
            if sum(len(one.systems) for one in rivals) >= share * len(present):
                accepted.add(max(rivals, key=lambda one: len(one.systems)).id)
    return lambda fact: fact.id in accepted


def answers(data, count=100):
    """A simulated expert answers Python's `questions` on `webnlg`, which starts with no gold."""
    fold = Fold(data / "webnlg", None)
    given = (fold.source / f"{name}.jsonl" for name in ("extractions", "documents"))
    result = veriroute.fuse(*given, settings={"scorer": {"encoder": "none"}})
    for asked in range(0, count + 1, count // ROUNDS):
        facts = records(result)
        print(f"webnlg after {asked} answers: {fold.score(facts).f1:.1f}", flush=True)
        if asked < count:
            truth = {row["id"]: key(row) in fold.truth for row in facts}
            questions = result.questions(count // ROUNDS)
            result = result.answer(questions.assign(verdict=questions["id"].map(truth)))


def served(data, count=100):
    """The same through `veriroute run`, which refits as the answers come."""
    settings = NO_TEXT + replayed("expert", trusted=True, capacity=count)
    print("webnlg in the services:", pipeline(data / "webnlg", lambda _: settings, folds=[None]))


def saved(data):
    """Models that release 0.2.0 fitted on one half, scored on the other."""
    print("| A saved model | Release 0.2.0 | Now |\n|---|---|---|")
    for name in (*SETS, "sroie", "webnlg"):
        with tempfile.TemporaryDirectory() as scratch:
            fold = Fold(data / name, 0)
            folder = fold.write(Path(scratch, "data"), NO_TEXT)
            then, now = map(fold.score, facts_then_and_now(folder, Path(scratch, "model.zip")))
        print(f"| {name} | {then.f1:.1f} | {now.f1:.1f} |", flush=True)


def main():
    parts = {one.__name__: one for one in (quality, readers, dealt, answers, served, saved)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
