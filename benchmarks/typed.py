"""Typed and nested values, with no encoder: quality, three systems, scores, coverage and speed."""

import argparse
import json
import random
import time
import tracemalloc
from pathlib import Path

import jsonschema_rs
import numpy as np
from msgspec.structs import replace

import veriroute
from benchmarks.quality import DATA, LAKE, SETS, TYPED_SETS
from tests.support.folds import read_rows
from tests.support.measures import cell_accuracy
from tests.support.objects import without_nulls
from tests.support.trials import Trial, only, unseen_by

LLMS = ("claude", "gemini", "gpt")


def decided(documents, rule):
    """The same candidates under another rule for accepting them."""
    for one in documents:
        yield type(one)(one.tally, [replace(f, accepted=rule(f)) for f in one.facts], one.text)


def quality(data):
    print("| | Best single system | No labels | Half labelled |\n|---|---|---|---|")
    for name, systems in (*((name, None) for name in TYPED_SETS), ("docubench", LLMS)):
        trial = Trial(data / name)
        edit = only(systems or trial.systems)
        fused = trial.run(edit=edit)
        best = max(trial.score(trial.run(edit=only([one]))) for one in systems or trial.systems)
        scores = best, trial.score(fused), trial.score(trial.halves(edit))
        print(
            f"| {name} {systems or ''} | {' | '.join(f'{one:.2f}' for one in scores)} |", flush=True
        )
    trial = Trial(data / "docubench")
    print(f"docubench with each list shuffled: {trial.score(trial.run(edit=shuffled)):.2f}")


def shuffled(snapshot):
    def moved(system, value):
        path = tuple(
            random.Random(f"{system}{step}").randrange(10**9) if isinstance(step, int) else step
            for step in value.path
        )
        return replace(value, path=path)

    reports = {s: [moved(s, value) for value in own] for s, own in snapshot.reports.items()}
    return replace(snapshot, reports=reports)


def three_systems(data, draws=8):
    """Both rivals get the default's candidates, so they too see through spellings."""
    print("| No labels, three systems | Any one of them | Majority | Default |\n|---|---|---|---|")
    rows = []
    for name in (*SETS, *TYPED_SETS):
        trial, draw, scores = Trial(data / name), random.Random(0), {}
        triples = [tuple(sorted(draw.sample(trial.systems, 3))) for _ in range(draws)]
        for systems in set(triples):
            fused = trial.run(edit=only(systems))
            rivals = (decided(fused, lambda f, n=n: len(f.systems) >= n) for n in (1, 2))
            scores[systems] = [trial.score(list(one)) for one in (*rivals, fused)]
        rows.append(np.mean([scores[systems] for systems in triples], axis=0))
        print(f"| {name} | {' | '.join(f'{one:.1f}' for one in rows[-1])} |", flush=True)
    print(f"| Mean | {' | '.join(f'{one:.1f}' for one in np.mean(rows, axis=0))} |")


def scores(data):
    """Simulated scores: noise, one standard deviation higher on a true value if informative."""
    print("| Scores | None | Random | Informative |\n|---|---|---|---|")
    for name in ("sroie", "wnut17"):
        trial = Trial(data / name)
        for labels, run in (("no labels", trial.run), ("half labelled", trial.halves)):
            edits = (only(trial.systems), scored(trial, 0), scored(trial, 1))
            cells = " | ".join(f"{trial.score(run(edit=edit)):.1f}" for edit in edits)
            print(f"| {name}, {labels} | {cells} |", flush=True)


def scored(trial, separation):
    def edit(snapshot):
        draw = random.Random(snapshot.doc_id)

        def with_score(value):
            true = trial.holds(snapshot.doc_id, value)
            return replace(value, score=50 + 10 * draw.gauss(separation * true, 1))

        reports = {system: list(map(with_score, own)) for system, own in snapshot.reports.items()}
        return replace(snapshot, reports=reports)

    return edit


