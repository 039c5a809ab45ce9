"""Refused rows, grouped so that each cause is reported once."""

import re
from collections.abc import Iterable

from msgspec import Struct

from veriroute.messages.records import DeadLetter

_PARTICULARS = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*+(?:'|$)|"(?:[^"\\]|\\.)*+"|[{[].*)|\d+""")
_LINES_SHOWN = 5


class CommonCause(Struct):
    """Rows refused for one cause. `cause` is the first row's, and `lines` has the first few."""

    file: str
    cause: str
    count: int = 0
    lines: list[int] = []

    def __str__(self) -> str:
        place = f"{self.file}, line {self.lines[0]}" if self.lines else self.file
        others = self.lines[1:]
        if self.count == 1:
            return f"{place}: {self.cause}"
        lines = ", ".join(map(str, others)) + ", …" * (self.count > len(self.lines))
        also = f"; also lines {lines}" if others else ""
        return f"{place}: {self.cause} ({self.count:,} like it{also})"


def grouped(problems: Iterable[DeadLetter]) -> list[CommonCause]:
    """Causes are one if they differ only in what they quote and count."""
    groups: dict[tuple[str, str], CommonCause] = {}
    for problem in problems:
        kind = problem.source, _PARTICULARS.sub("", problem.cause)
        group = groups.setdefault(kind, CommonCause(problem.source, problem.cause))
        group.count += 1
        if problem.line is not None and problem.line not in group.lines:
            group.lines = [*group.lines, problem.line][:_LINES_SHOWN]
    return list(groups.values())
