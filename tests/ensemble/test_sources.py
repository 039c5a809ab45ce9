"""Sparse, uneven and copied sources. `benchmarks.sources` measures the whole sets."""

import json
import random
from collections import Counter
from statistics import mode

import pytest

import veriroute
from tests.support.folds import read_rows
from tests.support.objects import fuse
from tests.support.trials import Trial
from veriroute.core.profile.summary import conclusions

PLAIN = {"scorer": {"encoder": "none"}}


def outputs_of(result, name):
    return {row["doc_id"]: row["output"].get(name) for row in result.documents()}


def test_hundreds_of_shops_that_each_list_a_few_books_leave_no_book_empty():
    draw, rows = random.Random(0), []
    for shop in range(700):
        for book in draw.sample(range(150), 2):
            author = f"Writer {book}" if draw.random() < 0.8 else f"Somebody {shop}"
            rows.append({"system": f"shop {shop}", "doc_id": str(book), "author": author})
    authors = outputs_of(veriroute.fuse(rows, settings=PLAIN), "author")
    assert all(authors.values())
    assert sum(author == f"Writer {book}" for book, author in authors.items()) >= 147


def test_two_classifiers_of_six_on_each_document_beat_a_plurality_of_those_present():
    draw, rows, truth, votes = random.Random(0), [], {}, {}
    labels, accuracies = ["sport", "law", "art", "trade"], (0.95, 0.9, 0.8, 0.7, 0.55, 0.45)
    for doc_id in map(str, range(400)):
        truth[doc_id], votes[doc_id] = draw.choice(labels), Counter()
        for system in draw.sample(range(6), 2):
            wrong = draw.choice([label for label in labels if label != truth[doc_id]])
            label = truth[doc_id] if draw.random() < accuracies[system] else wrong
            rows.append({"system": f"s{system}", "doc_id": doc_id, "topic": label})
            votes[doc_id][label] += 1
    topics = outputs_of(veriroute.fuse(rows, settings=PLAIN), "topic")
    plurality = sum(votes[doc_id].most_common(1)[0][0] == true for doc_id, true in truth.items())
    assert sum(topics[doc_id] == true for doc_id, true in truth.items()) > plurality


def test_a_system_can_be_good_at_totals_and_bad_at_dates():
    def outputs(name, bad):
        draw = random.Random(name)
        return [
            {
                key: n
                + 1000 * draw.randint(1, 99) * (draw.random() < (0.6 if key in bad else 0.05))
                for key in ("total", "day")
            }
            for n in range(200)
        ]

    systems = {"a": ["day"], "b": ["total"], "c": ["day", "total"], "d": ["day", "total"]}
    given = {name: outputs(name, bad) for name, bad in systems.items()}
    for at, own in enumerate(given.values()):
        own[0] = {"total": at + 1, "day": at + 1}
    assert fuse(given).documents()[0]["output"] == {"total": 1, "day": 2}


def test_labels_on_uneven_systems_export_neither_a_placeholder_nor_a_hopeless_guess(shared_data):
    trial = Trial(shared_data / "rct", limit=160)
    facts = [fact for one in trial.run(trial.ids[::2]) for fact in one.facts if fact.accepted]
    assert "x" not in {fact.value for fact in facts}
    assert sum(fact.confidence < 0.05 for fact in facts) < 0.01 * len(facts)


@pytest.mark.parametrize("grouped", [True, False])
def test_where_samples_err_together_the_cell_is_right_or_marked(shared_data, grouped):
    case = shared_data.parent / "cases" / "samples"
    files = {file.stem: file for file in (case / "extractions").iterdir()}
    groups = {name: {"group": "sampled"} for name in files if grouped and name != "other"}
    result = veriroute.fuse(files, case / "documents.jsonl", settings=PLAIN | {"systems": groups})
    truth = json.loads((case / "truth.json").read_text())
    given = {s: {r["doc_id"]: r["output"] for r in read_rows(file)} for s, file in files.items()}
    other, caught = given.pop("other"), []
    for row in result.tables()["documents"].to_dict("records"):
        for name in ("phase", "blinding", "label", "n"):
            true, doc_id = truth[row["doc_id"]][name], row["doc_id"]
            sampled = mode(own[doc_id].get(name) for own in given.values())
            if other[doc_id].get(name) == true != sampled:
                caught.append(str(row[name]) == str(true) or bool(row[f"{name}:review"]))
    print(sum(caught), len(caught))
    assert sum(caught) > (0.9 if grouped else 0.6) * len(caught) > 100


def test_an_attribute_that_one_system_alone_gives_is_unconfirmed_and_named():
    outputs = {f"s{n}": [{"name": f"Card {i}"} for i in range(8)] for n in range(6)}
    outputs["odd"] = [{"name": f"Card {i}", "mood": f"calm {i}"} for i in range(8)]
    result = fuse(outputs)
    assert set(result.tables()["documents"]["mood:review"]) == {"unconfirmed"}
    said = " ".join(conclusions(result.model._header.profile))
    assert "Only one system gives mood (odd)" in said


def test_gold_that_lists_what_the_systems_run_together_does_not_teach_them_to_drop_names():
    names = [(f"Ann Holt{n}", f"Bob Berg{n}") for n in range(20)]
    spellings = {"a": "{0}; {1}", "b": "{1} and {0}", "c": "{0}, {1}", "first": "{0}"}
    rows = [
        {"system": system, "doc_id": str(n), "authors": spelling.format(*pair)}
        for n, pair in enumerate(names)
        for system, spelling in spellings.items()
    ]
    gold = [{"doc_id": str(n), "output": {"authors": list(names[n])}} for n in range(12)]
    authors = outputs_of(veriroute.fuse(rows, gold=gold, settings=PLAIN), "authors")
    assert all(name in authors[str(n)] for n, pair in enumerate(names) for name in pair)


def test_answers_in_python_show_which_system_to_believe_and_count_towards_calibration():
    draw, rows, truth = random.Random(0), [], set()
    for doc_id in map(str, range(120)):
        for system, right in (("good", 0.9), ("poor", 0.1), ("poorer", 0.05)):
            place = {"system": system, "doc_id": doc_id, "subject": f"Town {doc_id}"}
            value = f"{draw.getrandbits(40):x}"
            rows += [place | {"attribute": "twin", "value": "Oslo"}]
            rows += [place | {"attribute": f"fact{draw.randrange(30)}", "value": value}]
            truth |= {"Oslo", value} if draw.random() < right else {"Oslo"}
    result, missing = veriroute.fuse(rows, settings=PLAIN), []
    for _ in range(3):
        asked = result.questions(20)
        result = result.answer(asked.assign(verdict=asked.value.isin(truth)))
        missing.append(result._batch.bundle.card.labels_missing)
    alone = result.facts[result.facts.systems.map(len) == 1]
    accepted = alone.accepted.groupby(alone.systems.str[0]).mean()
    assert accepted["good"] > 0.9 > 0.1 > accepted["poor"]
    assert missing == sorted(set(missing), reverse=True)
    assert result.estimate.accepted_audits + result.estimate.rejected_audits >= 20


def test_python_warns_when_a_precision_target_leaves_facts_out():
    with pytest.warns(UserWarning, match="min_precision = 0.9 leaves out 1 values"):
        result = fuse({name: {"total": 5} for name in "abc"}, ensemble={"min_precision": 0.9})
    assert result.accepted.empty
