"""A chat completion as an answer. Not every endpoint holds its model to the schema."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from veriroute.messages.identity import normal_form
from veriroute.messages.limits import MAX_NAME_CHARACTERS
from veriroute.messages.tasks import Proposal, Task

Outcome = Literal["yes", "no", "unsure", "empty", "refusal", "cut_off", "malformed"]

_WORDS: dict[str, Outcome] = {"yes": "yes", "no": "no", "unsure": "unsure"}
# Some chat templates open the thought in the prompt, so the reply only closes it.
_THOUGHT = re.compile(r"(?![{`]).*?</think(?:ing)?>", re.DOTALL | re.IGNORECASE)
# "No, the passage names Chile" is a verdict. "No idea" and "No, I cannot help" are not.
_LEADING_WORD = re.compile(
    r"""(?:```\w*\s)?[\s*"]*(?:(?:verdict|answer)[\s*":]+)?(yes|no|unsure)[ *"`]*"""
    r"(?:$|[\r\n.,:;!—–]|- )(?!\s*(?:I\b|sorry))",
    re.IGNORECASE,
)
_MOST_OBJECTS = 50


class _Token(Struct):
    token: str
    logprob: float | None = None
    top_logprobs: "list[_Token] | None" = None

    @property
    def word(self) -> str:
        return self.token.strip(' ":').lower()


class _Logprobs(Struct):
    content: list[_Token] | None = None


class _Chunk(Struct):
    type: str
    text: str = ""


class _Message(Struct):
    content: str | list[_Chunk] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(chunk.text for chunk in self.content if chunk.type == "text")
        return self.content or ""


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Usage(Struct):
    total_tokens: Annotated[int, Meta(ge=0, lt=2**31)] | None = None


class Completion(Struct):
    choices: list[_Choice]
    usage: _Usage | None = None

    @property
    def tokens(self) -> int:
        return (self.usage.total_tokens or 0) if self.usage else 0


class _Picks(Struct):
    picked: list[str | int]
    unticked: list[str] | None = None
    value: Annotated[str, Meta(max_length=MAX_NAME_CHARACTERS)] | None = None
    unsure: bool = False


class Judgement(NamedTuple):
    outcome: Outcome
    score: float | None = None
    picked: tuple[str, ...] | None = None
    unticked: tuple[str, ...] = ()
    values: tuple[Proposal, ...] = ()

    @property
    def verdict(self) -> bool | None:
        return {"yes": True, "no": False}.get(self.outcome)

    @property
    def usable(self) -> bool:
        return self.outcome in _WORDS


def answer_in(completion: Completion, task: Task) -> Judgement:
    """A reply that gives two different answers has none, since one may be quoted from the text."""
    choice = next(iter(completion.choices), _Choice())
    message = choice.message or _Message()
    if message.refusal or choice.finish_reason == "content_filter":
        return Judgement("refusal")
    text = message.text.strip()
    if thought := _THOUGHT.match(text):
        text = text[thought.end() :].strip()
    if choice.finish_reason == "length" or text.lower().startswith("<think"):
        return Judgement("cut_off")
    if not text:
        return Judgement("empty")
    answers = set(_choices_in(text, task) if task.asks == "choice" else _verdicts_in(text))
    if len(answers) != 1:
        return Judgement("malformed")
    (answer,) = answers
    if task.asks == "choice" or answer.verdict is None or choice.logprobs is None:
        return answer
    return answer._replace(score=_chance_of_yes(answer.outcome, choice.logprobs.content or []))


def _verdicts_in(text: str) -> Iterator[Judgement]:
    words = [str(found["verdict"]) for found in _objects_in(text) if "verdict" in found]
    if leading := _LEADING_WORD.match(text):
        words.append(leading[1])
    return (Judgement(_WORDS.get(word.strip().lower(), "malformed")) for word in words)


def _choices_in(text: str, task: Task) -> Iterator[Judgement]:
    for found in _objects_in(text):
        if "picked" in found:
            try:
                yield _chosen(msgspec.convert(found, _Picks), task)
            except (msgspec.ValidationError, UnicodeError):
                yield Judgement("malformed")


def _chosen(reply: _Picks, task: Task) -> Judgement:
    if reply.unsure:
        return Judgement("unsure")
    ids, value = set(map(str, reply.picked)), (reply.value or "").strip()
    value.encode()  # fails on half a surrogate pair, which JSON can spell
    if not ids <= {option.id for option in task.options}:
        return Judgement("malformed")
    named = [
        option.id for option in task.options if normal_form(option.value) == normal_form(value)
    ]
    ids = ids or set(named[:1])
    picked, unticked = [], []
    for option in task.options:
        wrong = [mention.id for mention in option.mentions if mention.id in (reply.unticked or ())]
        if option.id in ids and len(wrong) < len(option.mentions):
            picked.append(option.id)
            unticked += wrong
    if task.single and len(picked) > 1:
        return Judgement("malformed")
    proposes = value and not named and not (task.single and picked)
    values = (Proposal(value=value),) if proposes else ()
    return Judgement("yes" if picked else "no", None, tuple(picked), tuple(unticked), values)


def _objects_in(text: str) -> Iterator[dict[str, Any]]:
    """The outermost JSON objects, whatever fence or prose is around them, with lower-case keys."""
    end = 0
    for opening in islice(re.finditer(r'\{\s*"', text), _MOST_OBJECTS):
        if opening.start() >= end:
            with suppress(ValueError, RecursionError):
                found, end = json.JSONDecoder().raw_decode(text, opening.start())
                yield {key.lower(): value for key, value in found.items()}


def _chance_of_yes(word: str, tokens: list[_Token]) -> float | None:
    """P(yes) / (P(yes) + P(no)) at the verdict's token, which comes after any reasoning."""
    token = next((token for token in reversed(tokens) if token.word == word), None)
    if token is None or not token.top_logprobs:
        return None
    chances = {"yes": 0.0, "no": 0.0}
    for rival in {each.token: each for each in (*token.top_logprobs, token)}.values():
        if rival.word in chances and rival.logprob is not None:
            chances[rival.word] += math.exp(min(rival.logprob, 0.0))
    total = sum(chances.values())
    return chances["yes"] / total if total else None
