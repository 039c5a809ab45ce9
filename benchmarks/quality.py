"""The quality of the facts on real data, through `veriroute run` and `export`.

Each set is run twice, with every second document labelled, and scored on the others.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import numpy as np

from tests.support.folds import Fold, key, read_rows, replayed
from veriroute import fit
from veriroute.assigner.tables import TASKS
from veriroute.cli.options import existing_home

DATA = Path(__file__).parents[2] / "shared" / "data"
LAKE = "shinra2022-lake"
SETS = (LAKE, "wnut17", "hipe2020-fr")
TYPED_SETS = ("sroie", "docubench", "webnlg")
FIELD_SETS = ("cards", "rct", "books")
NO_TEXT = '[scorer]\nencoder = "none"\n'
ROUNDS = 4


def veriroute(*arguments):
    command = [sys.executable, "-m", "veriroute", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def pipeline(source, settings, folds=(0, 1), told=True):
    """`settings` gives a fold's veriroute.toml."""
    scores, tasks, shown = [], Counter(), Counter()
    for fold in (Fold(source, labelled, told) for labelled in folds):
        with tempfile.TemporaryDirectory() as scratch:
            data, home = fold.write(Path(scratch, "data"), settings(fold)), Path(scratch, "home")
            veriroute("run", data, "--until-idle", "--home", home)
            lines = veriroute("export", "--all", "--home", home).split("\n")[:-1]
            agents = json.loads(veriroute("status", "--json", "--home", home))["agents"]
            shown += shown_in(home)
        scores.append(fold.score(map(json.loads, lines)))
        tasks.update({name: agent["paid"] for name, agent in agents.items()})
    score = sum(scores[1:], scores[0])
    asked = ", ".join(f"{count} {name} tasks" for name, count in tasks.items())
    if shown:
        asked += "".join(
            f", {count / tasks.total():.2f} {name} each" for name, count in shown.items()
        )
    return f"{score.f1:.1f} ({asked or f'ECE {score.calibration_error:.3f}'})"


def shown_in(home):
    """What the choices that were answered put before their agent."""
    with closing(existing_home(home, None)) as opened:
        asked = [
            task.members for _, task in opened.view.scan(TASKS) if task.verdict and not task.blank
        ]
    options = sum(mention.endswith(".1") for members in asked for mention in members)
    return +Counter(options=options, mentions=sum(map(len, asked)))


def planned(source, text):
    predictions = []
    for fold in (Fold(source, 0), Fold(source, 1)):
        with tempfile.TemporaryDirectory() as scratch:
            data = fold.write(Path(scratch, "data"), text + expert(fold))
            plan = json.loads(veriroute("plan", data, "--budget", fold.tenth, "--json"))
        predictions.append(100 * plan["budgets"][-1]["f1"])
    return f"{np.mean(predictions):.1f} ({predictions[0]:.1f} and {predictions[1]:.1f})"


def by_gain(result, count):
    return result.questions(count, agent="expert")["id"]


def least_certain(result, count, middle=None):
    """Those nearest to `middle`, or else to the threshold."""
    facts = result.facts[~result.facts["basis"].isin(["gold", "trusted"])]
    if middle is None:
        middle = facts["confidence"][facts["accepted"]].min()
    return facts["id"][(facts["confidence"] - middle).abs().nsmallest(count).index]


@cache
def unverified(source, labelled):
    """A fold's result, under a model that answers will not change."""
    with tempfile.TemporaryDirectory() as scratch:
        data = Fold(source, labelled).write(Path(scratch, "data"), NO_TEXT)
        return fit(data).apply(data)


def asked_in_rounds(source, choose, rounds):
    """Through the Python API, with no audits and no refit, so that only the ranking differs."""
    scores = []
    for fold in (Fold(source, 0), Fold(source, 1)):
        result = unverified(source, fold.labelled)
        truth = {row["id"]: key(row) in fold.truth for row in records(result)}
        for share in np.array_split(range(fold.tenth), rounds):
            answers = {one: truth[one] for one in choose(result, len(share))}
            result = result.answer(answers, agent="expert")
        scores.append(fold.score(records(result)))
    return f"{(scores[0] + scores[1]).f1:.1f}"


def records(result):
    return result.facts.astype(object).where(result.facts.notna(), None).to_dict("records")


