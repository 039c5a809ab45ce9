"""What LLMs return, and what the scripts around them log."""

import json

import pandas as pd
import pytest

from tests.ingest.folders import write
from tests.inputs.samples import causes, read, reports
from veriroute.messages import limits

ANSWER, FOUND = '{"place": "Oslo"}', ["place=Oslo"]


@pytest.mark.parametrize("key", ["output", "response", "gpt_said"])
@pytest.mark.parametrize(
    "answer",
    [
        f"```json\n{ANSWER}\n```",
        f"```\n{ANSWER}```",
        f"Sure [1], here it is:\n```JSON\n{ANSWER}\n```\nAnything {{else}}?",
        f'<think>{{"place": "Rome"}}?</think>\n{ANSWER}',
        "{'place': 'Oslo', 'person': None}",
        '[{"label": "place", "text": "Oslo"}]',
        '{"entities": [{"type": "place", "value": "Oslo"}]}',
    ],
)
def test_json_in_a_string_is_read(data, key, answer):
    assert reports(data, {"doc_id": 1, "model": "m", key: answer}) == {"1": FOUND}


def openai(doc_id, content=ANSWER, finish="stop", status=200, **message):
    choices = [{"message": {"content": content, **message}, "finish_reason": finish}]
    response = {"status_code": status, "body": {"choices": choices, "model": "m"}}
    return {"id": "req", "custom_id": doc_id, "response": response, "error": None}


def anthropic(doc_id, *content, stop="end_turn"):
    message = {"content": list(content), "stop_reason": stop}
    return {"custom_id": doc_id, "result": {"type": "succeeded", "message": message}}


def text(answer):
    return {"type": "text", "text": answer}


RESPONSES = {
    "status_code": 200,
    "body": {"output": [{"type": "reasoning"}, {"content": [{"text": ANSWER}]}]},
}
CALLS = [{"function": {"arguments": ANSWER}}]


@pytest.mark.parametrize("flattened", [False, True])
@pytest.mark.parametrize(
    ("good", "failed", "empty"),
    [
        (
            openai("1"),
            {"custom_id": "2", "response": None, "error": {"code": "x"}},
            openai("3", "{}"),
        ),
        (openai("1", None, tool_calls=CALLS), openai("2", None, status=429), openai("3", "")),
        (openai("1"), openai("2", '{"place": "Os', "length"), openai("3", "[]")),
        (
            {"custom_id": "1", "response": RESPONSES},
            openai("2", None, refusal="No"),
            openai("3", "{}"),
        ),
        (
            anthropic("1", text(ANSWER)),
            {"custom_id": "2", "result": {"type": "expired"}},
            anthropic("3"),
        ),
        (
            anthropic("1", text("Here:"), {"type": "tool_use", "input": {"place": "Oslo"}}),
            anthropic("2", text("{"), stop="max_tokens"),
            anthropic("3", text("{}")),
        ),
        ({"doc_id": "1", "place": "Oslo"}, {"doc_id": "2", "error": "Timed out"}, {"doc_id": "3"}),
        (
            {"doc_id": "1", "output": ANSWER, "status": "ok"},
            {"doc_id": "2", "output": None, "status": "error"},
            {"doc_id": "3", "output": "", "status": "ok"},
        ),
    ],
)
def test_a_failed_call_is_a_missing_report_and_an_empty_answer_an_empty_one(
    data, good, failed, empty, flattened
):
    rows = [failed, good, empty]
    if flattened:
        (data / "extractions").mkdir()
        pd.json_normalize(rows).to_csv(data / "extractions/x.csv")
    assert reports(data, *([] if flattened else rows)) == {"1": FOUND, "3": []}
    assert "x" not in read(data).snapshots[1].reports


def test_a_call_that_was_repeated_counts_by_its_answer(data):
    rows = [{"doc_id": n, "error": "429"} for n in "13"]
    rows += [{"doc_id": "1", "output": ANSWER}, {"doc_id": "3", "output": {}}]
    assert reports(data, *rows) == {"1": FOUND, "3": []}


def test_an_answer_that_is_not_json_is_refused_and_is_no_vote(data):
    (cause,) = causes(data, {"doc_id": 1, "output": ANSWER}, {"doc_id": 2, "output": "I cannot."})
    assert cause == "the answer is not JSON"
    assert "x" not in read(data).snapshots[1].reports


def test_an_error_may_first_appear_far_down(data):
    rows = [{"doc_id": "1", "place": "Oslo"}] * 600
    assert reports(data, *rows, {"doc_id": "3", "error": "429", "status": "failed"}) == {"1": FOUND}


def test_logged_keys_take_no_real_attribute_with_them(data):
    row = {"doc_id": 1, "model": "gpt-4", "status": "paid", "cost": 120, "id": "INV-7"}
    assert reports(data, row) == {"1": ["cost=120", "id=INV-7", "status=paid"]}


def test_metadata_is_never_a_value(data):
    logged = {"model": "m-1", "usage": {"total": 9}, "latency_ms": 80, "cost": 0.01, "error": None}
    assert reports(data, {"doc_id": 1, "place": "Oslo", **logged}) == {"1": FOUND}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([{"doc_id": 2, "model": "Rio"}], ["model=Rio"]),
        ([{"doc_id": 2, "error": "E42"}], ["error=E42"]),
        ([{"doc_id": 2, "error": "overheat", "make": "Kia"}], ["error=overheat", "make=Kia"]),
        ([{"doc_id": 2, "model": "Ceed"}, {"doc_id": 1, "model": "Soul"}], ["model=Ceed"]),
        ([{"doc_id": 2, "output": {"model": "gpt-4"}}], ["model=gpt-4"]),
    ],
)
def test_an_attribute_may_really_be_called_model_or_error(data, rows, expected):
    assert reports(data, *rows)["2"] == expected


def cells(data, *rows):
    write(data / "extractions/x.jsonl", *rows)
    return [
        (v.path or v.attribute, v.value, v.kind, v.score)
        for v in read(data).snapshots[0].reports["x"]
    ]


def test_an_object_keeps_its_paths_types_and_scores(data):
    output = (
        '{"n": 1.10, "ok": true, "po": "", "tags": [], '
        '"to": {"city": {"value": "Oslo", "score": -3}}, '
        '"items": [{"q": 2}, {"q": 2, "confidence": "high"}]}'
    )
    assert cells(data, f'{{"doc_id": 1, "confidence": 80, "output": {output}}}') == [
        ("n", "1.10", "number", 80),
        ("ok", "true", "boolean", 80),
        ("po", "null", "null", 80),
        (("tags", 0), "[]", "null", 80),
        (("to", "city"), "Oslo", "string", -3),
        (("items", 0, "q"), "2", "number", 80),
        (("items", 1, "q"), "2", "number", 1),
    ]


def test_the_items_of_several_pages_stay_apart(data):
    pages = [
        {"doc_id": 1, "output": {"items": [{"q": n}]}, "score": s}
        for n, s in ((1, 2), (5, 1), (1, 3))
    ]
    expected = [(("items", 0, "q"), "1", "number", 3), (("items", 1, "q"), "5", "number", 1)]
    assert cells(data, *pages) == expected


def test_depth_and_items_have_limits(data):
    deep = json.loads('{"a":' * 21 + "1" + "}" * 21)
    lists = [{"n": [1] * (limits.MAX_LIST_ITEMS + more)} for more in (0, 1)]
    too_deep, too_long = causes(
        data, *({"doc_id": 1, "output": output} for output in (deep, *lists))
    )
    assert "limit of 20 levels" in too_deep
    assert "the limit is 10,000" in too_long
