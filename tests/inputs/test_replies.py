"""LLMs' replies as their APIs return them, saved singly or in a batch."""

import json

import pytest

from tests.ingest.folders import write
from tests.inputs.samples import causes, read, reports, said
from veriroute.inputs.fields import BadRowError
from veriroute.inputs.objects import unfolded
from veriroute.messages.records import Report

ADA, BOB = {"name": "Ada"}, {"name": "Bob"}
DRAFT = f"Maybe {json.dumps(BOB)}? No."


def completion(*messages, finish="stop"):
    choices = [{"message": {"role": "assistant", **m}, "finish_reason": finish} for m in messages]
    return {"id": "chatcmpl-1", "object": "chat.completion", "choices": choices}


def says(answer):
    return {"content": json.dumps(answer)}


def calls(*answers):
    return {"tool_calls": [{"function": {"arguments": json.dumps(one)}} for one in answers]}


def response(*items, status="completed"):
    return {"object": "response", "status": status, "output": list(items), "text": {"format": {}}}


def message(*texts):
    content = [{"type": "output_text", "text": text} for text in texts]
    return {"type": "message", "role": "assistant", "content": content}


def claude(*content, stop="end_turn"):
    return {"type": "message", "role": "assistant", "content": list(content), "stop_reason": stop}


def gemini(*parts, finish="STOP"):
    return {"candidates": [{"content": {"parts": list(parts)}, "finishReason": finish}]}


def converse(*content, stop="end_turn"):
    reply = {"role": "assistant", "content": list(content)}
    return {"output": {"message": reply}, "stopReason": stop}


ROWS = {
    "saved": lambda reply: {"doc_id": "1", **reply},
    "under a key": lambda reply: {"doc_id": "1", "seconds": 3, "got": reply},
    "as output": lambda reply: {"doc_id": "1", "output": reply},
    "as text": lambda reply: {"doc_id": "1", "response": json.dumps(reply)},
    "openai": lambda reply: {"custom_id": "1", "response": {"status_code": 200, "body": reply}},
    "anthropic": lambda reply: {
        "custom_id": "1",
        "result": {"type": "succeeded", "message": reply},
    },
    "vertex": lambda reply: {"key": "1", "request": {"contents": [1]}, "response": reply},
    "bedrock": lambda reply: {"recordId": "1", "modelInput": {}, "modelOutput": reply},
}
SEARCH = {"type": "server_tool_use", "input": {"query": "Bob"}}
TEXT = json.dumps(ADA)
REPLIES = [
    (completion(says(ADA) | {"reasoning_content": DRAFT}), ["Ada"]),
    (completion({"content": "I will.", **calls(ADA, BOB)}, finish="tool_calls"), ["Ada", "Bob"]),
    (completion(says(BOB), says(ADA), {"content": "Sorry."}, says(ADA)), ["Ada"]),
    (completion({"content": f"<thinking>{DRAFT}</thinking>{TEXT}"}), ["Ada"]),
    (completion(says(ADA), finish="length"), None),
    (completion({"content": None, "refusal": "No."}), None),
    (
        response(
            {"type": "reasoning", "content": [{"type": "reasoning_text", "text": DRAFT}]},
            {"type": "mcp_call", "arguments": json.dumps(BOB)},
            message(DRAFT),
            message(TEXT),
        ),
        ["Ada"],
    ),
    (
        response(*({"type": "function_call", "arguments": json.dumps(one)} for one in (ADA, BOB))),
        ["Ada", "Bob"],
    ),
    (response(message(TEXT), status="incomplete"), None),
    (
        claude(
            {"type": "text", "text": DRAFT},
            SEARCH,
            {"type": "thinking", "thinking": DRAFT},
            *({"type": "text", "text": piece} for piece in (TEXT[:9], TEXT[9:])),
        ),
        ["Ada"],
    ),
    (claude(*({"type": "tool_use", "input": one} for one in (ADA, BOB))), ["Ada", "Bob"]),
    (claude({"type": "tool_use", "input": ADA}, stop="model_context_window_exceeded"), None),
    (gemini({"text": DRAFT, "thought": True}, {"text": TEXT}), ["Ada"]),
    (gemini({"function_call": {"args": ADA}, "text": None}), ["Ada"]),
    (gemini({"text": TEXT}, finish="MAX_TOKENS"), None),
    ({"promptFeedback": {"blockReason": "SAFETY"}}, None),
    (converse({"reasoningContent": {"reasoningText": {"text": DRAFT}}}, {"text": TEXT}), ["Ada"]),
    (converse({"toolUse": {"input": ADA}}, stop="tool_use"), ["Ada"]),
    ({"message": {"role": "assistant", "content": TEXT, "thinking": DRAFT}, "done": True}, ["Ada"]),
    ({"type": "ai", "content": "", "tool_calls": [{"type": "tool_call", "args": ADA}]}, ["Ada"]),
]


@pytest.mark.parametrize(("reply", "names"), REPLIES, ids=lambda case: str(case)[:40])
def test_a_reply_gives_its_answer_wherever_it_is_saved(data, reply, names):
    for name, row in ROWS.items():
        expected = {} if names is None else {"1": [f"name={one}" for one in names]}
        assert reports(data, row(reply)) == expected, name


def test_reasoning_that_was_cut_short_is_no_answer(data):
    (cause,) = causes(data, {"doc_id": 1, "output": f"<think>So {json.dumps(BOB)}"})
    assert "only reasoning" in cause


def test_a_reply_of_reasoning_alone_is_no_empty_answer(data):
    (cause,) = causes(data, ROWS["saved"](claude({"type": "thinking", "thinking": DRAFT})))
    assert "neither text nor a tool call" in cause


def test_a_producer_may_post_the_reply_as_its_output():
    def posted(reply):
        return said(unfolded(Report(doc_id="1", system="x", output=reply), ()).extractions)

    assert posted(completion(says(ADA), says(ADA), says(BOB))) == ["name=Ada"]
    with pytest.raises(BadRowError, match="cut short"):
        posted(completion(says(ADA), finish="length"))


def test_a_calls_own_id_is_not_taken_for_the_documents(data):
    (cause,) = causes(data, completion(says(ADA)))
    assert "`doc_id` is missing" in cause


def test_a_file_named_after_its_document_may_hold_the_reply(tmp_path):
    write(tmp_path / "extractions/x/inv.json", json.dumps(response(message(TEXT)), indent=1))
    assert reports(tmp_path) == {"inv": ["name=Ada"]}


def test_a_batch_of_unknown_replies_is_refused(data):
    (cause,) = causes(data, ROWS["bedrock"]({"results": [{"outputText": TEXT}]}))
    assert "not that of a known service" in cause
    assert "x" not in read(data).snapshots[0].reports


def test_people_with_roles_are_no_reply(data):
    row = {"doc_id": 1, "output": [{"name": "Ada", "role": "assistant"}]}
    assert reports(data, row) == {"1": ["items.name=Ada", "items.role=assistant"]}