def dawid_skene(source):
    import pandas
    from crowdkit.aggregation import DawidSkene

    rows = [row for row in read_rows(source / "extractions.jsonl") if "value" in row]
    votes = {(key(row), row["system"]) for row in rows}
    candidates, systems = sorted({v[0] for v in votes}), sorted({v[1] for v in votes})
    answers = [(i, s, int((c, s) in votes)) for i, c in enumerate(candidates) for s in systems]
    labels = DawidSkene(n_iter=100).fit_predict(
        pandas.DataFrame(answers, columns=["task", "worker", "label"])
    )
    accepted, truth = {candidates[i] for i in labels.index[labels == 1]}, Fold(source, None).truth
    return f"{200 * len(accepted & truth) / (len(accepted) + len(truth)):.1f}"


def expert(fold, tenths=1, asks="yes-no"):
    return replayed("expert", trusted=True, capacity=round(tenths * fold.tenth), asks=asks)


def on_fields(fold, asks):
    """One question per ten fields, of which the gold has one each."""
    return NO_TEXT + replayed("expert", trusted=True, capacity=len(fold.truth) // 10, asks=asks)


def rows(text, tenths):
    """Each row's name, the sets that it applies to, and its measurement."""

    def run(settings, **options):
        return lambda source: pipeline(source, settings, **options)

    yield "Dawid-Skene (crowd-kit, no gold)", SETS, dawid_skene
    for method, name in {
        "simple": "Simple",
        "weighted": "Precision-weighted",
        "ga": "GA-weighted",
    }.items():
        settings = f'{NO_TEXT}[ensemble]\nmethod = "{method}"\n'
        yield f"{name} vote", SETS, run(lambda _, settings=settings: settings)
    yield "Default without text", SETS, run(lambda _: NO_TEXT)
    yield "Coordinates left to the votes", [LAKE], run(lambda _: NO_TEXT, told=False)
    yield "Default", SETS, run(lambda _: text)
    yield "Expert on a tenth, without text", SETS, run(lambda fold: NO_TEXT + expert(fold))
    yield "Expert on a tenth", SETS, run(lambda fold: text + expert(fold))
    yield "The same as `plan` predicts it", [LAKE], lambda source: planned(source, text)
    yield "Choices on a tenth", SETS, run(lambda fold: text + expert(fold, asks="choice"))
    yield (
        "Coordinates left to the choices",
        [LAKE],
        run(lambda fold: text + expert(fold, asks="choice"), told=False),
    )
    yield f"Yes or no on {tenths} tenths", SETS, run(lambda fold: text + expert(fold, tenths))
    for asks in ("yes-no", "choice"):
        yield (
            f"No gold, {asks} on a tenth of the fields",
            ["sroie"],
            run(partial(on_fields, asks=asks), folds=[None]),
        )
    for rounds in (1, ROUNDS):
        for name, choose in {
            "by gain": by_gain,
            "nearest the threshold": least_certain,
            "nearest 0.5": partial(least_certain, middle=0.5),
        }.items():
            measure = partial(asked_in_rounds, choose=choose, rounds=rounds)
            yield f"Ranking {name}, rounds: {rounds}", SETS, measure
    for method, objective in [("ga", "affinity"), ("auto", "affinity"), ("auto", "gain")]:
        settings = f'{text}[ensemble]\nmethod = "{method}"\n[assigner]\nobjective = "{objective}"\n'
        yield (
            f"Crowd and expert on a tenth each: {method}, by {objective}",
            [LAKE],
            run(lambda f, own=settings: own + expert(f) + replayed("crowd", capacity=f.tenth)),
        )
    for agent, name in {"crowd": "Crowd", "coin": "Coin flips", "yes": "Always yes"}.items():
        yield f"{name}, no limit", [LAKE], run(lambda _, agent=agent: text + replayed(agent))
    yield "No gold, no agents", SETS, run(lambda _: text, folds=[None])
    yield "No gold, expert on a tenth", [LAKE], run(lambda f: text + expert(f), folds=[None])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--rows", nargs="+", default=[""], help="parts of the rows' names")
    parser.add_argument("--no-text", action="store_true", help="no encoder in any row")
    parser.add_argument("--tenths", type=float, default=3, help="as many as a choice has options")
    options = parser.parse_args()
    print(f"| F1 | {' | '.join(options.sets)} |\n|---|{'---|' * len(options.sets)}")
    for name, sets, measure in rows(NO_TEXT if options.no_text else "", options.tenths):
        if any(part in name for part in options.rows):
            cells = [measure(options.data / one) if one in sets else "" for one in options.sets]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