def coverage(data):
    lake = Trial(data / LAKE)
    for pair in (lake.systems[:2], lake.systems[2:4], lake.systems[4:]):
        partial = []
        for labelled in (set(lake.ids[0::2]), set(lake.ids[1::2])):
            absent = unseen_by(
                lambda doc_id, own=labelled, pair=pair: () if doc_id in own else pair
            )
            partial += lake.run(labelled, absent)
        without = lake.halves(only(set(lake.systems).difference(pair)))
        print(f"{pair} on the labelled half only: {lake.score(partial):.1f}", end=", ")
        print(f"without them: {lake.score(without):.1f}", flush=True)
    hipe = Trial(data / "hipe2020-fr")

    def dealt(doc_id):
        return random.Random(doc_id).sample(hipe.systems, 5)

    silent = unseen_by(lambda doc_id: set(hipe.systems).difference(dealt(doc_id)))
    for labels, run in (("no labels", hipe.run), ("half labelled", hipe.halves)):
        inferred, told = (hipe.score(run(edit=edit)) for edit in (silent, only(dealt)))
        print(f"hipe2020-fr dealt to five systems, {labels}: {inferred:.1f}, if told: {told:.1f}")


def alignment(_):
    """Six simulated systems list a synthetic invoice's lines in any order, with slips and gaps."""
    for count in (200, 200, 2000):  # the first run pays for imports
        draw = random.Random(count)
        lines = [
            {"name": f"Part {draw.getrandbits(40):x}", "qty": draw.randint(1, 9), "price": n + 0.5}
            for n in range(count)
        ]
        rows = []
        for system in "abcdef":
            own = [
                line | {"qty": 99 + ord(system)} if draw.random() < 0.2 else line
                for line in draw.sample(lines, count * 97 // 100)
            ]
            rows.append({"system": system, "doc_id": "1", "output": {"lines": own}})
        started = time.process_time()
        fused = veriroute.fuse(rows).documents()[0]["output"]["lines"]
        seconds = time.process_time() - started
        tracemalloc.start()
        veriroute.fuse(rows).documents()
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        right = len(
            {str(line) for line in lines} & {str({k: f.get(k) for k in lines[0]}) for f in fused}
        )
        print(f"{count} items: {seconds:.2f} s, {peak:.0f} MiB, {right} lines exactly right")


def laws(data):
    """Each set's gold as three systems, and `docubench` under each document's own schema."""
    for name in ("docubench", "cards", "rct"):
        gold = {row["doc_id"]: row["output"] for row in read_rows(data / name / "gold.jsonl")}
        rows = [{"system": s, "doc_id": i, "output": gold[i]} for s in "abc" for i in gold]
        changed = _differing(veriroute.fuse(rows).documents(), gold, _as_json)
        print(f"{name}: {len(gold) - len(changed)} of {len(gold)} unanimous objects kept", *changed)
    gold = {row["doc_id"]: row["output"] for row in read_rows(data / "docubench/gold.jsonl")}
    schemas = {i: json.loads((data / f"raw/docubench-schemas/{i}.json").read_text()) for i in gold}
    options = {"documents": [{"doc_id": i, "text": "", "category": i} for i in gold]}
    options |= {"schema": schemas, "settings": {"scorer": {"encoder": "none"}}}
    rows = [{"system": s, "doc_id": i, "output": gold[i]} for s in "abc" for i in gold]
    normalized = veriroute.fuse(rows, **options).documents(normalized=True)
    changed = _differing(normalized, gold, _strings)
    print(f"docubench: --normalized changes a string in {len(changed)} objects", *changed)
    fused = veriroute.fuse(data / "docubench/extractions.jsonl", **options).documents()
    invalid = [
        row
        for row in fused
        if not jsonschema_rs.is_valid(schemas[row["doc_id"]], row["output"], validate_formats=True)
    ]
    accuracy = 100 * np.mean([cell_accuracy(row["output"], gold[row["doc_id"]]) for row in fused])
    print(f"docubench: {len(fused) - len(invalid)} of {len(fused)} valid, accuracy {accuracy:.2f}")
    for row in invalid:
        print(f"  {row['doc_id']}: {'; '.join(row['schema_errors'][:3])}")


def _differing(documents, gold, view):
    return [row["doc_id"] for row in documents if view(row["output"]) != view(gold[row["doc_id"]])]


def _as_json(value):
    return json.dumps(without_nulls(value))


def _strings(value):
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [string for one in inner for string in _strings(one)]
    return [value] if value and isinstance(value, str) else []


def main():
    measures = quality, three_systems, scores, coverage, alignment, laws
    parts = {one.__name__: one for one in measures}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
