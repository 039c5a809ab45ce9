"""A row carries all that its import needs, so it can be sorted, copied or sent on by itself."""

import re
from typing import NamedTuple, Self

from veriroute.inputs.fields import BadRowError, quoted
from veriroute.messages.identity import digest, normal_form

_FORM = re.compile(r"q(\w+)-([\dy])-(\w{6})", re.ASCII)
_ESCAPES = re.compile("_x[0-9a-f]{4}_|x[0-9a-f]{4}")


class RowId(NamedTuple):
    """`options` is `None` for yes or no. `seal` tells whether the row still shows its own value."""

    task: str
    options: int | None
    seal: str

    @classmethod
    def parse(cls, cell: str) -> Self:
        if not (found := _FORM.fullmatch(cell.strip().lower())):
            raise BadRowError(f"its ID is {quoted(cell)}, and not as it was exported")
        return cls(found[1], None if found[2] == "y" else int(found[2]), found[3])

    def __str__(self) -> str:
        # It starts with a letter, so that nothing reads it as a number.
        return f"q{self.task}-{'y' if self.options is None else self.options}-{self.seal}"


def seal_of(value: str) -> str:
    """Programs differ in how they save white space, control characters and their escapes."""
    plain = _ESCAPES.sub("", normal_form(value))
    return digest(*(char for char in plain if char.isprintable() and char not in " _"))[:6]
