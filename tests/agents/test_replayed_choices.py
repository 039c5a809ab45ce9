"""A replay agent's choices and corrections, from the folder to the facts."""

import pytest

import veriroute
from tests.changes.project import Project
from tests.support.folds import replayed, write_rows

TEXT = "Mira Holt owes 12 euros."
SETTINGS = replayed("expert", trusted=True, asks="choice", capacity=20)
CHOOSER = {"scorer": {"encoder": "none"}, "agents": {"me": {"trusted": True, "asks": "choice"}}}


def span(doc_id, attribute, value):
    start = TEXT.index(value)
    place = {"start": start, "end": start + len(value)}
    return {"doc_id": doc_id, "attribute": attribute, "value": value, **place}


def total(doc_id, value):
    return {"doc_id": doc_id, "attribute": "total", "value": value}


DOCUMENTS = [{"doc_id": str(n), "text": TEXT} for n in range(10)]
VOTES = [
    *({**total(str(n), "12"), "system": system} for n in range(2, 10) for system in "ab"),
    {**total("0", "13"), "system": "a"},
    {**total("0", "14"), "system": "b"},
    {**span("1", "name", "Mira"), "system": "a"},
    {**span("1", "place", "Mira"), "system": "b"},
]


def test_it_corrects_a_field_and_a_span_and_fills_an_empty_field(tmp_path):
    project = Project(tmp_path).configure(SETTINGS)
    true = [total("0", "12"), total("1", "12"), span("1", "person", "Mira Holt")]
    elsewhere = span("1", "name", "euros")
    write_rows(project.data / "documents.jsonl", DOCUMENTS)
    write_rows(project.data / "extractions.jsonl", VOTES)
    write_rows(project.data / "expert.jsonl", ({**r, "verdict": True} for r in [*true, elsewhere]))
    project.run()
    facts = [fact for fact in project.facts() if fact["doc_id"] in "01"]
    accepted = {(f["doc_id"], f["attribute"], f["value"]) for f in facts if f["accepted"]}
    assert accepted == {(row["doc_id"], row["attribute"], row["value"]) for row in true}
    assert all(len(fact["verdicts"]) == 1 for fact in facts)
    project.configure(SETTINGS + "[attributes.total]\nopinions = 2\n").run()
    assert "total needs 2 different trusted people, and has 1" in project("status").stdout


@pytest.mark.parametrize("value", ["", "13"])
def test_the_api_gives_a_choice_as_rows_and_takes_its_correction(value):
    result = veriroute.fuse(VOTES, DOCUMENTS, settings=CHOOSER)
    rows = result.questions(3, agent="me")
    shown = sorted(sorted(own) for _, own in rows.groupby("question")["value"])
    assert shown == [[""], ["13", "14"], ["Mira", "Mira"]]
    row = rows[rows["value"] == value].iloc[0]
    accepted = result.answer({row["id"]: "12"}, agent="me").accepted
    assert (
        accepted.query(f"doc_id == '{row.doc_id}' and attribute == 'total'")["value"].item() == "12"
    )


def test_the_api_records_that_a_field_is_empty_and_asks_no_more():
    def empty(result):
        return result.questions(9, agent="me").query("value == ''")["id"].tolist()

    result = veriroute.fuse(VOTES, DOCUMENTS, settings=CHOOSER)
    (field,) = empty(result)
    answered = result.answer({field: False}, agent="me")
    again = veriroute.fuse(VOTES, DOCUMENTS, verdicts=answered.verdicts, settings=CHOOSER)
    assert empty(answered) == empty(again) == []
    assert len(again.facts) == len(result.facts)
