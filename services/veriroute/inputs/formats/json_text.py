"""JSON as programs write it: on a line, as a whole file, in an LLM's answer, or as Python's."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from veriroute.inputs.formats.lines import BrokenFileError, Unreadable
from veriroute.messages.limits import MAX_CONTAINERS, MAX_NESTING, MAX_WHOLE_CELLS

Row = dict[str, Any]
NumberedRows = Iterator[tuple[int, Row | Unreadable]]

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_NOT_FINITE = re.compile(f"({_STRING.pattern})|NaN|-?Infinity")
# An array of rows, or an object whose first line is left open and whose second is indented.
_WHOLE = re.compile(r"\s*+(?:\[\s*+(?:[]{[]|$)|\{ *[\r\n]|\{[^\r\n]*[,{[] *[\r\n]++[ \t])")
_FENCED = re.compile(r"^[ \t]*+```\w*+(.*?)(?:```\s*?$|\Z)", re.DOTALL | re.MULTILINE)
_THOUGHTS = "think|thinking|thought|reasoning|scratchpad|analysis"
_THOUGHT = re.compile(rf"\A\s*+(?:<(?:{_THOUGHTS})>|\[THINK\]|<\|channel\|>analysis)")
_END_OF_THOUGHT = re.compile(
    rf"</(?:{_THOUGHTS})>(?!\s*+\Z)|</think>|\[/THINK\]|<\|channel\|>final|assistantfinal"
)
_PYTHON_TOKEN = re.compile(
    r"""(?P<string>'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+")
    |(?P<number>-?\d++(?:\.\d*+)?(?:e[-+]?\d++)?)
    |(?P<call>(?:np\.\w++|array)\()
    |(?P<gap>[\s,]++|dtype=(?:'[^']*+'|\w++))
    |\w++|.""",
    re.VERBOSE | re.DOTALL,
)
_PYTHON_WORDS = {"None": "null", "nan": "null", "True": "true", "False": "false"}
_PYTHON_ESCAPE = re.compile(r'\\(?:x([0-9a-f]{2})|U(00(?:0[0-9a-f]|10)[0-9a-f]{4})|.)|"')


class Numeral(str):
    """A JSON number with a fraction or an exponent, as it was written: 1.10 is not 1.1."""


_decode = msgspec.json.Decoder(float_hook=Numeral).decode
_decode_values = msgspec.json.Decoder(msgspec.Raw).decode_lines
_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


def parse_json(text: str) -> Any:
    """Any JSON value within the limits on nesting, or `Unreadable`. Python's `NaN` is null."""
    if len(text) > 2 * MAX_NESTING and (cause := _too_nested(text)):
        return Unreadable(cause, text[:4096])
    try:
        return _decode(text)
    except msgspec.DecodeError as error:
        cause = _not_json(error)
    with suppress(msgspec.DecodeError):
        return _decode(_finite(text))
    return Unreadable(f"{cause}; write one whole object on each line", text[:4096])


def parse_object(line: str) -> Row | Unreadable:
    row = parse_json(line)
    if type(row) is dict or isinstance(row, Unreadable):
        return row
    if isinstance(row, list) and list(map(type, row)) == [str, dict]:  # spaCy's training examples
        return {"text": row[0], **row[1]}
    return Unreadable("the line is not a JSON object; write one {...} on each line", line[:4096])


def is_whole_json(beginning: str) -> bool:
    """Whether a file that begins so is one JSON value, and not JSON Lines."""
    return _WHOLE.match(beginning) is not None


def whole_json_rows(text: str) -> NumberedRows:
    """The elements of an array, or an object, numbered from 1. Several may follow each other."""
    if text.count(",") + text.count("\n{") + text.count("}{") > MAX_WHOLE_CELLS:
        raise BrokenFileError(f"the file has more than the limit of {MAX_WHOLE_CELLS:,} values")
    rows: list[msgspec.Raw] = []
    try:
        for value in _decode_values(_finite(text)):
            rows += _decode_array(value) if memoryview(value)[0] == ord("[") else [value]
    except msgspec.DecodeError as error:
        raise BrokenFileError(f"the file is {_not_json(error)}") from None
    except RecursionError:
        raise BrokenFileError(f"the nesting is deeper than the limit of {MAX_NESTING}") from None
    for number, row in enumerate(rows, 1):
        yield number, parse_object(str(row, "utf-8"))


def parse_literal(text: str) -> Any:
    """JSON, or the `repr` that pandas writes for a list, a dict or a NumPy array."""
    value = parse_json(text)
    if isinstance(value, Unreadable):
        with suppress(IndexError):  # a bracket that closes nothing
            written = parse_json("".join(_python_as_json(text)))
            return value if isinstance(written, Unreadable) else written
    return value


def parse_answer(text: str) -> Any:
    """The object or list in an LLM's answer, which may have reasoning, prose or a fence."""
    whole = parse_json(text)
    if whole is None or isinstance(whole, dict | list):
        return whole
    text = _END_OF_THOUGHT.split(text)[-1]
    if _THOUGHT.search(text):
        return Unreadable("only reasoning, which was cut short")
    if blocks := _FENCED.findall(text):
        text = blocks[-1]
    if not (opening := re.search(r"""\{|\[\s*[]{["']""", text)):
        return Unreadable("not JSON")
    closing = text.rfind("}" if opening[0] == "{" else "]")
    return parse_literal(text[opening.start() : closing + 1 or None])


def _python_as_json(text: str) -> Iterator[str]:
    """Rewrites a Python literal as JSON. Commas are put in afresh, since NumPy leaves them out."""
    closers: list[str] = []
    follows_value = False
    for token in _PYTHON_TOKEN.finditer(text):
        kind, word = token.lastgroup, token[0]
        if kind == "call":
            closers.append("")
        elif word in ")]}:":
            yield word if word == ":" else closers.pop()
            follows_value = word != ":"
        elif kind != "gap":
            yield "," * follows_value
            follows_value = word not in "([{"
            if not follows_value:
                closers.append("}" if word == "{" else "]")
                yield word.replace("(", "[")
            elif kind == "string":
                yield f'"{_PYTHON_ESCAPE.sub(_json_escape, word[1:-1])}"'
            elif word in "'\"":  # never closed
                yield word
                return
            else:
                yield _PYTHON_WORDS.get(word, word.removesuffix("."))


def _json_escape(found: re.Match[str]) -> str:
    if code := found[1] or found[2]:
        return json.dumps(chr(int(code, 16)))[1:-1]
    return {'"': '\\"', "\\'": "'"}.get(found[0], found[0])


def _finite(text: str) -> str:
    if "NaN" in text or "Infinity" in text:
        return _NOT_FINITE.sub(lambda found: found[1] or "null", text)
    return text


def _not_json(error: Exception) -> str:
    return f"not valid JSON ({str(error).removeprefix('JSON is malformed: ')})"


def _too_nested(line: str) -> str | None:
    if line.count("[") + line.count("{") <= MAX_NESTING:
        return None
    structure = _STRING.sub("", line)
    if structure.count("[") + structure.count("{") > MAX_CONTAINERS:
        return f"the line nests more than the limit of {MAX_CONTAINERS:,} arrays and objects"
    depth = 0
    for bracket in re.finditer(r"[][{}]", structure):
        depth += 1 if bracket[0] in "[{" else -1
        if depth > MAX_NESTING:
            return f"the line's nesting is deeper than the limit of {MAX_NESTING} levels"
    return None
