"""LLMs' replies. Each choice is a sample, and the tool calls of one choice are its parts."""

from typing import Any

from veriroute.inputs.fields import BadRowError, quoted
from veriroute.inputs.formats.json_text import Row, parse_answer
from veriroute.inputs.formats.lines import Unreadable
from veriroute.inputs.replies.access import Samples, at, each, is_finished

_REASONS = "finish_reason", "stop_reason", "done_reason"
_ARGUMENTS = "function.arguments", "function_call.arguments", "functionCall.args", "toolUse.input"
_ARGUMENTS_BY_TYPE = {"tool_use": "input", "function_call": "arguments", "tool_call": "args"}


def parsed(answer: Any) -> dict[str, Any] | list[Any]:
    """An answer as an object or a list, whether it came as one or as text."""
    if type(answer) is str:
        answer = parse_answer(answer) if answer.strip() else None
    if isinstance(answer, Unreadable):
        raise BadRowError(f"the answer is {answer.cause.partition(';')[0]}")
    if not isinstance(answer, dict | list | None):
        raise BadRowError(f"the answer must be a JSON object, not {quoted(answer)}")
    return answer or {}


def of_completion(reply: Row) -> Samples:
    """OpenAI's chat completions, which most other servers give too."""
    choices = filter(_has_stopped, each(reply, "choices"))
    return _samples(
        [choice.get("message") or {"content": choice.get("text")} for choice in choices]
    )


def of_response(reply: Row) -> Samples:
    """OpenAI's Responses API. Of several messages, the earlier ones only comment on the work."""
    if not is_finished(reply.get("status")) or at(reply, "incomplete_details.reason"):
        return []
    items = each(reply, "output")
    messages = [item for item in items if item.get("type") in (None, "message")]
    return _samples([{"content": at(messages[-1:], "content"), "tool_calls": items}])


def of_gemini(reply: Row) -> Samples:
    candidates = filter(_has_stopped, each(reply, "candidates"))
    return _samples([{"content": at(one, "content.parts")} for one in candidates])


def of_message(reply: Row) -> Samples:
    inner = reply.get("message") or at(reply.get("output"), "message")
    is_whole = _has_stopped(reply) and _has_stopped(at(reply, "response_metadata"))
    return _samples([inner or reply] if is_whole else [])


def _has_stopped(reply: Any) -> bool:
    """vLLM adds a `stop_reason` that names a token, so the first reason found decides."""
    return is_finished(next(filter(None, (at(reply, name) for name in _REASONS)), None))


def _samples(messages: list[Any]) -> Samples:
    """Parses each choice. One that cannot be read is passed over, unless none can be read."""
    samples, faults = [], []
    for message in messages:
        try:
            if not any(at(one, "refusal") for one in (message, *each(message, "content"))):
                samples.append(list(map(parsed, _calls(message) or [_text(message)])))
        except BadRowError as fault:
            faults.append(fault)
    if faults and not samples:
        raise faults[0]
    return samples


def _calls(message: Any) -> list[Any]:
    """The arguments of the caller's own tools. A server's searches have other types."""
    for blocks in (each(message, "tool_calls"), each(message, "content"), [message]):
        calls = [
            arguments
            for block in blocks
            for path in (*_ARGUMENTS, _ARGUMENTS_BY_TYPE.get(str(at(block, "type"))))
            if path and (arguments := at(block, path)) is not None
        ]
        if calls:
            return calls
    return []


def _text(message: Any) -> Any:
    """The last text between thoughts and searches, which citations may have split into blocks."""
    content = at(message, "content")
    runs: list[list[str]] = [[]]
    for block in each(message, "content"):
        is_text = block.get("type") in (None, "text", "output_text") and not block.get("thought")
        if is_text and type(block.get("text")) is str:
            runs[-1].append(block["text"])
        else:
            runs.append([])
    if content is None or (len(runs) > 1 and not any(runs)):
        raise BadRowError("the reply has neither text nor a tool call")
    texts = filter(str.strip, map("".join, reversed(runs)))
    return next(texts, "") if isinstance(content, list) else content
