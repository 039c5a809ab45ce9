import pytest

import veriroute
from tests.ingest.folders import fill, write
from tests.inputs.samples import ADA, OSLO, TEXT, read, said
from veriroute.inputs.inspection import inspect_folder
from veriroute.settings import Settings

ada, oslo = {"start": 0, "end": 7, "label": "person"}, {"start": 19, "end": 23, "label": "place"}
lee = {"start": 4, "end": 7, "label": "person"}


def line(*spans, **more):
    return {"text": TEXT, "spans": list(spans), "answer": "accept", **more}


def gold_of(data, **settings):
    snapshot = read(data, **settings).snapshots[0]
    return (
        None
        if snapshot.gold is None
        else (said(snapshot.gold), "partial" if snapshot.partial_gold else "whole")
    )


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([line(ada, oslo | {"answer": "reject"})], ([ADA], "whole")),
        ([line(ada, oslo | {"answer": "ignore"})], ([ADA], "partial")),
        ([line(ada, answer="reject")], None),
        ([line(answer="ignore")], None),
        ([line()], ([], "whole")),
        (
            [line(ada, _is_binary=True), line(oslo, _is_binary=True, answer="reject")],
            ([ADA], "partial"),
        ),
        ([line(ada, _view_id="ner"), line(ada, _view_id="ner", answer="reject")], None),
        ([line(ada, oslo), line(ada, _is_binary=True)], ([ADA, OSLO], "whole")),
        ([line(ada, _annotator_id="a"), line(ada, _annotator_id="b")], ([ADA], "whole")),
        ([line(ada, oslo, _annotator_id="a"), line(ada, _annotator_id="b")], ([ADA], "partial")),
        ([line(ada, _session_id="a"), line(_session_id="b")], None),
        ([line(ada), line(oslo)], ([ADA, OSLO], "whole")),
        ([line(ada, oslo), line(lee, oslo)], ([OSLO], "partial")),
        ([line(ada, lee)], ([ADA, "person=Lee@4"], "whole")),
        (
            [{"doc_id": 1, **span, "verdict": span is ada} for span in (ada, oslo)],
            ([ADA], "partial"),
        ),
        (
            [{"doc_id": 1, **ada, "correct": "yes"}, {"doc_id": 1, **oslo, "correct": "no"}],
            ([ADA], "partial"),
        ),
        (
            [{"doc_id": 1, **ada, "verdict": 1}, {"doc_id": 1, **oslo, "verdict": None}],
            ([ADA], "partial"),
        ),
        ([{"doc_id": 1, **ada}, {"doc_id": 1, "partial": True}], ([ADA], "partial")),
        ([{"doc_id": 1, "n": n, "m": 1, "annotator": n} for n in "ab"], (["m=1"], "partial")),
        ([{"doc_id": 1, **ada}, '{"start": 19, "end'], ([ADA], "partial")),
        ([{"doc_id": None, **oslo}, {"doc_id": 1, **ada}], ([ADA], "partial")),
    ],
)
def test_gold_says_no_more_than_its_annotators_did(data, rows, expected):
    assert gold_of(fill(data, gold=rows)) == expected


def test_a_span_that_binary_gold_rejects_is_false(data):
    gold = [line(ada, _is_binary=True), line(oslo, _is_binary=True, answer="reject")]
    fill(data, gold=gold, **{"extractions/x": [line(ada, lee, oslo)]})
    with pytest.warns(UserWarning, match="partial"):
        facts = veriroute.fuse(data, settings={"scorer": {"encoder": "none"}}).facts
    judged = facts[facts["basis"] == "gold"]
    assert dict(zip(judged["value"], judged["accepted"], strict=True)) == {
        "Ada Lee": True,
        "Oslo": False,
    }


def test_doccanos_annotators_have_a_file_each(data):
    write(
        data / "gold/ann.jsonl",
        {"id": 8, "text": TEXT, "label": [[0, 7, "person"], [19, 23, "place"]]},
    )
    write(data / "gold/ben.jsonl", {"id": 8, "text": TEXT, "label": [[0, 7, "person"]]})
    assert gold_of(data) == ([ADA], "partial")


def test_the_settings_may_say_that_gold_is_partial(data):
    assert gold_of(fill(data, gold=[line(ada)]), ingest={"partial_gold": True}) == (
        [ADA],
        "partial",
    )


def test_check_names_verdicts_that_match_nothing_and_unknown_agents(data):
    verdicts = [
        {"agent": "Eve", "doc_id": 1, "attribute": "place", "value": v, "verdict": False}
        for v in ("oslo", "Rome")
    ]
    report = inspect_folder(
        fill(data, verdicts=verdicts, **{"extractions/x": [line(oslo)]}), Settings()
    )
    assert report.warnings == [
        "1 verdicts match no candidate and count for nothing: place = 'Rome' in document '1'"
    ]
    assert "do not know the agents 'Eve'" in report.conclusions[-1]
