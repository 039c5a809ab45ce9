"""In format 1 a dead letter named its document only in its cause, where no deletion looks."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from veriroute.messages.records import DeadLetter
from veriroute.migrations.step import Plain, Upgrade

_DOCUMENT = re.compile(r"""document ('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")


def lacks_id(letter: Plain) -> bool:
    return not letter.get("doc_id") and _named_in(letter) is not None


def add_id(letter: Plain, upgrade: Upgrade) -> Iterator[DeadLetter]:
    yield msgspec.convert(letter | {"doc_id": _named_in(letter)}, DeadLetter)


def _named_in(letter: Plain) -> str | None:
    if match := _DOCUMENT.search(str(letter.get("cause"))):
        with suppress(SyntaxError, ValueError):
            return str(ast.literal_eval(match[1]))
    return None
